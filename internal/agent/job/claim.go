package job

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/app/events/journal"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/kube"
)

// hold is one replica's place at the end of a job's chain. Each write depends on the one before, so once another
// replica has written, this one can store nothing more: no event and no result.
type hold struct {
	service    *Service
	id, ticket string
	// lost ends, with the cause, when a write fails.
	lost context.Context
	lose context.CancelCauseFunc

	writing sync.Mutex
	last    uint64

	mu sync.Mutex
	// provenAt is when the last write that succeeded was sent.
	provenAt time.Time
}

func (h *hold) write(ctx context.Context, kind string, value any) (uint64, error) {
	place := []string{kind, h.id, h.ticket}
	if kind == journal.KindState {
		place = place[:2]
	}
	body := h.service.sealer.seal(value, place...)
	h.writing.Lock()
	defer h.writing.Unlock()
	if h.lost.Err() != nil {
		return 0, context.Cause(h.lost)
	}
	sent := time.Now()
	// A job that is under way outlasts a full disk. To stop it would leave its rollout half made.
	var sequence uint64
	err := h.service.journal.Retry(ctx, func() (err error) {
		sequence, err = h.service.log.Extend(ctx, h.id, kind, h.last, body)
		return err
	})
	if err != nil {
		h.lose(err)
		return 0, err
	}
	h.last = sequence
	h.mu.Lock()
	defer h.mu.Unlock()
	h.provenAt = sent
	return sequence, nil
}

func (h *hold) end() uint64 {
	h.writing.Lock()
	defer h.writing.Unlock()
	return h.last
}

func (h *hold) age() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return time.Since(h.provenAt)
}

// keep writes whenever nothing else has been written for a while, until stop is called.
func (h *hold) keep(storing context.Context) (stop func()) {
	keeping, cancel := context.WithCancel(h.lost)
	var beats sync.WaitGroup
	beats.Go(func() {
		for h.service.log.IsShared() && delay.For(keeping, beatEvery-h.age()) {
			if h.age() >= beatEvery {
				_, _ = h.write(storing, kindBeat, nil) // a failure ends h.lost
			}
		}
	})
	return func() {
		cancel()
		beats.Wait()
	}
}

// await returns once the job is surely still this replica's.
func (h *hold) await(ctx context.Context) error {
	for h.lost.Err() == nil && h.age() > trustFor {
		if !delay.For(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return context.Cause(h.lost)
}

type holdKey struct{}

// connectFenced returns a connection on which a job's writes wait while its hold is in doubt, and fail once it is
// lost. So a replica that was paused or cut off does not wake up and undo what a later job has done.
func connectFenced(ctx context.Context, cluster *kube.Cluster) (*kube.Cluster, error) {
	config := cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next} })
	return kube.ConnectContext(ctx, config)
}

type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if h, held := request.Context().Value(holdKey{}).(*hold); held && request.Method != http.MethodGet {
		if err := h.await(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(request)
}

func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
