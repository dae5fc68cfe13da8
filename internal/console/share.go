package console

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	// linger is how long a share outlives its last viewer. A page's stream, or the next page, can then reuse it.
	linger = 10 * time.Second
	// mostShares bounds the shares of one identity.
	mostShares  = 512
	longestPoll = time.Minute
	// credentialID is an extra attribute that tells a user's tokens apart for the audit log. It grants nothing, so it is
	// left out of the identity that viewers share by.
	credentialID = "authentication.kubernetes.io/credential-id"
)

// source publishes each state of something, as a caller sees it. After an error it is run again.
type source[T any] func(ctx context.Context, caller *access.Caller, publish func(T)) error

// shares runs each source once for all the viewers who have the same identity, and never for anybody else.
type shares struct {
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	byIdentity map[string]map[string]*share
}

// share is one running source, with its latest value. An error replaces the value, unless it is an outage.
type share struct {
	identity, name string
	stop           context.CancelFunc
	// ready is closed once there is a value or an error.
	ready chan struct{}

	value   any
	err     error
	viewers map[*viewer]bool
	leftAt  time.Time
}

type viewer struct {
	identity string
	changed  chan struct{}
	// joined holds the shares that the viewer has joined, and used those that the latest load of the page needed.
	joined, used map[*share]bool
}

func newShares() *shares {
	ctx, stop := context.WithCancel(context.Background())
	return &shares{ctx: ctx, stop: stop, byIdentity: map[string]map[string]*share{}}
}

func newViewer(identity access.Identity) *viewer {
	identity.Groups = slices.Sorted(slices.Values(identity.Groups))
	identity.Extra = maps.Clone(identity.Extra)
	delete(identity.Extra, credentialID)
	key, _ := json.Marshal(identity) // strings always encode
	return &viewer{identity: string(key), changed: make(chan struct{}, 1), joined: map[*share]bool{}}
}

// observe returns the latest value of a source, and reloads the page when that value changes. Viewers who give the
// same name share the source, so the name must include every parameter of it. The caller must not change the value.
func observe[T any](v *visit, name string, run source[T]) (value T, err error) {
	s := v.shares
	identity := v.caller.Identity
	service := v.agent
	var published atomic.Bool
	sh, err := s.join(v.viewer, name, func(ctx context.Context, publish func(any)) (err error) {
		// The source runs as the identity, with no token, since other viewers may stay after the first one's token expires.
		caller := service.Self()
		if caller == nil {
			caller, err = service.As(identity)
			if err != nil {
				return err
			}
		}
		attempt := func() error {
			return blameOutage(ctx, caller.Cluster, run(ctx, caller, func(value T) { published.Store(true); publish(value) }))
		}
		// A request may fail or run out of time just as an outage ends, and that must not wipe the page.
		err = attempt()
		if published.Load() && !isOutage(err) && (op.Unreachable.Matches(err) || op.Timeout.Matches(err)) {
			return attempt()
		}
		return err
	})
	if err != nil {
		return value, err
	}
	select {
	case <-v.ctx.Done():
		return value, context.Cause(v.ctx)
	case <-sh.ready:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	value, known := sh.value.(T)
	switch {
	case isOutage(sh.err) && known:
		v.markStale(sh.err.Error())
		return value, nil
	case isOutage(sh.err):
		v.lacking = sh.err
	}
	return value, sh.err
}

// poll is a source for what cannot be watched. A slow answer is asked for less often.
func poll[T any](every time.Duration, fetch func(context.Context, *access.Caller) (T, error)) source[T] {
	return func(ctx context.Context, caller *access.Caller, publish func(T)) error {
		var last *T
		for {
			began := time.Now()
			fetching, cancel := context.WithTimeout(ctx, longestPoll)
			value, err := fetch(fetching, caller)
			cancel()
			if err != nil {
				return err
			}
			if !reflect.DeepEqual(&value, last) {
				publish(value)
			}
			last = &value
			if !delay.For(ctx, max(every, 3*time.Since(began))) {
				return nil
			}
		}
	}
}

func (s *shares) join(who *viewer, name string, run func(context.Context, func(any)) error) (*share, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.byIdentity[who.identity]
	sh := own[name]
	if sh == nil {
		if err := s.ctx.Err(); err != nil {
			return nil, err
		}
		if len(own) >= mostShares {
			return nil, fmt.Errorf("%w: you have too many pages open", agent.ErrTooManyRequests)
		}
		if own == nil {
			own = map[string]*share{}
			s.byIdentity[who.identity] = own
		}
		ctx, stop := context.WithCancel(s.ctx)
		sh = &share{identity: who.identity, name: name, stop: stop, ready: make(chan struct{}), viewers: map[*viewer]bool{}}
		own[name] = sh
		s.running.Go(func() { s.keep(ctx, sh, run) })
	}
	sh.viewers[who] = true
	who.joined[sh] = true
	who.used[sh] = true
	return sh, nil
}

func (s *shares) keep(ctx context.Context, sh *share, run func(context.Context, func(any)) error) {
	ready := sync.OnceFunc(func() { close(sh.ready) })
	set := func(value any, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if !isOutage(err) {
			sh.value = value
		}
		sh.err = err
		ready()
		for who := range sh.viewers {
			select {
			case who.changed <- struct{}{}:
			default:
			}
		}
	}
	backoff := delay.Backoff(2*time.Second, 15*time.Second)
	for {
		err := run(ctx, func(value any) { set(value, nil) })
		if err == nil {
			return
		}
		set(nil, err)
		pause := recheckEvery
		if !isOutage(err) {
			pause = backoff.Step()
		}
		if !delay.For(ctx, pause) {
			return
		}
	}
}

// leave takes a viewer off all its shares but those to keep.
func (s *shares) leave(who *viewer, keep map[*share]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for sh := range who.joined {
		if keep[sh] {
			continue
		}
		delete(who.joined, sh)
		delete(sh.viewers, who)
		if len(sh.viewers) > 0 {
			continue
		}
		sh.leftAt = time.Now()
		if sh.err != nil {
			s.remove(sh) // so that a reload tries again at once
			continue
		}
		time.AfterFunc(linger, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if len(sh.viewers) == 0 && time.Since(sh.leftAt) >= linger {
				s.remove(sh)
			}
		})
	}
}

func (s *shares) remove(sh *share) {
	sh.stop()
	if own := s.byIdentity[sh.identity]; own[sh.name] == sh {
		delete(own, sh.name)
		if len(own) == 0 {
			delete(s.byIdentity, sh.identity)
		}
	}
}

func (s *shares) close() {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.running.Wait()
}
