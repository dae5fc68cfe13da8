package console

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/pipeline"
	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/kube"
)

// CommonWatches returns the watches for a user who configured none: the common kinds that they may watch in a namespace.
// With no namespace, each kind is watched in all namespaces if the user may do that, and else in the user's own.
func CommonWatches(ctx context.Context, cluster *kube.Cluster, namespace string) ([]pipeline.Watch, error) {
	caller := access.NewAuthority(cluster, nil).Self(ctx)
	kinds := []string{
		"deployments.apps", "statefulsets.apps", "daemonsets.apps", "jobs.batch", "cronjobs.batch", "pods", "services", "configmaps", "secrets",
		"persistentvolumeclaims", "ingresses.networking.k8s.io", "horizontalpodautoscalers.autoscaling", "nodes",
	}
	found := make([][]pipeline.Watch, len(kinds))
	asking, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		asking.Go(func() (err error) {
			found[i], err = watchIfAllowed(ctx, caller, kind, namespace)
			return err
		})
	}
	err := asking.Wait()
	return slices.Concat(found...), err
}

func watchIfAllowed(ctx context.Context, caller *access.Caller, kind, namespace string) ([]pipeline.Watch, error) {
	resource, err := caller.Cluster.ResourceNamed(ctx, kind)
	if errors.Is(err, kube.ErrUnknownKind) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	candidates := []string{namespace}
	if !resource.Namespaced {
		candidates = []string{""}
	} else if namespace == "" {
		candidates = append(candidates, homeOf(caller))
	}
	for _, candidate := range candidates {
		allowed := true
		for _, verb := range []string{"list", "watch"} {
			may, err := caller.May(ctx, access.Right{Verb: verb, Group: resource.Group, Resource: resource.Plural, Namespace: candidate})
			if err != nil {
				return nil, err
			}
			allowed = allowed && may
		}
		if !allowed {
			continue
		}
		options := feed.Options{Kind: kind, Name: kind, AfterStart: true, Namespaces: strings.Fields(candidate)}
		switch kind {
		case "secrets":
			options.Selector.Fields = conceal.WithoutRecords
		case "configmaps":
			options.Selector.Labels = "owner!=helm"
		}
		return []pipeline.Watch{{Options: options}}, nil
	}
	return nil, nil
}
