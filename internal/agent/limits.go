package agent

import (
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/landfall-dev/landfall/internal/agent/job"
)

// The limits of one replica's API. docs/agent.md states them.
const (
	callerRate, callerBurst = 100, 500
	// Each token that is not known costs the API server a review, so an address that sends bad ones is cut off.
	refusalRate, refusalBurst = 20, 100
	// mostOpenRequests is for one caller, and counts streams.
	mostOpenRequests = 512
	// mostArrivingBytes bounds the bodies that are being read at once. One caller gets half.
	mostArrivingBytes = 8 * job.MostBytes
)

type limits struct {
	arriving *semaphore.Weighted

	mu      sync.Mutex
	buckets *cache.LRUExpireCache
	open    map[string]usage
}

type usage struct{ requests, bytes int64 }

func newLimits() *limits {
	return &limits{arriving: semaphore.NewWeighted(mostArrivingBytes), buckets: cache.NewLRUExpireCache(8192), open: map[string]usage{}}
}

func (l *limits) bucket(key string, perSecond rate.Limit, burst int) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, found := l.buckets.Get(key)
	if !found {
		bucket = rate.NewLimiter(perSecond, burst)
	}
	l.buckets.Add(key, bucket, time.Minute)
	return bucket.(*rate.Limiter)
}

// enter admits a request with a body of the given size. It returns nil if the request would pass a limit.
func (l *limits) enter(caller string, bytes int64) (leave func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := l.open[caller]
	if used.requests >= mostOpenRequests || used.bytes+bytes > mostArrivingBytes/2 || !l.arriving.TryAcquire(bytes) {
		return nil
	}
	l.open[caller] = usage{used.requests + 1, used.bytes + bytes}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.arriving.Release(bytes)
		used := l.open[caller]
		l.open[caller] = (usage{used.requests - 1, used.bytes - bytes})
		if used.requests == 1 {
			delete(l.open, caller)
		}
	}
}
