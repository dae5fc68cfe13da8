package prune

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// listLimit bounds a guard's list of a custom kind, which never answers while its conversion webhook is down.
const listLimit = 20 * time.Second

// Controllers make these in great numbers, and copy their owner's marks onto them.
var generatedKinds = []string{
	"Event", "Event.events.k8s.io", "Pod", "ReplicaSet.apps", "ControllerRevision.apps", "Endpoints", "EndpointSlice.discovery.k8s.io",
}

// Besides the kinds that hold data, these are searched for the dependents of a built-in object. Every kind is searched
// only for the dependents of a custom resource, since that takes a request for each.
var commonKinds = []schema.GroupKind{kinds.Secret, kinds.ConfigMap, kinds.Service, kinds.Deployment, kinds.StatefulSet, kinds.DaemonSet}

// listOwned returns the objects of a namespace that have owners. refusal is for a kind that holds data and cannot be
// listed. Few users may list every kind, so the other kinds are looked at only as far as is allowed.
func (p *Pruner) listOwned(
	ctx context.Context, namespace string, everyKind bool,
) (owned []*metav1.PartialObjectMetadata, refusal, err error) {
	served := p.Cluster.Resources()
	if everyKind {
		served, err = p.Cluster.Discover(ctx)
		if err != nil && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, nil, err
		}
	}
	resources := deletableKinds(served, func(resource *kube.Resource) bool {
		kind := resource.GroupKind()
		wanted := kinds.HoldsData(kind) || slices.Contains(commonKinds, kind) || everyKind && !slices.Contains(generatedKinds, kind.String())
		return wanted && (resource.Namespaced || namespace == "")
	})
	var mu sync.Mutex
	err = session.Each(ctx, p.Session, resources, func(ctx context.Context, resource *kube.Resource) error {
		objects, refused, err := listForGuard(ctx, resource, namespace)
		mu.Lock()
		defer mu.Unlock()
		// A refusal for any other reason than permissions keeps more objects, so it takes precedence.
		if refused != nil && kinds.HoldsData(resource.GroupKind()) && (refusal == nil || apierrors.IsForbidden(refusal)) {
			refusal = refused
		}
		for _, object := range objects {
			if len(object.OwnerReferences) > 0 && object.DeletionTimestamp == nil {
				owned = append(owned, object)
			}
		}
		return err
	})
	slices.SortFunc(owned, func(a, b *metav1.PartialObjectMetadata) int {
		return strings.Compare(manifest.IDOf(a).String(), manifest.IDOf(b).String())
	})
	return owned, refusal, err
}

// deletableKinds returns, in their preferred versions, the wanted kinds that can be listed and deleted.
func deletableKinds(served []*kube.Resource, wanted func(*kube.Resource) bool) []*kube.Resource {
	var resources []*kube.Resource
	seen := map[schema.GroupKind]bool{}
	for _, resource := range served {
		if !seen[resource.GroupKind()] && resource.Supports("list") && resource.Supports("delete") && wanted(resource) {
			resources = append(resources, resource)
			seen[resource.GroupKind()] = true
		}
	}
	return resources
}

// findBrokenAPI names an aggregated API that is missing from the served kinds. Discovery alone does not tell, since
// it also calls the group of a CRD broken for a moment, while that CRD comes or goes.
func findBrokenAPI(ctx context.Context, cluster *kube.Cluster, served []*kube.Resource) (string, error) {
	resource, err := cluster.Resource(ctx, kinds.APIService.WithVersion(""))
	var apis []*plan.Live
	if err == nil {
		apis, err = kube.List[plan.Live](ctx, resource, "", kube.Selector{})
	}
	if apierror.IsRefusal(err) {
		return "an aggregated API", nil
	}
	for _, api := range apis {
		version := schema.GroupVersion{Group: api.Get("spec.group").Str, Version: api.Get("spec.version").Str}
		isServed := slices.ContainsFunc(served, func(kind *kube.Resource) bool { return kind.GroupVersion() == version })
		if api.Get("spec.service").IsObject() && !isServed {
			return "the aggregated API " + version.String(), nil
		}
	}
	return "", err
}

// listForGuard tells a list that the server will not give, which is a refusal, from an error that ends the run.
func listForGuard(
	ctx context.Context, resource *kube.Resource, namespace string,
) (objects []*metav1.PartialObjectMetadata, refusal, err error) {
	limited := ctx
	if health.IsCustom(resource.GroupKind()) {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, listLimit)
		defer cancel()
	}
	objects, err = kube.List[metav1.PartialObjectMetadata](limited, resource, namespace, kube.Selector{})
	tookTooLong := err != nil && limited.Err() != nil && ctx.Err() == nil
	if apierror.IsRefusal(err) || tookTooLong {
		return nil, err, nil
	}
	return objects, nil, err
}
