package release

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// listLimit bounds a guard's list of a custom kind, which never answers while its conversion webhook is down.
const listLimit = 20 * time.Second

// Controllers make these in great numbers, and copy their owner's marks onto them.
var generatedKinds = []string{
	"Event", "Event.events.k8s.io", "Pod", "ReplicaSet.apps", "ControllerRevision.apps", "Endpoints", "EndpointSlice.discovery.k8s.io",
}

// Besides the kinds that hold data, these are searched for the dependents of a built-in object. Only those of a custom
// resource are sought in every kind, since that takes a request for each.
var commonKinds = []schema.GroupKind{secretKind, configMapKind, serviceKind, deploymentKind, statefulSetKind, daemonSetKind}

// listOwned returns the objects of a namespace that have owners. refusal is for a kind that holds data and cannot be
// listed. Few users may list every kind, so the others are looked at as far as is allowed.
func (r *run) listOwned(ctx context.Context, namespace string, everyKind bool) (owned []*metav1.PartialObjectMetadata, refusal, err error) {
	served := r.cluster.Resources()
	if everyKind {
		if served, err = r.cluster.Discover(ctx); err != nil && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, nil, err
		}
	}
	kinds := deletableKinds(served, func(resource *kube.Resource) bool {
		kind := resource.GroupKind()
		wanted := holdsData(kind) || slices.Contains(commonKinds, kind) || everyKind && !slices.Contains(generatedKinds, kind.String())
		return wanted && (resource.Namespaced || namespace == "")
	})
	var mu sync.Mutex
	err = each(ctx, r, kinds, func(ctx context.Context, kind *kube.Resource) error {
		objects, refused, err := listForGuard(ctx, kind, namespace)
		mu.Lock()
		defer mu.Unlock()
		if refused != nil && holdsData(kind.GroupKind()) && (refusal == nil || apierrors.IsForbidden(refusal)) {
			refusal = refused
		}
		owned = append(owned, slices.DeleteFunc(objects, func(object *metav1.PartialObjectMetadata) bool {
			return len(object.OwnerReferences) == 0 || object.DeletionTimestamp != nil
		})...)
		return err
	})
	slices.SortFunc(owned, func(a, b *metav1.PartialObjectMetadata) int {
		return strings.Compare(manifest.IDOf(a).String(), manifest.IDOf(b).String())
	})
	return owned, refusal, err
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

// findBrokenAPI names an aggregated API that is missing from the served kinds. Discovery alone does not tell, since
// it also calls the group of a CRD broken for a moment, as that comes or goes.
func (r *run) findBrokenAPI(ctx context.Context, served []*kube.Resource) (string, error) {
	resource, err := r.cluster.Resource(ctx, apiServiceKind.WithVersion(""))
	var apis []*snapshot
	if err == nil {
		apis, err = kube.List[snapshot](ctx, resource, "", kube.Selector{})
	}
	if isRefusal(err) {
		return "an aggregated API", nil
	}
	for _, api := range apis {
		spec := gjson.GetBytes(api.raw, "spec")
		version := schema.GroupVersion{Group: spec.Get("group").Str, Version: spec.Get("version").Str}
		if spec.Get("service").IsObject() && !slices.ContainsFunc(served, func(kind *kube.Resource) bool { return kind.GroupVersion() == version }) {
			return "the aggregated API " + version.String(), nil
		}
	}
	return "", err
}

// listForGuard tells a list that the server will not give, which is a refusal, from a failure that ends the run.
func listForGuard(ctx context.Context, kind *kube.Resource, namespace string) (objects []*metav1.PartialObjectMetadata, refusal, err error) {
	limited := ctx
	if health.IsCustom(kind.GroupKind()) {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, listLimit)
		defer cancel()
	}
	objects, err = kube.List[metav1.PartialObjectMetadata](limited, kind, namespace, kube.Selector{})
	if isRefusal(err) || err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, err, nil
	}
	return objects, nil, err
}
