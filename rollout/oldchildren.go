package rollout

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/manifest"
)

// withoutOldTasks drops the Jobs and one-off pods from before the change, whose outcome says nothing about it.
func (t *tracker) withoutOldTasks(children []health.Snapshot, before *census) []health.Snapshot {
	var kept []health.Snapshot
	for _, child := range children {
		wasThere := before.has(child.Object.GetUID()) || t.evaluator.predatesRun(child.Object.GetCreationTimestamp().Time) ||
			slices.ContainsFunc(child.Pods, func(pod *corev1.Pod) bool { return before.has(pod.UID) })
		if !wasThere || !operand.IsTask(child.Object) {
			child.Children = t.withoutOldTasks(child.Children, before)
			kept = append(kept, child)
		}
	}
	return kept
}

// excuseOldProblems keeps the problems that a custom resource's children had before its change from failing the run,
// for as long as the operator may be about to replace them. The change may be the very one that repairs them.
func (t *tracker) excuseOldProblems(o *trackedObject, findings []health.Finding, now time.Time) {
	c := &o.children
	if c.before == nil || t.evaluator.baking {
		return
	}
	lastWork := later(o.added, later(c.movedAt, c.workingAt))
	// The operator may only have rewritten a ConfigMap, which a container reads at its next start.
	configRead := t.cluster.Now().Add(lastWork.Sub(now) + configLag)
	for i, finding := range findings {
		isOld := c.before.has(t.uidOf(finding.Child)) && !c.reacted
		if finding.Source != nil {
			isOld = c.before.troubled[finding.Source.UID]
		}
		awaitsNextStart := finding.Failures > 0 && finding.Started.Before(configRead)
		if isOld && isSerious(finding) && (now.Sub(lastWork) < graceLimit || awaitsNextStart) {
			findings[i].Class = health.Waiting
			findings[i].Hint = "This is from before the change, and its operator may yet replace it. " + finding.Hint
		}
	}
}

func (t *tracker) uidOf(id manifest.ID) types.UID {
	if object, _ := t.mirror.Get(id); object != nil { // An object that cannot be read has no UID to tell.
		return object.GetUID()
	}
	return ""
}
