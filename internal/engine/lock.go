package engine

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/kube"
)

// needsLock is false for an apply without a release, and for a dry run.
func (r *run) needsLock() bool { return r.Owner.Name != "" && !r.in.Options.DryRun }

// lock waits for the release's lock, if the run needs it.
func (r *run) lock(ctx context.Context) error {
	if !r.needsLock() {
		return nil
	}
	return r.Lock(ctx)
}

// NoNamespaceError is invalid input that can pass: someone may yet create the release's namespace.
type NoNamespaceError struct{ error }

func (e NoNamespaceError) Unwrap() error { return e.error }

// lacksNamespace reports whether the lock could not be made because its namespace is missing or going.
func lacksNamespace(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// lockOrCreateNamespace locks a release that may be new. If its namespace does not exist yet, and the bundle has it or
// the options ask for it, that is created first, since the lock lives in it.
func (r *run) lockOrCreateNamespace(ctx context.Context) error {
	id := plan.NamespaceID(r.Cluster.Namespace())
	i := slices.IndexFunc(r.in.Bundle, func(object plan.Object) bool { return object.ID == id })
	err := r.lock(ctx)
	// A lock that was taken has shown that the namespace is there.
	if i < 0 && r.in.Options.CreateNamespace && (!r.needsLock() || apierrors.IsNotFound(err)) {
		if err := r.createPlainNamespace(ctx); err != nil {
			return err
		}
		err = r.lock(ctx)
	}
	if !lacksNamespace(err) {
		return err
	}
	if i < 0 && apierrors.IsNotFound(err) {
		const format = "%w: the release's namespace %q does not exist; create it, add it to the input, or use --create-namespace"
		return NoNamespaceError{fmt.Errorf(format, kube.ErrInvalid, r.Owner.Namespace)}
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

// createPlainNamespace makes a namespace that belongs to no release, so that no deletion takes it along.
// A caller who may not look at namespaces could not create one either, and is taken to have theirs.
func (r *run) createPlainNamespace(ctx context.Context) error {
	name := r.Cluster.Namespace()
	_, err := kube.Get[corev1.Namespace](ctx, r.Cluster, "", name)
	if err == nil || apierrors.IsForbidden(err) {
		return nil
	}
	if !apierrors.IsNotFound(err) {
		return err
	}
	r.in.LacksNamespace = r.in.Options.DryRun
	options := kube.WriteOptions{FieldManager: ownership.PlainManager, DryRun: r.in.Options.DryRun}
	_, err = kube.Create(ctx, r.Cluster, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, options)
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	if err == nil && !options.DryRun {
		r.Infof(plan.NamespaceID(name), "created")
	}
	return err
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
