package release

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// takeRelease waits for the release's lock. A dry run writes nothing, and so needs none.
func (r *run) takeRelease(ctx context.Context) error {
	if r.owner.Name == "" {
		return nil
	}
	r.ledger = &ledger{cluster: r.cluster, owner: r.owner}
	if r.options.DryRun {
		return nil
	}
	err := r.acquire(ctx)
	own := r.byID[manifest.ID{Kind: namespaceKind.Kind, Name: r.owner.Namespace}]
	terminating := apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
	switch {
	case own != nil && (terminating || apierrors.IsNotFound(err)):
		if err := r.createOwnNamespace(ctx, own); err != nil {
			return r.explain(own, err)
		}
		return r.acquire(ctx)
	case (terminating || apierrors.IsNotFound(err)) && len(r.items) == 0:
		return noSuchRelease(r.owner.Namespace, r.owner.Name)
	case apierrors.IsNotFound(err):
		return fmt.Errorf("%w: the release's namespace %q does not exist; create it, or add it to the input", kube.ErrInvalid, r.owner.Namespace)
	}
	return err
}

// openRelease locks and reads a release that must exist.
func (r *run) openRelease(ctx context.Context) error {
	ctx, cancel := r.timed(ctx)
	defer cancel()
	if err := r.takeRelease(ctx); err != nil {
		return err
	}
	if err := r.ledger.load(ctx); err != nil {
		return err
	}
	if r.ledger.latest == nil {
		return noSuchRelease(r.owner.Namespace, r.owner.Name)
	}
	return nil
}

func (r *run) acquire(ctx context.Context) (err error) {
	r.lock, err = lease.Acquire(ctx, r.cluster, r.owner.Namespace, "landfall."+r.owner.Name, func(holder string) {
		r.info(manifest.ID{}, "release %s is locked by %s; waiting", r.owner.Name, holder)
	})
	if err != nil {
		return fmt.Errorf("release %s: %w", r.owner.Name, err)
	}
	return nil
}

func (r *run) createOwnNamespace(ctx context.Context, own *item) error {
	if err := r.refresh(ctx, own); err != nil {
		return err
	}
	if err := r.awaitDeletion(ctx, own); err != nil || own.live != nil {
		return err
	}
	r.ledger.createdNamespace = own.id
	if _, err := r.send(ctx, own, false); err != nil {
		return err
	}
	r.info(own.id, "created ahead of the checks, to hold the release's lock and record")
	return nil
}
