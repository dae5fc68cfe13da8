package write

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// needsRecreating reports whether err is about an immutable field, and the plan allows recreating the object.
// Anything else that is wrong with the object is left for checkRecreate to find.
func (t *Task) needsRecreating(err error) bool {
	return t.MayRecreate && t.Live != nil && slices.ContainsFunc(apierror.Causes(err), apierror.IsImmutable)
}

// checkRecreate makes sure that the live object may go, and that the server would take the new one.
func (w *Writer) checkRecreate(ctx context.Context, t *Task) error {
	refuse := func(format string, args ...any) error {
		return t.Errorf("spec", plan.ReasonImmutable, "a field that cannot change has changed, and "+format, args...)
	}
	switch {
	case kinds.HoldsData(t.ID.GroupKind()):
		return refuse("a %s is never recreated, since its data would go with it", t.ID.Kind)
	case plan.DeletesClaims(t.ID.GroupKind(), t.Live):
		return refuse("to recreate it would delete its claims; first set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain")
	case ownership.IsKept(t.Live):
		return refuse("it is marked %s, so it is not recreated", ownership.KeepMark(t.Live))
	}
	reason, err := w.WhyKeep(ctx, t.Entry, t.Live)
	if err != nil {
		return err
	}
	if reason != "" {
		return refuse("it is not recreated: %s", reason)
	}
	if err := w.CheckCreate(ctx, t); err != nil {
		return err
	}
	return kube.Delete[plan.Live](ctx, t.Resource, t.ID.Namespace, t.ID.Name, kube.DeleteOptions{UID: t.Live.UID, DryRun: true})
}

// CheckCreate has the server check the task's object as a new one, whether or not another has its name.
func (w *Writer) CheckCreate(ctx context.Context, t *Task) error {
	// The server validates and admits an object before it looks for the name, so "already exists" means that it is valid.
	if _, err := w.create(ctx, t, t.Manifest, true); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

func (w *Writer) recreate(ctx context.Context, t *Task) (*plan.Live, error) {
	if t.Live == nil {
		return w.apply(ctx, t)
	}
	if err := w.checkRecreate(ctx, t); err != nil {
		return nil, err
	}
	t.Action = rollout.Recreated
	w.Infof(t.ID, "deleting it, to create it again")
	if err := w.MakeRoom(ctx, t); err != nil {
		return nil, err
	}
	return w.apply(ctx, t)
}

// MakeRoom deletes the task's live object, and waits until it is gone.
func (w *Writer) MakeRoom(ctx context.Context, t *Task) error {
	options := kube.DeleteOptions{UID: t.Live.UID}
	// A workload's pods go first, or the new object could take them for its own.
	if t.EarliestStage() == plan.StageWorkloads {
		options.Propagation = metav1.DeletePropagationForeground
	}
	err := w.WriteObject(ctx, func(ctx context.Context) error {
		return kube.Delete[plan.Live](ctx, t.Resource, t.ID.Namespace, t.ID.Name, options)
	})
	if err != nil {
		return err
	}
	return t.awaitGone(ctx)
}

func (w *Writer) create(ctx context.Context, t *Task, body []byte, dryRun bool) (*plan.Live, error) {
	created, err := kube.Create(ctx, t.Resource, new(json.RawMessage(body)), w.options(t, dryRun))
	if err != nil {
		return nil, err
	}
	result := &plan.Live{}
	return result, result.UnmarshalJSON(*created)
}
