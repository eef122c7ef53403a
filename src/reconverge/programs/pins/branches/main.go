// Lists the branches that test the error of a call. Each line of the input file is a Go file's path.
//
// It reads no types, so it also lists tests of other results. The caller picks those that it needs.
package main

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

type Branch struct {
	Line      int    `json:"line"`
	Condition string `json:"condition"`
	// The line and column at which it begins, and those at which it ends.
	Body [4]int `json:"body"`
	// The lines of the calls whose error it may be testing, as a stack trace gives them.
	Calls          []int `json:"calls"`
	NamesAnAPICall bool  `json:"names_an_api_call"`
}

var (
	apiVerb     = regexp.MustCompile(`^(Get|List|Create|Update|Patch|Apply|Delete|(Update|Apply)Status|Delete(AllOf|Collection)|CreateOr(Update|Patch))$`)
	errorName   = regexp.MustCompile(`^e$|^err|Err`)
	contextName = regexp.MustCompile(`(?i)ctx|context`)
)

// finder reads one function from top to bottom.
type finder struct {
	files *token.FileSet
	// The calls that may have given each variable its value.
	calls    map[string][]*ast.CallExpr
	isTested map[string]bool
	found    []Branch
}

func (f *finder) Visit(node ast.Node) ast.Visitor {
	switch statement := node.(type) {
	case *ast.AssignStmt:
		// A function literal on the right has variables of the same names.
		for _, value := range statement.Rhs {
			ast.Walk(f, value)
		}
		f.assign(statement)
		return nil
	case *ast.IfStmt:
		f.walk(statement.Init)
		if !isTestForSuccess(statement.Cond) {
			f.test(statement.Cond, statement.Body.Pos(), statement.Body.End())
		} else if otherwise, isABlock := statement.Else.(*ast.BlockStmt); isABlock {
			f.test(statement.Cond, otherwise.Pos(), otherwise.End())
		}
		f.walkArms(statement.Body, statement.Else)
		return nil
	case *ast.CaseClause:
		if len(statement.List) > 0 && !isTestForSuccess(statement.List[0]) {
			f.test(statement.List[0], statement.Colon, statement.End())
		}
	}
	return f
}

func (f *finder) walk(statement ast.Stmt) {
	if statement != nil {
		ast.Walk(f, statement)
	}
}

// walkArms reads the `else` as if the body had not run. Afterwards, either may have made the call.
func (f *finder) walkArms(body, otherwise ast.Stmt) {
	calls, isTested := maps.Clone(f.calls), maps.Clone(f.isTested)
	f.walk(body)
	if otherwise == nil {
		return
	}
	callsOfBody, isTestedInBody := f.calls, f.isTested
	f.calls, f.isTested = calls, isTested
	f.walk(otherwise)
	for name, made := range callsOfBody {
		if isTestedInBody[name] {
			continue
		}
		if f.isTested[name] {
			f.calls[name], f.isTested[name] = nil, false
		}
		f.calls[name] = slices.Concat(made, f.calls[name])
	}
}

func (f *finder) assign(statement *ast.AssignStmt) {
	variable, isAName := statement.Lhs[len(statement.Lhs)-1].(*ast.Ident)
	if !isAName || !errorName.MatchString(variable.Name) {
		return
	}
	// Until it is tested, an earlier call counts too: each may be in one arm of an `if`.
	if f.isTested[variable.Name] || statement.Tok == token.DEFINE {
		f.calls[variable.Name], f.isTested[variable.Name] = nil, false
	}
	if call, isACall := statement.Rhs[len(statement.Rhs)-1].(*ast.CallExpr); isACall {
		f.calls[variable.Name] = append(slices.Clip(f.calls[variable.Name]), call)
	}
}

func (f *finder) test(condition ast.Expr, from, to token.Pos) {
	begin, end := f.files.PositionFor(from, false), f.files.PositionFor(to, false)
	branch := Branch{
		Line:      f.files.PositionFor(condition.Pos(), false).Line,
		Condition: types.ExprString(condition),
		Body:      [4]int{begin.Line, begin.Column, end.Line, end.Column},
	}
	ast.Inspect(condition, func(node ast.Node) bool {
		if variable, isAName := node.(*ast.Ident); isAName && len(branch.Calls) == 0 {
			f.isTested[variable.Name] = true
			for _, call := range f.calls[variable.Name] {
				branch.Calls = append(branch.Calls, f.files.PositionFor(call.Lparen, false).Line)
				branch.NamesAnAPICall = branch.NamesAnAPICall || namesAnAPICall(call)
			}
		}
		return true
	})
	if len(branch.Calls) > 0 {
		f.found = append(f.found, branch)
	}
}

// isTestForSuccess is true for `err == nil`, alone or beside `&&` or `||`.
func isTestForSuccess(condition ast.Expr) bool {
	both, isBinary := ast.Unparen(condition).(*ast.BinaryExpr)
	if !isBinary {
		return false
	}
	if both.Op == token.LAND || both.Op == token.LOR {
		return isTestForSuccess(both.X) || isTestForSuccess(both.Y)
	}
	variable, isAName := both.X.(*ast.Ident)
	return both.Op == token.EQL && isAName && errorName.MatchString(variable.Name) && types.ExprString(both.Y) == "nil"
}

// namesAnAPICall is true for a verb of the Kubernetes clients, with a context as its first argument.
func namesAnAPICall(call *ast.CallExpr) bool {
	method, isAMethod := call.Fun.(*ast.SelectorExpr)
	return isAMethod && apiVerb.MatchString(method.Sel.Name) && len(call.Args) > 1 &&
		contextName.MatchString(types.ExprString(call.Args[0]))
}

func main() {
	listing, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	byPath := map[string][]Branch{}
	for _, path := range strings.Split(string(listing), "\n") {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, path, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil || ast.IsGenerated(file) {
			continue
		}
		byPath[path] = []Branch{}
		for _, declaration := range file.Decls {
			f := finder{files: files, calls: map[string][]*ast.CallExpr{}, isTested: map[string]bool{}}
			ast.Walk(&f, declaration)
			byPath[path] = append(byPath[path], f.found...)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(byPath); err != nil {
		log.Fatal(err)
	}
}
