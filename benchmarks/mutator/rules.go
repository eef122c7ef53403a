package main

import (
	"go/ast"
	"go/token"
	"regexp"
	"strings"
)

var (
	writeMethod = regexp.MustCompile(`^(Create|Update|UpdateStatus|Patch|Apply|ApplyStatus|Delete|DeleteAllOf|CreateOrUpdate|CreateOrPatch)$`)
	aContext    = regexp.MustCompile(`(?i)ctx$|^(TODO|Background)$`)
	kindNamed   = regexp.MustCompile(`&\w+\.(\w+)\{\}`)
)

// nameOf gives `Create` for `r.Client.Create(...)`, and `ctx` for `r.ctx`.
func nameOf(expr ast.Expr) string {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr.Name
	case *ast.SelectorExpr:
		return expr.Sel.Name
	case *ast.CallExpr:
		return nameOf(expr.Fun)
	}
	return ""
}

func isWrite(call *ast.CallExpr) bool {
	return writeMethod.MatchString(nameOf(call)) && len(call.Args) > 1 && aContext.MatchString(nameOf(call.Args[0]))
}

// mayWrite goes by names alone. The run with no fault shows which calls do lead to a write.
func mayWrite(node ast.Node, writers map[string]bool) (found bool) {
	ast.Inspect(node, func(inner ast.Node) bool {
		if call, isCall := inner.(*ast.CallExpr); isCall && (isWrite(call) || writers[nameOf(call)]) {
			found = true
		}
		return !found
	})
	return found
}

func addWriters(tree *ast.File, writers map[string]bool) (grown bool) {
	for _, declaration := range tree.Decls {
		function, isFunction := declaration.(*ast.FuncDecl)
		if isFunction && function.Body != nil && !writers[function.Name.Name] && mayWrite(function.Body, writers) {
			writers[function.Name.Name], grown = true, true
		}
	}
	return grown
}

// A guard is a call that may write, with the `if err != nil` that follows it.
type guard struct {
	assignment *ast.AssignStmt
	check      *ast.IfStmt
}

func (g guard) Pos() token.Pos { return min(g.assignment.Pos(), g.check.Pos()) }
func (g guard) End() token.Pos { return g.check.End() }

func (s *source) applyRules(tree *ast.File, writers map[string]bool) {
	var visit func(node ast.Node, function *ast.FuncType)
	visit = func(root ast.Node, function *ast.FuncType) {
		ast.Inspect(root, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncLit:
				visit(node.Body, node.Type)
				return false
			case *ast.BlockStmt:
				s.inStatements(node.List, function, writers)
			case *ast.CaseClause:
				s.inStatements(node.Body, function, writers)
			case *ast.ReturnStmt:
				s.inReturn(node, function, writers)
			case *ast.AssignStmt:
				s.inAssignment(node)
			case *ast.CallExpr:
				s.inCall(node)
			case *ast.KeyValueExpr:
				if nameOf(node.Key) == "OwnerReferences" && nameOf(node.Value) != "nil" {
					s.wrap(node.Value, "Drop", s.plant("owner reference removed", node, ""))
				}
			}
			return true
		})
	}
	for _, declaration := range tree.Decls {
		if function, isFunction := declaration.(*ast.FuncDecl); isFunction && function.Body != nil {
			visit(function.Body, function.Type)
		}
	}
}

func (s *source) wrap(expr ast.Expr, function, id string) {
	s.insert(expr.Pos(), "mutant.%s(%s, ", function, id)
	s.insert(expr.End(), ")")
}

// deferred puts off a call that returns only an error, so that the switch can leave it out.
func (s *source) deferred(call ast.Expr, function, arguments string) {
	s.insert(call.Pos(), "mutant.%s(%s, func() error { return ", function, arguments)
	s.insert(call.End(), " })")
}

func (s *source) inStatements(statements []ast.Stmt, function *ast.FuncType, writers map[string]bool) {
	var last *guard
	for index, statement := range statements {
		check, isIf := statement.(*ast.IfStmt)
		if !isIf {
			continue
		}
		assignment, _ := check.Init.(*ast.AssignStmt)
		first := index
		if check.Init == nil && index > 0 {
			assignment, _ = statements[index-1].(*ast.AssignStmt)
			first--
		}
		if assignment == nil || !mayWrite(assignment, writers) {
			continue
		}
		if !strings.Contains(s.of(check.Cond), nameOf(assignment.Lhs[len(assignment.Lhs)-1])+" != nil") {
			continue
		}
		current := guard{assignment, check}
		var start ast.Node = current
		if first > 0 && isRemovalOfAFinalizer(statements[first-1]) {
			first--
			start = statements[first]
		}
		canMove := check.Init != nil || assignment.Tok == token.ASSIGN
		if canMove && last != nil && first > 0 && statements[first-1] == last.check {
			s.swap(*last, start, current)
			canMove = false
		}
		s.swallow(current, function)
		if last = nil; canMove {
			last = &current
		}
	}
}

