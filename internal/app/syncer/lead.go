package syncer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

// leasePatience is how long Once waits for the Lease. That of a killed process runs out sooner.
const leasePatience = 30 * time.Second

func leaseName(id syncstate.Sync) string { return "landfall-sync." + id.Name }

// Run syncs until the context ends, and then returns nil. While another replica has the sync's Lease, it is a standby. It
// rides out any trouble with the source. It returns an error only if the cluster refuses the Lease from the start.
func (s *Syncer) Run(ctx context.Context) error {
	backoff := delay.Backoff(time.Second, 30*time.Second)
	said := ""
	for {
		lock, err := s.acquire(ctx)
		if err == nil {
			said = ""
			_, err = s.lead(ctx, lock, false)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case !s.hasLed && isRefusal(err):
			return err
		case err != nil && err.Error() != said:
			said = err.Error()
			s.tell(Event{Type: EventWarning, Message: "not syncing for now: " + said})
		}
		if !delay.For(ctx, backoff.Step()) {
			return nil
		}
	}
}

// Once syncs the source's current commit, and repairs drift. A release that is being retried gets one try. The error is
// that of the source or the cluster: a release that failed is in the summary.
func (s *Syncer) Once(ctx context.Context) (Summary, error) {
	waiting, cancel := context.WithTimeout(ctx, leasePatience)
	lock, err := s.acquire(waiting)
	cancel()
	if err != nil {
		return Summary{Sync: s.id}, err
	}
	summary, err := s.lead(ctx, lock, true)
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return summary, err
}

func (s *Syncer) acquire(ctx context.Context) (*lease.Lock, error) {
	var forwarding sync.WaitGroup
	defer forwarding.Wait()
	standby, cancel := context.WithCancel(ctx)
	defer cancel()
	forward := sync.OnceFunc(func() { forwarding.Go(func() { s.forwardWakes(standby) }) })
	take := func() (*lease.Lock, error) {
		return lease.Acquire(ctx, s.cluster, s.id.Namespace, leaseName(s.id), func(holder string) {
			s.tell(Event{Type: EventStandby, Message: fmt.Sprintf("standing by: sync %s is run by %s", s.id.Name, holder)})
			forward()
		})
	}
	lock, err := take()
	if apierrors.IsNotFound(err) && s.options.CreateNamespace && !s.hasLed {
		err = s.createNamespace(ctx)
		if err == nil {
			lock, err = take()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("take the Lease of sync %s: %w", s.id.Name, err)
	}
	s.hasLed = true
	return lock, nil
}

func (s *Syncer) createNamespace(ctx context.Context) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.id.Namespace}}
	_, err := kube.Create(ctx, s.cluster, namespace, kube.WriteOptions{FieldManager: ownership.PlainManager})
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("its namespace does not exist: %w", err)
	}
	return nil
}

// forwardWakes is for a standby, since a Service sends a webhook to any replica.
func (s *Syncer) forwardWakes(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.wake:
		}
		if err := syncstate.Request(ctx, s.cluster, s.id); err != nil && ctx.Err() == nil {
			s.tell(Event{Type: EventWarning, Message: "a webhook could not be passed on: " + err.Error()})
		}
	}
}

// lead runs the loop while the Lease is surely ours, and then frees that. If it comes into doubt, every run and repair is cut
// off. A new loop starts from the cluster's state once a renewal shows that nobody else has had the Lease.
func (s *Syncer) lead(ctx context.Context, lock *lease.Lock, once bool) (summary Summary, err error) {
	defer lock.Release(0)
	late, cancel := graceful(ctx, s.options.Grace)
	defer cancel()
	s.metrics.leader.Set(1)
	defer s.metrics.standBy()
	summary.Sync = s.id
	err = lock.Write(late, func(term context.Context) error {
		if ctx.Err() != nil {
			return nil
		}
		var err error
		summary, err = newLoop(s, lock, once).run(term, ctx.Done())
		if term.Err() != nil {
			return context.Cause(term)
		}
		return err
	})
	if errors.Is(err, lease.ErrLost) {
		err = fmt.Errorf("sync %s: %w", s.id.Name, err)
	}
	return summary, err
}
