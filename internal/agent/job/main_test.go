package job

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

var (
	check   = agenttest.Check
	testKey = bytes.Repeat([]byte{7}, KeySize)
)

// site is a namespace, and a caller who may work in it.
type site struct {
	*testing.T
	sandbox   *sandboxtest.Cluster
	namespace string
	cluster   *kube.Cluster
	caller    *access.Caller
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, sandbox: sandboxtest.Shared(t)}
	s.namespace = s.sandbox.Namespace(t)
	s.cluster = agenttest.Connect(t, s.sandbox, s.namespace)
	var err error
	s.caller, err = access.NewAuthority(s.cluster, nil).As(access.Identity{Name: agenttest.NewAccount(t, s.sandbox, s.namespace).User})
	check(t, err)
	return s
}

func (s *site) journal(options journal.Options) *journal.Journal {
	store, err := journal.Open(s.Context(), options)
	check(s, err)
	s.Cleanup(store.Close)
	return store
}

func (s *site) open(store *journal.Journal, options Options) *Service {
	options.Tickets = "tickets"
	if options.Key == nil {
		options.Key = testKey
	}
	service, err := Open(s.Context(), s.cluster, store, options)
	check(s, err)
	return service
}

func (s *site) run(service *Service) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() { service.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	s.Cleanup(stop)
	return stop
}

func (s *site) applying(content string) Spec {
	return Spec{Type: Apply, Namespace: s.namespace, Manifests: []Manifest{{Content: content}}}
}

func (s *site) submit(service *Service, spec Spec) Job {
	s.Helper()
	accepted, err := service.Submit(s.Context(), s.caller, spec, Submission{})
	check(s, err)
	return accepted
}

// follow returns at the job's end, or with an empty job once until accepts an event.
func (s *site) follow(service *Service, id string, until func(rollout.Event) bool) Job {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 3*time.Minute)
	defer cancel()
	reached, count := errors.New("reached"), 0
	ended, err := service.Follow(ctx, s.caller, id, 0, func(progress Progress) error {
		count++
		if progress.Number != count {
			s.Errorf("event %d has the number %d", count, progress.Number)
		}
		if until != nil && until(progress.Event) {
			return reached
		}
		return nil
	})
	if !errors.Is(err, reached) && (err != nil || until != nil) {
		s.Fatalf("the job ended with %v: %+v %s", err, ended, ended.Result)
	}
	return ended
}

func (s *site) value(name string) string { return agenttest.ValueOf(s, s.sandbox, s.namespace, name) }
