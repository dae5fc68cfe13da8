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

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

const (
	reasonCritical  = "Critical"
	reasonReturning = "KeepsReturning"
	longestPause    = 4 * time.Second
	// An API server that has just restarted refuses everyone for a moment.
	refusalsToBear = 3
	// returnsToBear is how often an owner may put each of its pods back on the cordoned node.
	returnsToBear = 3
)

// trackedPod is one pod, by UID.
type trackedPod struct {
	standing
	pod  *corev1.Pod
	late bool // it came after the preview
	// yields makes it sit out one round, so that a budget goes to the pods that a dry run named.
	yields    bool
	announced standing
	// answer is what the last try to evict it led to.
	answer          standing
	nextTry         time.Time
	tries, refusals int
}

func (n *nodeDrain) track(pod *corev1.Pod) *trackedPod {
	for _, tracked := range n.pods {
		if tracked.pod.UID == pod.UID {
			tracked.pod = pod
			return tracked
		}
	}
	tracked := &trackedPod{pod: pod, standing: standing{state: Pending}, late: !n.cordonedAt.IsZero()}
	n.pods = append(n.pods, tracked)
	return tracked
}

// observe takes in the pods that are on the node now, and returns those whose turn it is to go.
func (n *nodeDrain) observe(ctx context.Context, pods []*corev1.Pod) (going []*trackedPod, err error) {
	present, firstTurn := map[*trackedPod]bool{}, -1
	for _, pod := range inOrder(pods) {
		tracked := n.track(pod)
		present[tracked] = true
		now, err := n.classify(ctx, pod, isUnreachable(n.node))
		if err != nil {
			return nil, err
		}
		if now.holdsUp() && firstTurn < 0 {
			firstTurn = turn(pod)
		}
		switch {
		case now.state != Pending:
		case turn(pod) > firstTurn:
			now = standing{state: Pending, reason: reasonCritical, message: "it is critical, and goes after the others"}
		case tracked.answer.state == Terminating:
			now = tracked.answer
		case n.keepsReturning(tracked):
			now = blockedForGood(reasonReturning, "its owner keeps putting pods on the cordoned node; --spare leaves them there")
		default:
			going = append(going, tracked)
			if tracked.answer.state != "" {
				now = tracked.answer
			}
		}
		tracked.standing = now
	}
	for _, tracked := range n.pods {
		if !present[tracked] && tracked.state != Skipped {
			tracked.standing = standing{state: Gone}
		}
	}
	return going, nil
}

// keepsReturning holds for a pod whose owner puts each replacement back, since it tolerates the cordon or names the
// node. A new one would be evicted and replaced until the timeout, and one that surges would wait as long.
func (n *nodeDrain) keepsReturning(subject *trackedPod) bool {
	owner, isNew := ownerOf(subject.pod), subject.late && subject.tries == 0
	if owner == "" || !isNew && !isSurging(subject.pod) {
		return false
	}
	first, returned, refused := 0, 0, false
	for _, tracked := range n.pods {
		switch {
		case ownerOf(tracked.pod) != owner:
		case !tracked.late:
			first++
		case tracked.tries > 0:
			returned++
		case tracked.reason == reasonReturning:
			refused = true
		}
	}
	return (isNew || refused) && returned >= returnsToBear*max(first, 1)
}

// ownerOf names a pod's controller, or the ReplicaSet that a surge took it from.
func ownerOf(pod *corev1.Pod) string {
	if mark, marked := markOf(pod); marked {
		return path.Join(pod.Namespace, "ReplicaSet", mark.ReplicaSet)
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
		if tracked.yields || time.Now().Before(tracked.nextTry) {
			tracked.yields = false
			continue
		}
		group.Go(func() error {
			tracked.nextTry = time.Now().Add(min(tick/2<<min(tracked.tries, 4), longestPause))
			tracked.tries++
			answer, err := n.try(ctx, tracked)
			switch {
			case ctx.Err() != nil:
				return context.Cause(ctx)
			case err == nil:
				tracked.answer, tracked.standing, tracked.refusals = answer, answer, 0
			case errors.Is(err, kube.ErrForbidden) && tracked.refusals < refusalsToBear:
				tracked.refusals++
				return nil
			}
			return err
		})
	}
	return group.Wait()
}

func (n *nodeDrain) try(ctx context.Context, tracked *trackedPod) (standing, error) {
	// The server spends the budget before it checks the UID, so a namesake would pay for a stale eviction.
	pod, err := kube.Get[corev1.Pod](ctx, n.cluster, tracked.pod.Namespace, tracked.pod.Name)
	if errors.Is(err, kube.ErrNotFound) || err == nil && (pod.UID != tracked.pod.UID || pod.DeletionTimestamp != nil) {
		return standing{state: Terminating}, nil
	}
	if err != nil {
		return standing{}, err
	}
	if waiting, err := n.surge(ctx, pod); err != nil || waiting.state != "" {
		tracked.nextTry = time.Now().Add(tick / 2)
		return waiting, err
	}
	if err = n.evict(ctx, pod, false); err == nil {
		return standing{state: Terminating}, nil
	}
	answer, fatal := readRefusal(err)
	if seconds, asked := apierrors.SuggestsClientDelay(err); asked && answer.reason != reasonBudget {
		tracked.nextTry = time.Now().Add(time.Duration(seconds) * time.Second)
	}
	return answer, fatal
}

// announce reports a pod's standing if it is news.
func (n *nodeDrain) announce(tracked *trackedPod) {
	if tracked.state == tracked.announced.state && tracked.message == tracked.announced.message {
		return
	}
	tracked.announced = tracked.standing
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
