package release

import (
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/manifest"
)

// dependent is an object with owners, which the garbage collector must not take along with them.
type dependent struct {
	*metav1.PartialObjectMetadata
	// protection says why, unless that is only because it holds data.
	protection loss
}

// loss is why deleting an object would destroy more than the release means to.
type loss struct {
	reason string
	// isData is set if --delete-data would allow the deletion, and inUse if the end of some pods would.
	isData, inUse bool
}

func (l loss) String() string {
	switch {
	case l.isData:
		return l.reason + "; --delete-data would delete it"
	case l.inUse:
		return l.reason + "; a later run will prune it"
	}
	return l.reason
}

// findLosses says which of the objects must stay because of what the garbage collector would delete with them.
// No flag lets a recreation delete data.
func (r *run) findLosses(ctx context.Context, doomed []*leftover, recreating bool) (map[*leftover]loss, error) {
	losses, byNamespace := map[*leftover]loss{}, map[string][]*leftover{}
	for _, left := range doomed {
		// A cluster-scoped object can own objects in every namespace, and the empty one stands for all of them.
		byNamespace[left.entry.ID.Namespace] = append(byNamespace[left.entry.ID.Namespace], left)
	}
	isDeleted := func(ref metav1.OwnerReference) bool {
		return slices.ContainsFunc(doomed, func(left *leftover) bool { return left.takes(ref) })
	}
	mayDeleteData := func(left *leftover) bool { return !recreating && r.mayDeleteData(left) }
	for namespace, here := range byNamespace {
		owned, refusal, err := r.listOwned(ctx, namespace, slices.ContainsFunc(here, (*leftover).hasOperator))
		if err != nil {
			return nil, err
		}
		dependents, graph, err := r.traceProtected(ctx, owned, isDeleted, recreating)
		if err != nil {
			return nil, err
		}
		doubt := ""
		if refusal != nil {
			doubt = "not all data can be listed: " + serverMessage(refusal)
		}
		for _, d := range dependents {
			collected, _ := graph.collect(d.OwnerReferences, isDeleted)
			if holdsData(d.GroupVersionKind().GroupKind()) {
				doubt = max(doubt, collected.doubt)
			}
			for _, left := range doomed {
				if losses[left] == (loss{}) && slices.ContainsFunc(collected.takenBy, left.takes) {
					if losses[left], err = r.lossOf(ctx, d, mayDeleteData(left)); err != nil {
						return nil, err
					}
				}
			}
		}
		// No controller of Kubernetes makes a built-in object own data unseen. If a lack of rights were enough to keep
		// one, an account that may not list claims could not even prune a ConfigMap.
		keepsBuiltIn := refusal != nil && !apierrors.IsForbidden(refusal)
		for _, left := range here {
			if doubt != "" && losses[left] == (loss{}) && (left.hasOperator() || keepsBuiltIn) && !mayDeleteData(left) {
				losses[left] = loss{reason: "data may go with it, since " + doubt, isData: true}
			}
		}
	}
	maps.DeleteFunc(losses, func(_ *leftover, l loss) bool { return l == loss{} })
	return losses, nil
}

// traceProtected picks the objects that must not be collected, and reads their owners.
func (r *run) traceProtected(ctx context.Context, owned []*metav1.PartialObjectMetadata, isDeleted func(metav1.OwnerReference) bool, recreating bool) ([]dependent, ownerGraph, error) {
	var ids []manifest.ID
	if !recreating { // An operator makes the Secrets of a recreated resource again.
		for _, object := range owned {
			ids = append(ids, manifest.IDOf(object))
		}
	}
	users, err := r.findUsers(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	var (
		dependents []dependent
		objects    []metav1.Object
	)
	for _, object := range owned {
		d := dependent{object, loss{reason: r.protectionOf(object)}}
		if user := users[manifest.IDOf(object)]; d.protection.reason == "" && user != "" && !isEphemeralClaim(object) {
			d.protection = loss{reason: user, inUse: true}
		}
		if d.protection.reason != "" || holdsData(object.GroupVersionKind().GroupKind()) && !isEphemeralClaim(object) {
			dependents, objects = append(dependents, d), append(objects, object)
		}
	}
	graph, err := r.traceOwners(ctx, objects, isDeleted)
	// Objects are recreated side by side, and others pruned after, so no other owner can be counted on to stay.
	for _, node := range graph {
		node.gone = node.gone || recreating && len(node.owners) == 0 && node.unreadable == ""
	}
	return dependents, graph, err
}

// takes reports whether deleting the leftover deletes an owner: it is that owner, or the CRD of its kind.
func (left *leftover) takes(ref metav1.OwnerReference) bool {
	return ref.UID == left.live.UID || left.entry.ID.GroupKind() == crdKind && kindOfOwner(ref) == definedBy(left.live)
}

// hasOperator reports whether a controller that Landfall knows nothing of may have made the leftover own anything.
func (left *leftover) hasOperator() bool {
	kind := left.entry.ID.GroupKind()
	return health.IsCustom(kind) || kind == crdKind
}

// lossOf returns the zero loss if the dependent may go.
func (r *run) lossOf(ctx context.Context, d dependent, mayDeleteData bool) (loss, error) {
	id := manifest.IDOf(d)
	switch {
	case d.protection.reason != "":
		return loss{reason: fmt.Sprintf("%s would go with it, and %s", id.Short(), d.protection.reason), inUse: d.protection.inUse}, nil
	case !mayDeleteData:
		return loss{reason: id.Short() + " would go with it", isData: true}, nil
	case id.GroupKind() != namespaceKind && id.GroupKind() != crdKind:
		return loss{}, nil
	}
	reason, err := r.whyContainerStays(ctx, id)
	if reason == "" {
		return loss{}, err
	}
	return loss{reason: fmt.Sprintf("%s would go with it, and %s", id.Short(), reason)}, err
}

// protectionOf says why an owned object must stay whatever the flags, or nothing.
func (r *run) protectionOf(object *metav1.PartialObjectMetadata) string {
	// Operators copy a resource's annotations to what they make, and some install it with Helm. On such an object
	// the mark of a release counts only if Landfall itself wrote it.
	if metav1.GetControllerOf(object) != nil && !ownership.IsKept(object) && !slices.ContainsFunc(object.ManagedFields, ownership.IsLandfall) {
		return ""
	}
	if why := r.whyItStays(object); why != "" {
		return "that " + why
	}
	if r.byID[manifest.IDOf(object)] != nil {
		return "the release still has that"
	}
	return ""
}

// isEphemeralClaim recognises a pod's own volume, which is meant to end with the pod.
func isEphemeralClaim(object *metav1.PartialObjectMetadata) bool {
	controller := metav1.GetControllerOf(object)
	return object.GroupVersionKind().GroupKind() == claimKind && controller != nil && kindOfOwner(*controller) == podKind
}
