package rollout

import (
	"errors"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// childState is what an operator has done with a custom resource's children since the resource was written.
// Package health judges them as they are. Only this shows whether they are the result of the change yet.
type childState struct {
	// before is nil unless the resource has been changed. looked is set once its children have been observed.
	before *census
	looked bool
	// source is the other object that describes the resource's pods, if any, and sourceChanged when the run changed that.
	source        manifest.ID
	sourceChanged time.Time
	// shape holds the generation of each workload, pod and custom resource below, or -1 for one that is being deleted.
	shape map[types.UID]int64
	// reacted is set once a workload or a pod differs from the census.
	reacted bool
	// barePods counts the pods that the operator manages itself, and mostBarePods is the highest that count has been.
	barePods, mostBarePods int
	// movedAt is when the shape last changed, and workingAt when a new pod was last seen starting.
	movedAt, workingAt time.Time
	// firstHealthy and healthySince are when the resource was first judged healthy, and when it last became so.
	firstHealthy, healthySince time.Time
}

// childSources returns the watches that show what the operator of a custom resource makes.
func (t *tracker) childSources(id manifest.ID) []mirror.Source {
	if !health.IsCustom(id.GroupKind()) {
		return nil
	}
	var sources []mirror.Source
	for _, namespace := range t.namespacesBelow(id) {
		sources = append(sources, mirror.ChildSources(namespace)...)
	}
	return sources
}

// lastingChildren returns the snapshots at any depth below a custom resource, but for tasks, which come and go.
func lastingChildren(snapshot health.Snapshot) []health.Snapshot {
	var all []health.Snapshot
	for _, child := range snapshot.Children {
		if !operand.IsTask(child.Object) {
			all = append(append(all, child), lastingChildren(child)...)
		}
	}
	return all
}

// observeChildren notes what has changed below a custom resource, and takes the tasks from before its change out of the snapshot.
func (t *tracker) observeChildren(o *trackedObject, snapshot *health.Snapshot, now time.Time) {
	children := lastingChildren(*snapshot)
	t.warnOfUnseenChildren(o, snapshot.Object, children)
	// An app may crash until its database is up, and an operator may report an error until its pods are.
	runners := filter.Keep(children, func(child health.Snapshot) bool { return kinds.RunsPods(manifest.IDOf(child.Object).GroupKind()) })
	if (len(runners) > 1 || slices.ContainsFunc(o.status.Findings, isOwnProblem)) && slices.ContainsFunc(runners, isStartingChild) {
		o.childStartingUntil = now.Add(graceLinger)
	}
	t.noteIndirectChange(o, snapshot.Object, children, now)
	if o.children.before == nil {
		return
	}
	snapshot.Children = t.withoutOldTasks(snapshot.Children, o.children.before)
	o.children.observe(children, now)
}

// isOwnProblem reports whether a serious problem is in a custom resource's status, and not in one of its children.
func isOwnProblem(finding health.Finding) bool { return isSerious(finding) && finding.Child.Name == "" }

func isStartingChild(child health.Snapshot) bool {
	if child.PodsUnknown {
		return false
	}
	status := health.Judge(child)
	return status.State == health.Progressing && !slices.ContainsFunc(status.Findings, isSerious)
}

func (c *childState) observe(children []health.Snapshot, now time.Time) {
	shape := map[types.UID]int64{}
	note := func(object health.Object) {
		uid := object.GetUID()
		shape[uid] = object.GetGeneration()
		// The custom resources in between are not in the census, because their kinds may have been found only after it.
		if !health.IsCustom(manifest.IDOf(object).GroupKind()) {
			c.reacted = c.reacted || !c.before.has(uid) || c.before.generations[uid] != object.GetGeneration()
		}
		if object.GetDeletionTimestamp() != nil {
			shape[uid] = -1
		}
		if pod, ok := object.(*corev1.Pod); ok && !c.before.has(uid) && isOnFirstStart(pod) {
			c.workingAt = now
		}
	}
	c.barePods = 0
	for _, child := range children {
		if child.PodsUnknown {
			continue
		}
		note(child.Object)
		c.barePods += count(manifest.IDOf(child.Object).GroupKind() == kinds.Pod)
		for _, pod := range child.Pods {
			if pod.DeletionTimestamp == nil {
				note(pod)
			}
		}
	}
	c.mostBarePods = max(c.mostBarePods, c.barePods)
	if !maps.Equal(shape, c.shape) {
		c.shape, c.movedAt = shape, now
	}
}

func isOnFirstStart(pod *corev1.Pod) bool {
	return !podspec.IsReady(pod) && !hasRestarted(pod) && !podspec.IsFinished(pod)
}

// warnOfUnseenChildren says nothing of a resource that shows no sign of having pods, as most have none.
func (t *tracker) warnOfUnseenChildren(o *trackedObject, object mirror.Object, children []health.Snapshot) {
	isUnseen := func(child health.Snapshot) bool { return child.PodsUnknown }
	if !slices.ContainsFunc(children, isUnseen) && (len(children) > 0 || !operand.AreExpected(object)) {
		return
	}
	for _, source := range t.childSources(o.ID) {
		if slices.Contains(censusKinds, source.Kind) && errors.Is(t.mirror.Err(source.Kind, source.Namespace), kube.ErrForbidden) {
			o.warnf("may not watch the pods or workloads of namespace %s: a custom resource is judged by its status alone", source.Namespace)
			return
		}
	}
}
