package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/unstick"
	"github.com/landfall-dev/landfall/internal/resume"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// unstickTime is how long a rollback that is not followed looks for stuck pods.
const unstickTime = 5 * time.Second

// undo is the revision that a rollback restores. With none, its number is 0.
type undo struct {
	target  *record.Revision
	entries map[manifest.ID]*record.Entry
	// What joined after this revision is taken out again.
	after int
}

// failure is what an automatic rollback needs to know of the run that it undoes.
type failure struct {
	began time.Time
	// created are the objects that the run made, and idle those that it found at no replicas despite an autoscaler.
	created, idle map[manifest.ID]bool
}

func failureOf(result *rollout.Result) *failure {
	f := &failure{created: map[manifest.ID]bool{}, idle: map[manifest.ID]bool{}}
	for _, object := range result.Objects {
		f.created[object.ID] = object.Action == rollout.Created
	}
	return f
}

func (r *run) failure(result *rollout.Result) *failure {
	f := failureOf(result)
	f.began = r.began.Truncate(time.Second)
	for _, it := range r.items {
		f.idle[it.id] = it.wasIdle
	}
	return f
}

// resumedFailure returns nil unless the rollback goes on with an automatic one that was cut off.
func resumedFailure(ctx context.Context) (*failure, error) {
	memory := resume.From(ctx)
	if memory == nil || memory.Failure == nil {
		return nil, nil
	}
	var result rollout.Result
	if err := json.Unmarshal(memory.Failure, &result); err != nil {
		return nil, fmt.Errorf("read the failure to roll back: %w", err)
	}
	return failureOf(&result), nil
}

