package prune

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/observe"
)

func TestWhatTheGarbageCollectorWouldTake(t *testing.T) {
	refs := func(names string) (all []metav1.OwnerReference) {
		for name := range strings.FieldsSeq(names) {
			all = append(all, metav1.OwnerReference{Name: name, UID: types.UID(name)})
		}
		return all
	}
	graph := observe.Owners{
		"disk": {Owners: refs("deleted")}, "partition": {Owners: refs("disk")}, "shared": {Owners: refs("deleted living")},
		"living": {}, "gone": {Gone: true}, "hidden": {Unreadable: "forbidden"}, "below-hidden": {Owners: refs("hidden")},
		"hen": {Owners: refs("egg deleted")}, "egg": {Owners: refs("hen")},
	}
	for owners, want := range map[string]string{
		"":                      "",
		"living":                "",
		"deleted":               "deleted",
		"partition":             "deleted",
		"disk deleted-too":      "deleted deleted-too",
		"disk living":           "",
		"shared":                "",
		"disk gone":             "deleted",
		"gone":                  "",
		"egg":                   "",
		"below-hidden":          "unknown",
		"below-hidden living":   "",
		"below-hidden deleted ": "deleted unknown",
	} {
		collected, _ := collect(graph, refs(owners), func(ref metav1.OwnerReference) bool { return strings.HasPrefix(ref.Name, "deleted") })
		var got []string
		for _, ref := range collected.takenBy {
			got = append(got, ref.Name)
		}
		if collected.unknown != "" {
			got = append(got, "unknown")
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("owned by %q: %v, want %q", owners, got, want)
		}
	}
}
