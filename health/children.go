package health

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// leaveSlack is how long after its grace period a deleted pod may still be on its way to being replaced.
const leaveSlack = 10 * time.Second

// withChildren adds the problems of what an operator has made for a custom resource to that resource's own status.
func (s Snapshot) withChildren(own Status) Status {
	if len(s.Children) == 0 || own.State == Suspended && s.isPausedOnRequest() {
		return own
	}
	var workloads, pods, tasks []Snapshot
	for _, child := range s.currentChildren() {
		switch {
		case operand.IsTask(child.Object):
			tasks = append(tasks, child)
		case manifest.IDOf(child.Object).GroupKind() == kinds.Pod:
			pods = append(pods, child)
		default:
			workloads = append(workloads, child)
		}
	}
	parts := judgeBarePods(pods)
	for _, workload := range workloads {
		if status := Judge(workload); status.State != Suspended && status.State != Terminating && status.State != Unknown {
			parts = append(parts, inherited(workload, status))
		}
	}
	allHealthy := !slices.ContainsFunc(parts, func(part Status) bool { return part.State != Healthy })
	// A task matters only while the resource may be waiting for it.
	if own.State != Healthy && own.State != Suspended || own.Presumed && len(parts) == 0 {
		for _, finding := range taskFindings(tasks, s.Now, allHealthy) {
			if own.State != Healthy || finding.Class >= Blocked {
				own.Findings = append(own.Findings, finding)
			}
		}
	}
	return own.including(parts)
}

// isPausedOnRequest reports whether a custom resource is suspended by its manifest alone, as for maintenance. If it takes
// the status to tell, its controller has stopped halfway through a change, as at a canary's step, and the new pods must work.
func (s Snapshot) isPausedOnRequest() bool {
	fields := maps.Clone(objectfields.Of(s.Object))
	delete(fields, "status")
	kind := manifest.IDOf(s.Object).GroupKind()
	s.Object = &unstructured.Unstructured{Object: fields}
	return s.judgeOwnStatus(kind).State == Suspended
}

// including merges in the judgements of children that are meant to stay up. The message names the worst of them.
func (s Status) including(parts []Status) Status {
	if len(parts) == 0 {
		return s
	}
	var below []Finding
	for _, part := range parts {
		below = append(below, part.Findings...)
		s.Containers = append(s.Containers, part.Containers...)
	}
	s.Findings = blameChildren(s.Findings, below)
	bestFirst := []State{Healthy, Progressing, Failed}
	worst := slices.MaxFunc(parts, func(a, b Status) int { return slices.Index(bestFirst, a.State) - slices.Index(bestFirst, b.State) })
	switch {
	case s.State == Healthy && (worst.State != Healthy || s.Presumed):
		s.State, s.Message = worst.State, worst.Message
	case s.State == Suspended && worst.State != Healthy:
		s.State, s.Message = worst.State, s.Message+"; "+worst.Message
	case worst.State != Healthy:
		s.Message = strings.TrimPrefix(s.Message+"; "+worst.Message, "; ")
	}
	s.Presumed = false
	return s
}

// blameChildren joins a resource's findings with its children's, so that a verdict rests on the one that has a log.
// An error in the status most likely repeats a child's, which gets its restarts first. A final failure makes the child's final too.
func blameChildren(own, below []Finding) []Finding {
	isSerious := func(finding Finding) bool { return finding.Class >= Blocked }
	hasEnded := slices.ContainsFunc(own, func(finding Finding) bool { return finding.Class == Certain })
	for i := range own {
		if own[i].Class == Blocked && slices.ContainsFunc(below, isSerious) {
			own[i].Class = Waiting
		}
	}
	for i := range below {
		if hasEnded && isSerious(below[i]) {
			below[i].Class = Certain
		}
	}
	return append(below, own...)
}

// inherited makes a child's judgement fit to be part of its owner's. The hints go on naming the child.
func inherited(child Snapshot, status Status) Status {
	id := manifest.IDOf(child.Object)
	status.Message = id.Short() + ": " + status.Message
	status.Findings = filter(status.Findings, func(finding Finding) bool { return finding.Severity == SeverityError })
	for i := range status.Findings {
		finding := &status.Findings[i]
		finding.Child = id
		// The operator can replace a child that has ended in failure.
		finding.Final = false
		if finding.Source == nil {
			finding.Key = string(child.Object.GetUID()) + "/" + finding.Key
			finding.headline = id.Short() + ": " + finding.headline
		}
	}
	return status
}

// judgeBarePods judges the pods that an operator manages itself as the replicas of one workload. It returns one status, or none.
func judgeBarePods(children []Snapshot) []Status {
	all := Status{State: Healthy}
	total, ready := 0, 0
	for _, child := range children {
		pod, err := as[corev1.Pod](child.Object)
		switch {
		case err != nil, podspec.IsFinished(pod):
		case pod.DeletionTimestamp == nil:
			status := inherited(child, Judge(child))
			all.Findings = append(all.Findings, status.Findings...)
			all.Containers = append(all.Containers, status.Containers...)
			total++
			if status.State == Healthy {
				ready++
			}
		case child.Now.Before(pod.DeletionTimestamp.Add(leaveSlack)):
			total++ // An operator that replaces its pods one by one makes the next only when this one is gone.
		}
	}
	if total == 0 {
		return nil
	}
	for i := range all.Findings {
		all.Findings[i].among = population{total, "pods"}
		if all.Findings[i].Class >= Blocked {
			all.State = Failed
		}
	}
	if ready < total && all.State == Healthy {
		all.State = Progressing
	}
	all.Message = fmt.Sprintf("%d/%d pods ready", ready, total)
	return []Status{all}
}
