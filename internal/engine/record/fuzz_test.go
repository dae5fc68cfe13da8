package record

import (
	"errors"
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func FuzzHead(f *testing.F) {
	f.Add("3", "1", `{"shop":2,"other":1}`, "2026-01-02T03:04:05Z")
	f.Add("3", "2", `{"shop":1}`, "")
	f.Add("+3", "1", `{"shop":99999999999}`, "")
	f.Fuzz(func(t *testing.T, revision, format, parts, updated string) {
		head := headOf(&metav1.ObjectMeta{
			Name: "landfall.shop.v3", Namespace: "shop",
			Labels:      map[string]string{labelRelease: "shop", labelRevision: revision, labelSave: "s"},
			Annotations: map[string]string{annotationFormat: format, annotationParts: parts, annotationUpdated: updated},
		})
		if errors.Is(head.Err, ErrNewer) || errors.Is(head.Err, ErrDamaged) {
			return
		}
		meta, err := head.metadata()
		again := headOf(&meta)
		if err != nil || again.Err != nil || again.Number != 3 || head.parts["shop"] < 1 || !reflect.DeepEqual(again.parts, head.parts) {
			t.Errorf("%+v came back as %+v, %v", head, again, err)
		}
	})
}
