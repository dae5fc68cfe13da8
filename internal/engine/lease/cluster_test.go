package lease_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

const name = "shop"

// fixture is one test's namespace.
type fixture struct {
	*testing.T
	sandbox   *sandboxtest.Cluster
	namespace string
	admin     *kube.Cluster
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, sandbox: sandboxtest.Shared(t)}
	f.namespace, f.admin = f.sandbox.Namespace(t), f.connect(f.sandbox.Config())
	return f
}

func (f *fixture) connect(config *rest.Config) *kube.Cluster {
	cluster := sandboxtest.Must(kube.Connect(config))(f)
	f.Cleanup(cluster.Close)
	return cluster
}

// acquire takes a Lease that should be free.
func (f *fixture) acquire(cluster *kube.Cluster) *lease.Lock {
	f.Helper()
	lock := sandboxtest.Must(lease.Acquire(f.Context(), cluster, f.namespace, name,
		func(holder string) { f.Errorf("waited for %s", holder) }))(f)
	f.Cleanup(func() { lock.Release(time.Minute) })
	return lock
}

// live returns the Lease, or nil if there is none.
func (f *fixture) live() *coordinationv1.Lease {
	f.Helper()
	live, err := kube.Get[coordinationv1.Lease](f.Context(), f.admin, f.namespace, name)
	if errors.Is(err, kube.ErrNotFound) {
		return nil
	}
	return sandboxtest.Must(live, err)(f)
}

func (f *fixture) leaveHeld(holder string, seconds int32, renewed time.Time) {
	f.Helper()
	sandboxtest.Must(kube.Create(f.Context(), f.admin, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: f.namespace, Name: name},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: &seconds,
			RenewTime: new(metav1.NewMicroTime(renewed))},
	}, kube.WriteOptions{}))(f)
}

func (f *fixture) patch(mergePatch string) error {
	_, err := kube.Patch[coordinationv1.Lease](f.Context(), f.admin, f.namespace, name,
		types.MergePatchType, []byte(mergePatch), kube.WriteOptions{})
	return err
}

func TestALockIsRenewedUntilItIsReleased(t *testing.T) {
	f := newFixture(t)
	lock := f.acquire(f.admin)
	taken := f.live().Spec.AcquireTime
	sandboxtest.Eventually(t, "a renewal", func() bool { return f.live().Spec.RenewTime.After(taken.Time) })
	lock.Release(time.Minute)
	if f.live() != nil {
		t.Error("the Lease is still there")
	}
}

func TestRivalsHoldTheLockOneAtATime(t *testing.T) {
	f := newFixture(t)
	const rivals = 5
	var holders, turns atomic.Int32
	// The first holder keeps the lock until all the others wait, so that they race for it when it is released.
	var waiting, running sync.WaitGroup
	waiting.Add(rivals)
	for range rivals {
		running.Go(func() {
			arrived := sync.OnceFunc(waiting.Done)
			lock, err := lease.Acquire(t.Context(), f.admin, f.namespace, name, func(string) { arrived() })
			arrived()
			if err != nil {
				t.Error(err)
				return
			}
			defer lock.Release(time.Minute)
			holders.Add(1)
			defer holders.Add(-1)
			waiting.Wait()
			if _, err := kube.Get[coordinationv1.Lease](t.Context(), f.admin, f.namespace, name); err != nil || holders.Load() != 1 {
				t.Errorf("%d runs hold the lock, and reading its Lease gave %v", holders.Load(), err)
			}
			turns.Add(1)
		})
	}
	running.Wait()
	if turns.Load() != rivals {
		t.Errorf("%d of %d runs had a turn", turns.Load(), rivals)
	}
}

func TestAWaitThatTimesOutNamesTheHolder(t *testing.T) {
	f := newFixture(t)
	f.leaveHeld("a rival", 3600, time.Now())
	ctx, expire := sandboxtest.ManualDeadline(t)
	_, err := lease.Acquire(ctx, f.admin, f.namespace, name, func(string) { expire() })
	if !errors.Is(err, lease.ErrHeld) || !strings.Contains(err.Error(), "a rival") {
		t.Errorf("got %v, want the Lease held by a rival", err)
	}
}

func TestALeaseThatHasRunOutIsTakenAtOnce(t *testing.T) {
	f := newFixture(t)
	f.leaveHeld("a crashed run", 15, time.Now().Add(-time.Hour))
	f.acquire(f.admin)
	if *f.live().Spec.HolderIdentity == "a crashed run" {
		t.Error("the Lease still names its old holder")
	}
}

func TestALeaseIsTakenWhenItRunsOut(t *testing.T) {
	f := newFixture(t)
	renewed := time.Now()
	f.leaveHeld("a crashed run", 2, renewed)
	lock := sandboxtest.Must(lease.Acquire(t.Context(), f.admin, f.namespace, name, func(string) {}))(t)
	defer lock.Release(time.Minute)
	if after := f.live().Spec.AcquireTime.Sub(renewed); after < 2*time.Second {
		t.Errorf("a Lease of 2s was taken %s after its renewal", after)
	}
}

func TestALostLockStopsWritingAndLeavesTheLeaseAlone(t *testing.T) {
	t.Parallel()
	for want, lose := range map[string]func(*fixture) error{
		"a usurper has it now": func(f *fixture) error { return f.patch(`{"spec":{"holderIdentity":"a usurper"}}`) },
		"was deleted": func(f *fixture) error {
			return kube.Delete[coordinationv1.Lease](f.Context(), f.admin, f.namespace, name, kube.DeleteOptions{})
		},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			lock := f.acquire(f.admin)
			if err := lose(f); err != nil {
				t.Fatal(err)
			}
			before := f.live()
			sandboxtest.Eventually(t, "the loss to be noticed", func() bool { return lock.Context().Err() != nil })
			err := lock.Write(t.Context(), func(context.Context) error { return errors.New("wrote without the lock") })
			if !errors.Is(err, lease.ErrLost) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want the lock lost", err)
			}
			lock.Release(time.Minute)
			if f.live().String() != before.String() {
				t.Errorf("the Lease changed from %v to %v", before, f.live())
			}
		})
	}
}

func TestReleaseAfterAChangeThatItHasNotSeen(t *testing.T) {
	t.Parallel()
	for change, test := range map[string]struct {
		patch string
		stays bool
	}{
		"a new label":  {`{"metadata":{"labels":{"team":"shop"}}}`, false},
		"a new holder": {`{"spec":{"holderIdentity":"a usurper"}}`, true},
	} {
		t.Run(change, func(t *testing.T) {
			f := newFixture(t)
			relay := f.sandbox.Relay(t)
			relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodDelete {
					if err := f.patch(test.patch); err != nil {
						t.Error(err)
					}
				}
				next.ServeHTTP(w, r)
			})
			f.acquire(f.connect(relay.Config())).Release(time.Minute)
			if stays := f.live() != nil; stays != test.stays {
				t.Errorf("the Lease stays: %t, want %t", stays, test.stays)
			}
		})
	}
}

func TestAUserWhoMayNotDeleteTheLeaseVacatesIt(t *testing.T) {
	f := newFixture(t)
	rule := rbacv1.PolicyRule{APIGroups: []string{coordinationv1.GroupName}, Resources: []string{"leases"},
		Verbs: []string{"create", "get", "update"}}
	f.acquire(f.connect(f.sandbox.User(t, f.namespace, rule))).Release(time.Minute)
	if live := f.live(); live == nil || live.Spec.HolderIdentity != nil {
		t.Fatalf("got %v, want a Lease without a holder", live)
	}
	f.acquire(f.admin)
}
