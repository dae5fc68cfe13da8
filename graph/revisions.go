package graph

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ObjectDiff is how one object differs between two revisions.
type ObjectDiff struct {
	Object manifest.ID `json:"object"`
	Type   ChangeType  `json:"type"`
	// Diff is a unified diff of its YAML. Of a Secret it shows only which keys differ.
	Diff string `json:"diff"`
}

// Diff returns the objects that differ between two revisions of a release. Revision 0 is the newest.
func Diff(ctx context.Context, cluster *kube.Cluster, ref Ref, from, to int) ([]ObjectDiff, error) {
	revisions, redactor, err := readRevisions(ctx, cluster, ref, from, to)
	if err != nil {
		return nil, err
	}
	var order []manifest.ID
	pairs := map[manifest.ID]*[2]*unstructured.Unstructured{}
	for side, objects := range slices.Backward(revisions) {
		for _, object := range objects {
			id := manifest.IDOf(object)
			if pairs[id] == nil {
				order = append(order, id)
				pairs[id] = &[2]*unstructured.Unstructured{}
			}
			pairs[id][side] = object
		}
	}
	diffs := []ObjectDiff{}
	for _, id := range order {
		before, after := pairs[id][0], pairs[id][1]
		if reflect.DeepEqual(before, after) {
			continue
		}
		objectdiff.ConcealCopies(redactor.Text, before)
		objectdiff.ConcealCopies(redactor.Text, after)
		text, err := objectdiff.Unified(before, after, revisionLabel(from), revisionLabel(to))
		if err != nil {
			return nil, fmt.Errorf("compare %s: %w", id.Short(), err)
		}
		text = cmp.Or(text, " only redacted values differ\n")
		diffs = append(diffs, ObjectDiff{Object: id, Type: changeType(before != nil, after != nil), Diff: text})
	}
	return diffs, nil
}

func revisionLabel(number int) string {
	if number == 0 {
		return "newest revision"
	}
	return fmt.Sprint("revision ", number)
}

// readRevisions returns each revision's objects as they are, and a redactor for the Secrets of them all.
func readRevisions(
	ctx context.Context, cluster *kube.Cluster, ref Ref, numbers ...int,
) ([][]*unstructured.Unstructured, *manifest.Redactor, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, nil, err
	}
	var redactor manifest.Redactor
	records := &loader{cluster: cluster, withValues: true}
	revisions := make([][]*unstructured.Unstructured, len(numbers))
	for i, number := range numbers {
		at := slices.IndexFunc(l.heads, func(h head) bool { return h.Number == number || number == 0 && h.Number == l.newest().Number })
		if at < 0 {
			return nil, nil, notFound(fmt.Sprintf("the %s %q has no revision %d", l.kind(), l.Name, number))
		}
		inv, err := records.revision(ctx, l, l.heads[at])
		if err != nil {
			return nil, nil, err
		}
		if inv.tooLarge {
			return nil, nil, fmt.Errorf("revision %d of the %s %q is too large to compare", inv.Number, l.kind(), l.Name)
		}
		inv.conceal(&redactor)
		for _, m := range inv.members {
			if !m.leftover {
				revisions[i] = append(revisions[i], m.recorded())
			}
		}
	}
	return revisions, &redactor, nil
}

// recorded returns a copy of the member as it is sent, or only its identity if the record holds no more.
func (m *member) recorded() *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if m.content != nil {
		object = manifest.Object{Unstructured: m.content}.Clean().Unstructured
	}
	object.SetAPIVersion(m.apiVersion)
	object.SetKind(m.id.Kind)
	object.SetNamespace(m.id.Namespace)
	object.SetName(m.id.Name)
	return object
}
