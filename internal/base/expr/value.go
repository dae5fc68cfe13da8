package expr

import (
	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// Method is a function that an expression calls on a map, with one text argument: object.isTrue('Ready').
type Method struct {
	Name        string
	declaration cel.EnvOption
}

// NewMethod declares a method. Its receiver is nil if the expression calls it on null or on an empty optional value.
func NewMethod[T bool | map[string]string](name string, call func(receiver map[string]any, argument string) T) Method {
	result := cel.MapType(cel.StringType, cel.StringType)
	if _, isBool := any(*new(T)).(bool); isBool {
		result = cel.BoolType
	}
	binding := cel.BinaryBinding(func(receiver, argument ref.Val) ref.Val {
		fields, isMap := receiver.Value().(map[string]any)
		optional, isOptional := receiver.(*types.Optional)
		isAbsent := receiver == types.NullValue || isOptional && !optional.HasValue()
		if !isMap && !isAbsent {
			return types.NewErr("%s must be called on an object or a part of one, not on %s", name, receiver.Type().TypeName())
		}
		return types.DefaultTypeAdapter.NativeToValue(call(fields, textOf(argument)))
	})
	return Method{name, cel.Function(name, cel.MemberOverload(name, []*cel.Type{cel.DynType, cel.StringType}, result, binding))}
}

// Texts runs an expression from [Language.Text]. Each result is a map's text fields, or plain text under the key "".
// A list gives a result for each item, and an empty optional value gives none.
func (p *Program) Texts(vars map[string]any) ([]map[string]string, error) {
	value, _, err := p.program.Eval(vars)
	if err != nil {
		return nil, err
	}
	budget := maxItems
	return textsOf(value, &budget), nil
}

// maxItems bounds the work on a result. Lists that share their items cost little to make, and much to walk.
const maxItems = 1000

func textsOf(value ref.Val, budget *int) []map[string]string {
	*budget--
	switch value := value.(type) {
	case *types.Optional:
		if value.HasValue() {
			return textsOf(value.GetValue(), budget)
		}
	case traits.Mapper:
		fields := map[string]string{}
		for keys := value.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			fields[textOf(key)] = scalarText(value.Get(key))
		}
		return []map[string]string{fields}
	case traits.Lister:
		var all []map[string]string
		for items := value.Iterator(); *budget > 0 && items.HasNext() == types.True; {
			all = append(all, textsOf(items.Next(), budget)...)
		}
		return all
	default:
		return []map[string]string{{"": scalarText(value)}}
	}
	return nil
}

func scalarText(value ref.Val) string {
	if value == types.NullValue {
		return ""
	}
	return textOf(value.ConvertToType(types.StringType))
}
