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

// claim is one replica's right to run a job. Each write to the job's chain of entries names the entry before it. So once
// another replica has written, this one can store nothing more: no event and no result.
type claim struct {
	service    *Service
	id, ticket string
	// lost is cancelled when a write fails, with the write's error as its cause.
	lost context.Context
	lose context.CancelCauseFunc

	writing sync.Mutex
	last    uint64

	mu sync.Mutex
	// provenAt is when the last write that succeeded was sent.
	provenAt time.Time
}

func (c *claim) write(ctx context.Context, kind string, value any) (uint64, error) {
	place := []string{kind, c.id, c.ticket}
	if kind == journal.KindState {
		place = place[:2]
	}
	body := c.service.sealer.seal(value, place...)
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.lost.Err() != nil {
		return 0, context.Cause(c.lost)
	}
	sent := time.Now()
	// The write is retried while the disk is full, because stopping a running job would leave its rollout half made.
	var sequence uint64
	err := c.service.journal.Retry(ctx, func() (err error) {
		sequence, err = c.service.log.Extend(ctx, c.id, kind, c.last, body)
		return err
	})
	if err != nil {
		c.lose(err)
		return 0, err
	}
	c.last = sequence
	c.mu.Lock()
	defer c.mu.Unlock()
	c.provenAt = sent
	return sequence, nil
}

// end returns the sequence of the chain's last entry.
func (c *claim) end() uint64 {
	c.writing.Lock()
	defer c.writing.Unlock()
	return c.last
}

// age returns how long ago a write last proved the claim.
func (c *claim) age() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.provenAt)
}

// startHeartbeat writes an entry whenever nothing else has been written for a while, until stop is called.
func (c *claim) startHeartbeat(storing context.Context) (stop func()) {
	keeping, cancel := context.WithCancel(c.lost)
	var beats sync.WaitGroup
	beats.Go(func() {
		for c.service.log.IsShared() && delay.For(keeping, heartbeatEvery-c.age()) {
			if c.age() >= heartbeatEvery {
				_, _ = c.write(storing, kindHeartbeat, nil) // an error cancels c.lost
			}
		}
	})
	return func() {
		cancel()
		beats.Wait()
	}
}

// await returns once a recent write proves that this replica still has the job, or with an error if it has lost it.
func (c *claim) await(ctx context.Context) error {
	for c.lost.Err() == nil && c.age() > trustFor {
		if !delay.For(ctx, 50*time.Millisecond) {
			return context.Cause(ctx)
		}
	}
	return context.Cause(c.lost)
}

type claimKey struct{}

// connectFenced returns a connection on which a job's writes wait while its claim is in doubt, and fail once it is
// lost. So a replica that was paused or cut off does not wake up and undo what a later job has done.
func connectFenced(ctx context.Context, cluster *kube.Cluster) (*kube.Cluster, error) {
	config := cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return fence{next} })
	return kube.ConnectContext(ctx, config)
}

type fence struct{ next http.RoundTripper }

func (f fence) RoundTrip(request *http.Request) (*http.Response, error) {
	if c, found := request.Context().Value(claimKey{}).(*claim); found && request.Method != http.MethodGet {
		if err := c.await(request.Context()); err != nil {
			if request.Body != nil {
				_ = request.Body.Close()
			}
			return nil, err
		}
	}
	return f.next.RoundTrip(request)
}

func (f fence) WrappedRoundTripper() http.RoundTripper { return f.next }
