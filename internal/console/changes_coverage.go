package console

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/kube"
)

// coverage says whether the changes that a filter asks for can reach a user. The template has the words for each gap.
type coverage struct {
	// Gap is empty if some can.
	Gap coverageGap
	// Kind and Resource name the kind that is asked for, as in "ConfigMap" and "configmaps".
	Kind, Resource, Namespace string
	// Kinds are those whose changes can reach the user. If the kind or namespace is not watched, they are all that are.
	Kinds []string
	// OnlyListed is set if the user may not list some of them in every namespace. OnlySelected is set if a watch
	// leaves out some namespaces, objects or changes that the filter asks for.
	OnlyListed, OnlySelected bool
}

type coverageGap string

const (
	twoKinds           coverageGap = "two kinds"
	unknownKind        coverageGap = "unknown kind"
	notNamespaced      coverageGap = "not namespaced"
	unwatchedKind      coverageGap = "unwatched kind"
	unwatchedNamespace coverageGap = "unwatched namespace"
	mayNotList         coverageGap = "may not list"
)

// kindWatch is one of the feed's watches, with the kind that it turned out to mean.
type kindWatch struct {
	feed.Options
	resource *kube.Resource
}

func (w kindWatch) covers(namespace string) bool {
	return namespace == "" || w.resource.Namespaced && (len(w.Namespaces) == 0 || slices.Contains(w.Namespaces, namespace))
}

func (w kindWatch) selects() bool {
	return w.Selector != (kube.Selector{}) || w.Prefix+w.About+w.Where != "" || len(w.On) > 0 || !w.CreatedBy.IsZero()
}

func (c *Console) kindWatches(ctx context.Context, cluster *kube.Cluster) ([]kindWatch, error) {
	var watches []kindWatch
	for _, options := range c.agent.Watches() {
		resource, err := cluster.ResourceNamed(ctx, options.Kind)
		if err == nil {
			watches = append(watches, kindWatch{options, resource})
		} else if !errors.Is(err, kube.ErrUnknownKind) && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, err
		}
	}
	return watches, nil
}

func (c *Console) coverageOf(ctx context.Context, caller *access.Caller, filter changeFilter) (coverage, error) {
	search, err := filter.lookUp(ctx, caller.Cluster)
	if errors.Is(err, errTwoKinds) {
		return coverage{Gap: twoKinds}, nil
	} else if err != nil {
		return coverage{}, err
	}
	found := coverage{Kind: search.kind, Namespace: search.namespace}
	if search.resource != nil {
		found.Kind, found.Resource = search.resource.Kind, search.resource.Plural
	}
	all, err := c.kindWatches(ctx, caller.Cluster)
	if err != nil {
		return found, err
	}
	ofKind := slices.DeleteFunc(slices.Clone(all), func(w kindWatch) bool { return !search.hasKind(w.resource) })
	watches := slices.DeleteFunc(slices.Clone(ofKind), func(w kindWatch) bool { return !w.covers(search.namespace) })
	switch {
	case search.kind != "" && search.resource == nil:
		found.Gap = unknownKind
	case search.resource != nil && !search.resource.Namespaced && search.namespace != "":
		found.Gap = notNamespaced
	case len(watches) > 0:
		return c.withRights(ctx, caller, found, watches)
	case len(ofKind) == 0:
		found.Gap, found.Kinds = unwatchedKind, kindsOf(all)
	default:
		// To have the namespace watched would not help a user who may not list anything in it.
		found, err = c.withRights(ctx, caller, found, slices.DeleteFunc(ofKind, func(w kindWatch) bool { return !w.resource.Namespaced }))
		found.Gap = cmp.Or(found.Gap, unwatchedNamespace)
	}
	return found, err
}

// withRights narrows the coverage of some watches to what the user may list.
func (c *Console) withRights(ctx context.Context, caller *access.Caller, found coverage, watches []kindWatch) (coverage, error) {
	var visible []kindWatch
	for _, w := range watches {
		namespaces := []string{found.Namespace}
		isNarrower := found.Namespace == "" && w.resource.Namespaced && len(w.Namespaces) > 0
		if isNarrower {
			namespaces = w.Namespaces
		}
		listable := 0
		for _, namespace := range namespaces {
			may, err := caller.May(ctx, access.Right{Verb: "list", Group: w.resource.Group, Resource: w.resource.Plural, Namespace: namespace})
			if err != nil {
				return found, err
			} else if may {
				listable++
			}
		}
		// Whoever may not list a kind in all namespaces may still do so in some, which cannot be asked for.
		if listable == 0 && (namespaces[0] != "" || !w.resource.Namespaced) {
			continue
		}
		visible = append(visible, w)
		found.OnlyListed = found.OnlyListed || listable < len(namespaces)
		// The selectors of landfall ui only leave out release records.
		found.OnlySelected = found.OnlySelected || isNarrower || w.selects() && !c.isLocal()
	}
	found.Kinds = kindsOf(visible)
	if len(visible) == 0 && len(watches) > 0 {
		found.Gap = mayNotList
	}
	return found, nil
}

func kindsOf(watches []kindWatch) []string {
	var kinds []string
	for _, w := range watches {
		kinds = append(kinds, w.resource.Kind)
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}
