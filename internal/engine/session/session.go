// Package session holds what every part of one run shares: the cluster, the release's lock, the deadline, and the
// stream of progress events with its Secrets removed.
package session

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Config is what a session is opened with.
type Config struct {
	Cluster *kube.Cluster
	// Owner is the release. It is zero for an apply without one.
	Owner  ownership.Owner
	Policy rollout.Policy
	// Concurrency is how many requests may be under way at once.
	Concurrency int
	Progress    func(rollout.Event)
	// Yield, if it is not nil, is closed when the run is to give way.
	Yield <-chan struct{}
	// WhenLocked is called for each other run whose lock this one waits for, and BeforeWrite before each change to one of
	// the user's objects. Either may be nil.
	WhenLocked, BeforeWrite func(context.Context)
}

// Session is one run's connection to the world. It is safe for concurrent use, and must be closed.
type Session struct {
	Config
	// Follower judges the health of the objects that the run hands to it.
	Follower *rollout.Follower
	// Rules are all the health rules that the follower judges by, with their kinds resolved.
	Rules []health.Rule
	// Began is the start of the run, by the cluster's clock.
	Began time.Time

	lock *lease.Lock // It is nil without a release, and in a dry run.
	// sharesLock is set if the lock belongs to an earlier session, which releases it.
	sharesLock             bool
	wrote, expectsLockLoss atomic.Bool
	hook                   atomic.Pointer[runningHook]
	listener               atomic.Pointer[func(rollout.Event)]
	phases                 phases
}

// Open starts the clock of the policy's timeout.
func Open(ctx context.Context, config Config) (*Session, error) {
	s := &Session{Config: config, Began: config.Cluster.Now()}
	s.Rules = ruleset.Join(ctx, config.Cluster, config.Policy.HealthRules, config.Policy.Rules)
	var err error
	s.Follower, err = rollout.NewFollower(ctx, config.Cluster, rollout.Options{Policy: config.Policy, Progress: s.deliver})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Beside opens a session under the same lock and with the same stream of events. Its follower waits for verdicts whatever
// the policy says, and judges only what it is given, by these rules and checks. The session must be closed.
func (s *Session) Beside(ctx context.Context, timeout time.Duration, rules []health.Rule, checks ...rollout.Check) (*Session, error) {
	beside := &Session{Config: s.Config, Rules: rules, Began: s.Began, lock: s.lock, sharesLock: true}
	beside.Policy.NoWait = false
	beside.Policy.Timeout = max(timeout, time.Nanosecond) // Zero would mean the default.
	beside.Policy.Rules = nil
	beside.Policy.HealthRules = rules
	beside.Policy.Checks = checks
	var err error
	beside.Follower, err = s.Follower.Beside(ctx, beside.Policy)
	return beside, err
}

// Next stops following, and opens a session with a timeout of its own under the same lock.
func (s *Session) Next(ctx context.Context) (*Session, error) {
	s.Follower.Close()
	next, err := Open(ctx, s.Config)
	if err != nil {
		return nil, err
	}
	next.lock = s.lock
	next.sharesLock = true
	if s.lock != nil {
		s.lock.ReportProgress(next.phases.forLock)
	}
	return next, nil
}

// Close ends the watches and releases the lock.
func (s *Session) Close() {
	s.Follower.Close()
	if s.lock != nil && !s.sharesLock {
		s.lock.Release(s.TimeLeft())
	}
}

// TimeLeft is negative once the timeout has passed.
func (s *Session) TimeLeft() time.Duration { return time.Until(s.Follower.Deadline()) }

// UntilTimeout returns a context that also ends at the run's timeout, or if the run loses its lock.
func (s *Session) UntilTimeout(ctx context.Context) (context.Context, func()) {
	ctx, stop := s.UntilLockLost(ctx)
	ctx, cancel := context.WithDeadlineCause(ctx, s.Follower.Deadline(), timeoutError{})
	return ctx, func() {
		cancel()
		stop()
	}
}

type timeoutError struct{}

func (timeoutError) Error() string { return "timed out" }
func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// Each calls do for all values in parallel. It collects every input error, and stops at any other error.
func Each[T any](ctx context.Context, s *Session, values []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(s.Concurrency)
	inputErrors := make([]manifest.Errors, len(values))
	for i, value := range values {
		group.Go(func() error {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return inputerror.Collect(&inputErrors[i], do(ctx, value))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return inputerror.Join(inputErrors...)
}
