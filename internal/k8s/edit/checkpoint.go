package edit

import (
	"context"
	"encoding/json"
)

// Checkpoint lets a repeated edit go on where an interrupted one stopped.
//
// An edit has no release record. When it is repeated it finds nothing to change, and so would have nothing to roll
// back. A caller that may repeat an edit therefore stores its checkpoint.
//
// The checkpoint travels in the context because only the agent needs it, and the library's API must not grow for it.
type Checkpoint struct {
	// Saved is what an earlier attempt last gave to Save.
	Saved json.RawMessage
	// Failure is the rollout.Result that an earlier attempt had begun to roll back.
	Failure json.RawMessage
	// Save returns once the value is stored durably.
	Save func(json.RawMessage) error
}

type checkpointKey struct{}

// WithCheckpoint returns a context that carries the checkpoint.
func WithCheckpoint(ctx context.Context, checkpoint *Checkpoint) context.Context {
	return context.WithValue(ctx, checkpointKey{}, checkpoint)
}

// CheckpointFrom returns the context's checkpoint, or nil if it has none.
func CheckpointFrom(ctx context.Context) *Checkpoint {
	checkpoint, _ := ctx.Value(checkpointKey{}).(*Checkpoint)
	return checkpoint
}
