package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

const (
	// mostReviews bounds each round of questions about a user's rights, since every question is a request.
	mostReviews     = 200
	parallelReviews = 16
)

func rightsToUpdate(namespace, secret string) []access.Right {
	return []access.Right{
		{Verb: "get", Resource: "secrets", Namespace: namespace, Name: secret},
		{Verb: "update", Resource: "secrets", Namespace: namespace, Name: secret},
	}
}

func rightsToPoll(sync syncstate.Sync) []access.Right {
	return rightsToUpdate(sync.Namespace, sync.SecretName())
}

func rightsToResume(ref graph.Ref) []access.Right {
	return rightsToUpdate(ref.Namespace, syncstate.SecretName(ref.Name))
}

func rightsToSuspend(ref graph.Ref) []access.Right {
	lock := access.Right{Verb: "create", Group: coordinationv1.GroupName, Resource: "leases", Namespace: ref.Namespace}
	return append(rightsToResume(ref), lock)
}

func (l syncListing) allows(rights []access.Right) bool {
	return !slices.ContainsFunc(rights, func(right access.Right) bool { return !l.rights[right] })
}

// syncRights says which of the rights for the page's actions the user has. It does not use [visit.may], which takes a
// share for each right, since a sync can have more releases than a user has shares.
func syncRights(ctx context.Context, caller *access.Caller, syncs []*syncer.Overview) (map[access.Right]bool, error) {
	var rights []access.Right
	for _, o := range syncs {
		if o.IsStored {
			rights = append(rights, rightsToPoll(o.Sync)...)
		}
		for _, release := range o.Releases {
			rights = append(rights, rightsToSuspend(release.Ref())...)
		}
	}
	return granted(ctx, caller, rights)
}

// granted asks for the whole cluster first, then for namespaces, and only then for names. So most users cost a few questions.
func granted(ctx context.Context, caller *access.Caller, rights []access.Right) (map[access.Right]bool, error) {
	has, answers := map[access.Right]bool{}, map[access.Right]bool{}
	for _, widen := range []func(access.Right) access.Right{
		func(r access.Right) access.Right { r.Namespace, r.Name = "", ""; return r },
		func(r access.Right) access.Right { r.Name = ""; return r },
		func(r access.Right) access.Right { return r },
	} {
		var questions []access.Right
		for _, right := range rights {
			if _, isAsked := answers[widen(right)]; !has[right] && !isAsked && len(questions) < mostReviews {
				answers[widen(right)] = false
				questions = append(questions, widen(right))
			}
		}
		round, err := review(ctx, caller, questions)
		if err != nil {
			return nil, err
		}
		maps.Copy(answers, round)
		for _, right := range rights {
			has[right] = has[right] || answers[widen(right)]
		}
	}
	return has, nil
}

func review(ctx context.Context, caller *access.Caller, rights []access.Right) (map[access.Right]bool, error) {
	allowed := make([]bool, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReviews)
	for i, right := range rights {
		group.Go(func() (err error) {
			allowed[i], err = caller.May(ctx, right)
			return err
		})
	}
	err := group.Wait()
	answers := map[access.Right]bool{}
	for i, right := range rights {
		answers[right] = allowed[i]
	}
	return answers, err
}

// readableNamespaces returns those in which the user may list Secrets, or one empty name if that is all of them.
// Kubernetes has no such list, so it tries the user's own, those of this agent's syncs, and any that the user may list.
func readableNamespaces(ctx context.Context, caller *access.Caller, configured []syncstate.Status) ([]string, error) {
	if everywhere, err := caller.May(ctx, access.Right{Verb: "list", Resource: "secrets"}); err != nil || everywhere {
		return []string{""}, err
	}
	candidates := []string{homeOf(caller)}
	for _, status := range configured {
		candidates = append(candidates, status.Sync.Namespace)
	}
	others, err := listNamespaces(ctx, caller.Cluster)
	if err != nil && !errors.Is(err, kube.ErrForbidden) {
		return nil, err
	}
	var rights []access.Right
	for _, namespace := range append(candidates, others...) {
		rights = append(rights, access.Right{Verb: "list", Resource: "secrets", Namespace: namespace})
	}
	has, err := granted(ctx, caller, rights)
	var readable []string
	for right, isAllowed := range has {
		if isAllowed {
			readable = append(readable, right.Namespace)
		}
	}
	if err == nil && len(readable) == 0 {
		const format = "%w: %s may not list secrets in all namespaces or in %s; name a namespace where that is allowed"
		err = fmt.Errorf(format, kube.ErrForbidden, caller.Name, homeOf(caller))
	}
	slices.Sort(readable)
	return readable, err
}

func listNamespaces(ctx context.Context, cluster *kube.Cluster) (names []string, err error) {
	resource, err := cluster.Resource(ctx, corev1.SchemeGroupVersion.WithKind("Namespace"))
	if err != nil {
		return nil, err
	}
	namespaces, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, "", kube.Selector{})
	for _, namespace := range namespaces {
		names = append(names, namespace.Name)
	}
	return names, err
}
