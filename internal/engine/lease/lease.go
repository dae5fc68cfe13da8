// Package lease lets one process at a time write, by a Kubernetes Lease.
//
// client-go's leader election does not fit a short run: it polls, cannot say who holds the Lease, and offers no check
// before each write, which a process needs when it wakes from a pause.
package lease

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/kube"
)

const (
	duration   = 15 * time.Second
	renewEvery = 2 * time.Second
	// trustFor is how long after a renewal the holder goes on writing. The rest of duration is the safety margin.
	trustFor = 10 * time.Second
	// clockMargin allows for the error in two processes' readings of the server's clock.
	clockMargin = 2 * time.Second
)

// Errors of a Lease that is not ours.
var (
	ErrHeld = errors.New("locked by another run")
	ErrLost = errors.New("this run lost its lock, and stopped writing")
)

// OfRelease returns the name of a release's Lease.
func OfRelease(release string) string { return "landfall." + release }

// Acquire takes the Lease, waiting until the context ends. waiting is told of each holder that it waits for.
func Acquire(ctx context.Context, cluster *kube.Cluster, namespace, name string, waiting func(holder string)) (*Lock, error) {
	identity := newIdentity()
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	lastHolder := ""
	for {
		asked := time.Now()
		current, err := claim(ctx, cluster, lease, identity)
		if err == nil && current != nil && holderOf(current) == identity {
			return newLock(ctx, cluster, current, asked), nil
		}
		if err == nil && current != nil {
			current, err = awaitVacancy(ctx, cluster, current, func(holder string) {
				if holder != lastHolder {
					lastHolder = holder
					waiting(holder)
				}
			})
		}
		switch {
		case err != nil && lastHolder != "" && errors.Is(ctx.Err(), context.DeadlineExceeded):
			return nil, fmt.Errorf("%w: %s", ErrHeld, lastHolder)
		case err != nil:
			return nil, err
		case current == nil:
			lease.UID, lease.ResourceVersion = "", ""
		default:
			lease = current
		}
	}
}

// claim tries to put our name on the Lease as last seen, and returns it as it is then: nil if there is none.
func claim(ctx context.Context, cluster *kube.Cluster, lease *coordinationv1.Lease, identity string) (*coordinationv1.Lease, error) {
	now := metav1.NewMicroTime(cluster.Now())
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &identity, LeaseDurationSeconds: new(int32(duration.Seconds())), AcquireTime: &now, RenewTime: &now,
	}
	delete(lease.Annotations, progressAnnotation)
	write := kube.Update[coordinationv1.Lease]
	if lease.UID == "" {
		write = kube.Create[coordinationv1.Lease]
	}
	current, err := write(ctx, cluster, lease, kube.WriteOptions{})
	if apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || apierrors.IsNotFound(err) && lease.UID != "" {
		current, err = kube.Get[coordinationv1.Lease](ctx, cluster, lease.Namespace, lease.Name)
		if apierrors.IsNotFound(err) {
			return nil, nil
		}
	}
	return current, err
}

// awaitVacancy returns the Lease once it is free or has run out, or nil once it is gone.
func awaitVacancy(
	ctx context.Context, cluster *kube.Cluster, lease *coordinationv1.Lease, waiting func(string),
) (*coordinationv1.Lease, error) {
	watchCtx, expire := context.WithCancel(ctx)
	defer expire()
	expiry := time.AfterFunc(duration, expire)
	defer expiry.Stop()
	seen := ""
	vacant := func(current *coordinationv1.Lease) bool {
		lease = current
		if current == nil || holderOf(current) == "" {
			return true
		}
		left := timeLeft(current, cluster.Now())
		if left > 0 && current.ResourceVersion != seen {
			seen = current.ResourceVersion
			expiry.Reset(left)
			waiting(holderOf(current))
		}
		return left <= 0
	}
	if vacant(lease) {
		return lease, nil
	}
	_, err := kube.Wait(watchCtx, cluster, lease.Namespace, lease.Name, vacant)
	expired := watchCtx.Err() != nil
	if ctx.Err() != nil || err != nil && !expired {
		return nil, errors.Join(err, ctx.Err())
	}
	// If the watch missed a renewal, the caller's claim conflicts and the wait starts again.
	return lease, nil
}

func timeLeft(lease *coordinationv1.Lease, now time.Time) time.Duration {
	term := duration
	if seconds := lease.Spec.LeaseDurationSeconds; seconds != nil {
		term = time.Duration(*seconds) * time.Second
	}
	if lease.Spec.RenewTime == nil {
		return term
	}
	return min(term, lease.Spec.RenewTime.Add(term+clockMargin).Sub(now))
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

func newIdentity() string {
	host, _ := os.Hostname()
	if user := os.Getenv("USER"); user != "" {
		host = user + "@" + host
	}
	return fmt.Sprintf("%s (pid %d, run %s)", host, os.Getpid(), strings.ToLower(rand.Text()[:8]))
}
