// The mutator plants bugs in a copy of an operator's source, by the rules in rules.go.
//
//	mutator FOLDER MODULE
//
// It edits the folder in place, adds the package that switches the bugs on, and prints them as JSON.
// Every line keeps its number.
package main

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"sort"
	"strings"
)

//go:embed runtime
var runtimeFiles embed.FS

const switchFolder = "plantedmutant"

var notTheOperator = regexp.MustCompile(`(^|/)(vendor|tests?|testing|e2e|hack|examples?|fake|mocks?|clientset|versioned)/|_test\.go$|zz_generated`)

var builderOption = regexp.MustCompile(`mutant\.(Owns|Watches)\(`)

type mutant struct {
	ID   string `json:"id"`
	Rule string `json:"rule"`
	File string `json:"file"`
	Line int    `json:"line"`
	// The first and last line of each call that must lead to a write, for the mutant to be reached.
	Calls [][2]int `json:"calls"`
	// For a watch, the kind of object that it is on, if the call names one.
	Kind string `json:"kind"`
}

type insertion struct {
	offset int
	text   string
}

type source struct {
	path       string
	text       []byte
	file       *token.File
	insertions []insertion
	swallowed  map[*ast.AssignStmt]bool
	mutants    *[]mutant
}

func (s *source) of(node ast.Node) string {
	return string(s.text[s.file.Offset(node.Pos()):s.file.Offset(node.End())])
}

func (s *source) insert(at token.Pos, format string, values ...any) {
	s.insertions = append(s.insertions, insertion{s.file.Offset(at), fmt.Sprintf(format, values...)})
}

// plant lists a mutant, and returns its id as Go source.
func (s *source) plant(rule string, at ast.Node, kind string, calls ...ast.Node) string {
	planted := mutant{fmt.Sprint(len(*s.mutants) + 1), rule, s.path, s.file.Line(at.Pos()), [][2]int{}, kind}
	for _, call := range calls {
		planted.Calls = append(planted.Calls, [2]int{s.file.Line(call.Pos()), s.file.Line(call.End())})
	}
	*s.mutants = append(*s.mutants, planted)
	return fmt.Sprintf("%q", planted.ID)
}

func (s *source) rewritten() []byte {
	sort.SliceStable(s.insertions, func(a, b int) bool { return s.insertions[a].offset < s.insertions[b].offset })
	var out bytes.Buffer
	done := 0
	for _, each := range s.insertions {
		out.Write(s.text[done:each.offset])
		out.WriteString(each.text)
		done = each.offset
	}
	out.Write(s.text[done:])
	return out.Bytes()
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	check(os.Chdir(os.Args[1]))
	module, files, mutants := os.Args[2], token.NewFileSet(), []mutant{}
	trees, paths, writers := map[string]*ast.File{}, []string{}, map[string]bool{}
	check(filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !notTheOperator.MatchString(path) {
			trees[path], paths = must(parser.ParseFile(files, path, nil, 0)), append(paths, path)
		}
		return err
	}))
	for grown := true; grown; {
		grown = false
		for _, tree := range trees {
			grown = addWriters(tree, writers) || grown
		}
	}
	usesTheBuilder := false
	for _, path := range paths {
		tree := trees[path]
		s := source{path: path, text: must(os.ReadFile(path)), file: files.File(tree.Pos()), mutants: &mutants}
		s.swallowed = map[*ast.AssignStmt]bool{}
		s.applyRules(tree, writers)
		if s.insertions != nil {
			s.insert(tree.Name.End(), "; import mutant %q", module+"/"+switchFolder)
			check(os.WriteFile(path, s.rewritten(), 0o644))
			usesTheBuilder = usesTheBuilder || builderOption.Match(s.rewritten())
		}
	}
	addTheSwitch(module, usesTheBuilder)
	check(json.NewEncoder(os.Stdout).Encode(mutants))
}

func addTheSwitch(module string, usesTheBuilder bool) {
	names := []string{"mutant.go"}
	if usesTheBuilder {
		names = append(names, "builder.go")
	}
	check(os.Mkdir(switchFolder, 0o755))
	for _, name := range names {
		text := bytes.ReplaceAll(must(runtimeFiles.ReadFile("runtime/"+name+".txt")), []byte("MODULE"), []byte(module))
		check(os.WriteFile(filepath.Join(switchFolder, name), text, 0o644))
	}
}
