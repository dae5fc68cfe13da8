package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/kube"
)

// changeFilter is what the boxes of the Changes page ask for. Either Kind or Name may hold KIND/NAME.
type changeFilter struct {
	Kind, Namespace, Name string
	// WithStatus also shows the updates that touch only a status, which far outnumber the others.
	WithStatus bool
}

// split returns the kinds that the boxes name, and the parts that a name must have. All are in lower case.
func (f changeFilter) split() (kinds, parts []string) {
	kind, part, _ := strings.Cut(f.Kind, "/")
	otherKind, otherPart, hasKind := strings.Cut(f.Name, "/")
	if !hasKind {
		otherKind, otherPart = "", f.Name
	}
	tidy := func(texts ...string) (tidied []string) {
		for _, text := range texts {
			if text = strings.ToLower(strings.TrimSpace(text)); text != "" {
				tidied = append(tidied, text)
			}
		}
		return tidied
	}
	return tidy(kind, otherKind), tidy(part, otherPart)
}

// changeSearch is a filter whose kind has been looked up.
type changeSearch struct {
	// kind is as the journal takes it, and resource is nil if the cluster has no such kind.
	kind, namespace string
	resource        *kube.Resource
	parts           []string
	withStatus      bool
}

var errTwoKinds = errors.New("the two boxes name different kinds")

// lookUp takes a kind by any name that kubectl does. One that is unknown is still searched for, since its CRD may have gone.
func (f changeFilter) lookUp(ctx context.Context, cluster *kube.Cluster) (changeSearch, error) {
	kinds, parts := f.split()
	search := changeSearch{namespace: strings.ToLower(f.Namespace), parts: parts, withStatus: f.WithStatus}
	for i, kind := range kinds {
		resource, err := cluster.ResourceNamed(ctx, kind)
		if err != nil && !errors.Is(err, kube.ErrUnknownKind) {
			return search, err
		}
		if i > 0 && (resource == nil || !search.hasKind(resource)) {
			return search, errTwoKinds
		}
		search.kind, search.resource = kind, resource
		// A full name stays as it is, and so also finds the kinds of that name in other groups.
		if resource != nil && kind != resource.Plural && !strings.EqualFold(kind, resource.Kind) {
			search.kind = fmt.Sprintf("%s.%s", resource.Plural, resource.Group)
		}
	}
	return search, nil
}

func (s changeSearch) hasKind(resource *kube.Resource) bool {
	kind, group, isQualified := strings.Cut(s.kind, ".")
	kind = cmp.Or(kind, resource.Plural)
	return (kind == resource.Plural || strings.EqualFold(kind, resource.Kind)) && (!isQualified || group == resource.Group)
}

func (s changeSearch) filter() journal.Filter {
	return journal.Filter{Kind: s.kind, Namespace: s.namespace, Allow: func(event journal.Event) bool {
		// A part of the name is enough, since nobody knows a pod's full name by heart.
		lacks := func(part string) bool { return !strings.Contains(strings.ToLower(event.Object.Name), part) }
		return !slices.ContainsFunc(s.parts, lacks) && (s.withStatus || !isStatusUpdate(event))
	}}
}

func isStatusUpdate(event journal.Event) bool {
	paths := gjson.GetBytes(event.Data, "changes.#.path").Array()
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path gjson.Result) bool { return !isInStatus(path.Str) })
}

func isInStatus(pointer string) bool { return strings.HasPrefix(pointer+"/", "/status/") }
