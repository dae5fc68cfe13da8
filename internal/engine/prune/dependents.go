package prune

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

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

// dependent is an object with owners, which the garbage collector must not delete along with them.
type dependent struct {
	*metav1.PartialObjectMetadata
	// protection says why. It is empty if the only reason is that the object holds data.
	protection loss
}

// WhyKeep says why a live object must not be deleted in order to recreate it, or nothing. No option lets that delete data.
func (p *Pruner) WhyKeep(ctx context.Context, entry record.Entry, live *plan.Live) (string, error) {
	object := &Leftover{Leftover: plan.Leftover{Entry: entry, Lookup: &plan.Lookup{Live: live}}}
	losses, err := (&pass{Pruner: p, effects: noEffects{p}}).findLossesOf(ctx, []*Leftover{object}, true)
	return losses[object].reason, err
}

// findLosses says which of the leftovers must stay because of what the garbage collector would delete with them.
func (p *pass) findLosses(ctx context.Context, leftovers []*Leftover) (map[*Leftover]loss, error) {
	return p.findLossesOf(ctx, leftovers, false)
}

func (p *pass) findLossesOf(ctx context.Context, leftovers []*Leftover, recreating bool) (map[*Leftover]loss, error) {
	// A cluster-scoped object can own objects in every namespace, and the empty namespace stands for all of them.
	byNamespace := map[string][]*Leftover{}
	for _, left := range leftovers {
		byNamespace[left.ID.Namespace] = append(byNamespace[left.ID.Namespace], left)
	}
	isDeleted := func(ref metav1.OwnerReference) bool {
		return slices.ContainsFunc(leftovers, func(left *Leftover) bool { return left.takes(ref) })
	}
	losses := map[*Leftover]loss{}
	for namespace, here := range byNamespace {
		owned, refusal, err := p.listOwned(ctx, namespace, slices.ContainsFunc(here, (*Leftover).hasOperator))
		if err != nil {
			return nil, err
		}
		dependents, graph, err := p.traceProtected(ctx, owned, isDeleted, recreating)
		if err != nil {
			return nil, err
		}
		// unknown says why some data may go unseen.
		unknown := ""
		if refusal != nil {
			unknown = "not all data can be listed: " + apierror.Message(refusal)
		}
		for _, d := range dependents {
			collected, _ := collect(graph, d.OwnerReferences, isDeleted)
			if kinds.HoldsData(d.GroupVersionKind().GroupKind()) {
				unknown = max(unknown, collected.unknown)
			}
			for _, left := range leftovers {
				if losses[left] != (loss{}) || !slices.ContainsFunc(collected.takenBy, left.takes) {
					continue
				}
				losses[left], err = p.lossOf(ctx, d, left.MayDeleteData)
				if err != nil {
					return nil, err
				}
			}
		}
		// Kubernetes' own controllers never make a built-in object the hidden owner of data, so a missing permission
		// does not keep one. Otherwise an account that may not list claims could not even prune a ConfigMap.
		keepsBuiltIn := refusal != nil && !apierrors.IsForbidden(refusal)
		for _, left := range here {
			if unknown != "" && losses[left] == (loss{}) && (left.hasOperator() || keepsBuiltIn) && !left.MayDeleteData {
				losses[left] = loss{reason: "data may go with it, since " + unknown, isData: true}
			}
		}
	}
	maps.DeleteFunc(losses, func(_ *Leftover, l loss) bool { return l == loss{} })
	return losses, nil
}

// traceProtected picks the owned objects that must not be collected, and reads their owners.
func (p *pass) traceProtected(
	ctx context.Context, owned []*metav1.PartialObjectMetadata, isDeleted func(metav1.OwnerReference) bool, recreating bool,
) ([]dependent, observe.Owners, error) {
	var ids []manifest.ID
	// Being in use does not protect the Secrets of a recreated resource, since its operator makes them again.
	if !recreating {
		for _, object := range owned {
			ids = append(ids, manifest.IDOf(object))
		}
	}
	users, err := p.findUsers(ctx, ids)
	if err != nil {
		return nil, nil, err
	}
	var (
		dependents []dependent
		objects    []metav1.Object
	)
	for _, object := range owned {
		d := dependent{object, loss{reason: p.protectionOf(object)}}
		if user := users[manifest.IDOf(object)]; d.protection.reason == "" && user != "" && !isEphemeralClaim(object) {
			d.protection = loss{reason: user, inUse: true}
		}
		if d.protection.reason != "" || kinds.HoldsData(object.GroupVersionKind().GroupKind()) && !isEphemeralClaim(object) {
			dependents = append(dependents, d)
			objects = append(objects, object)
		}
	}
	graph, err := observe.TraceOwners(ctx, p.Session, objects, isDeleted)
	// Objects are recreated in parallel, and others are pruned afterwards, so no other owner can be counted on to stay.
	for _, owner := range graph {
		if recreating && len(owner.Owners) == 0 && owner.Unreadable == "" {
			owner.Gone = true
		}
	}
	return dependents, graph, err
}

// takes reports whether deleting the leftover deletes an owner: it is that owner, or the CRD of its kind.
func (l *Leftover) takes(ref metav1.OwnerReference) bool {
	isCRD := l.ID.GroupKind() == kinds.CustomResourceDefinition
	return ref.UID == l.live().UID || isCRD && observe.KindOfOwner(ref) == plan.DefinedKind(l.live().Raw)
}

// hasOperator reports whether a controller that Landfall knows nothing of may have made the leftover own anything.
func (l *Leftover) hasOperator() bool {
	kind := l.ID.GroupKind()
	return health.IsCustom(kind) || kind == kinds.CustomResourceDefinition
}

// lossOf returns the zero loss if the dependent may go.
func (p *pass) lossOf(ctx context.Context, d dependent, mayDeleteData bool) (loss, error) {
	id := manifest.IDOf(d)
	goes := id.Short() + " would go with it"
	switch {
	case d.protection.reason != "":
		return loss{reason: goes + ", and " + d.protection.reason, inUse: d.protection.inUse}, nil
	case !mayDeleteData:
		return loss{reason: goes, isData: true}, nil
	case id.GroupKind() != kinds.Namespace && id.GroupKind() != kinds.CustomResourceDefinition:
		return loss{}, nil
	}
	reason, err := p.whyContainerStays(ctx, id)
	if reason == "" {
		return loss{}, err
	}
	return loss{reason: goes + ", and " + reason}, err
}

// protectionOf says why an owned object must stay whatever the options, or nothing.
func (p *Pruner) protectionOf(object *metav1.PartialObjectMetadata) string {
	// Operators copy a resource's annotations to what they make, and some install that with Helm. So on an object with a
	// controller, the mark of a release counts only if Landfall itself wrote the object.
	isOperators := metav1.GetControllerOf(object) != nil && !slices.ContainsFunc(object.ManagedFields, ownership.IsLandfall)
	if isOperators && !ownership.IsKept(object) {
		return ""
	}
	if why := p.whyItStays(object); why != "" {
		return "that " + why
	}
	if p.tasks.Get(manifest.IDOf(object)) != nil {
		return "the release still has that"
	}
	return ""
}

// isEphemeralClaim recognises a pod's own volume, which is meant to end with the pod.
func isEphemeralClaim(object *metav1.PartialObjectMetadata) bool {
	controller := metav1.GetControllerOf(object)
	isClaim := object.GroupVersionKind().GroupKind() == kinds.PersistentVolumeClaim
	return isClaim && controller != nil && observe.KindOfOwner(*controller) == kinds.Pod
}
