// Package resume lets a run take up an edit, or the automatic rollback of a release, where a run that was cut off left
// it. A repeated edit finds nothing to change, and so would have nothing to take back. The memory travels in the
// context, since only the agent has a use for it.
package resume

import (
	"context"
	"encoding/json"
)

// Memory is what the runs of one edit share.
type Memory struct {
	// Saved is what an earlier run last gave to Save.
	Saved json.RawMessage
	// Failure is the result that an earlier run had begun to roll back.
	Failure json.RawMessage
	// Save returns once the value is safe.
	Save func(json.RawMessage) error
}

type key struct{}

// With returns a context that carries a memory.
func With(ctx context.Context, memory *Memory) context.Context {
	return context.WithValue(ctx, key{}, memory)
}

// From returns the context's memory, or nil.
func From(ctx context.Context) *Memory {
	memory, _ := ctx.Value(key{}).(*Memory)
	return memory
}
