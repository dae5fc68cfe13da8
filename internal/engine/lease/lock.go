package lease

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

const leastReleaseTime = 3 * time.Second

var errInDoubt = errors.New("the lock could not be renewed in time")

// Lock is a Lease that this process holds and keeps renewing.
type Lock struct {
	cluster  *kube.Cluster
	lease    *coordinationv1.Lease // Only the renewing goroutine uses it, until that has ended.
	alive    context.Context
	end      context.CancelCauseFunc
	renewing sync.WaitGroup
	progress atomic.Pointer[func() string]

	mu      sync.Mutex
	term    *term
	renewed chan struct{} // closed and replaced at each renewal
}

// term is a time in which the Lease is surely ours. Its context ends at until, unless a renewal has extended it.
type term struct {
	context.Context
	until time.Time
	lapse *time.Timer
}

func newLock(ctx context.Context, cluster *kube.Cluster, lease *coordinationv1.Lease, asked time.Time) *Lock {
	l := &Lock{cluster: cluster, lease: lease, renewed: make(chan struct{})}
	// The lock outlives an interrupt, so that the run can still record how it ended.
	l.alive, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	l.extend(asked)
	l.renewing.Go(l.keepRenewing)
	return l
}

// extend notes a renewal that was sent at the given time. If the term has lapsed meanwhile, a new one begins.
func (l *Lock) extend(asked time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := asked.Add(trustFor)
	if l.term != nil && l.term.lapse.Stop() {
		l.term.until = until
		l.term.lapse.Reset(time.Until(until))
	} else {
		ctx, cancel := context.WithCancel(l.alive)
		l.term = &term{Context: ctx, until: until, lapse: time.AfterFunc(time.Until(until), cancel)}
	}
	close(l.renewed)
	l.renewed = make(chan struct{})
}

func (l *Lock) keepRenewing() {
	identity := holderOf(l.lease)
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for {
		select {
		case <-l.alive.Done():
			return
		case <-ticker.C:
		}
		asked := time.Now()
		current, err := l.renew()
		switch {
		case apierrors.IsNotFound(err):
			l.end(fmt.Errorf("%w: Lease %s/%s was deleted", ErrLost, l.lease.Namespace, l.lease.Name))
		case err != nil: // writes pause until a renewal gets through
		case holderOf(current) != identity:
			l.end(fmt.Errorf("%w: %s has it now", ErrLost, holderOf(current)))
		default:
			if current.Spec.RenewTime.Equal(l.lease.Spec.RenewTime) {
				l.extend(asked)
			}
			l.lease = current
		}
	}
}

func (l *Lock) renew() (*coordinationv1.Lease, error) {
	ctx, cancel := context.WithTimeout(l.alive, trustFor)
	defer cancel()
	l.lease.Spec.RenewTime = new(metav1.NewMicroTime(l.cluster.Now().Truncate(time.Microsecond)))
	if progress := l.progress.Load(); progress != nil {
		metav1.SetMetaDataAnnotation(&l.lease.ObjectMeta, progressAnnotation, (*progress)())
	}
	current, err := kube.Update(ctx, l.cluster, l.lease, kube.WriteOptions{})
	if apierrors.IsConflict(err) {
		return kube.Get[coordinationv1.Lease](ctx, l.cluster, l.lease.Namespace, l.lease.Name)
	}
	return current, err
}

// Context ends, with [ErrLost] as its cause, when the Lease is known to be lost.
func (l *Lock) Context() context.Context { return l.alive }

// Write calls write while the Lease is surely ours. If that comes into doubt, write is cancelled,
// and called again once a renewal shows that nobody else has had the Lease.
func (l *Lock) Write(ctx context.Context, write func(context.Context) error) error {
	for {
		current, err := l.awaitTerm(ctx)
		if err != nil {
			return err
		}
		writeCtx, cancel := context.WithCancelCause(ctx)
		stop := context.AfterFunc(current, func() { cancel(errInDoubt) })
		err = write(writeCtx)
		stop()
		cancel(nil)
		if !errors.Is(err, errInDoubt) {
			return err
		}
	}
}

func (l *Lock) awaitTerm(ctx context.Context) (context.Context, error) {
	giveUp := time.After(2 * duration)
	for {
		l.mu.Lock()
		current, renewed := l.term, l.renewed
		sure := time.Now().Before(current.until)
		l.mu.Unlock()
		if sure && current.Err() == nil {
			return current, nil
		}
		select {
		case <-renewed:
		case <-giveUp:
			return nil, fmt.Errorf("%w: %w", kube.ErrUnreachable, errInDoubt)
		case <-l.alive.Done():
			return nil, context.Cause(l.alive)
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// Release frees the Lease. It waits for a slow server for up to patience, but no longer than the Lease takes
// to run out by itself.
func (l *Lock) Release(patience time.Duration) {
	if l.alive.Err() != nil {
		l.renewing.Wait()
		return
	}
	l.end(nil)
	l.renewing.Wait()
	l.term.lapse.Stop()
	runsOutIn := time.Until(l.term.until) + duration - trustFor
	ctx, cancel := context.WithTimeout(context.WithoutCancel(l.alive), max(leastReleaseTime, min(patience, runsOutIn)))
	defer cancel()
	for lease := l.lease; holderOf(lease) == holderOf(l.lease); {
		options := kube.DeleteOptions{UID: lease.UID, ResourceVersion: lease.ResourceVersion}
		err := kube.Delete[coordinationv1.Lease](ctx, l.cluster, lease.Namespace, lease.Name, options)
		if apierrors.IsForbidden(err) {
			vacated := lease.DeepCopy()
			vacated.Spec.HolderIdentity = nil
			_, err = kube.Update(ctx, l.cluster, vacated, kube.WriteOptions{})
		}
		if !apierrors.IsConflict(err) {
			return
		}
		// A renewal that was cancelled may have arrived all the same.
		lease, err = kube.Get[coordinationv1.Lease](ctx, l.cluster, lease.Namespace, lease.Name)
		if err != nil {
			return
		}
	}
}
