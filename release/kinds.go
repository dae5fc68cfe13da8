package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// servedKind is what the cluster, and the input's own CRDs, say of a kind in the input.
type servedKind struct {
	resource       *kube.Resource // nil if it is not served yet
	namespaced     bool           // a guess, if nothing is known of the kind
	definedInInput bool
	// fault says why it never will be served, and field where the mistake is.
	fault, field string
}

type servedKinds map[schema.GroupVersionKind]servedKind

func (r *run) resolveKinds(ctx context.Context, objects []manifest.Object) (servedKinds, error) {
	defined := definedKinds(objects)
	kinds, known := servedKinds{}, slices.Concat(r.cluster.Resources(), defined)
	refreshed := false
	for _, object := range objects {
		gvk := object.GroupVersionKind()
		if _, seen := kinds[gvk]; seen {
			continue
		}
		exact := func(resource *kube.Resource) bool { return resource.GroupVersionKind == gvk }
		if !refreshed && !slices.ContainsFunc(known, exact) {
			// One miss reads discovery again, which serves for all the others.
			if _, err := r.cluster.Resource(ctx, gvk); err != nil && !isUnserved(err) {
				return nil, err
			}
			refreshed, known = true, slices.Concat(r.cluster.Resources(), defined)
		}
		kind := servedKind{namespaced: true, definedInInput: slices.ContainsFunc(defined, exact)}
		if i := slices.IndexFunc(known, exact); i < 0 {
			kind.fault, kind.field = misspelling(gvk, known, defined)
		} else if kind.namespaced = known[i].Namespaced; i < len(known)-len(defined) {
			kind.resource = known[i]
		}
		kinds[gvk] = kind
	}
	return kinds, nil
}

func isUnserved(err error) bool {
	return errors.Is(err, kube.ErrUnknownKind) || errors.Is(err, kube.ErrBrokenAPI)
}

// definedKinds returns the kinds that the input's CRDs will serve.
func definedKinds(objects []manifest.Object) []*kube.Resource {
	var defined []*kube.Resource
	for _, object := range objects {
		if object.ID().GroupKind() != crdKind {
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

// misspelling explains a kind that is a mistake rather than one that an operator may be about to register.
func misspelling(gvk schema.GroupVersionKind, known, defined []*kube.Resource) (fault, field string) {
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
	fixed := scheme.Scheme.IsGroupRegistered(gvk.Group) ||
		slices.ContainsFunc(defined, func(resource *kube.Resource) bool { return resource.GroupKind() == gvk.GroupKind() })
	if len(versions) > 0 {
		if !fixed {
			return "", "" // an operator that is being upgraded may add the version
		}
		slices.Sort(versions)
		return fmt.Sprintf("the cluster does not serve %s as %s; use %s", gvk.Kind, gvk.GroupVersion(), strings.Join(slices.Compact(versions), " or ")), "apiVersion"
	}
	if meant := spelling.Slip(gvk.Kind, siblings); meant != "" {
		return fmt.Sprintf("%s has no kind %q; did you mean %q?", gvk.GroupVersion(), gvk.Kind, meant), "kind"
	}
	if meant := spelling.Slip(gvk.Group, groups); meant != "" {
		return fmt.Sprintf("the cluster has no API group %q; did you mean %q?", gvk.Group, meant), "apiVersion"
	}
	if fixed || !strings.Contains(gvk.Group, ".") { // the group of a CRD has a dot
		return fmt.Sprintf("the cluster has no kind %s in %s", gvk.Kind, gvk.GroupVersion()), "kind"
	}
	return "", ""
}

// definition returns the item that is the CRD of an item's kind, if the input has it.
func (r *run) definition(it *item) *item {
	for _, crd := range r.items {
		if crd.is(crdKind) && strings.HasSuffix(crd.id.Name, "."+it.id.Group) &&
			crd.get("spec.group").Str == it.id.Group && crd.get("spec.names.kind").Str == it.id.Kind {
			return crd
		}
	}
	return nil
}

// mayStartServers reports whether something yet to be written could register a kind or answer a webhook.
func (r *run) mayStartServers() bool {
	return slices.ContainsFunc(r.items, func(it *item) bool {
		return it.pending() && it.resource != nil && (it.firstStage() == stageWorkloads || it.is(apiServiceKind))
	})
}

// isAPIBroken reports whether an item's kind is missing because its aggregated API does not answer.
func (r *run) isAPIBroken(ctx context.Context, it *item) bool {
	_, err := r.cluster.Resource(ctx, it.gvk)
	return errors.Is(err, kube.ErrBrokenAPI)
}

// awaitKinds waits, for a bounded time, until the cluster serves the kinds of the items.
func (r *run) awaitKinds(ctx context.Context, items []*item) error {
	byKind := map[schema.GroupVersionKind][]*item{}
	var firsts []*item
	for _, it := range items {
		if byKind[it.gvk] = append(byKind[it.gvk], it); len(byKind[it.gvk]) == 1 {
			firsts = append(firsts, it)
		}
	}
	return each(ctx, r, firsts, func(ctx context.Context, first *item) error {
		var resource *kube.Resource
		err := r.persist(ctx, first, func() (err error) {
			resource, err = r.cluster.Resource(ctx, first.gvk)
			return err
		})
		if !errors.Is(err, kube.ErrUnknownKind) && err != nil {
			return err
		}
		var faults manifest.Errors
		for _, it := range byKind[first.gvk] {
			if it.resource = resource; err != nil {
				faults = append(faults, r.refuse(it, it.unknownKind())...)
			}
		}
		return joinFaults(faults)
	})
}

func (it *item) unknownKind() manifest.Errors {
	return it.fault("kind", manifest.ReasonUnknownKind, "the cluster has no kind %s in %s; is its CRD installed?", it.gvk.Kind, it.gvk.GroupVersion())
}

// correctScope mends the guess that a kind, unknown at the time, is namespaced.
func (r *run) correctScope(it *item) (err error) {
	if it.resource.Namespaced || it.id.Namespace == "" {
		return nil
	}
	delete(r.byID, it.id)
	it.id.Namespace, it.entry.ID.Namespace = "", ""
	r.byID[it.id] = it
	it.entry.Manifest, err = edited(it.entry.Manifest, func(u *unstructured.Unstructured) error {
		u.SetNamespace("")
		return nil
	})
	return err
}
