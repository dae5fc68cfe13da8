package session

import (
	"context"
	"errors"
)

// ErrYielded ends a run whose Yield was closed.
var ErrYielded = errors.New("the run was taken over before its verdict")

// Yielded returns [ErrYielded] once the run is to give way.
func (s *Session) Yielded() error {
	select {
	case <-s.Yield:
		return ErrYielded
	default:
		return nil
	}
}

// UntilYield returns a context that also ends, with the cause [ErrYielded], once the run is to give way. It is only for
// waits: a write that is cancelled may still arrive, after the run has recorded itself and let go of the lock.
func (s *Session) UntilYield(ctx context.Context) (context.Context, func()) {
	if s.Yield == nil {
		return ctx, func() {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	go s.cancelAtYield(ctx, cancel)
	return ctx, func() { cancel(nil) }
}

func (s *Session) cancelAtYield(ctx context.Context, cancel context.CancelCauseFunc) {
	select {
	case <-s.Yield:
		cancel(ErrYielded)
	case <-ctx.Done():
	}
}

// HasYielded reports whether a context from [Session.UntilYield] has ended because the run is to give way.
func HasYielded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrYielded) }
