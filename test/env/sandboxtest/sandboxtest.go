// Package sandboxtest gives tests a real cluster. A package that uses it needs
//
//	func TestMain(m *testing.M) { sandboxtest.Main(m) }
package sandboxtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

// patience only bounds a failing test, so it allows for a heavily loaded machine.
const patience = 3 * time.Minute

var (
	inMain atomic.Bool

	exitMu sync.Mutex
	atExit []func() error
)

// Main runs the tests, stops every cluster that this process started, and exits.
func Main(m *testing.M) {
	sandbox.RunIfIsolated()
	inMain.Store(true)
	LeaveCI()
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		exit(130)
	}()
	exit(m.Run())
}

func onExit(cleanUp func() error) {
	exitMu.Lock()
	defer exitMu.Unlock()
	atExit = append(atExit, cleanUp)
}

func exit(code int) {
	exitMu.Lock() // never unlocked, so that a second call blocks until the process has exited
	for _, cleanUp := range atExit {
		if err := cleanUp(); err != nil {
			fmt.Fprintln(os.Stderr, "sandbox:", err)
			code = max(code, 1)
		}
	}
	os.Exit(code)
}

// start returns a cluster that is stopped at exit, even if that comes while it is starting.
func start(options sandbox.Options) (*Cluster, error) {
	ctx, cancel := context.WithCancel(context.Background())
	started := sync.OnceValues(func() (*sandbox.Cluster, error) { return sandbox.Start(ctx, options) })
	onExit(func() error {
		cancel()
		if cluster, err := started(); err == nil {
			return cluster.Stop()
		}
		return nil
	})
	return wrap(started())
}

var shared = sync.OnceValues(func() (*Cluster, error) {
	if dir := os.Getenv(sandbox.DirVariable); dir != "" {
		return wrap(sandbox.Attach(dir))
	}
	if !inMain.Load() {
		return nil, errors.New("this package's TestMain must call sandboxtest.Main")
	}
	if currentTier() == apiTier {
		return start(sandbox.WithSimulatedNodes())
	}
	return start(sandbox.WithNodes())
})

// Shared returns the cluster in $LANDFALL_SANDBOX, or else one for this process. Other tests use it at the same
// time: stay in a Namespace, and give cluster-scoped objects names of their own.
func Shared(t testing.TB) *Cluster {
	t.Helper()
	skipBelow(t, apiTier, "needs a cluster")
	cluster, err := shared()
	check(t, err)
	return cluster
}

// Private returns an empty cluster without nodes for this test alone. It costs several seconds of CPU.
func Private(t testing.TB) *Cluster {
	t.Helper()
	skipBelow(t, fullTier, "needs a private cluster")
	cluster, err := start(sandbox.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, cluster.cluster.Stop()) })
	return cluster
}

// Eventually fails the test if the condition does not come true; what completes "waiting for ...".
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(patience)
	// This is not delay.Backoff, because the sandbox imports none of the packages that are tested with it.
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 2, Steps: 10, Cap: 250 * time.Millisecond}
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up after %s waiting for %s", patience, what)
		}
		time.Sleep(backoff.Step())
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("sandbox: %v", err)
	}
}
