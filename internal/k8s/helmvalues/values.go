// Package helmvalues works on the values of a Helm chart: it merges them, stores them, and finds those that are secret.
package helmvalues

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Merge returns base with over laid on it, as Helm does with two values files. It changes neither.
func Merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base))
	maps.Copy(merged, base)
	for key, value := range over {
		inner, isMap := value.(map[string]any)
		if under, wasMap := merged[key].(map[string]any); isMap && wasMap {
			value = Merge(under, inner)
		}
		merged[key] = value
	}
	return merged
}

// Encode writes values as JSON in which every float has a point or an exponent, so that [Decode] gives back the same
// types. Templates can tell them apart: a million from a file prints as 1e+06, and one from --set as 1000000.
func Encode(values map[string]any) ([]byte, error) {
	text, err := json.Marshal(withMarkedFloats(values, 0))
	if err != nil {
		return nil, errors.New("the values hold a number that JSON cannot express, such as .inf")
	}
	return text, nil
}

// exponentFrom is the least number that a template prints with an exponent if it is a float.
const exponentFrom = 1e6

// Canonical returns the same text for values that templates print alike. So the 3 of a file, which is a float, is the 3 of
// --set, and their millions differ.
func Canonical(value any) string {
	text, _ := json.Marshal(withMarkedFloats(value, exponentFrom)) // What JSON cannot hold is refused by Encode.
	return string(text)
}

// WithIntegers returns the values with an integer for each large whole float, unless the text has it with an exponent.
// Helm's record does not keep the types, but the text of its manifest shows how a number was printed.
func WithIntegers(values map[string]any, text string) map[string]any {
	converted, _ := mapFloats(values, func(number float64) any {
		isLarge := math.Abs(number) >= exponentFrom && math.Abs(number) < math.MaxInt64
		if isLarge && number == math.Trunc(number) && !strings.Contains(text, fmt.Sprint(number)) {
			return int64(number)
		}
		return number
	}).(map[string]any)
	return converted
}

// withMarkedFloats gives a point to each whole float that is at least so far from zero.
func withMarkedFloats(value any, least float64) any {
	return mapFloats(value, func(number float64) any {
		if number == math.Trunc(number) && math.Abs(number) >= least {
			return json.Number(strconv.FormatFloat(number, 'f', 1, 64))
		}
		return number
	})
}

func mapFloats(value any, replace func(float64) any) any {
	switch typed := value.(type) {
	case map[string]any:
		marked := make(map[string]any, len(typed))
		for key, inner := range typed {
			marked[key] = mapFloats(inner, replace)
		}
		return marked
	case []any:
		marked := make([]any, len(typed))
		for i, inner := range typed {
			marked[i] = mapFloats(inner, replace)
		}
		return marked
	case float64:
		return replace(typed)
	}
	return value
}

// Decode reads what [Encode] wrote. No text is no values. Its error leaves out the parser's words, which can quote one.
func Decode(text []byte) (map[string]any, error) {
	values := map[string]any{}
	if len(text) > 0 && utiljson.Unmarshal(text, &values) != nil {
		return nil, errors.New("the values are not a JSON object")
	}
	return values, nil
}
