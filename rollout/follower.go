// Package rollout changes workloads, follows objects to a verdict, and gathers the evidence when it is a bad one.
//
// [SetImage], [Restart], [Scale], [Patch], [Undo] and [Delete] each write and then follow.
// [Wait] judges objects that are already in the cluster. A [Follower] is for callers that write them.
package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/expr"
	"github.com/landfall-dev/landfall/internal/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// tick is how often patience and settle are looked at. It causes no request.
const tick = 100 * time.Millisecond

// Target is an object to follow, as the write returned it.
type Target struct {
	ID         manifest.ID
	APIVersion string
	// UID and Generation keep an earlier copy from being judged. Without a UID, whatever bears the name is judged.
	UID        types.UID
	Generation int64
	Action     Action
}

// Follower follows one change: Watch, write, Add each object, and then ask for the Verdict.
// It is safe for concurrent use, and must be closed.
type Follower struct {
	cluster  *kube.Cluster
	policy   Policy
	deadline time.Time
	rules    map[schema.GroupKind]*expr.Program
	goal     goal
	mirror   *mirror.Mirror
	stream   *stream
	evidence *evidence

	wake chan struct{}
	// The follower judges in the background until Verdict takes over.
	stopJudging context.CancelFunc
	judging     sync.WaitGroup

	mu      sync.Mutex
	referee referee
	targets []*tracked
	byID    map[manifest.ID]*tracked
	byUID   map[types.UID]*tracked
	// tombstones hold the last state of deleted targets, and nil for the others: a Job can be gone before it is added.
	tombstones map[manifest.ID]mirror.Object
	started    map[mirror.Source]bool
	// found holds the references that a pod still reports missing, and that are there by now.
	found map[reference]bool
}

// NewFollower starts the clock of Policy.Timeout. A rule that does not compile is a [kube.ErrInvalid].
func NewFollower(ctx context.Context, cluster *kube.Cluster, options Options) (*Follower, error) {
	f, err := newFollower(ctx, cluster, options, goal{})
	if err != nil || f.policy.NoWait {
		return f, err
	}
	ctx, f.stopJudging = context.WithCancel(ctx)
	f.judging.Go(func() {
		for f.pause(ctx) {
			f.step()
		}
	})
	return f, nil
}

func newFollower(ctx context.Context, cluster *kube.Cluster, options Options, goal goal) (*Follower, error) {
	policy := options.Policy.resolved()
	f := &Follower{
		cluster: cluster, policy: policy, deadline: time.Now().Add(policy.Timeout), goal: goal,
		rules: map[schema.GroupKind]*expr.Program{}, stream: &stream{progress: options.Progress},
		wake: make(chan struct{}, 1), stopJudging: func() {},
		referee: referee{policy: policy, began: cluster.Now(), writing: true},
		byID:    map[manifest.ID]*tracked{}, byUID: map[types.UID]*tracked{},
		tombstones: map[manifest.ID]mirror.Object{}, started: map[mirror.Source]bool{}, found: map[reference]bool{},
	}
	for kind, source := range policy.Rules {
		program, err := expr.Compile(source, "object")
		if err != nil {
			return nil, fmt.Errorf("%w: the rule for %s: %w", kube.ErrInvalid, kind, err)
		}
		f.rules[kind] = program
	}
	// The report of a timeout is gathered after the caller's deadline.
	ctx = context.WithoutCancel(ctx)
	f.mirror = mirror.New(ctx, cluster, f.noteChange)
	f.evidence = newEvidence(ctx, cluster, f.stream, f.signal)
	return f, nil
}

// Deadline is when Policy.Timeout runs out.
func (f *Follower) Deadline() time.Time { return f.deadline }

// Close ends the watches. No event is delivered once it has returned, but for those passed to Report.
func (f *Follower) Close() {
	f.stopJudging()
	f.judging.Wait()
	f.mirror.Close()
	f.evidence.close()
}

// Watch starts the watches that these objects need, and returns once they have listed or were refused.
// Call it before writing, so that nothing is missed. A kind that is not served yet is left to Add.
func (f *Follower) Watch(ctx context.Context, ids ...manifest.ID) error {
	var sources []mirror.Source
	f.mu.Lock()
	for _, id := range ids {
		sources = append(sources, f.expect(id)...)
	}
	f.mu.Unlock()
	return f.mirror.Watch(ctx, sources...)
}

