package rollout

import (
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// A Service's endpoints depend on several objects, so they are not judged with the Service. Once the run has written
// all that it will, a review looks at all Services together, and hands each failure to one of the awaited objects.

// reviewRest is how many times its own duration must pass before a review is repeated, unless a verdict depends on it.
const reviewRest = 5

// serviceState is what a tracker knows of Services. The tracker's lock guards it.
type serviceState struct {
	// ignored is set for a follower that sees only a part of its run, or whose run cannot affect a Service.
	ignored bool
	// namespaces holds those in which the run may affect a Service. The value is nil until a baseline could be taken.
	namespaces map[string]*baseline
	// before holds the run's Services, workloads and custom resources as they were before the write. It has nil for a new one.
	before map[manifest.ID]mirror.Object
	// ownStatus holds the latest judgement of each object, without the findings of a review.
	ownStatus map[manifest.ID]health.Status

	// outlook is nil unless a verdict is being awaited that is the last word on Services.
	outlook *routing.Outlook
	// findings are those of the latest review, by the object that they were handed to.
	findings   map[manifest.ID][]health.Finding
	outdated   bool
	nextReview time.Time
}

func newServiceState() serviceState {
	return serviceState{
		namespaces: map[string]*baseline{},
		before:     map[manifest.ID]mirror.Object{},
		ownStatus:  map[manifest.ID]health.Status{},
	}
}

// withoutRouting leaves out where an object leads. While a run is writing, that says nothing of how it will end.
func withoutRouting(snapshot health.Snapshot) health.Snapshot {
	snapshot.Routing = nil
	return snapshot
}

// judgesServices is false if a user's rule replaces what Landfall knows of Services.
func (t *tracker) judgesServices() bool {
	return !t.policy.NoWait && t.goal.isHealth() && !t.services.ignored && !t.rules.has(kinds.Service)
}

// relabelsPods reports whether a write to an object of the kind can change the labels or ports of running pods.
func relabelsPods(kind schema.GroupKind) bool { return kinds.RollsOut(kind) || kind == kinds.Pod }

// mayMakePods is true of any custom resource but those of the Gateway API, since nothing says what its operator does.
func mayMakePods(kind schema.GroupKind) bool {
	return health.IsCustom(kind) && kind.Group != kinds.GatewayGroup
}

// expectServices returns the watches that show what an object does to Services, beyond those of its own health.
func (t *tracker) expectServices(id manifest.ID) []mirror.Source {
	var other schema.GroupKind
	switch kind := id.GroupKind(); {
	case !t.judgesServices():
		return nil
	case kind == kinds.Service:
		other = kinds.Pod
	case relabelsPods(kind) && t.goal.condition == "":
		other = kinds.Service
	default:
		return nil
	}
	if _, known := t.services.namespaces[id.Namespace]; !known {
		t.services.namespaces[id.Namespace] = nil
	}
	return []mirror.Source{{Kind: other, Namespace: id.Namespace}}
}

func (t *tracker) seesServices(namespace string) bool {
	return t.mirror.Err(kinds.Service, namespace) == nil && t.mirror.Err(kinds.Pod, namespace) == nil
}

// beginReviews has Services judged in the coming verdict, unless the run has more to write.
func (t *tracker) beginReviews(ctx context.Context) {
	outlook, stated := routing.OutlookFrom(ctx)
	t.mu.Lock()
	if !stated {
		// An object that is watched and not yet added belongs to a later phase.
		for id := range t.tombstones {
			outlook.MoreToWrite = outlook.MoreToWrite || t.byID[id] == nil
		}
	}
	t.endReviews()
	// A bake follows a verdict that has judged all that the run did to Services.
	if outlook.MoreToWrite || !t.judgesServices() || t.bake != nil {
		t.mu.Unlock()
		return
	}
	t.services.outlook = &outlook
	t.services.outdated = true
	namespaces := slices.Collect(maps.Keys(t.services.namespaces))
	t.mu.Unlock()
	// A list may still be under way: a caller that writes nothing has not waited for it, and a refused one is tried again
	// after the write. What cannot be listed is not reviewed.
	for _, namespace := range namespaces {
		_ = t.mirror.Await(ctx, mirror.Source{Kind: kinds.Service, Namespace: namespace})
		_ = t.mirror.Await(ctx, mirror.Source{Kind: kinds.Pod, Namespace: namespace})
	}
}

func (t *tracker) endReviews() {
	t.services.outlook = nil
	t.services.nextReview = time.Time{}
	t.handOut(nil)
}

// reviewIfDue reports whether objects have to be judged again. A verdict never rests on a review that is out of date.
func (t *tracker) reviewIfDue(awaited []*trackedObject, verdict Verdict, now time.Time) bool {
	s := &t.services
	if s.outlook == nil || !s.outdated || verdict == Progressing && now.Before(s.nextReview) {
		return false
	}
	// Until the watches show every write, one side of a change would be compared with the other side's past.
	if slices.ContainsFunc(awaited, func(o *trackedObject) bool { return o.followed && !o.observed && !o.unchecked }) {
		return false
	}
	s.outdated = false
	findings := map[manifest.ID][]health.Finding{}
	for namespace := range s.namespaces {
		if !t.seesServices(namespace) || !t.mirror.HasServices(namespace) {
			continue
		}
		for _, failure := range t.newReview(namespace).failures() {
			if holder := holderOf(failure, awaited); holder != nil {
				findings[holder.ID] = append(findings[holder.ID], failure.Finding)
			}
		}
	}
	s.nextReview = time.Now().Add(reviewRest * time.Since(now))
	return t.handOut(findings)
}

// holderOf returns the object that fails with a Service: the Service, or else the workload that is to blame.
// If both had their verdicts in earlier phases, another object must carry the failure.
func holderOf(failure serviceFailure, awaited []*trackedObject) *trackedObject {
	var holder *trackedObject
	for _, o := range awaited {
		if o.ID == failure.Object {
			return o
		}
		if o.followed && (holder == nil || o.ID == failure.culprit) {
			holder = o
		}
	}
	return holder
}

// handOut replaces the findings of the previous review, and reports whether either review had any.
func (t *tracker) handOut(findings map[manifest.ID][]health.Finding) bool {
	previous := t.services.findings
	t.services.findings = findings
	for _, set := range []map[manifest.ID][]health.Finding{previous, findings} {
		for id := range set {
			t.byID[id].dirty = true
		}
	}
	return len(previous)+len(findings) > 0
}

// withServiceFindings adds what the latest review handed to an object.
func (t *tracker) withServiceFindings(o *trackedObject, status health.Status) health.Status {
	if status.State != t.services.ownStatus[o.ID].State {
		t.services.outdated = true
	}
	t.services.ownStatus[o.ID] = status
	if findings := t.services.findings[o.ID]; len(findings) > 0 {
		status.State = health.Failed
		status.Findings = slices.Concat(status.Findings, findings)
	}
	return status
}
