package ownership

import (
	"reflect"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

func FuzzManagedFields(f *testing.F) {
	f.Add(`{"f:spec":{"f:ports":{"k:{\"port\":80}":{".":{},"f:name":{}}},"f:set":{"v:\"a\"":{}}}}`,
		[]byte(`{"spec":{"ports":[{"port":80,"name":"a"}],"set":["a"]}}`))
	f.Add(`{"f:a":{"i:0":{}},"x`, []byte(`{"a":[null]}`))
	f.Fuzz(func(t *testing.T, fields string, object []byte) {
		var live, untouched map[string]any
		if json.Unmarshal(object, &live) != nil || json.Unmarshal(object, &untouched) != nil {
			return
		}
		entry := metav1.ManagedFieldsEntry{Manager: "edit", FieldsV1: metav1.NewFieldsV1(fields)}
		ours := Fields(entry)
		if merged, err := Merge([]metav1.ManagedFieldsEntry{entry}, PlainManager); err == nil && Fields(merged).Size() > ours.Size() {
			t.Errorf("taking over %s gives %s", ours, Fields(merged))
		}
		applied := Overlay(live, map[string]any{"new": true}, ours, fieldpath.NewSet())
		if !reflect.DeepEqual(live, untouched) {
			t.Errorf("the live object became %v", live)
		}
		for name := range live {
			if _, stays := applied[name]; !stays && !ours.Has(Path(name)) {
				t.Errorf("%q goes, though it is not ours", name)
			}
		}
	})
}
