package release_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// holdAt starts an apply through a relay, and returns when it is about to write the named object. The write is held
// until proceed is called, which returns the apply's error.
func (f *fixture) holdAt(ctx context.Context, name string, documents ...string) (proceed func() error) {
	relay := f.sandbox.Relay(f.T)
	reached, gate, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	var once sync.Once
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, "/"+name) {
			once.Do(func() { close(reached) })
			select {
			case <-gate:
			case <-ctx.Done():
				return
			}
		}
		next.ServeHTTP(w, r)
	})
	cluster, objects := f.connect(relay.Config()), f.objects(documents...)
	go func() {
		_, err := release.Apply(ctx, cluster, objects, shop)
		done <- err
	}()
	select {
	case <-reached:
	case err := <-done:
		f.Fatalf("the apply ended early: %v", err)
	}
	return func() error {
		close(gate)
		return <-done
	}
}

func TestASecondRunNamesTheHolderAndWaits(t *testing.T) {
	f := newFixture(t)
	proceed := f.holdAt(t.Context(), "conf", configMap("conf", "a: first"))
	holder := fmt.Sprintf("pid %d", os.Getpid())

	err := f.tryBriefly(release.Options{Name: "shop"}, stays)
	if !errors.Is(err, release.ErrLocked) {
		t.Fatalf("got %v, want the release locked", err)
	}
	f.wantText(err.Error(), holder)

	options := release.Options{Name: "shop", Progress: func(event rollout.Event) {
		if strings.Contains(event.Message, holder) {
			if err := proceed(); err != nil {
				t.Error(err)
			}
		}
	}}
	f.apply(options, configMap("conf", "a: second"))
	f.wantField("cm/conf", "second", "data", "a")
	f.wantHistory("1 healthy", "2 healthy")
}

func TestAnInterruptedRunFreesTheLockAndOrphansNothing(t *testing.T) {
	f := newFixture(t)
	ctx, interrupt := context.WithCancel(t.Context())
	proceed := f.holdAt(ctx, "web", configMap("early", ""), deployment("web", 0, "a"))
	interrupt()
	if err := proceed(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	f.wantGone("lease/landfall.shop")
	f.apply(shop, stays)
	f.wantGone("cm/early")
	f.wantHistory("1 interrupted", "2 healthy")
}

func TestAnInterruptedRunWaitsForASlowServerToRecordItAndFreeTheLock(t *testing.T) {
	for _, slow := range []string{"/secrets/", "/leases/"} {
		t.Run(strings.Trim(slow, "/"), func(t *testing.T) {
			f := newFixture(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			var held atomic.Bool
			f.relay().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") && strings.HasSuffix(r.URL.Path, "/conf") {
					interrupt()
				}
				isRenewal := r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/leases/")
				if ctx.Err() != nil && r.Method != http.MethodGet && !isRenewal && strings.Contains(r.URL.Path, slow) && !held.Swap(true) {
					delay.For(r.Context(), 3500*time.Millisecond)
				}
				next.ServeHTTP(w, r)
			})
			if _, err := release.Apply(ctx, f.cluster, f.objects(configMap("conf", "")), shop); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			if !held.Load() {
				t.Error("no request was slowed")
			}
			f.wantGone("lease/landfall.shop")
			f.wantHistory("1 interrupted")
		})
	}
}

func TestARunThatLosesItsLockStopsWriting(t *testing.T) {
	f := newFixture(t)
	relay := f.relay()
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && !r.URL.Query().Has("dryRun") {
			f.edit("lease/landfall.shop", `{"spec":{"holderIdentity":"a usurper"}}`)
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
			return
		}
		next.ServeHTTP(w, r)
	})
	_, err := f.try(shop, configMap("early", ""), deployment("web", 0, "a"))
	if !errors.Is(err, release.ErrLockLost) {
		t.Fatalf("got %v, want the lock lost", err)
	}
	f.wantText(err.Error(), "a usurper")
	f.wantGone("deploy/web")
	f.wantHistory("1 pending")
	f.wantField("lease/landfall.shop", "a usurper", "spec", "holderIdentity")
}
