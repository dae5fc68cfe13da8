package op

import (
	"context"
	"encoding/json"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/edit"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Checkpoint is what one attempt at a request leaves for the next, in case it is cut off.
type Checkpoint struct {
	// Edit holds the edited object before and after the edit. A second attempt finds the edit already made, so without
	// this it would not know what to roll back to.
	Edit json.RawMessage
	// Failure is the failed result, once its automatic rollback has begun. The next attempt finishes that rollback, and
	// does not make the failed change again.
	Failure *rollout.Result
	// Canary is the latest that an attempt has started.
	Canary *canarycopy.Ref
	// Approval is set once a rollback has found its plan to be the confirmed one.
	Approval *engine.Approval
}

// CheckpointStore keeps the checkpoint of one request between attempts.
type CheckpointStore interface {
	// Load returns what was saved last, or the zero Checkpoint.
	Load() Checkpoint
	// Save returns once the checkpoint is safe. If it cannot save, the store must also end the run's context.
	Save(Checkpoint) error
}

// savingFailure returns a Progress that saves the failed result before its rollback begins. The library waits for
// Progress to return, so nothing is rolled back until the result is safe.
func savingFailure(store CheckpointStore, progress Progress) Progress {
	if store == nil {
		return progress
	}
	return func(event rollout.Event) {
		if event.Type == rollout.EventRollback && event.Result != nil {
			checkpoint := store.Load()
			if checkpoint.Failure == nil {
				checkpoint.Failure = new(*event.Result)
				_ = store.Save(checkpoint) // on an error, the store ends the run
			} else {
				event.Result = nil // an earlier attempt has reported it
			}
		}
		if progress != nil {
			progress(event)
		}
	}
}

// withEditCheckpoint lets the library roll back an edit that an earlier attempt made.
func withEditCheckpoint(ctx context.Context, store CheckpointStore) context.Context {
	if store == nil {
		return ctx
	}
	earlier := store.Load()
	checkpoint := &edit.Checkpoint{Saved: earlier.Edit, Save: func(saved json.RawMessage) error {
		current := store.Load()
		current.Edit = saved
		return store.Save(current)
	}}
	if earlier.Failure != nil {
		checkpoint.Failure, _ = json.Marshal(earlier.Failure) // a result is plain data
	}
	return edit.WithCheckpoint(ctx, checkpoint)
}

// runOrResume runs an operation on a release. If an earlier attempt had failed and begun its automatic rollback,
// it finishes that instead.
func runOrResume(
	ctx context.Context, cluster *kube.Cluster, operation engine.Operation, options plan.Options, store CheckpointStore,
) (*rollout.Result, error) {
	if store != nil && store.Load().Failure != nil {
		return engine.FinishRollback(ctx, cluster, *store.Load().Failure, options)
	}
	return engine.Run(ctx, cluster, operation, options)
}