// expect returns the sources that an object needs, and keeps its tombstone from now on.
func (f *Follower) expect(id manifest.ID) []mirror.Source {
	sources := f.sourcesFor(id)
	if _, known := f.tombstones[id]; !known && len(sources) > 0 {
		f.tombstones[id] = nil
	}
	return sources
}

// Add follows an object that was just written, or found unchanged, and reports its Action if it has one.
func (f *Follower) Add(target Target) {
	if target.Action != "" {
		f.Report(Event{Type: EventAction, Object: target.ID, Action: target.Action})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	sources := f.expect(target.ID)
	for _, source := range sources {
		// A refused watch gets one more try, as the run may have brought the kind or the permission.
		if !f.started[source] {
			f.started[source] = true
			f.mirror.Start(source)
		}
	}
	t := f.byID[target.ID]
	if t == nil {
		t = &tracked{}
		f.byID[target.ID], f.targets = t, append(f.targets, t)
		f.referee.subjects = append(f.referee.subjects, &t.subject)
	}
	*t = f.track(target, len(sources) > 0)
	if t.followed {
		f.signal()
	}
}

// Report puts an event into the run's stream, with its time set and its Secrets removed.
// A warning is delivered once, and also kept for the Result.
func (f *Follower) Report(event Event) { f.stream.send(event) }

// Conceal keeps a Secret's values out of all events and results from now on.
func (f *Follower) Conceal(secret *unstructured.Unstructured) { f.stream.redactor.Add(secret) }

// Redact returns text without the values of the concealed Secrets.
func (f *Follower) Redact(text string) string { return f.stream.redactor.Text(text) }

func (f *Follower) noteChange(change mirror.Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	touch := func(t *tracked) {
		if t != nil && t.followed {
			t.dirty = true
			f.signal()
		}
	}
	if change.Object == nil {
		for _, t := range f.targets {
			touch(t)
		}
		return
	}
	id := manifest.IDOf(change.Object)
	if _, expected := f.tombstones[id]; expected && change.Deleted {
		f.tombstones[id] = change.Object
	}
	touch(f.byID[id])
	for _, uid := range f.mirror.Affected(change.Object) {
		touch(f.byUID[uid])
	}
}

func (f *Follower) signal() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// pause waits until there may be something new to judge, and reports whether the context still lasts.
func (f *Follower) pause(ctx context.Context) bool {
	timer := time.NewTimer(tick)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-f.wake:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// step judges what has changed, reports it, and returns the verdict so far.
func (f *Follower) step() Verdict {
	f.mu.Lock()
	now := time.Now()
	for _, t := range f.targets {
		if t.needsJudging(now) {
			f.referee.observe(&t.subject, f.assess(t, now), now, f.cluster.Now())
			t.dirty, t.judged, t.untold = false, now, true
		}
	}
	verdict := f.referee.rule(now)
	var events []Event
	for _, t := range f.targets {
		events = append(events, f.news(t, now)...)
	}
	f.mu.Unlock()
	for _, event := range events {
		f.Report(event)
	}
	return verdict
}

// news returns what has not been said yet about a target.
func (f *Follower) news(t *tracked, now time.Time) []Event {
	if !t.followed {
		return nil
	}
	events := t.warnings
	t.warnings = nil
	if state, message := f.shown(t, now); t.seen && (state != t.toldState || message != t.toldMessage) {
		t.toldState, t.toldMessage = state, message
		events = append(events, Event{Type: EventHealth, Object: t.ID, Health: state, Message: message})
		if state == health.Suspended {
			events = append(events, Event{Type: EventWarning, Object: t.ID, Message: message})
		}
	}
	if !t.untold {
		return events
	}
	t.untold = false
	for _, finding := range health.Group(t.status.Findings) {
		gathered := f.evidence.gather(finding)
		switch {
		case t.told[finding.Cause] || t.toldOf[finding.Reason] >= mostOfAReason:
		case !gathered:
			t.untold = true
		case finding.Severity == health.SeverityWarning:
			t.tell(finding)
			events = append(events, Event{Type: EventWarning, Object: t.ID, Message: finding.Message})
		default:
			t.tell(finding)
			events = append(events, Event{Type: EventProblem, Object: t.ID, Problem: new(f.evidence.attach(finding))})
		}
	}
	return events
}
