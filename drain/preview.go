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

// preview finds out how each of a node's pods stands, and changes nothing.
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
		if tracked.standing, err = n.classify(ctx, pod, isUnreachable(n.node)); err != nil {
			return err
		}
		if tracked.state == Pending {
			going = append(going, tracked)
		}
	}
	answers := make([]standing, len(going))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for i, tracked := range going {
		group.Go(func() (err error) {
			if tracked.reason == reasonSurge {
				if err := n.relabel(groupCtx, tracked.pod, nil, nil, true); errors.Is(err, kube.ErrForbidden) {
					return err
				}
			}
			if err = n.evict(groupCtx, tracked.pod, true); err != nil {
				answers[i], err = readRefusal(err)
			}
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	for i, tracked := range going {
		if err := n.foresee(ctx, tracked, answers[i]); err != nil {
			return err
		}
	}
	return nil
}

// foresee takes from the server's dry run only what the budgets' arithmetic cannot tell.
func (n *nodeDrain) foresee(ctx context.Context, tracked *trackedPod, answer standing) error {
	if n.DisableEviction {
		if answer.state == Blocked {
			tracked.standing = answer
		}
		return nil
	}
	budgets, err := n.budgetsIn(ctx, tracked.pod.Namespace)
	if err != nil {
		return err
	}
	counted := len(budgets) > 0 && (answer.reason == reasonBudget || answer.reason == reasonBudgets)
	if answer.state != "" && answer.reason != reasonRetrying && !counted {
		tracked.standing = answer
	} else if spent := budgets.spend(tracked.pod, tracked.reason == reasonSurge); spent.state == Blocked {
		tracked.standing = spent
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
		return cmp.Or(cmp.Compare(turn(a), turn(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}
