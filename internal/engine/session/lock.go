package session

import (
	"context"
	"fmt"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/manifest"
)

type lockObserverKey struct{}

// ObserveLockWaits returns a context in which a run tells observe whose lock it waits for, and "" once that wait is over.
func ObserveLockWaits(ctx context.Context, observe func(release, holder string)) context.Context {
	return context.WithValue(ctx, lockObserverKey{}, observe)
}

// Lock waits for the release's Lease. Call it before the session is shared between goroutines.
func (s *Session) Lock(ctx context.Context) error {
	if err := s.Yielded(); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	observe, _ := ctx.Value(lockObserverKey{}).(func(release, holder string))
	waited := false
	lock, err := lease.Acquire(ctx, s.Cluster, s.Owner.Namespace, lease.OfRelease(s.Owner.Name), func(holder string) {
		s.Infof(manifest.ID{}, "release %s is locked by %s; waiting", s.Owner.Name, holder)
		waited = true
		if observe != nil {
			observe(s.Owner.Name, holder)
		}
		// Only a wait gives way. A claim that is cancelled may still arrive, and keep the next run out until it expires.
		go s.cancelAtYield(ctx, cancel)
		if s.WhenLocked != nil {
			s.WhenLocked(ctx)
		}
	})
	if waited && observe != nil {
		observe(s.Owner.Name, "")
	}
	if err != nil && HasYielded(ctx) {
		return ErrYielded
	}
	if err != nil {
		return fmt.Errorf("release %s: %w", s.Owner.Name, err)
	}
	s.lock = lock
	lock.ReportProgress(s.phases.forLock)
	return nil
}

// WhileLocked makes one change to the cluster, and only while the release's lock is surely held.
func (s *Session) WhileLocked(ctx context.Context, change func(context.Context) error) error {
	if s.lock == nil {
		return change(ctx)
	}
	return s.lock.Write(ctx, change)
}

// WriteObject is WhileLocked for a change to one of the user's objects, as opposed to the release's record.
func (s *Session) WriteObject(ctx context.Context, change func(context.Context) error) error {
	if s.BeforeWrite != nil {
		s.BeforeWrite(ctx)
	}
	return s.WhileLocked(ctx, func(ctx context.Context) error {
		s.wrote.Store(true)
		return change(ctx)
	})
}

// WroteObjects reports whether the run has tried to change any of the user's objects.
func (s *Session) WroteObjects() bool { return s.wrote.Load() }

// ExpectLockLoss lets the run go on waiting once its lock has gone. It can still write only while it holds the lock.
func (s *Session) ExpectLockLoss() { s.expectsLockLoss.Store(true) }

// UntilLockLost returns a context that also ends if another run takes the release over.
func (s *Session) UntilLockLost(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s.lock == nil {
		return ctx, func() { cancel(nil) }
	}
	stop := context.AfterFunc(s.lock.Context(), func() {
		if !s.expectsLockLoss.Load() {
			cancel(context.Cause(s.lock.Context()))
		}
	})
	return ctx, func() {
		stop()
		cancel(nil)
	}
}
