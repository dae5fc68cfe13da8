package rollout

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/throttling"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// reporter takes what a tracker finds out. Both methods are called concurrently.
type reporter interface {
	// report takes an event that may still hold a Secret's values.
	report(Event)
	// conceal takes a Secret whose values may turn up in later events and results.
	conceal(secret *unstructured.Unstructured)
}

// tracker watches objects and judges them. It has no deadline, and its events and results are not yet redacted.
//
// Its user calls watch, writes, calls add for each object, and then await and conclude for any of them, as often as needed.
type tracker struct {
	cluster  *kube.Cluster
	policy   Policy
	rules    ruleSet
	checks   []check.Check
	goal     goal
	reporter reporter
	mirror   *mirror.Mirror
	evidence *evidence
	// wake tells the judging loop that something has changed.
	wake chan struct{}

	mu        sync.Mutex
	evaluator evaluator
	// objects are in the order in which they were first added.
	objects []*trackedObject
	byID    map[manifest.ID]*trackedObject
	byUID   map[types.UID]*trackedObject
	// tombstones hold the last state of each watched object that was deleted, and nil for the others.
	// They are kept from the call of watch on, because a Job with a short TTL can be gone before it is added.
	tombstones map[manifest.ID]mirror.Object
	// retried holds the watches that add has started or tried again since the last verdict.
	retried map[mirror.Source]bool
	// podsBefore holds bare Pods as they were before the write.
	podsBefore map[manifest.ID]*corev1.Pod
	// censuses hold what was around each custom resource before the write.
	censuses map[manifest.ID]*census
	// met holds the needs that are met by now, although the cluster's last complaint about them still stands.
	met map[need]bool
	// everChanged holds the objects that the run wrote something new to, even if they were added again since.
	everChanged map[manifest.ID]bool
	// podNamesBefore holds the pods that each object had before the write, for the queries of checks.
	podNamesBefore map[manifest.ID][]string
	// bake is set while one is under way.
	bake *bake
	// services is what the reviews of Services need.
	services serviceState
}

// newTracker ignores the policy's Timeout. The tracker outlives the context, and must be closed.
func newTracker(ctx context.Context, cluster *kube.Cluster, policy Policy, goal goal, reporter reporter) (*tracker, error) {
	policy = policy.resolved()
	t := &tracker{
		cluster:        cluster,
		policy:         policy,
		goal:           goal,
		reporter:       reporter,
		services:       newServiceState(),
		wake:           make(chan struct{}, 1),
		evaluator:      evaluator{policy: policy, began: cluster.Now()},
		byID:           map[manifest.ID]*trackedObject{},
		byUID:          map[types.UID]*trackedObject{},
		tombstones:     map[manifest.ID]mirror.Object{},
		retried:        map[mirror.Source]bool{},
		podsBefore:     map[manifest.ID]*corev1.Pod{},
		podNamesBefore: map[manifest.ID][]string{},
		everChanged:    map[manifest.ID]bool{},
		censuses:       map[manifest.ID]*census{},
		met:            map[need]bool{},
	}
	var err error
	t.rules, err = compileRules(ctx, cluster, policy)
	if err != nil {
		return nil, err
	}
	t.checks, err = parseChecks(policy.Checks)
	if err != nil {
		return nil, err
	}
	// The report of a timeout is gathered after the caller's deadline, so the watches must outlive that.
	// They must not give up on a 429 either: each call of await says how long to wait.
	ctx = throttling.WaitOut(context.WithoutCancel(ctx))
	open := mirror.New
	// The other goals watch some kinds by their metadata alone.
	if goal.condition == "" {
		open = mirror.Join
	}
	t.mirror = open(ctx, cluster, t.noteChange)
	t.evidence = newEvidence(ctx, cluster, reporter, t.signal)
	return t, nil
}

func (t *tracker) close() {
	t.mirror.Close()
	t.evidence.close()
}

// watch starts the watches that these objects need, and returns once they have listed or were refused.
func (t *tracker) watch(ctx context.Context, ids []manifest.ID) error {
	var sources []mirror.Source
	defer t.noteBaseline(ids)
	t.mu.Lock()
	for _, id := range ids {
		sources = append(sources, t.expect(id)...)
	}
	t.mu.Unlock()
	defer t.notePods(ids)
	defer t.takeCensus(ids)
	defer t.notePodsBeforeWrite(ids)
	if err := t.mirror.Watch(ctx, sources...); err != nil {
		return fmt.Errorf("list the objects to follow: %w", err)
	}
	return nil
}

// expect returns the watches that an object needs, and keeps its tombstone from now on.
func (t *tracker) expect(id manifest.ID) []mirror.Source {
	sources := t.sourcesFor(id)
	if _, known := t.tombstones[id]; !known && len(sources) > 0 {
		t.tombstones[id] = nil
	}
	return append(sources, t.expectServices(id)...)
}

// add starts to judge an object. If it was added before, what was known of it is forgotten.
func (t *tracker) add(target Target) {
	if target.Action != "" {
		t.reporter.report(Event{Type: EventAction, Object: target.ID, Action: target.Action})
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	sources := t.expect(target.ID)
	for _, source := range sources {
		// A refused watch gets one more try, because the run may have installed the kind or granted the permission.
		if !t.retried[source] {
			t.retried[source] = true
			t.mirror.Start(source)
		}
	}
	o := t.byID[target.ID]
	if o == nil {
		o = &trackedObject{}
		t.byID[target.ID] = o
		t.objects = append(t.objects, o)
		t.evaluator.objects = append(t.evaluator.objects, &o.objectState)
	}
	// A container that has stayed up has done so however often its workload is added. Seen afresh, its start would look late.
	runs := o.runs
	*o = t.track(target, len(sources) > 0)
	o.runs = runs
	if o.changed {
		t.everChanged[o.ID] = true
		t.rejudgeDependents(o.ID)
	}
	if o.followed {
		t.signal()
	}
}

// find returns the objects with these IDs, each once and in the order in which they were first added.
func (t *tracker) find(ids []manifest.ID) []*trackedObject {
	wanted := make(map[manifest.ID]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return filter.Keep(t.objects, func(o *trackedObject) bool { return wanted[o.ID] })
}
