package expr_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

func TestTextsAndMethods(t *testing.T) {
	t.Parallel()
	has := expr.NewMethod("holds", func(fields map[string]any, key string) bool { return fields[key] != nil })
	language, err := expr.NewLanguage([]string{"object"}, has)
	if err != nil {
		t.Fatal(err)
	}
	vars := map[string]any{"object": map[string]any{"name": "a", "size": int64(2), "none": nil, "inner": map[string]any{"x": true}}}
	for source, want := range map[string]string{
		"object.name": "[map[:a]]",
		"[object.size, object.?absent, [object.?name], object.none]": "[map[:2] map[:a] map[:]]",
		"{'reason': object.name, 'deep': object.inner}":              "[map[deep: reason:a]]",
		"[object.inner.holds('x'), object.?inner.holds('x')]":        "[map[:true] map[:true]]",
		"[object.?absent.holds('x'), object.none.holds('x')]":        "[map[:false] map[:false]]",
		"[object.name.holds('x')]":                                   "holds must be called on an object or a part of one, not on string",
		"object.absent":                                              "no such key: absent",
	} {
		program, err := language.Text(source)
		if err != nil {
			t.Fatal(err)
		}
		texts, err := program.Texts(vars)
		got := fmt.Sprint(texts)
		if err != nil {
			got = err.Error()
		}
		if got != want || program.Uses("holds") != strings.Contains(source, "holds") {
			t.Errorf("%s gave %s, want %s", source, got, want)
		}
		if err != nil && expr.IsMissing(err) != strings.Contains(want, "no such key") {
			t.Errorf("%s: IsMissing is wrong about %v", source, err)
		}
	}
}
