package observe

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Leftover looks up an object that the record tracks. Of a Job, the history learns how it ended.
func Leftover(ctx context.Context, s *session.Session, history *record.History, entry *record.Entry) (*plan.Lookup, error) {
	resource, live, err := ByID[plan.Live](ctx, s.Cluster, entry.ID)
	lookup := &plan.Lookup{Resource: resource}
	switch {
	case errors.Is(err, kube.ErrUnknownKind), apierror.IsVersionUnserved(err):
		defined, err := mayHaveCRD(ctx, s.Cluster, entry.ID.GroupKind())
		if defined {
			lookup.Unreadable = "the cluster does not serve its kind at the moment"
		}
		return lookup, err
	case apierrors.IsNotFound(err):
	case errors.Is(err, kube.ErrBrokenAPI), apierrors.IsForbidden(err), apierrors.IsServiceUnavailable(err):
		lookup.Unreadable = "it cannot be read: " + apierror.Message(err)
		return lookup, nil
	case err != nil:
		return nil, err
	default:
		lookup.Live = live
	}
	if err := conceal(s, entry.ID, lookup.Live); err != nil {
		return nil, err
	}
	return lookup, learnJobEnd(ctx, s, history, entry, lookup.Live)
}

// mayHaveCRD checks a kind that discovery lacks. An API server that has just started lists no custom kinds for a
// moment, so discovery alone does not prove that a kind has gone.
func mayHaveCRD(ctx context.Context, cluster *kube.Cluster, kind schema.GroupKind) (bool, error) {
	resource, err := cluster.Resource(ctx, kinds.CustomResourceDefinition.WithVersion(""))
	if err != nil {
		return false, err
	}
	crds, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, "", kube.Selector{})
	if err != nil && !apierrors.IsForbidden(err) {
		return false, err
	}
	// A CRD is named PLURAL.GROUP, and a plural may change the kind's last letters, as in "policies".
	stem := strings.ToLower(kind.Kind[:max(0, len(kind.Kind)-2)])
	return slices.ContainsFunc(crds, func(crd *metav1.PartialObjectMetadata) bool {
		plural, group, _ := strings.Cut(crd.Name, ".")
		return group == kind.Group && strings.HasPrefix(plural, stem)
	}), nil
}

// Leftovers calls [Leftover] for many objects at once.
func Leftovers(
	ctx context.Context, s *session.Session, history *record.History, leftovers []plan.Leftover,
) (map[manifest.ID]*plan.Lookup, error) {
	var mu sync.Mutex
	lookups := map[manifest.ID]*plan.Lookup{}
	err := session.Each(ctx, s, leftovers, func(ctx context.Context, left plan.Leftover) error {
		lookup, err := Leftover(ctx, s, history, &left.Entry)
		mu.Lock()
		defer mu.Unlock()
		lookups[left.ID] = lookup
		return err
	})
	return lookups, err
}
