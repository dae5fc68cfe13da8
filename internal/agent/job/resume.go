package job

import (
	"context"
	"encoding/json"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/internal/resume"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// notingRollback returns a Progress that stores the failure before a rollback begins. The library waits for it.
func (a *attempt) notingRollback(storing context.Context, events *recorder) func(rollout.Event) {
	return func(event rollout.Event) {
		if event.Type == rollout.EventRollback && event.Result != nil {
			if a.notes.Failure != nil {
				event.Result = nil // followers have had it
			} else {
				a.notes.Failure = new(*event.Result)
				_, _ = a.hold.write(storing, kindNotes, a.notes) // a failure ends the attempt
			}
		}
		events.add(event)
	}
}

// rememberingEdit lets the library take an edit back that an earlier attempt made.
func (a *attempt) rememberingEdit(ctx, storing context.Context) context.Context {
	checkpoint := &edit.Checkpoint{Saved: a.notes.Edit, Save: func(saved json.RawMessage) error {
		a.notes.Edit = saved
		_, err := a.hold.write(storing, kindNotes, a.notes)
		return err
	}}
	if a.notes.Failure != nil {
		checkpoint.Failure, _ = json.Marshal(a.notes.Failure) // a result is plain data
	}
	return edit.WithCheckpoint(ctx, checkpoint)
}

// finishRollback goes on with a release's rollback that was cut off. It returns nil if the release had no good
// revision: only a failed apply knows how to put things back as they were before it.
func finishRollback(ctx context.Context, cluster *kube.Cluster, failure rollout.Result, options release.Options) (*rollout.Result, error) {
	history, err := release.History(ctx, cluster, options.Name)
	if err != nil {
		return &failure, err
	}
	good := 0
	for _, revision := range history {
		if revision.Revision < failure.Revision && record.Status(revision.Status).Good() {
			good = revision.Revision
		}
	}
	if good == 0 {
		return nil, nil
	}
	// Told of the failure, the library follows the rules of an automatic rollback, such as what it may recreate.
	memory := &resume.Memory{}
	memory.Failure, _ = json.Marshal(failure) // a result is plain data
	options.RollbackOnFailure = false
	undone, err := release.Rollback(resume.With(ctx, memory), cluster, good, options)
	failure.Rollback = &rollout.Rollback{Revision: good, Verdict: rollout.Failed}
	if undone != nil {
		failure.Rollback.Objects, failure.Rollback.Problems = undone.Objects, undone.Problems
		if failure.Warnings = append(failure.Warnings, undone.Warnings...); err == nil {
			failure.Rollback.Verdict = undone.Verdict
		}
	}
	return &failure, err
}
