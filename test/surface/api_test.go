package surface

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/printer"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestTheExportedAPIIsTheListedOne(t *testing.T) {
	var lines []string
	for _, name := range publicPackages {
		paths, err := filepath.Glob(root + name + "/*.go")
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for _, line := range exports(file) {
				lines = append(lines, name+": "+line)
			}
		}
	}
	slices.Sort(lines)
	compare(t, "api.txt", strings.Join(slices.Compact(lines), "\n")+"\n")
}

// exports gives each name a line of its own, so that an addition changes no other line.
func exports(file *ast.File) []string {
	var lines []string
	ast.FileExports(file)
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			receiver := ""
			if d.Recv != nil {
				receiver = "(" + source(d.Recv.List[0].Type) + ") "
			}
			if receiver == "" || ast.IsExported(strings.TrimLeft(receiver, "(*")) {
				lines = append(lines, "func "+receiver+d.Name.Name+strings.TrimPrefix(source(d.Type), "func"))
			}
		case *ast.GenDecl:
			for i, spec := range d.Specs {
				lines = append(lines, specExports(d.Tok, i, spec)...)
			}
		}
	}
	return lines
}

func specExports(kind token.Token, position int, spec ast.Spec) []string {
	var lines []string
	switch s := spec.(type) {
	case *ast.ValueSpec:
		for i, name := range s.Names {
			line := strings.TrimSpace(kind.String() + " " + name.Name + " " + source(s.Type))
			if kind == token.CONST && len(s.Values) > i {
				line += " = " + source(s.Values[i])
			} else if kind == token.CONST {
				line += " = the first of its group + " + strconv.Itoa(position)
			}
			lines = append(lines, line)
		}
	case *ast.TypeSpec:
		structure, isStruct := s.Type.(*ast.StructType)
		if !isStruct {
			return []string{"type " + source(s)}
		}
		lines = append(lines, "type "+s.Name.Name+" struct")
		for _, field := range structure.Fields.List {
			rest := source(field.Type)
			if field.Tag != nil {
				rest += " " + field.Tag.Value
			}
			if len(field.Names) == 0 {
				lines = append(lines, "type "+s.Name.Name+" struct, embedded "+rest)
			}
			for _, name := range field.Names {
				lines = append(lines, "type "+s.Name.Name+" struct, "+name.Name+" "+rest)
			}
		}
	}
	return lines
}

func source(node ast.Node) string {
	var text bytes.Buffer
	if node == nil || printer.Fprint(&text, token.NewFileSet(), node) != nil {
		return ""
	}
	return strings.Join(strings.Fields(text.String()), " ")
}
