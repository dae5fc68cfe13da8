package drift

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
)

const controllerManager = "kube-controller-manager"

// What these add to an object is Kubernetes at work.
var controlPlane = []string{controllerManager, "kube-scheduler", "kube-apiserver", "kubelet", "clusterrole-aggregation-controller"}

// writer is a field manager, and what it manages below some place.
type writer struct {
	*metav1.ManagedFieldsEntry
	// fields is nil if it manages the place as a whole.
	fields *fieldpath.Set
	// outsider is set unless it is the release's tool, the object's creator or the control plane.
	outsider bool
}

type writers []writer

func writersOf(object *unstructured.Unstructured) writers {
	var all writers
	var released time.Time
	entries := object.GetManagedFields()
	if object.GetAPIVersion() == "v1" && object.GetKind() == "Secret" {
		entries = ownership.WithStringData(entries)
	}
	for _, entry := range entries {
		if entry.Subresource == "status" {
			continue
		}
		w := writer{ManagedFieldsEntry: &entry, fields: ownership.Fields(entry)}
		if ownership.IsLandfall(entry) || ownership.IsHelm(entry) {
			released = w.time()
		} else {
			w.outsider = !slices.Contains(controlPlane, entry.Manager)
		}
		all = append(all, w)
	}
	for i, w := range all {
		// Whoever created an object that the release adopted later is the manager of its defaults.
		if w.Operation == metav1.ManagedFieldsOperationUpdate && w.time().Equal(object.GetCreationTimestamp().Time) && w.time().Before(released) {
			all[i].outsider = false
		}
	}
	return all
}

func (w writer) time() time.Time {
	if w.Time == nil {
		return time.Time{}
	}
	return w.Time.UTC()
}

func (w writer) isAutoscaler() bool {
	return w.Manager == controllerManager && w.Subresource == "scale"
}

func (all writers) descend(step func(*fieldpath.Set) fieldpath.PathElement) writers {
	var below writers
	for _, w := range all {
		if w.fields != nil {
			element := step(w.fields)
			children, hasChildren := w.fields.Children.Get(element)
			if !hasChildren && !w.fields.Members.Has(element) {
				continue
			}
			w.fields = children
		}
		below = append(below, w)
	}
	// Where anyone manages single fields, the rest manage only the place's existence.
	if slices.ContainsFunc(below, func(w writer) bool { return w.fields != nil }) {
		return slices.DeleteFunc(below, func(w writer) bool { return w.fields == nil })
	}
	return below
}

func (all writers) field(key string) writers {
	return all.descend(func(*fieldpath.Set) fieldpath.PathElement { return fieldpath.PathElement{FieldName: &key} })
}

func (all writers) item(live any) writers {
	fields, _ := live.(map[string]any)
	differs := func(key value.Field) bool {
		return fmt.Sprint(key.Value.Unstructured()) != fmt.Sprint(fields[key.Name])
	}
	return all.descend(func(set *fieldpath.Set) fieldpath.PathElement {
		found := fieldpath.PathElement{Value: new(value.NewValueInterface(live))}
		consider := func(element fieldpath.PathElement) {
			if element.Key != nil && !slices.ContainsFunc(*element.Key, differs) {
				found = element
			}
		}
		set.Members.Iterate(consider)
		set.Children.Iterate(consider)
		return found
	})
}

func (all writers) hasOutsider() bool {
	return slices.ContainsFunc(all, func(w writer) bool { return w.outsider })
}

// last returns the latest writer, an outsider before any other, or nil.
func (all writers) last() *writer {
	var last *writer
	for i, w := range all {
		if last == nil || w.outsider && !last.outsider || w.outsider == last.outsider && w.time().After(last.time()) {
			last = &all[i]
		}
	}
	return last
}
