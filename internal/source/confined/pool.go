// Package confined renders charts and kustomizations that are not trusted, in a short-lived copy of this program.
//
// A Go template cannot be stopped from outside, and one call of "repeat" can take all memory, so only a process can be
// held to a limit. That process gets no environment and no credentials. It asks its parent for what a template looks up,
// and for a kustomization's files.
package confined

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"
)

// The limits of rendering. docs/agent.md states them.
const (
	// DefaultTime is how long one process may run.
	DefaultTime = 30 * time.Second
	// mostMemory is what one process may take, beyond the program itself. deploy/agent.yaml has room for mostProcesses.
	mostMemory    = 512 << 20
	mostProcesses = 2

	mostValues      = 500_000
	mostDepth       = 5000
	longestMetadata = 4096
	// mostOutputBytes bounds what a process sends, and mostExpandedBytes its objects once they are decoded.
	mostOutputBytes   = 32 << 20
	mostExpandedBytes = 128 << 20
	mostObjects       = 5000
	mostAnswerBytes   = 32 << 20

	rememberedCharts = 256
	rememberedFor    = 7 * 24 * time.Hour
)

// Pool starts the processes, and bounds how many run at once. It is safe for concurrent use.
type Pool struct {
	time   time.Duration
	places chan struct{}
	// known holds the description of recent archives, by their hash. So an unchanged apply starts no process.
	known *cache.LRUExpireCache
	idle  atomic.Pointer[idle]

	mu     sync.Mutex
	owners map[string]*line
}

// line lets one owner's processes run one at a time, so that their slow charts leave a place for others.
type line struct {
	turn    chan struct{}
	members int
}

// NewPool returns a pool whose processes are stopped after the given time, or after DefaultTime if that is zero.
func NewPool(limit time.Duration) *Pool {
	return &Pool{
		time: cmp.Or(limit, DefaultTime), places: make(chan struct{}, mostProcesses),
		known: cache.NewLRUExpireCache(rememberedCharts), owners: map[string]*line{},
	}
}

// inTurn calls work once the owner has a place.
func (p *Pool) inTurn(ctx context.Context, owner string, work func() error) error {
	own := p.join(owner)
	defer p.leave(owner)
	for _, gate := range []chan struct{}{own.turn, p.places} {
		select {
		case gate <- struct{}{}:
			defer func() { <-gate }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return work()
}

func (p *Pool) join(owner string) *line {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.owners[owner] == nil {
		p.owners[owner] = &line{turn: make(chan struct{}, 1)}
	}
	p.owners[owner].members++
	return p.owners[owner]
}

func (p *Pool) leave(owner string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.owners[owner].members--
	if p.owners[owner].members == 0 {
		delete(p.owners, owner)
	}
}
