package expr

import (
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxTextBytes is the longest text that the cost limit pays for.
const maxTextBytes = 10 * costLimit

// sizeEstimates predict the size of a call's result, for the functions that can make far more than they are given.
// CEL charges for a call only after it has run, when the memory is spent.
var sizeEstimates = map[string]func(args []ref.Val) int{
	"replace": func(args []ref.Val) int {
		count := strings.Count(textOf(args[0]), textOf(args[1]))
		if most, limited := args[len(args)-1].(types.Int); limited && most >= 0 {
			count = min(count, int(most))
		}
		return count * len(textOf(args[2]))
	},
	"join": func(args []ref.Val) int {
		return sizeOf(args[0], len(textOf(args[len(args)-1])), 0)
	},
	"format": func(args []ref.Val) int { return sizeOf(args[1], 1, 0) },
}

func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}

// sizeOf adds a value's text to a size, with a gap for each item. It stops counting past the limit.
func sizeOf(value ref.Val, gap, size int) int {
	switch value := value.(type) {
	case types.String:
		size += len(value)
	case types.Bytes:
		size += len(value)
	case *types.Optional:
		if value.HasValue() {
			size = sizeOf(value.GetValue(), gap, size)
		}
	case traits.Iterable:
		for items := value.Iterator(); size <= maxTextBytes && items.HasNext() == types.True; {
			item := items.Next()
			size = sizeOf(item, gap, size+gap)
			if fields, isMap := value.(traits.Mapper); isMap {
				size = sizeOf(fields.Get(item), gap, size)
			}
		}
	}
	return size
}

// limitGrowth is an option that makes each function in sizeEstimates refuse a call whose result would be too long.
func limitGrowth(env *cel.Env) (*cel.Env, error) {
	declared := env.Functions()
	for name, estimate := range sizeEstimates {
		bindings, err := declared[name].Bindings()
		if err != nil {
			return nil, err
		}
		var overloads []cel.FunctionOpt
		for _, overload := range declared[name].OverloadDecls() {
			original := bindings[slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == overload.ID() })]
			checked := cel.FunctionBinding(func(args ...ref.Val) ref.Val {
				switch {
				case estimate(args) > maxTextBytes:
					return types.NewErr("cost limit exceeded: %s would make too long a text", name)
				case original.Function != nil:
					return original.Function(args...)
				case len(args) == 1:
					return original.Unary(args[0])
				}
				return original.Binary(args[0], args[1])
			})
			overloads = append(overloads, cel.MemberOverload(overload.ID(), overload.ArgTypes(), overload.ResultType(), checked))
		}
		env, err = cel.Function(name, overloads...)(env)
		if err != nil {
			return nil, err
		}
	}
	return env, nil
}
