package bundle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// servedKind is what the cluster, and the input's own CRDs, say of a kind in the input.
type servedKind struct {
	resource       *kube.Resource // It is nil if the kind is not served yet.
	namespaced     bool           // It is a guess if nothing is known of the kind.
	definedInInput bool
	apiDown        bool
	// mistake says why the kind never will be served, and mistakeAt names the field that is wrong.
	mistake, mistakeAt string
}

type servedKinds map[schema.GroupVersionKind]servedKind

func resolveKinds(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object) (servedKinds, error) {
	defined := definedKinds(objects)
	discovered := cluster.Resources()
	resolved := servedKinds{}
	for _, object := range objects {
		gvk := object.GroupVersionKind()
		if _, seen := resolved[gvk]; seen {
			continue
		}
		definition := exactly(gvk, defined)
		kind := servedKind{namespaced: true, definedInInput: definition != nil}
		// A miss reads discovery again, and its error says whether the kind has an aggregated API that is down.
		if definition == nil && exactly(gvk, discovered) == nil {
			_, err := cluster.Resource(ctx, gvk)
			if err != nil && !apierror.IsKindUnserved(err) {
				return nil, err
			}
			kind.apiDown = errors.Is(err, kube.ErrBrokenAPI)
			discovered = cluster.Resources()
		}
		kind.resource = exactly(gvk, discovered)
		if known := cmp.Or(kind.resource, definition); known != nil {
			kind.namespaced = known.Namespaced
		} else {
			kind.mistake, kind.mistakeAt = misspelling(gvk, slices.Concat(discovered, defined), defined)
		}
		resolved[gvk] = kind
	}
	return resolved, nil
}

// exactly returns the resource of a kind in one version, or nil.
func exactly(gvk schema.GroupVersionKind, resources []*kube.Resource) *kube.Resource {
	if i := slices.IndexFunc(resources, func(resource *kube.Resource) bool { return resource.GroupVersionKind == gvk }); i >= 0 {
		return resources[i]
	}
	return nil
}

// definedKinds returns the kinds that the input's CRDs will serve.
func definedKinds(objects []manifest.Object) []*kube.Resource {
	var defined []*kube.Resource
	for _, object := range objects {
		if object.ID().GroupKind() != kinds.CustomResourceDefinition {
			continue
		}
		group, _, _ := unstructured.NestedString(object.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(object.Object, "spec", "names", "kind")
		scope, _, _ := unstructured.NestedString(object.Object, "spec", "scope")
		field, _, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, entry := range versions {
			version, _ := entry.(map[string]any)
			if name, ok := version["name"].(string); ok && version["served"] == true {
				gvk := schema.GroupVersionKind{Group: group, Version: name, Kind: kind}
				defined = append(defined, &kube.Resource{GroupVersionKind: gvk, Namespaced: scope != "Cluster"})
			}
		}
	}
	return defined
}

// misspelling explains an unknown kind that is a mistake. It returns nothing if an operator may be about to register it.
func misspelling(gvk schema.GroupVersionKind, known, defined []*kube.Resource) (mistake, field string) {
	var siblings, versions, groups []string
	for _, resource := range known {
		switch {
		case resource.GroupKind() == gvk.GroupKind():
			versions = append(versions, resource.GroupVersion().String())
		case resource.Group == gvk.Group:
			siblings = append(siblings, resource.Kind)
		case resource.Kind == gvk.Kind:
			groups = append(groups, resource.Group)
		}
	}
	// No operator will add to a built-in group, or to a CRD that the input itself has.
	fixed := scheme.Scheme.IsGroupRegistered(gvk.Group) ||
		slices.ContainsFunc(defined, func(resource *kube.Resource) bool { return resource.GroupKind() == gvk.GroupKind() })
	if len(versions) > 0 {
		if !fixed {
			return "", "" // An operator that is being upgraded may add the version.
		}
		slices.Sort(versions)
		choice := strings.Join(slices.Compact(versions), " or ")
		return fmt.Sprintf("the cluster does not serve %s as %s; use %s", gvk.Kind, gvk.GroupVersion(), choice), "apiVersion"
	}
	if meant := spelling.Slip(gvk.Kind, siblings); meant != "" {
		return fmt.Sprintf("%s has no kind %q; did you mean %q?", gvk.GroupVersion(), gvk.Kind, meant), "kind"
	}
	if meant := spelling.Slip(gvk.Group, groups); meant != "" {
		return fmt.Sprintf("the cluster has no API group %q; did you mean %q?", gvk.Group, meant), "apiVersion"
	}
	if fixed || !strings.Contains(gvk.Group, ".") { // The group of a CRD always has a dot.
		return fmt.Sprintf("the cluster has no kind %s in %s", gvk.Kind, gvk.GroupVersion()), "kind"
	}
	return "", ""
}
