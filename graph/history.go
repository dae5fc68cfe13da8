package graph

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/objectdiff"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
)

// HistoryEntry is a revision and its size.
type HistoryEntry struct {
	Revision
	Objects int `json:"objects"`
}

// Find completes a reference with the tool and driver of the release that it means. It fails as [Release] does,
// but also finds a release that was removed and has kept its history.
func Find(ctx context.Context, cluster *kube.Cluster, ref Ref) (Ref, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return Ref{}, err
	}
	return l.Ref, nil
}

// History returns the kept revisions of a Helm or Landfall release, oldest first. One whose record cannot be read
// has the status "unreadable", and the cause as its description.
func History(ctx context.Context, cluster *kube.Cluster, ref Ref) ([]HistoryEntry, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	if l.Tool == Helm {
		return helmHistory(ctx, cluster, l)
	}
	revisions, err := release.History(ctx, cluster.InNamespace(l.Namespace), l.Name)
	var entries []HistoryEntry
	for _, r := range revisions {
		entries = append(entries, HistoryEntry{Revision{Number: r.Revision, Status: r.Status, Updated: r.Updated, Description: r.Description}, r.Objects})
	}
	return entries, err
}

func helmHistory(ctx context.Context, cluster *kube.Cluster, l *ledger) ([]HistoryEntry, error) {
	entries := make([]HistoryEntry, len(l.heads))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	for i, h := range l.heads {
		group.Go(func() error {
			loaded, err := helm.Load(ctx, cluster, h.helm)
			switch {
			case isUnreadable(err):
				entries[i].Revision = Revision{Number: h.Number, Status: statusUnreadable, Updated: h.Updated, Description: err.Error()}
			case err != nil:
				return err
			default:
				objects, _ := loaded.Objects() // a graph reports the documents that cannot be read
				entries[i] = HistoryEntry{revisionOf(loaded), len(objects)}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return entries, nil
}

// Manifest returns the objects of a revision, the newest if it is 0, each with its namespace. The values of Secrets
// are redacted, in the other objects too. [Diff] also tells which of a Secret's values changed.
func Manifest(ctx context.Context, cluster *kube.Cluster, ref Ref, revision int) ([]*unstructured.Unstructured, error) {
	revisions, err := readRevisions(ctx, cluster, ref, revision)
	if err != nil {
		return nil, err
	}
	objects := revisions[0]
	for i, object := range objects {
		objects[i] = manifest.RedactObject(object)
	}
	return objects, nil
}

// ObjectDiff is how one object differs between two revisions.
type ObjectDiff struct {
	Object manifest.ID `json:"object"`
	Type   ChangeType  `json:"type"`
	// Diff is a unified diff of its YAML. Of a Secret it shows only which keys differ.
	Diff string `json:"diff"`
}

// Diff returns the objects that differ between two revisions of a release. Revision 0 is the newest.
func Diff(ctx context.Context, cluster *kube.Cluster, ref Ref, from, to int) ([]ObjectDiff, error) {
	revisions, err := readRevisions(ctx, cluster, ref, from, to)
	if err != nil {
		return nil, err
	}
	var order []manifest.ID
	pairs := map[manifest.ID]*[2]*unstructured.Unstructured{}
	for side, objects := range slices.Backward(revisions) {
		for _, object := range objects {
			id := manifest.IDOf(object)
			if pairs[id] == nil {
				order, pairs[id] = append(order, id), &[2]*unstructured.Unstructured{}
			}
			pairs[id][side] = object
		}
	}
	diffs := []ObjectDiff{}
	for _, id := range order {
		before, after := pairs[id][0], pairs[id][1]
		text, err := objectdiff.Unified(before, after, revisionLabel(from), revisionLabel(to))
		if err != nil {
			return nil, fmt.Errorf("compare %s: %w", id.Short(), err)
		}
		if text != "" {
			diffs = append(diffs, ObjectDiff{Object: id, Type: changeType(before != nil, after != nil), Diff: text})
		}
	}
	return diffs, nil
}

func revisionLabel(number int) string {
	if number == 0 {
		return "newest revision"
	}
	return fmt.Sprint("revision ", number)
}

// readRevisions returns each revision's objects with the values of all their Secrets taken out of every field
// but a Secret's own data.
func readRevisions(ctx context.Context, cluster *kube.Cluster, ref Ref, numbers ...int) ([][]*unstructured.Unstructured, error) {
	l, err := find(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	var redactor manifest.Redactor
	records, revisions := &loader{cluster: cluster, withValues: true}, make([][]*unstructured.Unstructured, len(numbers))
	for i, number := range numbers {
		at := slices.IndexFunc(l.heads, func(h head) bool { return h.Number == number || number == 0 && h.Number == l.newest().Number })
		if at < 0 {
			return nil, notFound(fmt.Sprintf("the %s %q has no revision %d", l.kind(), l.Name, number))
		}
		s, err := records.revision(ctx, l, l.heads[at])
		if err != nil {
			return nil, err
		}
		s.conceal(&redactor)
		for _, m := range s.members {
			if !m.incidental {
				revisions[i] = append(revisions[i], m.recorded())
			}
		}
	}
	for _, object := range slices.Concat(revisions...) {
		concealCopies(&redactor, object)
	}
	return revisions, nil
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

// concealCopies spares the object's identity: a Secret often holds a user name that is also the app's.
func concealCopies(redactor *manifest.Redactor, object *unstructured.Unstructured) {
	id := manifest.IDOf(object)
	for field, value := range object.Object {
		if field != "apiVersion" && field != "kind" && (field != "data" || id.GroupKind() != secrets) {
			object.Object[field] = concealed(redactor, value)
		}
	}
	object.SetNamespace(id.Namespace)
	object.SetName(id.Name)
}

// concealed returns a copy of a JSON value without what a redactor knows.
func concealed(redactor *manifest.Redactor, value any) any {
	const longestCount = 5
	switch value := value.(type) {
	case map[string]any:
		fields := make(map[string]any, len(value))
		for key, inner := range value {
			fields[key] = concealed(redactor, inner)
		}
		return fields
	case []any:
		items := make([]any, len(value))
		for i, inner := range value {
			items[i] = concealed(redactor, inner)
		}
		return items
	case string:
		return redactor.Text(value)
	case int64:
		if text := fmt.Sprint(value); len(text) > longestCount && redactor.Text(text) != text {
			return manifest.Redacted
		}
	}
	return value
}
