// Package helmvalues works on the values of a Helm chart: it merges them, stores them, and finds those that are secret.
package helmvalues

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"strconv"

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
	text, err := json.Marshal(withMarkedFloats(values))
	if err != nil {
		return nil, errors.New("the values hold a number that JSON cannot express, such as .inf")
	}
	return text, nil
}

func withMarkedFloats(value any) any {
	switch typed := value.(type) {
	case map[string]any:
		marked := make(map[string]any, len(typed))
		for key, inner := range typed {
			marked[key] = withMarkedFloats(inner)
		}
		return marked
	case []any:
		marked := make([]any, len(typed))
		for i, inner := range typed {
			marked[i] = withMarkedFloats(inner)
		}
		return marked
	case float64:
		if typed == math.Trunc(typed) {
			return json.Number(strconv.FormatFloat(typed, 'f', 1, 64))
		}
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
