package objectdiff

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

// Sides holds the two objects behind each of some diffs. It is for a caller who knows more secrets than the maker of the
// diffs, and so must make them again: in a diff's text a value may be folded, quoted or cut off.
//
// It travels in the context because only the console needs it, and the library's API must not grow for it.
type Sides map[sidesKey][2]*unstructured.Unstructured

type sidesKey struct {
	id   manifest.ID
	diff string
}

type sidesInContext struct{}

// KeepSides returns a context in which [NoteSides] fills the Sides. One goroutine may use it.
func KeepSides(ctx context.Context) (context.Context, Sides) {
	sides := Sides{}
	return context.WithValue(ctx, sidesInContext{}, sides), sides
}

// NoteSides keeps the objects that a diff was made of, if the context asks for that. They must not change afterwards.
func NoteSides(ctx context.Context, id manifest.ID, diff string, before, after *unstructured.Unstructured) {
	if sides, isAsked := ctx.Value(sidesInContext{}).(Sides); isAsked {
		sides[sidesKey{id, diff}] = [2]*unstructured.Unstructured{before, after}
	}
}

// Of returns the objects behind a diff. Both are nil if they were not noted.
func (s Sides) Of(id manifest.ID, diff string) (before, after *unstructured.Unstructured) {
	pair := s[sidesKey{id, diff}]
	return pair[0], pair[1]
}
