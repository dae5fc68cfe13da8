package drain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/landfall-dev/landfall/kube"
)

// preview works out what the drain would do with each of a node's pods, and changes nothing.
func (n *nodeDrain) preview(ctx context.Context) error {
	if err := n.readNode(ctx); err != nil {
		return err
	}
	if _, err := reasonsOf(n.node); err != nil {
		return err
	}
	pods, err := n.listPods(ctx)
	if err != nil {
		return err
	}
	var going []*trackedPod
	for _, pod := range inOrder(pods) {
		tracked := n.track(pod)
		tracked.podProgress, err = n.classify(ctx, pod, isUnreachable(n.node))
		if err != nil {
			return err
		}
		if tracked.state == Pending {
			going = append(going, tracked)
		}
	}
	outcomes := make([]podProgress, len(going))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for i, tracked := range going {
		group.Go(func() (err error) {
			if tracked.reason == reasonSurge {
				if err := n.relabel(groupCtx, tracked.pod, nil, nil, true); errors.Is(err, kube.ErrForbidden) {
					return err
				}
			}
			err = n.evict(groupCtx, tracked.pod, true)
			if err != nil {
				outcomes[i], err = readRefusal(err)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	for i, tracked := range going {
		if err := n.predict(ctx, tracked, outcomes[i]); err != nil {
			return err
		}
	}
	return nil
}

// predict sets a pod's state from the outcome of its dry-run eviction. Where the budgets can be read, their own
// counts replace the server's word on them: see [budgets.spend].
func (n *nodeDrain) predict(ctx context.Context, tracked *trackedPod, outcome podProgress) error {
	if n.DisableEviction {
		if outcome.state == Blocked {
			tracked.podProgress = outcome
		}
		return nil
	}
	budgets, err := n.budgetsIn(ctx, tracked.pod.Namespace)
	if err != nil {
		return err
	}
	counted := len(budgets) > 0 && (outcome.reason == reasonBudget || outcome.reason == reasonBudgets)
	if outcome.state != "" && outcome.reason != reasonRetrying && !counted {
		tracked.podProgress = outcome
	} else if spent := budgets.spend(tracked.pod, tracked.reason == reasonSurge); spent.state == Blocked {
		tracked.podProgress = spent
	}
	return nil
}

// budgetsIn returns the same objects each time, so that all nodes spend from one budget.
func (d *drainer) budgetsIn(ctx context.Context, namespace string) (budgets, error) {
	if known, ok := d.budgets[namespace]; ok {
		return known, nil
	}
	listed, err := kube.List[policyv1.PodDisruptionBudget](ctx, d.cluster, namespace, kube.Selector{})
	if errors.Is(err, kube.ErrForbidden) {
		if d.DryRun {
			d.warn("the disruption budgets of " + namespace + " may not be read, so more of its pods may be blocked than is shown")
		}
	} else if err != nil {
		return nil, err
	}
	d.budgets[namespace] = listed
	return listed, nil
}

func inOrder(pods []*corev1.Pod) []*corev1.Pod {
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(evictionGroup(a), evictionGroup(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}
