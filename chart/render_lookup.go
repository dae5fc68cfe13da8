package chart

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
)

type lookupKey struct {
	kind            schema.GroupVersionKind
	namespace, name string
}

// lookups are the answers that one rendering has had. Charts ask for the same Secret many times.
type lookups map[lookupKey]map[string]any

// objects returns all that was found, with the items of the lists.
func (l lookups) objects() (objects []*unstructured.Unstructured) {
	for _, found := range l {
		objects = append(objects, &unstructured.Unstructured{Object: found})
		for _, item := range innerValues(found["items"]) {
			objects = append(objects, &unstructured.Unstructured{Object: innerValues(item)})
		}
	}
	return objects
}

// lookupError is the cluster's refusal or silence, which is no mistake in the chart.
type lookupError struct{ error }

func (r *rendering) lookupFunction(ctx context.Context) func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	r.lookups = lookups{}
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		key := lookupKey{schema.FromAPIVersionAndKind(apiVersion, kind), namespace, name}
		if r.lookups[key] == nil {
			found, err := r.lookup(ctx, key)
			if errors.Is(err, kube.ErrNotFound) {
				found, err = map[string]any{}, nil
			}
			if err != nil {
				return nil, lookupError{err}
			}
			r.lookups[key] = found
		}
		// A template may change what it gets.
		return runtime.DeepCopyJSON(r.lookups[key]), nil
	}
}

func (r *rendering) lookup(ctx context.Context, key lookupKey) (map[string]any, error) {
	resource, err := r.cluster.Resource(ctx, key.kind)
	switch {
	case errors.Is(err, kube.ErrUnknownKind) && r.willServe(key.kind.GroupVersion()):
		return nil, kube.ErrNotFound
	case err != nil:
		return nil, err
	case key.name == "":
		return listForLookup(ctx, resource, key.namespace)
	case resource.Namespaced && key.namespace == "":
		return nil, kube.ErrNotFound // Helm has no default namespace here.
	}
	object, err := kube.Get[unstructured.Unstructured](ctx, resource, key.namespace, key.name)
	if err != nil {
		return nil, err
	}
	return object.Object, nil
}

// willServe reports whether the cluster has an API version, or gets it from crds/. In Helm only an unknown one is an error.
func (r *rendering) willServe(version schema.GroupVersion) bool {
	return slices.ContainsFunc(r.cluster.Resources(), func(resource *kube.Resource) bool { return resource.GroupVersion() == version }) ||
		slices.ContainsFunc(definedKinds(r.result.CRDs), func(kind schema.GroupVersionKind) bool { return kind.GroupVersion() == version })
}

func listForLookup(ctx context.Context, resource *kube.Resource, namespace string) (map[string]any, error) {
	objects, err := kube.List[unstructured.Unstructured](ctx, resource, namespace, kube.Selector{})
	items := make([]any, len(objects))
	for i, object := range objects {
		items[i] = object.Object
	}
	return map[string]any{
		"apiVersion": resource.GroupVersion().String(), "kind": resource.Kind + "List", "metadata": map[string]any{}, "items": items,
	}, err
}
