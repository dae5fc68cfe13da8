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
	// pingValidFor is how long the watches are trusted after a ping has been answered.
	pingValidFor = 5 * time.Second
	// unseenLimit is how long a written object may be missing from its watch before the server is asked for it.
	// The object may have been created and deleted while the watch was disconnected.
	unseenLimit = 5 * time.Second
	// After a ping that took longer than slowPing, the watches get as long again to deliver what was delayed with it.
	slowPing = time.Second
)

// ping proves that the connection which carries the watches is alive.
func (t *tracker) ping(ctx context.Context) error {
	began := time.Now()
	err := ping.Server(ctx, t.cluster)
	if err == nil && time.Since(began) > slowPing {
		delay.For(ctx, slowPing)
	}
	return err
}

// awaitWatches reports whether the watches are up to date. A server that answers slowly is as slow to resume
// a watch, so they get as long as a ping does. An error means that the cluster cannot be reached.
func (t *tracker) awaitWatches(ctx context.Context) (upToDate bool, err error) {
	if err := t.ping(ctx); err != nil {
		return false, err
	}
	began := time.Now()
	for t.mirror.Stale() != nil && time.Since(began) < ping.Limit {
		if !delay.For(ctx, tick) {
			break
		}
	}
	stale := t.mirror.Stale()
	if stale == nil {
		return true, nil
	}
	// An API server that has lost its storage still answers a ping.
	var answer apierrors.APIStatus
	if errors.As(stale, &answer) && answer.Status().Code >= http.StatusInternalServerError {
		return false, stale
	}
	return false, t.ping(ctx)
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

// lookUpUnseen asks the server for one object that its watch should have delivered by now.
func (t *tracker) lookUpUnseen(ctx context.Context, objects []*trackedObject) {
	t.mu.Lock()
	i := slices.IndexFunc(objects, func(o *trackedObject) bool {
		return o.awaitsOwnWrite && !o.lookedUp && time.Since(o.added) > unseenLimit
	})
	if i < 0 || t.mirror.Stale() != nil {
		t.mu.Unlock()
		return
	}
	o := objects[i]
	target := o.Target
	t.mu.Unlock()
	object, err := get(ctx, t.cluster, target.ID)

	t.mu.Lock()
	defer t.mu.Unlock()
	o.lookedUp = !errors.Is(err, kube.ErrUnreachable) && !errors.Is(err, context.DeadlineExceeded)
	o.vanished = errors.Is(err, kube.ErrNotFound) || err == nil && object.GetUID() != target.UID
	o.dirty = true
}
