package rollout

import (
	"cmp"
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
)

// quietTime is how long an operator must leave healthy children alone to count as done.
func (t *tracker) quietTime() time.Duration { return min(t.policy.Settle, DefaultSettle) }

// reactionTime is how long a controller gets to react to a change, if its status cannot say that it has.
func (t *tracker) reactionTime() time.Duration { return max(t.policy.Settle, 3*t.quietTime()) }

// whenToTrustChildren keeps a custom resource from passing on the pods from before its change. Its operator may not have
// reacted yet, or may be between two pods, whatever the status says. Nothing announces that, so only a pause shows that it is done.
func (t *tracker) whenToTrustChildren(o *trackedObject, object mirror.Object, status health.Status, now time.Time) time.Time {
	c := &o.children
	// A suspended resource has containers only if it is judged by its pods, as a canary is.
	wouldPass := status.State == health.Healthy || status.State == health.Suspended && len(status.Containers) > 0
	if !wouldPass {
		c.healthySince = time.Time{}
		return time.Time{}
	}
	c.firstHealthy, c.healthySince = cmp.Or(c.firstHealthy, now), cmp.Or(c.healthySince, now)
	allChildrenFound := t.mirror.DiscoveringUntil()
	if !t.mayGetNewPods(o, object) {
		return allChildrenFound
	}
	done := later(c.healthySince, c.movedAt).Add(t.quietTime())
	// The resource's own observedGeneration says nothing about a change to another object.
	if !c.reacted && (status.Undated || !c.sourceChanged.IsZero()) {
		done = later(done, later(o.added, c.sourceChanged).Add(t.reactionTime()))
	}
	if c.barePods < c.mostBarePods {
		done = later(done, c.movedAt.Add(3*t.quietTime())) // The pod that is gone may yet be replaced.
	}
	// The children of some resources never stop coming and going.
	if limit := c.firstHealthy.Add(max(t.policy.Settle, graceLimit)); done.After(limit) {
		done = limit
	}
	return later(allChildrenFound, done)
}

// mayGetNewPods is false for a resource that is unchanged, or changed only in its metadata, or that has no pods to be seen.
func (t *tracker) mayGetNewPods(o *trackedObject, object mirror.Object) bool {
	c := &o.children
	if c.before == nil {
		return false
	}
	specChanged := c.before.generations[object.GetUID()] != object.GetGeneration() || !c.sourceChanged.IsZero()
	hasHadChildren := !c.movedAt.IsZero()
	expectsChildren := operand.AreExpected(object) && t.mirror.Err(kinds.Pod, t.namespacesBelow(o.ID)[0]) == nil
	return (specChanged || c.reacted) && (hasHadChildren || expectsChildren)
}
