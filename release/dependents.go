package release

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// listLimit bounds a guard's list of one kind. A kind whose conversion webhook is down never answers.
const listLimit = 20 * time.Second

// Controllers make these in great numbers, and copy their owner's marks onto them.
var generatedKinds = []string{
	"Event", "Event.events.k8s.io", "Pod", "ReplicaSet.apps", "ControllerRevision.apps", "Endpoints", "EndpointSlice.discovery.k8s.io",
}

// dependent is an object with owners, which the garbage collector must not take along with them.
type dependent struct {
	*metav1.PartialObjectMetadata
	// protection completes "which ...". It is empty if the object is protected only because it holds data.
	protection string
}

// loss is why deleting an object would destroy more than that object.
type loss struct {
	reason string
	// isData is set if --delete-data would allow the deletion.
	isData bool
}

// findLosses says which of the objects must stay because of what the garbage collector would delete with them.
func (r *run) findLosses(ctx context.Context, doomed []*leftover, mayDeleteData func(*leftover) bool) (map[*leftover]loss, error) {
	losses, byNamespace := map[*leftover]loss{}, map[string][]*leftover{}
	for _, left := range doomed {
		// A cluster-scoped object can own objects in every namespace, and the empty one stands for all of them.
		byNamespace[left.entry.ID.Namespace] = append(byNamespace[left.entry.ID.Namespace], left)
	}
	isDeleted := func(ref metav1.OwnerReference) bool {
		return slices.ContainsFunc(doomed, func(left *leftover) bool { return left.takes(ref) })
	}
	for namespace, here := range byNamespace {
		dependents, doubt, err := r.listDependents(ctx, namespace, slices.ContainsFunc(here, (*leftover).hasOperator))
		if err != nil {
			return nil, err
		}
		objects := make([]metav1.Object, len(dependents))
		for i, d := range dependents {
			objects[i] = d
		}
		graph, err := r.traceOwners(ctx, objects, isDeleted)
		if err != nil {
			return nil, err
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
		for _, left := range here {
			if doubt != "" && losses[left] == (loss{}) && left.hasOperator() && !mayDeleteData(left) {
				losses[left] = loss{reason: "data may go with it, since " + doubt, isData: true}
			}
		}
	}
	maps.DeleteFunc(losses, func(_ *leftover, l loss) bool { return l == loss{} })
	return losses, nil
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
	case d.protection != "":
		return loss{reason: fmt.Sprintf("%s would go with it, and that %s", id.Short(), d.protection)}, nil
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

// listDependents returns the protected objects of a namespace that have owners. It looks at the kinds that hold data,
// at Secrets and ConfigMaps, and at the others only if asked, since that takes a request for each. doubt names a kind
// that holds data and cannot be listed. Few users may list every kind, so the others are looked at as far as allowed.
func (r *run) listDependents(ctx context.Context, namespace string, everyKind bool) (found []dependent, doubt string, err error) {
	served := r.cluster.Resources()
	if everyKind {
		if served, err = r.cluster.Discover(ctx); err != nil && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, "", err
		}
	}
	kinds := deletableKinds(served, func(resource *kube.Resource) bool {
		kind := resource.GroupKind()
		wanted := holdsData(kind) || kind == secretKind || kind == configMapKind || everyKind && !slices.Contains(generatedKinds, kind.String())
		return wanted && (resource.Namespaced || namespace == "")
	})
	var mu sync.Mutex
	err = each(ctx, r, kinds, func(ctx context.Context, kind *kube.Resource) error {
		objects, refusal, err := listForGuard(ctx, kind, namespace)
		mu.Lock()
		defer mu.Unlock()
		if refusal != nil && holdsData(kind.GroupKind()) {
			doubt = max(doubt, kind.Plural+" cannot be listed")
		}
		for _, object := range objects {
			if protection, protected := r.protectionOf(object); protected {
				found = append(found, dependent{object, protection})
			}
		}
		return err
	})
	slices.SortFunc(found, func(a, b dependent) int { return strings.Compare(manifest.IDOf(a).String(), manifest.IDOf(b).String()) })
	return found, doubt, err
}

func (r *run) protectionOf(object *metav1.PartialObjectMetadata) (protection string, protected bool) {
	if len(object.OwnerReferences) == 0 || object.DeletionTimestamp != nil {
		return "", false
	}
	controller := metav1.GetControllerOf(object)
	// Operators copy a resource's annotations to what they make, and some install it with Helm. On such an object
	// the mark of a release counts only if Landfall itself wrote it.
	if controller == nil || ownership.IsKept(object) || slices.ContainsFunc(object.ManagedFields, ownership.IsLandfall) {
		if protection = r.whyItStays(object); protection == "" && r.byID[manifest.IDOf(object)] != nil {
			protection = "is still part of the release"
		}
	}
	kind := object.GroupVersionKind().GroupKind()
	// A claim that a pod controls is an ephemeral volume, which is meant to end with the pod.
	ephemeral := kind == claimKind && controller != nil && kindOfOwner(*controller) == podKind
	return protection, protection != "" || holdsData(kind) && !ephemeral
}

// deletableKinds returns, in their preferred versions, the wanted kinds that can be listed and deleted.
func deletableKinds(served []*kube.Resource, wanted func(*kube.Resource) bool) []*kube.Resource {
	var kinds []*kube.Resource
	seen := map[string]bool{}
	for _, resource := range served {
		if kind := resource.GroupKind().String(); !seen[kind] && resource.Supports("list") && resource.Supports("delete") && wanted(resource) {
			kinds, seen[kind] = append(kinds, resource), true
		}
	}
	return kinds
}

// listForGuard tells a list that the server will not give, which is a refusal, from a failure that ends the run.
func listForGuard(ctx context.Context, kind *kube.Resource, namespace string) (objects []*metav1.PartialObjectMetadata, refusal, err error) {
	limited, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	objects, err = kube.List[metav1.PartialObjectMetadata](limited, kind, namespace, kube.Selector{})
	if isRefusal(err) || err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, err, nil
	}
	return objects, nil, err
}
