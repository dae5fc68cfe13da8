package sandboxtest

import (
	"context"
	"testing"
)

// ManualDeadline returns a context whose deadline passes when expire is called. A test of a timeout can so wait
// until the code has reached the state that matters, however long that takes, and only then let time run out.
func ManualDeadline(t testing.TB) (ctx context.Context, expire func()) {
	trigger, cancel := context.WithCancelCause(t.Context())
	return manualDeadline{context.WithoutCancel(trigger), trigger}, func() { cancel(context.DeadlineExceeded) }
}

// manualDeadline hides its trigger from derived contexts, which would otherwise take Canceled from it as their error.
type manualDeadline struct {
	context.Context
	trigger context.Context
}

func (d manualDeadline) Done() <-chan struct{} { return d.trigger.Done() }
func (d manualDeadline) Err() error            { return context.Cause(d.trigger) }
