package drain

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/internal/k8s/podwatch"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	tick = time.Second
	// A pod that the scheduler placed just before the cordon is bound just after it.
	bindingLag = time.Second
)

// nodeDrain is one node's part of a drain.
type nodeDrain struct {
	*drainer
	name     string
	node     *corev1.Node
	nodeRead time.Time
	pods     []*trackedPod
	verdict  rollout.Verdict
	message  string
}

func (n *nodeDrain) readNode(ctx context.Context) error {
	node, err := kube.Get[corev1.Node](ctx, n.cluster, "", n.name)
	if errors.Is(err, kube.ErrNotFound) && n.node != nil {
		// The node was deleted during the drain. It counts as unreachable, because no kubelet will confirm that its pods have stopped.
		node, err = n.node, nil
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
	}
	if err == nil {
		n.node = node
		n.nodeRead = time.Now()
	}
	return err
}

func (n *nodeDrain) selector() kube.Selector {
	return kube.Selector{Fields: fields.OneTermEqualSelector("spec.nodeName", n.name).String()}
}

func (n *nodeDrain) listPods(ctx context.Context) ([]*corev1.Pod, error) {
	return kube.List[corev1.Pod](ctx, n.cluster, "", n.selector())
}

// empty moves the pods off, and sets the node's verdict. There is no verdict if the cluster cannot be reached at the
// deadline, because the pods may have gone without the watch showing it.
func (n *nodeDrain) empty(ctx, pastDeadline context.Context) error {
	n.known.Clear()
	err := n.work(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errTimeout) {
		err = ping.Server(pastDeadline, n.cluster)
		if err == nil {
			n.verdict = rollout.Timeout
		}
	}
	// Undoing the surges takes time, so it is left out if the caller has interrupted or the cluster does not answer.
	mustStop := err != nil && (ctx.Err() != nil || errors.Is(err, kube.ErrUnreachable))
	if n.verdict != rollout.Healthy && !mustStop {
		n.abandonSurges(ctx)
	}
	return err
}

func (n *nodeDrain) work(ctx context.Context) error {
	watch, err := podwatch.Start(ctx, n.cluster, "", n.selector())
	if err != nil {
		return err
	}
	defer watch.Stop()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for _, tracked := range n.pods {
		tracked.skipsRound = tracked.state == Blocked
	}
	for {
		pods, err := watch.Pods()
		if err != nil {
			pods, err = n.listPods(ctx) // a role written for kubectl drain need not allow watching
		}
		if err != nil {
			return err
		}
		verdict, err := n.step(ctx, pods)
		if err == nil && verdict != rollout.Progressing && time.Since(n.cordonedAt) >= bindingLag {
			verdict, err = n.confirm(ctx)
			if err == nil && verdict != rollout.Progressing {
				n.verdict = verdict
				return nil
			}
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-watch.Changed():
		case <-ticker.C:
		}
	}
}

// confirm judges by fresh reads, since a watch may be behind.
func (n *nodeDrain) confirm(ctx context.Context) (rollout.Verdict, error) {
	pods, err := n.listPods(ctx)
	if err != nil {
		return "", err
	}
	n.nodeRead = time.Time{}
	return n.step(ctx, pods)
}

// step brings the pods' states up to date, evicts those that are due, and says whether the drain is over.
func (n *nodeDrain) step(ctx context.Context, pods []*corev1.Pod) (rollout.Verdict, error) {
	if time.Since(n.nodeRead) >= tick || !n.nodeRead.After(n.cordonedAt) {
		if err := n.readNode(ctx); err != nil {
			return "", err
		}
	}
	if !n.node.Spec.Unschedulable {
		n.message = "someone uncordoned the node during the drain"
		return rollout.Failed, nil
	}
	going, err := n.observe(ctx, pods)
	if err == nil {
		err = n.logPods(ctx)
	}
	if err == nil {
		err = n.evictDue(ctx, going)
	}
	if err != nil {
		return "", err
	}
	verdict := rollout.Healthy
	for _, tracked := range n.pods {
		n.announce(tracked)
		switch {
		case tracked.holdsUp() && !tracked.final && tracked.reason != reasonCritical:
			verdict = rollout.Progressing
		case tracked.holdsUp() && verdict == rollout.Healthy:
			verdict = rollout.Failed
		}
	}
	return verdict, nil
}
