package release

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

const (
	// maxBytesInFlight bounds the objects that are being sent or fetched at once, since each is then in memory
	// several times over.
	maxBytesInFlight = 4 << 20
	leastConcurrency = 4
)

// withoutContent keeps only what places an error, since an item holds its object as JSON.
// A Secret stays whole, for a rollback to hide its values.
func withoutContent(source manifest.Object) manifest.Object {
	if id := source.ID(); id.GroupKind() != secretKind {
		source.Unstructured = &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": source.GetAPIVersion(), "kind": id.Kind, "metadata": map[string]any{"name": id.Name, "namespace": id.Namespace},
		}}
	}
	return source
}

// fittingAtOnce returns how many of the items may be in flight together, even if they are the largest.
func fittingAtOnce(items []*item, most int) int {
	sizes := make([]int, len(items))
	for i, it := range items {
		sizes[i] = len(it.entry.Manifest)
	}
	slices.Sort(sizes)
	slices.Reverse(sizes)
	total := 0
	for count, size := range sizes {
		if total += size; total > maxBytesInFlight {
			return min(most, max(count, leastConcurrency))
		}
	}
	return most
}

// fitsInOneList reports whether a group's live objects are likely to be small enough to fetch in pages of 500.
func (g *group) fitsInOneList() bool {
	const page = 500
	return fittingAtOnce(g.items, page) == page
}
