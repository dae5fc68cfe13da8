package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

type right = authorizationv1.ResourceAttributes

func toFollow(group, resource string) []right {
	return []right{{Verb: "list", Group: group, Resource: resource}, {Verb: "watch", Group: group, Resource: resource}}
}

func (c Check) rights() []right {
	if c.Prometheus != "" {
		return []right{{Verb: "get", Resource: "services", Subresource: "proxy", Name: c.prometheusName()}}
	}
	return slices.Concat([]right{{Verb: "get", Resource: "pods", Subresource: "proxy"}}, toFollow("", "pods"), toFollow("", "services"))
}

// requirePodRights makes sure that the pods of the workloads among these objects can be seen.
// A verdict can do with a workload's counters, but those show no crash, and name no pod.
func requirePodRights(ctx context.Context, cluster *kube.Cluster, objects []manifest.ID) error {
	hasDeployment := map[string]bool{}
	for _, id := range objects {
		if kinds.RunsPods(id.GroupKind()) {
			hasDeployment[id.Namespace] = hasDeployment[id.Namespace] || id.GroupKind() == kinds.Deployment
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(hasDeployment)) {
		rights := toFollow("", "pods")
		if hasDeployment[namespace] {
			rights = append(rights, toFollow(kinds.ReplicaSet.Group, "replicasets")...)
		}
		if err := RequireRights(ctx, cluster, namespace, rights); err != nil {
			return fmt.Errorf("a bake, a canary or a query with $pods must see the pods: %w", err)
		}
	}
	return nil
}

// RequireRights returns a [kube.ErrForbidden] that names the rights which the caller lacks in a namespace.
func RequireRights(ctx context.Context, cluster *kube.Cluster, namespace string, rights []right) error {
	var missing []string
	for _, right := range rights {
		right.Namespace = namespace
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		review, err := kube.Create(ctx, cluster, review, kube.WriteOptions{DryRun: true})
		if err != nil {
			return err
		}
		if !review.Status.Allowed {
			missing = append(missing, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%w: it needs the right to %s in namespace %s", kube.ErrForbidden, strings.Join(missing, ", "), namespace)
	}
	return nil
}
