package drain

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	reasonCritical  = "Critical"
	reasonReturning = "KeepsReturning"
	// maxEvictionDelay is the longest wait between two tries to evict a pod.
	maxEvictionDelay = 4 * time.Second
	// maxForbidden is how many 403s in a row are retried: an API server that has just restarted refuses everyone for a moment.
	maxForbidden = 3
	// maxReturns is how often an owner may put each of its pods back on the cordoned node.
	maxReturns = 3
)

// trackedPod is one pod, by UID.
type trackedPod struct {
	podProgress
	pod *corev1.Pod
	// afterCordon is set if the pod was first seen after the node was cordoned.
	afterCordon bool
	// skipsRound makes a pod that the preview found blocked sit out the first round of evictions,
	// so that a budget is spent on the same pods that a dry run names.
	skipsRound bool
	announced  podProgress
	// logged is set once a later attempt at the drain would know of the pod.
	logged bool
	// outcome is what the last try to evict the pod led to.
	outcome podProgress
	backoff wait.Backoff
	nextTry time.Time
	tries   int
	// forbidden counts the latest tries that ended in a 403.
	forbidden int
}

func (n *nodeDrain) track(pod *corev1.Pod) *trackedPod {
	for _, tracked := range n.pods {
		if tracked.pod.UID == pod.UID {
			tracked.pod = pod
			return tracked
		}
	}
	tracked := &trackedPod{pod: pod, podProgress: podProgress{state: Pending}, afterCordon: !n.cordonedAt.IsZero()}
	tracked.backoff = delay.Backoff(tick/2, maxEvictionDelay)
	n.pods = append(n.pods, tracked)
	return tracked
}

// observe takes in the pods that are on the node now, and returns those whose turn it is to go.
func (n *nodeDrain) observe(ctx context.Context, pods []*corev1.Pod) (going []*trackedPod, err error) {
	present := map[*trackedPod]bool{}
	firstGroup := -1
	for _, pod := range inOrder(pods) {
		tracked := n.track(pod)
		present[tracked] = true
		now, err := n.classify(ctx, pod, isUnreachable(n.node))
		if err != nil {
			return nil, err
		}
		if now.holdsUp() && firstGroup < 0 {
			firstGroup = evictionGroup(pod)
		}
		switch {
		case now.state != Pending:
		case evictionGroup(pod) > firstGroup:
			now = podProgress{state: Pending, reason: reasonCritical, message: "it is critical, and goes after the others"}
		case tracked.outcome.state == Terminating:
			now = tracked.outcome
		case n.keepsReturning(tracked):
			now = blockedForGood(reasonReturning, "its owner keeps putting pods on the cordoned node; --spare leaves them there")
		default:
			going = append(going, tracked)
			if tracked.outcome.state != "" {
				now = tracked.outcome
			}
		}
		tracked.podProgress = now
	}
	for _, tracked := range n.pods {
		if !present[tracked] && tracked.state != Skipped {
			tracked.podProgress = podProgress{state: Gone}
		}
	}
	return going, nil
}

// keepsReturning reports whether a pod's owner puts every replacement back on the node, because its pods tolerate the
// cordon or name the node. The drain would otherwise evict new pods, or wait for a surge, until the timeout.
func (n *nodeDrain) keepsReturning(candidate *trackedPod) bool {
	owner := ownerOf(candidate.pod)
	isNew := candidate.afterCordon && candidate.tries == 0
	if owner == "" || !isNew && !isSurging(candidate.pod) {
		return false
	}
	first, returned, refused := 0, 0, false
	for _, tracked := range n.pods {
		switch {
		case ownerOf(tracked.pod) != owner:
		case !tracked.afterCordon:
			first++
		case tracked.tries > 0:
			returned++
		case tracked.reason == reasonReturning:
			refused = true
		}
	}
	return (isNew || refused) && returned >= maxReturns*max(first, 1)
}

// ownerOf names a pod's controller, or the ReplicaSet that a surge took it from.
func ownerOf(pod *corev1.Pod) string {
	if mark, marked := markOf(pod); marked {
		return path.Join(pod.Namespace, kinds.ReplicaSet.Kind, mark.ReplicaSet)
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		return path.Join(pod.Namespace, owner.Kind, owner.Name)
	}
	return ""
}

func (n *nodeDrain) evictDue(ctx context.Context, going []*trackedPod) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelEvictions)
	for _, tracked := range going {
		if tracked.skipsRound || time.Now().Before(tracked.nextTry) {
			tracked.skipsRound = false
			continue
		}
		group.Go(func() error {
			tracked.nextTry = time.Now().Add(tracked.backoff.Step())
			tracked.tries++
			outcome, err := n.try(ctx, tracked)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err == nil:
				tracked.outcome = outcome
				tracked.podProgress = outcome
				tracked.forbidden = 0
			case errors.Is(err, kube.ErrForbidden) && tracked.forbidden < maxForbidden:
				tracked.forbidden++
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func (n *nodeDrain) try(ctx context.Context, tracked *trackedPod) (podProgress, error) {
	// The server spends the budget before it checks the UID, so evicting a pod that has been replaced under
	// the same name would cost the budget a disruption. The pod is therefore read first.
	pod, err := kube.Get[corev1.Pod](ctx, n.cluster, tracked.pod.Namespace, tracked.pod.Name)
	if errors.Is(err, kube.ErrNotFound) || err == nil && (pod.UID != tracked.pod.UID || pod.DeletionTimestamp != nil) {
		return podProgress{state: Terminating}, nil
	}
	if err != nil {
		return podProgress{}, err
	}
	if waiting, err := n.surge(ctx, pod); err != nil || waiting.state != "" {
		tracked.nextTry = time.Now().Add(tick / 2)
		return waiting, err
	}
	err = n.evict(ctx, pod, false)
	if err == nil {
		return podProgress{state: Terminating}, nil
	}
	outcome, fatal := readRefusal(err)
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked && outcome.reason != reasonBudget {
		tracked.nextTry = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return outcome, fatal
}

// announce reports a pod's state if it has changed.
func (n *nodeDrain) announce(tracked *trackedPod) {
	if tracked.state == tracked.announced.state && tracked.message == tracked.announced.message {
		return
	}
	tracked.announced = tracked.podProgress
	event := rollout.Event{Type: rollout.EventHealth, Object: podID(tracked.pod), Message: tracked.message}
	switch tracked.state {
	case Skipped:
		return
	case Stranded:
		n.warn(fmt.Sprintf("pod %s/%s was not waited for: %s", tracked.pod.Namespace, tracked.pod.Name, tracked.message))
		return
	case Pending:
		event.Health = health.Progressing
	case Terminating:
		event.Health = health.Terminating
	case Gone:
		event.Type, event.Action, event.Health = rollout.EventAction, rollout.Deleted, health.Missing
	case Blocked:
		event.Type, event.Message = rollout.EventProblem, ""
		event.Problem = &health.Problem{
			Object: event.Object, Severity: health.SeverityWarning, Class: health.Waiting,
			Pod: tracked.pod.Name, Reason: tracked.reason, Message: tracked.message,
		}
	}
	n.emit(event)
}
