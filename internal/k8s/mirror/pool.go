package mirror

import (
	"context"
	"sync"

	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
)

// pool lets the runs of one process share their watches. A run watches whole namespaces, so without it the cost of
// deploying many releases to one namespace would grow with the square of their number.
type pool struct {
	mu     sync.Mutex
	stores map[poolKey]*pooled
}

// poolKey has the connection's client, which differs for each user, so that nobody sees by another's rights.
type poolKey struct {
	client    rest.Interface
	namespace string
}

type pooled struct {
	*store
	users int
}

type poolInContext struct{}

// WithPool returns a context in which calls of [Join] share their watches.
func WithPool(ctx context.Context) context.Context {
	return context.WithValue(ctx, poolInContext{}, &pool{stores: map[poolKey]*pooled{}})
}

// Join is [New] for a caller whose sources are all of whole objects and have no selector. In a context from [WithPool],
// the mirror shares the watches of the others that are open for the same connection and default namespace, and so may
// hold objects from the start. The watches end when the last of them is closed.
func Join(ctx context.Context, cluster *kube.Cluster, onChange func(Change)) *Mirror {
	p, _ := ctx.Value(poolInContext{}).(*pool)
	if p == nil {
		return New(ctx, cluster, onChange)
	}
	key := poolKey{cluster.REST(), cluster.Namespace()}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stores[key] == nil {
		p.stores[key] = &pooled{store: newStore(context.WithoutCancel(ctx), cluster)}
	}
	shared := p.stores[key]
	shared.users++
	return shared.newMirror(onChange, func() {
		if p.leave(key) {
			shared.close()
		}
	})
}

// leave reports whether the store has no user left.
func (p *pool) leave(key poolKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stores[key].users--
	if p.stores[key].users > 0 {
		return false
	}
	delete(p.stores, key)
	return true
}
