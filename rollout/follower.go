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

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Target is an object to follow, as the write returned it.
type Target struct {
	ID         manifest.ID
	APIVersion string
	// UID, Generation and ResourceVersion keep an earlier copy from being judged. Without a UID, whatever bears the name is judged.
	UID             types.UID
	Generation      int64
	ResourceVersion string
	Action          Action
}

// Follower follows one change: Watch, write, Add each object, and then ask for the Verdict.
// It is safe for concurrent use, and must be closed.
type Follower struct {
	cluster  *kube.Cluster
	policy   Policy
	deadline time.Time
	rules    map[schema.GroupKind]*rule
	goal     goal
	mirror   *mirror.Mirror
	stream   *stream
	evidence *evidence
	// stopWatching ends the context of the mirror and the evidence.
	stopWatching context.CancelFunc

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
	podsBefore map[manifest.ID]*corev1.Pod
	// met holds the needs that the cluster still complains of, and that are met by now.
	met map[need]bool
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
		stream: &stream{progress: options.Progress},
		wake:   make(chan struct{}, 1), stopJudging: func() {},
		referee: referee{policy: policy, began: cluster.Now(), writing: true},
		byID:    map[manifest.ID]*tracked{}, byUID: map[types.UID]*tracked{},
		tombstones: map[manifest.ID]mirror.Object{}, started: map[mirror.Source]bool{}, met: map[need]bool{},
		podsBefore: map[manifest.ID]*corev1.Pod{},
	}
	var err error
	if f.rules, err = compileRules(ctx, cluster, policy.Rules); err != nil {
		return nil, err
	}
	// The report of a timeout is gathered after the caller's deadline. The watches still get a distant one of their
	// own, because a request without any gives up on a 429 long before the run does.
	ctx, f.stopWatching = context.WithDeadline(context.WithoutCancel(ctx), f.deadline.AddDate(1, 0, 0))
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
	f.stopWatching()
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
	ctx, cancel := context.WithDeadline(ctx, f.deadline)
	defer cancel()
	defer f.notePods(ids)
	if err := f.mirror.Watch(ctx, sources...); err != nil {
		return fmt.Errorf("list the objects to follow: %w", err)
	}
	return nil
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
