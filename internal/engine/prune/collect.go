package prune

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/observe"
)

// collection is what the garbage collector would do with one object if some others were deleted.
type collection struct {
	// takenBy lists the deleted objects that own it, at any depth. It is empty if the object would stay.
	takenBy []metav1.OwnerReference
	// unknown names an owner that cannot be read, and so may lead to any of the deleted objects.
	unknown string
}

// collect follows the garbage collector's rule: an object goes once all its owners have gone.
func collect(
	graph observe.Owners, refs []metav1.OwnerReference, isDeleted func(metav1.OwnerReference) bool, path ...types.UID,
) (result collection, goes bool) {
	for _, ref := range refs {
		owner := graph[ref.UID]
		switch {
		case isDeleted(ref):
			result.takenBy = append(result.takenBy, ref)
		case owner.Gone:
		case owner.Unreadable != "":
			result.unknown = fmt.Sprintf("%s cannot be read (%s)", owner.ID.Short(), owner.Unreadable)
		case slices.Contains(path, ref.UID): // Objects that own each other keep each other alive.
			return collection{}, false
		default:
			above, ownerGoes := collect(graph, owner.Owners, isDeleted, append(slices.Clip(path), ref.UID)...)
			if !ownerGoes {
				return collection{}, false
			}
			result.takenBy = append(result.takenBy, above.takenBy...)
			result.unknown = max(result.unknown, above.unknown)
		}
	}
	return result, len(refs) > 0
}