// Rollback applies an earlier revision of the release options.Name as a new one, and follows it to a verdict.
// Revision 0 means the last good one before the latest, or the target of the latest if that is a rollback that
// reached no verdict. Jobs that completed are not run again, and a CRD keeps its newer schema.
func Rollback(ctx context.Context, cluster *kube.Cluster, revision int, options Options) (*rollout.Result, error) {
	if err := checkName(options.Name); err != nil {
		return nil, err
	}
	r, err := newRun(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.close()
	if r.failed, err = resumedFailure(ctx); err != nil {
		return nil, err
	}
	result, err := r.rollBackTo(ctx, revision)
	if result != nil && options.RollbackOnFailure && !options.DryRun && r.warrantsRollback(ctx, result, err) {
		result, err = r.rollBackFailure(ctx, result, err)
	}
	return result, r.redacted(err)
}

func (r *run) rollBackTo(ctx context.Context, number int) (*rollout.Result, error) {
	if err := r.openRelease(ctx); err != nil {
		return nil, err
	}
	timed, cancel := r.timed(ctx)
	defer cancel()
	target, err := chooseTarget(r.ledger.heads, number)
	if err != nil {
		return nil, err
	}
	r.info(manifest.ID{}, "rolling %s back to revision %d", r.owner.Name, target.Number)
	if number == 0 && unfinishedTarget(r.ledger.heads) != 0 {
		r.info(manifest.ID{}, "this finishes the rollback that revision %d began", r.ledger.latest.Number)
	}
	if err := r.aimAt(timed, target, target.Number); err != nil {
		return nil, err
	}
	return r.execute(ctx)
}

// aimAt makes the run's items those of a revision, and of the adopted objects that joined later.
func (r *run) aimAt(ctx context.Context, head record.Head, after int) (err error) {
	r.undo = &undo{target: &record.Revision{}, after: after}
	if head.Number != 0 {
		if r.undo.target, err = record.LoadWithValues(ctx, r.cluster, head); err != nil {
			return err
		}
	}
	r.undo.entries = index(r.undo.target.Objects)
	source := fmt.Sprintf("revision %d", head.Number)
	for _, entry := range r.undo.target.Objects {
		if entry.Manifest == nil {
			return fmt.Errorf("%w: the values that %s had in %s are gone from namespace %s", ErrRecordDamaged, entry.ID.Short(), source, entry.ID.Namespace)
		}
		if err := r.addRecorded(ctx, entry, source); err != nil {
			return err
		}
	}
	r.announceTarget()
	if err := r.findLeftovers(ctx); err != nil {
		return err
	}
	return r.addRestorations(after)
}

func (r *run) addRecorded(ctx context.Context, entry record.Entry, source string) error {
	object, err := decode(entry.Manifest)
	if err != nil {
		return err
	}
	r.follower.Conceal(object)
	it := &item{source: withoutContent(manifest.Object{Unstructured: object, File: source}), id: entry.ID, gvk: object.GroupVersionKind()}
	it.entry = record.Entry{ID: entry.ID, APIVersion: entry.APIVersion, Manifest: entry.Manifest}
	it.noteRepeats(object)
	it.stage = it.firstStage()
	if it.resource, err = r.cluster.Resource(ctx, it.gvk); err != nil && !isUnserved(err) {
		return err
	}
	r.items, r.byID[it.id] = append(r.items, it), it
	return nil
}

// startUndoing follows the writes of a rollback. What a failed revision created goes at once: no good revision
// needs it, and it may hold the quota that the restored pods are waiting for.
func (r *run) startUndoing(ctx context.Context) error {
	if err := r.discardLaterJobs(ctx); err != nil || r.failed == nil {
		return err
	}
	if err := r.recordIntent(ctx); err != nil {
		return err
	}
	return r.prune(ctx, rollout.Pruned, true)
}

// awaitVerdict follows the items. In a rollback it meanwhile frees the StatefulSets that are stuck.
func (r *run) awaitVerdict(ctx context.Context) (*rollout.Result, error) {
	if r.undo == nil {
		return r.follower.Verdict(ctx)
	}
	freeing, cancel := context.WithCancel(ctx)
	if r.options.Policy.NoWait {
		time.AfterFunc(unstickTime, cancel)
	}
	var running sync.WaitGroup
	for _, it := range r.where(func(it *item) bool { return it.is(statefulSetKind) && it.refusal == nil }) {
		running.Go(func() {
			err := r.write(freeing, func(ctx context.Context) error {
				return cmp.Or(unstick.StatefulSet(ctx, r.cluster, it.id), context.Cause(ctx))
			})
			if err != nil && freeing.Err() == nil {
				r.warn(it.id, "its stuck pods could not be replaced: %v", err)
			}
		})
	}
	if r.options.Policy.NoWait {
		running.Wait()
	}
	result, err := r.follower.Verdict(ctx)
	cancel()
	running.Wait()
	return result, err
}

// warrantsRollback is false for a run that succeeded, changed nothing, was told to stop, or cannot write.
func (r *run) warrantsRollback(ctx context.Context, result *rollout.Result, err error) bool {
	switch {
	case ctx.Err() != nil, errors.Is(err, ErrLockLost), errors.Is(err, kube.ErrUnreachable):
		return false
	case r.ledger.draft != nil:
		return !r.ledger.draft.Status.Good()
	case result.Verdict == rollout.Failed || result.Verdict == rollout.Timeout:
		r.warn(manifest.ID{}, "this run changed nothing, so there is nothing to roll back")
		result.Warnings = r.follower.Snapshot().Warnings
	}
	return false
}

// rollBackFailure restores the last good revision under the same lock, with a timeout of its own.
func (r *run) rollBackFailure(ctx context.Context, result *rollout.Result, cause error) (*rollout.Result, error) {
	r.blame(result, cause)
	target, _ := lastGood(r.ledger.heads, r.ledger.draft.Number)
	message := fmt.Sprintf("rolling %s back to revision %d", r.owner.Name, target.Number)
	if target.Number == 0 {
		message = fmt.Sprintf("%s has no good revision; putting things back as they were before it", r.owner.Name)
	}
	r.follower.Report(rollout.Event{Type: rollout.EventRollback, Message: message, Result: new(*result)})
	r.follower.Close()

	back, err := newRun(ctx, r.cluster, r.options)
	if err != nil {
		return result, err
	}
	defer back.follower.Close()
	back.failed, back.lock, back.ledger = r.failure(result), r.lock, &ledger{cluster: r.cluster, owner: r.owner}
	for _, it := range r.where(func(it *item) bool { return it.is(secretKind) }) {
		back.follower.Conceal(it.source.Unstructured)
	}
	undone, err := back.restore(ctx, target)
	undone = cmp.Or(undone, &rollout.Result{})
	back.blame(undone, err)
	result.Rollback = &rollout.Rollback{Revision: target.Number, Verdict: undone.Verdict, Objects: undone.Objects, Problems: undone.Problems}
	result.Warnings = append(result.Warnings, undone.Warnings...)
	return result, cmp.Or(cause, ctx.Err())
}

func (r *run) restore(ctx context.Context, target record.Head) (*rollout.Result, error) {
	timed, cancel := r.timed(ctx)
	defer cancel()
	if err := r.ledger.load(timed); err != nil {
		return nil, err
	}
	if err := r.aimAt(timed, target, r.ledger.baseline()); err != nil {
		return nil, err
	}
	return r.execute(ctx)
}
