// Package rollout changes workloads, follows objects to a verdict, and gathers the evidence when it is a bad one.
//
// [SetImage], [Restart], [Scale], [Patch], [Undo] and [Delete] each write and then follow.
// [Wait] judges objects that are already in the cluster. A [Follower] is for callers that write them.
package rollout

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Target is an object to follow, as the write returned it.
type Target struct {
	ID         manifest.ID
	APIVersion string
	// UID, Generation and ResourceVersion keep a copy from before the write from being judged.
	// Without a UID, whatever object has the name is judged.
	UID             types.UID
	Generation      int64
	ResourceVersion string
	Action          Action
}

// Follower follows one change: Watch, write, Add each object, and then ask for the Verdict.
// A change with several phases repeats those steps on the same Follower.
// It is safe for concurrent use, and must be closed.
type Follower struct {
	tracker *tracker
	stream  *stream

	// ctx bounds the judging in the background. Close ends it.
	ctx    context.Context
	cancel context.CancelFunc
	// oneVerdict makes calls of Verdict take turns.
	oneVerdict sync.Mutex

	mu       sync.Mutex
	deadline time.Time
	// added holds the objects that have had no verdict since they were added, and judged those of the latest Verdict.
	added, judged []manifest.ID
	inVerdict     bool
	// stopJudging is set while the tracker judges in the background.
	stopJudging func()
}

// NewFollower starts the clock of Policy.Timeout. A rule that does not compile, or a malformed check, is a [kube.ErrInvalid].
func NewFollower(ctx context.Context, cluster *kube.Cluster, options Options) (*Follower, error) {
	return newFollower(ctx, cluster, options.Policy, &stream{progress: options.Progress})
}

func newFollower(ctx context.Context, cluster *kube.Cluster, policy Policy, stream *stream) (*Follower, error) {
	f := &Follower{stream: stream, deadline: policy.deadline()}
	var err error
	f.tracker, err = newTracker(ctx, cluster, policy, goal{}, f.stream)
	if err != nil {
		return nil, err
	}
	f.ctx, f.cancel = context.WithCancel(ctx)
	return f, nil
}

// Beside returns a follower with a policy and a clock of its own, for objects whose verdict must not mix with this one's.
// The two share their progress events, their warnings and their concealed Secrets. It must be closed too.
// It sees only a part of the run, so it does not judge where Services and routes lead.
func (f *Follower) Beside(ctx context.Context, policy Policy) (*Follower, error) {
	beside, err := newFollower(ctx, f.tracker.cluster, policy, f.stream)
	if err != nil {
		return nil, err
	}
	outlook, _ := routing.OutlookFrom(ctx)
	beside.tracker.services.ignored = !outlook.Replacing
	return beside, nil
}

// Deadline is when Policy.Timeout runs out. All phases share it.
func (f *Follower) Deadline() time.Time {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.deadline
}

// Extend moves the [Follower.Deadline], for time that the caller has spent on something with a limit of its own.
func (f *Follower) Extend(by time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.deadline = f.deadline.Add(by)
}

// Close ends the watches. No event is delivered once it has returned, but for those passed to Report.
func (f *Follower) Close() {
	f.cancel()
	f.pauseJudging()
	f.tracker.close()
}

// Watch starts the watches that these objects need, and returns once they have listed or were refused.
// Call it before writing, so that nothing is missed. A kind that is not served yet is left to Add.
func (f *Follower) Watch(ctx context.Context, ids ...manifest.ID) error {
	f.resumeJudging()
	ctx, cancel := context.WithDeadline(ctx, f.Deadline())
	defer cancel()
	return f.tracker.watch(ctx, ids)
}

// Add follows an object that was just written, or found unchanged, and reports its Action if it has one.
// The object counts in the next Verdict, even if an earlier one has judged it.
func (f *Follower) Add(target Target) {
	f.resumeJudging()
	f.tracker.add(target)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.added = append(f.added, target.ID)
}

// Verdict judges the objects that were added since the previous Verdict, or the same ones again if none were.
// It blocks until they are all healthy, one has failed, or time is up.
//
// The end of time is a Result, whether it is Policy.Timeout or the context's deadline; cancellation is an error.
// So is a cluster that cannot be seen at the timeout ([kube.ErrUnreachable]), or a workload that may not be watched.
// An error is no verdict, so the objects count in the next call too.
//
// The caller may go on to Watch, Add and ask for another Verdict. The objects of earlier verdicts stay in
// Result.Objects as they were last judged. They add nothing to Result.Problems and cannot fail a later verdict,
// so the caller is free to delete one, such as a Job that has finished.
//
// Services are the exception: each verdict judges the endpoints of all that the change has affected so far.
// To put that off until a later phase brings their pods, Watch the objects of that phase first.
func (f *Follower) Verdict(ctx context.Context) (*Result, error) {
	f.oneVerdict.Lock()
	defer f.oneVerdict.Unlock()
	ids := f.beginVerdict()
	f.pauseJudging()
	result, err := awaitResult(ctx, f.Deadline(), f.tracker, f.stream, ids)
	f.endVerdict(err)
	return result, err
}

// beginVerdict returns the objects to judge.
func (f *Follower) beginVerdict() []manifest.ID {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inVerdict = true
	if len(f.added) > 0 {
		f.judged = f.added
		f.added = nil
	}
	return f.judged
}

func (f *Follower) endVerdict(err error) {
	f.mu.Lock()
	f.inVerdict = false
	addedMeanwhile := len(f.added) > 0
	if err != nil {
		f.added = slices.Concat(f.judged, f.added)
	}
	f.mu.Unlock()
	if addedMeanwhile {
		f.resumeJudging()
	}
}

// resumeJudging has progress reported while the caller writes. During a Verdict, that call does the judging.
func (f *Follower) resumeJudging() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopJudging == nil && !f.inVerdict {
		f.stopJudging = f.tracker.judgeWhileWriting(f.ctx)
	}
}

// pauseJudging waits without the lock, because the judging may be inside the caller's Progress function.
func (f *Follower) pauseJudging() {
	f.mu.Lock()
	stop := f.stopJudging
	f.mu.Unlock()
	if stop == nil {
		return
	}
	stop()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopJudging = nil
}

// Snapshot returns what is known so far, with the verdict Unknown, for a run that ends in an error.
func (f *Follower) Snapshot() *Result { return f.stream.publish(f.tracker.snapshot()) }

// Report puts an event into the run's stream, with its time set and its Secrets removed.
// A warning is delivered once, and also kept for the Result.
func (f *Follower) Report(event Event) { f.stream.report(event) }

// Conceal keeps a Secret's values out of all events and results from now on.
func (f *Follower) Conceal(secret *unstructured.Unstructured) { f.stream.conceal(secret) }

// Redact returns text without the values of the concealed Secrets.
func (f *Follower) Redact(text string) string { return f.stream.redactor.Text(text) }

// awaitResult waits for some of a tracker's objects until a deadline, and returns a result that is safe to show.
// The deadline bounds only the wait: the evidence is gathered after it, and the caller can still cancel that.
func awaitResult(ctx context.Context, deadline time.Time, tracker *tracker, stream *stream, ids []manifest.ID) (*Result, error) {
	timed, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	verdict, err := tracker.await(timed, ids)
	if err != nil {
		return nil, err
	}
	result, err := tracker.conclude(ctx, ids, verdict)
	if err != nil {
		return nil, err
	}
	return stream.publish(result), nil
}
