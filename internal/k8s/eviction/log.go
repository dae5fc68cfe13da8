// Package eviction lets a drain that was cut off and is run again know the pods that it has already moved off.
package eviction

import (
	"context"

	"k8s.io/apimachinery/pkg/types"
)

// Pod is one that a drain set out to move. Jobs store it.
type Pod struct {
	Node      string    `json:"node"`
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
}

// Log is kept by whoever repeats the drain. It travels in the context, so that the public API need not have a place for it.
type Log struct {
	// Earlier are the pods that earlier attempts have added.
	Earlier []Pod
	// Add is called before the pods are evicted, and returns once they are stored. It is nil in the zero Log.
	Add func([]Pod) error
}

type logKey struct{}

// WithLog returns a context in which a drain uses the log.
func WithLog(ctx context.Context, log Log) context.Context {
	return context.WithValue(ctx, logKey{}, log)
}

// LogFrom returns the context's log, or the zero Log.
func LogFrom(ctx context.Context) Log {
	log, _ := ctx.Value(logKey{}).(Log)
	return log
}
