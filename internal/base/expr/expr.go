// Package expr compiles and evaluates the CEL conditions that users write.
package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/ext"
)

// costLimit is what the API server allows one validation rule.
const costLimit = 1_000_000

// Program is a compiled expression. It is safe for concurrent use.
type Program struct {
	program cel.Program
	used    map[string]bool
}

// Language is the variables and methods that expressions may use. It is safe for concurrent use.
type Language struct {
	env       *cel.Env
	variables []string
}

// NewLanguage declares variables, which may hold any JSON value, and methods.
func NewLanguage(variables []string, methods ...Method) (*Language, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), limitGrowth}
	for _, name := range variables {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	for _, method := range methods {
		options = append(options, method.declaration)
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	return &Language{env, variables}, nil
}

// Compile checks a condition over the named variables, which may hold any JSON value.
// Errors give the line and column.
func Compile(source string, variables ...string) (*Program, error) {
	language, err := NewLanguage(variables)
	if err != nil {
		return nil, err
	}
	return language.Condition(source)
}

// Condition compiles an expression for [Program.Eval].
func (l *Language) Condition(source string) (*Program, error) {
	return l.compile(source, "true or false", types.BoolKind)
}

// Text compiles an expression for [Program.Texts]. It may give text, or a map or list that holds some.
func (l *Language) Text(source string) (*Program, error) {
	return l.compile(source, "text", types.StringKind, types.MapKind, types.ListKind, types.OpaqueKind)
}

func (l *Language) compile(source, wanted string, kinds ...types.Kind) (*Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	ast, issues := l.check(source)
	if issues.Err() != nil {
		return nil, describe(issues, l.variables)
	}
	// A field's type is known only when the expression runs, so Eval checks again.
	if result := ast.OutputType(); result.Kind() != types.DynKind && !slices.Contains(kinds, result.Kind()) {
		return nil, fmt.Errorf("the expression must give %s, not %s", wanted, result)
	}
	program, err := l.env.Program(ast, cel.CostTracking(containerCost{}), cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, reference := range ast.NativeRep().ReferenceMap() {
		used[strings.TrimPrefix(reference.Name, ".")] = true
		for _, overload := range reference.OverloadIDs {
			used[overload] = true
		}
	}
	return &Program{program: program, used: used}, nil
}

func describe(issues *cel.Issues, variables []string) error {
	var messages []string
	undeclared := false
	for _, issue := range issues.Errors() {
		message := strings.TrimSuffix(issue.Message, " (in container '')")
		undeclared = undeclared || strings.HasPrefix(message, "undeclared reference")
		line, column := max(issue.Location.Line(), 1), max(issue.Location.Column(), 0)+1
		messages = append(messages, fmt.Sprintf("%d:%d: %s", line, column, message))
	}
	if undeclared && len(variables) > 0 {
		messages = append(messages, "the variables are "+strings.Join(variables, ", "))
	}
	return errors.New(strings.Join(messages, "; "))
}

// Eval runs the condition. A missing field, a result that is no boolean and passing the cost limit are errors.
// An error may quote a value from vars.
func (p *Program) Eval(vars map[string]any) (bool, error) {
	value, _, err := p.program.Eval(vars)
	if err != nil {
		return false, err
	}
	result, ok := value.Value().(bool)
	if !ok || value.Type() != cel.BoolType {
		return false, fmt.Errorf("the expression must give true or false, not %s", value.Type().TypeName())
	}
	return result, nil
}

// Uses reports whether the condition names a variable or a method. Eval needs only the variables that it does.
func (p *Program) Uses(name string) bool {
	return p.used[name]
}

// IsMissing reports whether an error of Eval only says that a field or an item is not there.
func IsMissing(err error) bool {
	return strings.HasPrefix(err.Error(), "no such key") || strings.HasPrefix(err.Error(), "index out of bounds")
}
