package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/delay"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// These are the few single requests that check what the watches say. None is repeated while waiting.

const (
	lookUpLimit = 5 * time.Second
	// A written object that no watch has brought after this long may have come and gone in a gap.
	unseenLimit = 5 * time.Second
	// After a ping this slow, the watches get as long to deliver what was held up with it.
	slowPing = time.Second
	// A watch that is reconnecting at the deadline, or a ping that is refused, gets this long to come right.
	stumbleLimit = 2 * time.Second
)

// ping proves that the connection which carries the watches is alive. Any answer of the API server's will do.
func (f *Follower) ping(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, lookUpLimit)
	defer cancel()
	began := time.Now()
	err := f.cluster.REST().Get().AbsPath("/version").MaxRetries(0).Do(limited).Error()
	var answer apierrors.APIStatus
	if err != nil && (!errors.As(err, &answer) || answer.Status().Code >= 500) {
		return fmt.Errorf("%w: no answer from %s", kube.ErrUnreachable, f.cluster.Config().Host)
	}
	if time.Since(began) > slowPing {
		delay.For(ctx, slowPing)
	}
	return nil
}

// inSight returns nil if what the watches hold is current. An error costs the run its verdict, and so its rollback.
func (f *Follower) inSight(ctx context.Context) error {
	for began := time.Now(); ; {
		err := f.mirror.Stale()
		if err == nil {
			err = f.ping(ctx)
		}
		if err == nil || time.Since(began) > stumbleLimit || !delay.For(ctx, stumbleLimit/8) {
			return err
		}
	}
}

func get(ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*unstructured.Unstructured, error) {
	ctx, cancel := context.WithTimeout(ctx, lookUpLimit)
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
