package kube

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/landfall-dev/landfall/manifest"
)

// Resource is a kind as one cluster serves it.
type Resource struct {
	schema.GroupVersionKind
	Plural     string
	Namespaced bool

	verbs        []string
	subresources []string
	aliases      []string
	cluster      *Cluster
}

// Scope is where a generic call goes: a [*Cluster] when the Go type or the object names the kind,
// or else a [*Resource].
type Scope interface {
	resource(ctx context.Context, object any) (*Resource, error)
}

func (r *Resource) resource(context.Context, any) (*Resource, error) { return r, nil }

func (c *Cluster) resource(ctx context.Context, object any) (*Resource, error) {
	if typed, ok := object.(runtime.Object); ok {
		if gvk := typed.GetObjectKind().GroupVersionKind(); gvk.Kind != "" {
			return c.Resource(ctx, gvk)
		}
		if kinds, _, err := scheme.Scheme.ObjectKinds(typed); err == nil {
			return c.Resource(ctx, kinds[0])
		}
	}
	return nil, fmt.Errorf("%w: %T does not say which kind is meant; pass a *kube.Resource in place of the cluster", ErrInvalid, object)
}

// Resource finds a kind, in the preferred version if none is given.
// It returns [ErrUnknownKind] if the cluster does not serve it, as when its CRD is not installed.
func (c *Cluster) Resource(ctx context.Context, gvk schema.GroupVersionKind) (*Resource, error) {
	name := gvk.GroupKind().String()
	if gvk.Version != "" {
		name = gvk.Kind + " in " + gvk.GroupVersion().String()
	}
	return c.find(ctx, name, gvk.Group, func(r *Resource) bool {
		return r.Group == gvk.Group && r.Kind == gvk.Kind && (gvk.Version == "" || r.Version == gvk.Version)
	})
}

// ResourceNamed finds a kind by a name that kubectl takes: "deploy", "Deployment", "deployments.apps"
// or "deployments.v1.apps".
func (c *Cluster) ResourceNamed(ctx context.Context, name string) (*Resource, error) {
	alias, qualifier, _ := strings.Cut(strings.ToLower(name), ".")
	return c.find(ctx, fmt.Sprintf("%q", name), qualifier, func(r *Resource) bool {
		if alias == "" || !slices.Contains(r.aliases, alias) {
			return false
		}
		versionAndGroup := strings.TrimSuffix(r.Version+"."+r.Group, ".")
		return qualifier == "" || qualifier == r.Group || strings.TrimSuffix(qualifier, ".") == versionAndGroup
	})
}

// Resources lists every kind in every version, preferred versions first, as discovery last reported them.
// It makes no request.
func (c *Cluster) Resources() []*Resource {
	known := slices.Clone(c.catalog.current.Load().resources)
	resources := make([]*Resource, len(known))
	for i := range known {
		known[i].cluster = c
		resources[i] = &known[i]
	}
	return resources
}

// Discover reads discovery again, and returns what [Cluster.Resources] then would. If an aggregated API does not
// answer, it returns all the other kinds and [ErrBrokenAPI].
func (c *Cluster) Discover(ctx context.Context) ([]*Resource, error) {
	if err := c.retry(ctx, safeToRepeat, c.catalog.refresh); err != nil {
		return nil, fmt.Errorf("discover the cluster's kinds: %w", err)
	}
	for gv := range c.catalog.current.Load().broken {
		return c.Resources(), fmt.Errorf("discover %s: %w", gv, ErrBrokenAPI)
	}
	return c.Resources(), nil
}

func (c *Cluster) find(ctx context.Context, name, group string, matches func(*Resource) bool) (*Resource, error) {
	for refreshed := false; ; refreshed = true {
		known := c.catalog.current.Load()
		for i := range known.resources {
			if matches(&known.resources[i]) {
				found := known.resources[i]
				found.cluster = c
				return &found, nil
			}
		}
		if refreshed {
			for gv := range known.broken {
				if group != "" && gv.Group == group {
					return nil, fmt.Errorf("find %s: %w (%s)", name, ErrBrokenAPI, gv)
				}
			}
			return nil, fmt.Errorf("%w: %s", ErrUnknownKind, name)
		}
		if err := c.retry(ctx, safeToRepeat, c.catalog.refresh); err != nil {
			return nil, fmt.Errorf("find %s: %w", name, err)
		}
	}
}

// Supports reports whether the kind takes a verb, such as "watch".
func (r *Resource) Supports(verb string) bool { return slices.Contains(r.verbs, verb) }

// HasSubresource reports whether the kind has a subresource, such as "scale" or "status".
func (r *Resource) HasSubresource(name string) bool { return slices.Contains(r.subresources, name) }

// ID returns the identity of an object of this kind. An empty namespace means the cluster's default one.
func (r *Resource) ID(namespace, name string) manifest.ID {
	if !r.Namespaced {
		namespace = ""
	} else if namespace == "" && name != "" {
		namespace = r.cluster.namespace
	}
	return manifest.ID{Group: r.Group, Kind: r.Kind, Namespace: namespace, Name: name}
}

// Path returns the URL path of an object, or with no name that of the collection.
func (r *Resource) Path(namespace, name string) string {
	root := path.Join("/apis", r.Group, r.Version)
	if r.Group == "" {
		root = path.Join("/api", r.Version)
	}
	if id := r.ID(namespace, name); id.Namespace != "" {
		root += "/namespaces/" + id.Namespace
	}
	return strings.TrimSuffix(root+"/"+r.Plural+"/"+name, "/")
}
