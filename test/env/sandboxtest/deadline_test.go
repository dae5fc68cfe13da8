package sandboxtest

import (
	"context"
	"errors"
	"testing"
)

func TestManualDeadlineReachesDerivedContexts(t *testing.T) {
	t.Parallel()
	ctx, expire := ManualDeadline(t)
	derived, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := derived.Err(); err != nil {
		t.Fatalf("before the deadline: %v", err)
	}
	expire()
	<-derived.Done()
	if !errors.Is(derived.Err(), context.DeadlineExceeded) {
		t.Errorf("got %v, want the deadline exceeded", derived.Err())
	}
}
