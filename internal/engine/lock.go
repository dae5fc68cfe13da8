package engine

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/kube"
)

// lock waits for the release's lock. An apply without a release needs none, and nor does a dry run.
func (r *run) lock(ctx context.Context) error {
	if r.Owner.Name == "" || r.in.Options.DryRun {
		return nil
	}
	return r.Lock(ctx)
}

// lacksNamespace reports whether the lock could not be made because its namespace is missing or going.
func lacksNamespace(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// lockOrCreateNamespace locks a release that may be new. If the bundle has the release's own Namespace and that does
// not exist yet, it is created first, since the lock lives in it.
func (r *run) lockOrCreateNamespace(ctx context.Context) error {
	err := r.lock(ctx)
	if !lacksNamespace(err) {
		return err
	}
	i := slices.IndexFunc(r.in.Bundle, func(object plan.Object) bool { return object.ID == plan.NamespaceID(r.Owner.Namespace) })
	if i < 0 && apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: the release's namespace %q does not exist; create it, or add it to the input", kube.ErrInvalid, r.Owner.Namespace)
	}
	if i < 0 {
		return err
	}
	namespace := r.in.Bundle[i]
	writer := write.Writer{Session: r.Session}
	r.in.CreatedNamespace, err = writer.CreateNamespace(ctx, namespace)
	if err != nil {
		return namespace.Explain(err)
	}
	if r.in.CreatedNamespace {
		r.Infof(namespace.ID, "created ahead of the checks, to hold the release's lock and record")
	}
	return r.lock(ctx)
}

// openRelease locks and reads a release that must exist.
func (r *run) openRelease(ctx context.Context) error {
	if err := CheckName(r.Owner.Name); err != nil {
		return err
	}
	err := r.lock(ctx)
	if lacksNamespace(err) {
		return record.NoSuchRelease(r.Owner.Namespace, r.Owner.Name)
	}
	if err != nil {
		return err
	}
	if err := r.readHistory(ctx); err != nil {
		return err
	}
	if r.in.History.Latest == nil {
		return record.NoSuchRelease(r.Owner.Namespace, r.Owner.Name)
	}
	return nil
}