func isRemovalOfAFinalizer(statement ast.Stmt) bool {
	alone, isExpression := statement.(*ast.ExprStmt)
	return isExpression && nameOf(alone.X) == "RemoveFinalizer"
}

// swallow plants two mutants: one goes on as if the call had worked, and one returns no error.
func (s *source) swallow(g guard, function *ast.FuncType) {
	body := g.check.Body.List
	if len(body) == 0 {
		return
	}
	exit, returns := body[len(body)-1].(*ast.ReturnStmt)
	zeros := s.zerosFor(function)
	if !returns || zeros == nil || len(exit.Results) != len(zeros) || nameOf(exit.Results[len(zeros)-1]) == "nil" {
		return
	}
	s.swallowed[g.assignment] = true
	s.insert(g.check.Cond.Pos(), "(")
	s.insert(g.check.Cond.End(), ") && !mutant.On(%s)", s.plant("error swallowed", g, "", g.assignment))
	id := s.plant("requeue dropped after an error", exit, "", g.assignment)
	s.insert(exit.Pos(), "if mutant.On(%s) { return %s }; ", id, strings.Join(zeros, ", "))
}

// zerosFor gives the zero value of each result, if the last one is an error.
func (s *source) zerosFor(function *ast.FuncType) (zeros []string) {
	if function.Results == nil || nameOf(function.Results.List[len(function.Results.List)-1].Type) != "error" {
		return nil
	}
	for _, field := range function.Results.List {
		for range max(1, len(field.Names)) {
			zeros = append(zeros, "*new("+s.of(field.Type)+")")
		}
	}
	return zeros
}

func (s *source) swap(first guard, start ast.Node, second guard) {
	rule, later := "two writes swapped", string(s.text[s.file.Offset(start.Pos()):s.file.Offset(second.End())])
	if strings.Contains(strings.ToLower(later), "finalizer") {
		rule = "finalizer removed before its clean-up"
	}
	id := s.plant(rule, first, "", first.assignment, second.assignment)
	s.insert(first.Pos(), "if mutant.On(%s) {\n%s\n%s\n} else { /*line :%d:1*/", id, later, s.of(first), s.file.Line(first.Pos()))
	s.insert(second.End(), " }")
}

func (s *source) inReturn(exit *ast.ReturnStmt, function *ast.FuncType, writers map[string]bool) {
	if zeros := s.zerosFor(function); zeros == nil || len(exit.Results) != len(zeros) {
		return
	}
	last := exit.Results[len(exit.Results)-1]
	if call, isCall := last.(*ast.CallExpr); isCall && mayWrite(call, writers) {
		s.wrap(call, "Swallow", s.plant("error swallowed", exit, "", call))
	}
	if result, isLiteral := exit.Results[0].(*ast.CompositeLit); isLiteral && nameOf(last) == "nil" {
		if nameOf(result.Type) == "Result" && strings.Contains(s.of(result), "Requeue") {
			s.wrap(result, "Drop", s.plant("timed requeue dropped", exit, ""))
		}
	}
}

func (s *source) inAssignment(assignment *ast.AssignStmt) {
	call, isCall := assignment.Rhs[0].(*ast.CallExpr)
	if !isCall || len(assignment.Lhs) != 1 || nameOf(assignment.Lhs[0]) == "_" || !isWrite(call) {
		return
	}
	if _, isVariable := call.Args[1].(*ast.Ident); !s.swallowed[assignment] {
		s.wrap(call, "Swallow", s.plant("error swallowed", call, "", call))
	} else if isVariable && nameOf(call) == "Create" {
		id := s.plant("state kept only in memory", call, "", call)
		s.deferred(call, "Once", id+", "+s.of(call.Args[1]))
	}
}

func (s *source) inCall(call *ast.CallExpr) {
	const watchRemoved = "watch removed"
	name, kind := nameOf(call), ""
	if len(call.Args) == 0 {
		return
	}
	if found := kindNamed.FindStringSubmatch(s.of(call.Args[0])); found != nil {
		kind = found[1]
	}
	switch required := map[string]int{"Owns": 1, "Watches": 2}[name]; {
	case isWrite(call):
		s.insert(call.Args[0].Pos(), "mutant.Writing(")
		s.insert(call.Args[0].End(), ")")
	case name == "SetControllerReference" || name == "SetOwnerReference":
		s.deferred(call, "Skip", s.plant("owner reference removed", call, ""))
	case name == "Watch" && strings.HasPrefix(s.of(call.Args[0]), "source.Kind"):
		s.deferred(call, "Skip", s.plant(watchRemoved, call, kind))
	case name == "AddEventHandler":
		s.wrap(call.Args[0], "Handler", s.plant(watchRemoved, call.Args[0], ""))
	case required > 0 && kind != "" && len(call.Args) >= required && !call.Ellipsis.IsValid():
		s.insert(call.Args[required-1].End(), ", mutant.%s(%s", name, s.plant(watchRemoved, call.Args[0], kind))
		s.insert(call.Args[len(call.Args)-1].End(), ")...")
	}
}
