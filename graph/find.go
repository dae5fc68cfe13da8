package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
)

// Tool is what made a release.
type Tool string

// The tools.
const (
	Helm     Tool = "helm"
	Landfall Tool = "landfall"
)

// Ref names a release. Tool and Driver are needed only to choose between releases of one name.
type Ref struct {
	// Namespace is the cluster's default one if empty.
	Namespace, Name string
	Tool            Tool
	Driver          helm.Driver
}

// AmbiguousError is a name that several releases bear. It matches [kube.ErrInvalid].
type AmbiguousError struct {
	Choices []Ref
}

func (e *AmbiguousError) Error() string {
	descriptions := make([]string, len(e.Choices))
	for i, choice := range e.Choices {
		descriptions[i] = "a " + choice.kind()
	}
	return fmt.Sprintf("%q in namespace %q is %s", e.Choices[0].Name, e.Choices[0].Namespace, strings.Join(descriptions, " and "))
}

func (e *AmbiguousError) Unwrap() error { return kube.ErrInvalid }

func (r Ref) kind() string {
	switch {
	case r.Driver == helm.ConfigMaps:
		return "Helm release in ConfigMaps"
	case r.Tool == Helm:
		return "Helm release"
	case r.Tool == Landfall:
		return "Landfall release"
	}
	return "release"
}

type notFound string

func (e notFound) Error() string { return string(e) }
func (e notFound) Unwrap() error { return kube.ErrNotFound }

// listedRelease is what the lists of metadata say of one release.
type listedRelease struct {
	Ref
	// heads has the oldest first. It is empty only if the release has a sync.
	heads []head
	sync  *Sync
}

// head is a revision that is yet to be fetched. Of helm and landfall, the one for the release's tool is set.
type head struct {
	Revision
	helm     helm.Head
	landfall record.Head
}

func (l *listedRelease) newest() head { return l.heads[len(l.heads)-1] }

func (l *listedRelease) isRemoved() bool {
	return len(l.heads) == 0 || l.newest().helm.Status == helm.Uninstalled || l.newest().landfall.Status == record.Removed
}

// isAwaited reports whether a sync keeps a release that is not installed.
func (l *listedRelease) isAwaited() bool { return l.sync != nil && l.isRemoved() }

func (l *listedRelease) info(revision Revision) Info {
	return Info{Release: l.Name, Namespace: l.Namespace, Tool: l.Tool, Driver: l.Driver, Revision: revision, Sync: l.sync}
}

// stores returns the places where a release may be recorded.
func (r Ref) stores() []Ref {
	all := []Ref{{Tool: Landfall}, {Tool: Helm, Driver: helm.Secrets}, {Tool: Helm, Driver: helm.ConfigMaps}}
	return slices.DeleteFunc(all, func(store Ref) bool {
		return r.Tool != "" && r.Tool != store.Tool || r.Driver != "" && r.Driver != store.Driver
	})
}

// listReleases finds the releases that match a reference, whose name and namespace may be empty.
// A store that the user may not list gives a warning, unless it leaves nothing to show.
func listReleases(ctx context.Context, cluster *kube.Cluster, ref Ref) (found []*listedRelease, warnings []string, err error) {
	stores := ref.stores()
	if len(stores) == 0 {
		return nil, nil, fmt.Errorf("%w: tool %q, driver %q: want landfall, or helm with the driver secret or configmap",
			kube.ErrInvalid, ref.Tool, ref.Driver)
	}
	lists, errs := make([][]*listedRelease, len(stores)), make([]error, len(stores))
	var running sync.WaitGroup
	for i, store := range stores {
		store.Namespace, store.Name = ref.Namespace, ref.Name
		running.Go(func() { lists[i], errs[i] = readStore(ctx, cluster, store) })
	}
	running.Wait()
	found = slices.Concat(lists...)
	for i, err := range errs {
		// Most releases are in the first store. If that may not be listed, an empty result would be misleading.
		if err != nil && (!errors.Is(err, kube.ErrForbidden) || i == 0 && len(found) == 0) {
			return nil, nil, fmt.Errorf("read the release records: %w", err)
		}
		if err != nil {
			holders := map[bool]string{true: "ConfigMaps", false: "Secrets"}[stores[i].Driver == helm.ConfigMaps]
			warnings = append(warnings, fmt.Sprintf("may not list %s: releases that are recorded in them cannot be seen", holders))
		}
	}
	return found, slices.Compact(warnings), nil
}

func readStore(ctx context.Context, cluster *kube.Cluster, store Ref) ([]*listedRelease, error) {
	var found []*listedRelease
	add := func(namespace, name string, h head) {
		ref := Ref{Namespace: namespace, Name: name, Tool: store.Tool, Driver: store.Driver}
		if len(found) == 0 || found[len(found)-1].Ref != ref {
			found = append(found, &listedRelease{Ref: ref})
		}
		last := found[len(found)-1]
		last.heads = append(last.heads, h)
	}
	if store.Tool == Helm {
		heads, err := helm.Heads(ctx, cluster, store.Driver, store.Namespace, store.Name)
		for _, h := range heads {
			revision := Revision{Number: h.Revision, Status: string(h.Status), Updated: h.Created}
			add(h.Namespace, h.Name, head{Revision: revision, helm: h})
		}
		return found, err
	}
	heads, states, err := record.HeadsAndStates(ctx, cluster, store.Namespace, store.Name)
	for _, h := range heads {
		add(h.Namespace, h.Release, head{Revision: revisionOfHead(h), landfall: h})
	}
	return withSyncs(found, states), err
}

// find returns the one release that a reference means. A release that was removed is passed over
// if another of the same name still exists.
func find(ctx context.Context, cluster *kube.Cluster, ref Ref) (*listedRelease, error) {
	l, err := findWithSync(ctx, cluster, ref)
	if err == nil && len(l.heads) == 0 {
		const format = "the release %q in namespace %q has no revision; 'landfall status %[1]s' says what its sync is doing"
		return nil, notFound(fmt.Sprintf(format, l.Name, l.Namespace))
	}
	return l, err
}

// findWithSync is find, except that the release may have nothing but a sync.
func findWithSync(ctx context.Context, cluster *kube.Cluster, ref Ref) (*listedRelease, error) {
	if ref.Name == "" || len(validation.IsValidLabelValue(ref.Name)) > 0 {
		return nil, fmt.Errorf("%w: %q cannot be the name of a release", kube.ErrInvalid, ref.Name)
	}
	ref.Namespace = cmp.Or(ref.Namespace, cluster.Namespace())
	found, warnings, err := listReleases(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	if present := slices.DeleteFunc(slices.Clone(found), (*listedRelease).isRemoved); len(present) > 0 {
		found = present
	}
	switch len(found) {
	case 0:
		absent := fmt.Sprintf("there is no %s %q in namespace %q", ref.kind(), ref.Name, ref.Namespace)
		return nil, notFound(strings.Join(append([]string{absent}, warnings...), "; "))
	case 1:
		return found[0], nil
	}
	ambiguous := &AmbiguousError{}
	for _, l := range found {
		ambiguous.Choices = append(ambiguous.Choices, l.Ref)
	}
	return nil, ambiguous
}
