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
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
)

const clientSideApply = "kubectl-client-side-apply"

// controlPlane lists the field managers of Kubernetes itself. What they add to an object is not drift.
var controlPlane = []string{
	ownership.ControllerManager, "kube-scheduler", "kube-apiserver", "kubelet", "clusterrole-aggregation-controller",
}

// writer is a field manager, and what it manages below some place.
type writer struct {
	*metav1.ManagedFieldsEntry
	// fields is nil if the manager has the place as a whole.
	fields *fieldpath.Set
	// outsider is set unless the manager is the release's tool, the object's creator or the control plane.
	outsider bool
	// takenOver is set for client-side kubectl apply on an object of Landfall's. The next apply takes its fields
	// over, and so removes all that the manifest lacks, the spared ones too.
	takenOver bool
}

type writers []writer

func writersOf(object *unstructured.Unstructured) writers {
	var all writers
	var released time.Time
	entries := object.GetManagedFields()
	if object.GroupVersionKind().GroupKind() == kinds.Secret {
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
	byLandfall := slices.ContainsFunc(entries, ownership.IsLandfall)
	for i, w := range all {
		all[i].takenOver = byLandfall && w.Manager == clientSideApply
		// Whoever created an object that the release adopted later manages its defaults, which are not drift.
		if w.isCreator(object.GetCreationTimestamp().Time, released) {
			all[i].outsider = false
		}
	}
	return all
}

// isCreator reports whether the manager created the object before the release wrote it. Times are cut to the second,
// so within one second only the manager's name can show that it came first.
func (w writer) isCreator(created, released time.Time) bool {
	if w.Operation != metav1.ManagedFieldsOperationUpdate || !w.time().Equal(created) {
		return false
	}
	return created.Before(released) || created.Equal(released) && ownership.IsCreation(*w.ManagedFieldsEntry)
}

func (w writer) time() time.Time {
	if w.Time == nil {
		return time.Time{}
	}
	return w.Time.UTC()
}

// descend returns the writers of the field or item that step picks from each writer's fields.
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
	// If any writer manages single fields here, the place is not atomic, and the others manage only its existence.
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

// last returns the outsider that wrote last, or without one the writer that did. It returns nil if there is no writer.
func (all writers) last() *writer {
	var last *writer
	for i, w := range all {
		if last == nil || w.outsider && !last.outsider || w.outsider == last.outsider && w.time().After(last.time()) {
			last = &all[i]
		}
	}
	return last
}
