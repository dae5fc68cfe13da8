package rollout

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// These are the few single requests that check what the watches say. None is repeated while waiting.

const (
	// A ping vouches for the watches for this long.
	pingHolds = 5 * time.Second
	// A written object that no watch has brought after this long may have come and gone in a gap.
	unseenLimit = 5 * time.Second
	// After a ping this slow, the watches get as long to deliver what was held up with it.
	slowPing = time.Second
)

// ping proves that the connection which carries the watches is alive.
func (f *Follower) ping(ctx context.Context) error {
	began := time.Now()
	err := ping.Server(ctx, f.cluster)
	if err == nil && time.Since(began) > slowPing {
		delay.For(ctx, slowPing)
	}
	return err
}

// awaitWatches reports whether what the watches hold is current. A server that answers slowly is as slow to resume
// a watch, so they get as long as a ping does. The error is that of a cluster that is lost.
func (f *Follower) awaitWatches(ctx context.Context) (current bool, err error) {
	if err := f.ping(ctx); err != nil {
		return false, err
	}
	for began := time.Now(); f.mirror.Stale() != nil && time.Since(began) < ping.Limit && delay.For(ctx, tick); {
	}
	stale := f.mirror.Stale()
	if stale == nil {
		return true, nil
	}
	// An API server that has lost its storage still answers a ping.
	var answer apierrors.APIStatus
	if errors.As(stale, &answer) && answer.Status().Code >= http.StatusInternalServerError {
		return false, stale
	}
	return false, f.ping(ctx)
}

func get(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, ping.Limit)
	defer cancel()
	resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	return kube.Get[unstructured.Unstructured](ctx, resource, id.Namespace, id.Name)
}

func (f *Follower) lookUpUnseen(ctx context.Context) {
	f.mu.Lock()
	i := slices.IndexFunc(f.targets, func(t *tracked) bool { return t.unseen && !t.lookedUp && time.Since(t.added) > unseenLimit })
	if i < 0 || f.mirror.Stale() != nil {
		f.mu.Unlock()
		return
	}
	t, target := f.targets[i], f.targets[i].Target
	f.mu.Unlock()
	object, err := get(ctx, f.cluster, target.ID)

	f.mu.Lock()
	defer f.mu.Unlock()
	t.lookedUp = !errors.Is(err, kube.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded)
	t.vanished, t.dirty = errors.Is(err, kube.ErrNotFound) || err == nil && object.GetUID() != target.UID, true
}
