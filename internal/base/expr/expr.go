// Package expr compiles and evaluates the CEL conditions that users write.
package expr

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"
)

// costLimit is what the API server allows one validation rule.
const costLimit = 1_000_000

// Program is a compiled condition. It is safe for concurrent use.
type Program struct {
	program cel.Program
	used    map[string]bool
}

// Compile checks a condition over the named variables, which may hold any JSON value.
// Errors give the line and column.
func Compile(source string, variables ...string) (*Program, error) {
	if strings.TrimSpace(source) == "" {
		return nil, errors.New("the expression is empty")
	}
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings(), limitGrowth}
	for _, name := range variables {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, describe(issues, variables)
	}
	// A field's type is known only when the condition runs, so Eval checks again.
	if result := ast.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("the expression must give true or false, not %s", result)
	}
	program, err := env.Program(ast, cel.CostLimit(costLimit), cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		return nil, err
	}
	used := map[string]bool{}
	for _, reference := range ast.NativeRep().ReferenceMap() {
		used[strings.TrimPrefix(reference.Name, ".")] = true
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

// Uses reports whether the condition names a variable. Eval needs only those that it does.
func (p *Program) Uses(variable string) bool {
	return p.used[variable]
}
