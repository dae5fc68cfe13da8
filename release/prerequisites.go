package release

import (
	"errors"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// prerequisites returns the objects of the input that could make the server stop refusing an item with err.
func (r *run) prerequisites(it *item, err error) []*item {
	var ids []manifest.ID
	named := func(group, kind, namespace, path string) {
		ids = append(ids, manifest.ID{Group: group, Kind: kind, Namespace: namespace, Name: it.get(path).Str})
	}
	forbidden := apierrors.IsForbidden(err)
	switch {
	case it.id.Group == rbacGroup && (forbidden || apierrors.IsNotFound(err)):
		named(rbacGroup, "Role", it.id.Namespace, "roleRef.name")
		named(rbacGroup, "ClusterRole", "", "roleRef.name")
	case it.is(podKind) && forbidden:
		named("", "ServiceAccount", it.id.Namespace, "spec.serviceAccountName")
		named("scheduling.k8s.io", "PriorityClass", "", "spec.priorityClassName")
		named("node.k8s.io", "RuntimeClass", "", "spec.runtimeClassName")
		ids = append(ids, manifest.ID{Kind: namespaceKind.Kind, Name: it.id.Namespace}) // its labels set the pod security level
	case apierrors.IsNotFound(err):
		ids = append(ids, manifest.ID{Kind: namespaceKind.Kind, Name: it.id.Namespace})
	}
	var needed []*item
	for _, id := range ids {
		if other := r.byID[id]; other != nil {
			needed = append(needed, other)
		}
	}
	if forbidden && (it.is(podKind) || strings.Contains(err.Error(), "quota")) {
		needed = append(needed, r.where(func(other *item) bool {
			return other.id.Namespace == it.id.Namespace && (other.is(quotaKind) || other.id.Kind == "LimitRange")
		})...)
	}
	// A CRD that was only just created cannot have an older schema in the server's cache.
	if crd := r.definition(it); crd != nil && crd.existed && errors.Is(err, kube.ErrInvalid) {
		needed = append(needed, crd)
	}
	return needed
}

// goesWithItsContainer reports whether the item's Namespace or CRD is being deleted, to be made again by this run.
func (r *run) goesWithItsContainer(it *item) bool {
	containers := []*item{r.byID[manifest.ID{Kind: namespaceKind.Kind, Name: it.id.Namespace}]}
	if health.IsCustom(it.id.GroupKind()) {
		containers = append(containers, r.definition(it))
	}
	return slices.ContainsFunc(containers, func(container *item) bool {
		return container != nil && container.live != nil && container.live.DeletionTimestamp != nil
	})
}

// awaitsNamespace reports whether the item's namespace is in the input and is yet to be made.
func (r *run) awaitsNamespace(it *item) bool {
	namespace := r.byID[manifest.ID{Kind: namespaceKind.Kind, Name: it.id.Namespace}]
	return namespace != nil && namespace.pending() && (namespace.live == nil || namespace.live.DeletionTimestamp != nil)
}
