package plan

import (
	"errors"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// The server quotes the file's values in its refusals. None may pass for the words that allow --recreate to delete.
func FuzzRefusedValue(f *testing.F) {
	f.Add("field is immutable")
	f.Add("x\": field is immutable\n")
	f.Add(strings.Repeat("long: ", 30))
	f.Add("): .spec.x: may not be changed")
	f.Fuzz(func(t *testing.T, value string) {
		path := field.NewPath("spec", "selector")
		for refusal, want := range map[*field.Error]manifest.Reason{
			field.Invalid(path, value, "field is immutable"):    ReasonImmutable,
			field.Invalid(path, value, "must be a valid label"): "",
			field.Duplicate(path, value):                        "",
			field.NotFound(path, value):                         "",
			field.NotSupported(path, value, []string{"a"}):      "",
		} {
			object := &Object{Source: manifest.Object{Unstructured: &unstructured.Unstructured{}}}
			err := object.Explain(&kube.Error{Err: apierrors.NewInvalid(schema.GroupKind{Kind: "Job"}, "a", field.ErrorList{refusal})})
			var explained manifest.Errors
			isOne := errors.As(err, &explained) && len(explained) == 1
			if !isOne || explained[0].Reason != want || !strings.Contains(explained[0].Message, refusal.Detail) {
				t.Errorf("%v\nis explained as %v, want the reason %q", refusal, err, want)
			}
		}
	})
}
