package sandboxtest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// A kubelet that is given more pods than this to start reports their status and events minutes late.
var kubeletTestsAtOnce = 6 * runtime.NumCPU()

// NeedKubelet skips the test if pods do not really run. Where $CI is set it fails instead.
//
// It then waits for its turn, since only a few tests of all processes may use the kubelet at once. Call it after
// t.Parallel, and in each parallel subtest rather than in their parent: a test that is paused keeps its turn.
func (c *Cluster) NeedKubelet(t testing.TB) {
	t.Helper()
	skipBelow(t, fullTier, "needs a real kubelet")
	if !c.cluster.HasKubelet() {
		const reason = "this test needs a real kubelet, which needs root on Linux"
		if os.Getenv("CI") != "" {
			t.Fatal(reason)
		}
		t.Skip(reason)
	}
	release, err := c.kubelet.acquire(t.Context(), t.Name())
	check(t, err)
	t.Cleanup(release)
}

// semaphore admits a few tests at a time, across processes. Each slot is a file lock, which the kernel frees if its
// process dies.
type semaphore struct {
	dir   string
	slots int
	// queue lets one test of this process at a time poll the files.
	queue sync.Mutex
	// holders has the names of this process's tests that hold a slot.
	holders sync.Map
}

// acquire waits for a slot. A test that has one shares it with its subtests, which would otherwise wait for their parent.
func (s *semaphore) acquire(ctx context.Context, test string) (release func(), err error) {
	if s.covers(test) {
		return func() {}, nil
	}
	s.queue.Lock()
	defer s.queue.Unlock()
	for {
		for slot := range s.slots {
			lock := flock.New(filepath.Join(s.dir, fmt.Sprintf("kubelet-slot-%d.lock", slot)))
			locked, err := lock.TryLock()
			if err != nil {
				return nil, err
			}
			if locked {
				s.holders.Store(test, true)
				return func() {
					s.holders.Delete(test)
					_ = lock.Close()
				}, nil
			}
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (s *semaphore) covers(test string) bool {
	for {
		if _, holds := s.holders.Load(test); holds {
			return true
		}
		parentEnd := strings.LastIndex(test, "/")
		if parentEnd < 0 {
			return false
		}
		test = test[:parentEnd]
	}
}
