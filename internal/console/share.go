package console

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/agent"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/base/delay"
)

const (
	// linger carries a watch from a page to its stream, and on to the next page.
	linger = 10 * time.Second
	// mostShares is for one identity.
	mostShares  = 512
	longestPoll = time.Minute
	// credentialID tells a user's tokens apart for the audit log, and grants nothing.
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
	// used are those of the joined shares that the page still needs.
	joined, used map[*share]bool
}

func newShares() *shares {
	ctx, stop := context.WithCancel(context.Background())
	return &shares{ctx: ctx, stop: stop, byIdentity: map[string]map[string]*share{}}
}

func newViewer(identity access.Identity) *viewer {
	identity.Groups, identity.Extra = slices.Sorted(slices.Values(identity.Groups)), maps.Clone(identity.Extra)
	delete(identity.Extra, credentialID)
	key, _ := json.Marshal(identity) // strings always encode
	return &viewer{identity: string(key), changed: make(chan struct{}, 1), joined: map[*share]bool{}}
}

// observe returns the latest value of a source, and has the page loaded again when there is another. The name
// must hold all that the source depends on. The value is shared, and must not be changed.
func observe[T any](v *visit, name string, run source[T]) (value T, err error) {
	s, identity, service := v.shares, v.caller.Identity, v.agent
	sh, err := s.join(v.viewer, name, func(ctx context.Context, publish func(any)) (err error) {
		// This caller has no token, since the other viewers outlast that of the first.
		caller := service.Self()
		if caller == nil {
			if caller, err = service.As(identity); err != nil {
				return err
			}
		}
		return run(ctx, caller, func(value T) { publish(value) })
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
	value, _ = sh.value.(T)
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
			if cancel(); err != nil {
				return err
			}
			if !reflect.DeepEqual(&value, last) {
				publish(value)
			}
			if last = &value; !delay.For(ctx, max(every, 3*time.Since(began))) {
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
	sh.viewers[who], who.joined[sh], who.used[sh] = true, true, true
	return sh, nil
}

func (s *shares) keep(ctx context.Context, sh *share, run func(context.Context, func(any)) error) {
	ready := sync.OnceFunc(func() { close(sh.ready) })
	set := func(value any, err error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		sh.value, sh.err = value, err
		ready()
		for who := range sh.viewers {
			select {
			case who.changed <- struct{}{}:
			default:
			}
		}
	}
	for backOff := 2 * time.Second; ; backOff = min(2*backOff, 15*time.Second) {
		err := run(ctx, func(value any) { set(value, nil) })
		if err == nil {
			return
		}
		if set(nil, err); !delay.For(ctx, backOff) {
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
		if sh.leftAt = time.Now(); sh.err != nil {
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
		if delete(own, sh.name); len(own) == 0 {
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
