package release_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestOnlyARollbackThatIsStillAsConfirmedStopsASync(t *testing.T) {
	f := newFixture(t)
	f.sync(rollout.Healthy, "good", goodConf)
	f.keepBySync()
	request := op.Rollback{Release: "shop", Revision: 1}
	request.Fingerprint = sandboxtest.Must(request.Preview(t.Context(), f.cluster))(t).Fingerprint()

	yield, written, ended := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	options := syncOptions("stuck")
	options.Sync.Yield = yield
	noteWritten := sync.OnceFunc(func() { close(written) })
	options.Progress = func(event rollout.Event) {
		if event.Action == rollout.Configured {
			noteWritten()
		}
	}
	go func() {
		_, err := f.runSync(options, stuckConf)
		ended <- err
	}()
	<-written
	if _, err := request.Run(t.Context(), f.cluster, nil); !errors.Is(err, engine.ErrPlanChanged) || f.syncState().Suspension != nil {
		t.Fatalf("a plan from before the sync's run got %v, and left the state %+v", err, f.syncState())
	}

	preview := sandboxtest.Must(request.Preview(t.Context(), f.cluster))(t)
	if preview.LockHolder == "" || !preview.SuspendsSync {
		t.Errorf("the preview does not tell of the sync and its run: %+v", preview)
	}
	request.Fingerprint = preview.Fingerprint()
	sandboxtest.Must(request.Run(t.Context(), f.cluster, func(event rollout.Event) {
		if strings.Contains(event.Message, "to give way") {
			close(yield)
		}
	}))(t)
	if err := <-ended; !errors.Is(err, engine.ErrYielded) {
		t.Errorf("the sync's run ended with %v", err)
	}
	f.wantHistory("1 healthy", "2 interrupted", "3 healthy")
	f.wantField("cm/conf", "map[a:one]", "data")
}
