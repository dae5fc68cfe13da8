package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types/ref"
)

// check parses an expression and checks its types, which it keeps shallow by making their parts dyn. Otherwise each step of
// [1].map(a, {a: a}).map(a, {a: a})… doubles the size of a type, and 300 bytes keep CEL's checker busy for hours.
// Nested lists take cubic time. No cost limit applies to the checker, and it cannot be interrupted.
func (l *Language) check(source string) (*cel.Ast, *cel.Issues) {
	parsed, issues := l.env.Parse(source)
	if issues.Err() != nil {
		return nil, issues
	}
	tree, factory := parsed.NativeRep(), ast.NewExprFactory()
	lastID := ast.MaxID(tree)
	makeDyn := func(value ast.Expr) {
		lastID++
		inner := factory.NewUnspecifiedExpr(lastID)
		inner.SetKindCase(value)
		if place, known := tree.SourceInfo().GetOffsetRange(value.ID()); known {
			tree.SourceInfo().SetOffsetRange(lastID, place)
		}
		value.SetKindCase(factory.NewCall(value.ID(), overloads.TypeConvertDyn, inner))
	}
	ast.PostOrderVisit(tree.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		for _, part := range contentsOf(e) {
			if part.Kind() != ast.LiteralKind {
				makeDyn(part)
			}
		}
	}))
	return l.env.Check(parsed)
}

// contentsOf returns the expressions that go into a container: a list, a map, an optional or a type.
func contentsOf(e ast.Expr) (parts []ast.Expr) {
	switch e.Kind() {
	case ast.ListKind:
		parts = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.CallKind:
		call := e.AsCall()
		name := strings.TrimPrefix(call.FunctionName(), "optional.")
		if slices.Contains([]string{"of", "ofNonZeroValue", "type"}, name) {
			parts = call.Args()
		}
	}
	return parts
}

// containerCost charges for the whole size of what goes into a container, through the calls that check has added.
// CEL charges nothing for it, so [1].map(a, [a, a]).map(a, [a, a])… would make a value that takes for ever to compare.
type containerCost struct{}

// CallCost returns nil to leave a call to CEL.
func (containerCost) CallCost(function, _ string, _ []ref.Val, result ref.Val) *uint64 {
	if function != overloads.TypeConvertDyn {
		return nil
	}
	return new(uint64(1 + sizeOf(result, itemBytes, 0)/(maxTextBytes/costLimit)))
}

// itemBytes is the size that an item counts for, beside its text.
const itemBytes = 5
