// Package canary tries a change on temporary copies of Deployments, before the Deployments themselves are written.
//
// Its user calls [Canary.Start], waits for the [Canary] as a gate, makes the real change if that passes, and in every case
// calls [Copies.Remove].
package canary

import (
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Canary is a planned canary. It is a plain value.
type Canary struct {
	canarycopy.Set
	Percentages []int
	// Checks are run in each step.
	Checks []rollout.Check
	// Objects and Services are as in [check.Canary].
	Objects  []manifest.ID
	Services map[manifest.ID]*corev1.ServiceSpec
	// Announce, if it is set, is called before the first copy is made. Its error ends the run.
	Announce func(canarycopy.Ref) error
}

// CheckRights makes sure that the caller may also take the copies away again.
func (c *Canary) CheckRights(ctx context.Context, cluster *kube.Cluster) error {
	rights := map[string][]authorizationv1.ResourceAttributes{}
	for _, copied := range c.All() {
		resource, err := cluster.Resource(ctx, copied.Object.GroupVersionKind())
		if err != nil {
			return err
		}
		for _, verb := range []string{"create", "patch", "list", "delete"} {
			right := authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Plural}
			if namespace := copied.Original.Namespace; !slices.Contains(rights[namespace], right) {
				rights[namespace] = append(rights[namespace], right)
			}
		}
	}
	var errs []error
	for _, namespace := range c.Ref().Namespaces {
		errs = append(errs, check.RequireRights(ctx, cluster, namespace, rights[namespace]))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("a canary makes and deletes copies: %w", err)
	}
	return nil
}

// Describe returns what a dry run says of the steps.
func (c *Canary) Describe() (events []rollout.Event) {
	for i, percent := range c.Percentages {
		for _, deployment := range c.Deployments {
			pods := canarycopy.Pods(percent, deployment.Replicas)
			message := fmt.Sprintf("canary step %d of %d would run %s", i+1, len(c.Percentages), plural(int(pods), "new pod"))
			events = append(events, rollout.Event{Type: rollout.EventInfo, Object: deployment.Original, Message: message})
		}
	}
	return events
}

// WithoutComparisons returns the checks that can run after a canary, when the old pods are gone.
func WithoutComparisons(checks []rollout.Check) []rollout.Check {
	return slices.DeleteFunc(slices.Clone(checks), func(c rollout.Check) bool { return check.Spec(c).IsComparison() })
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
