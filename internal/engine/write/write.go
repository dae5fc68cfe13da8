package write

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// MaxConflicts bounds the retries of a request that is pinned to the object as it was last read.
const MaxConflicts = 10

// Writer makes the requests for tasks. It is safe for concurrent use on different tasks.
type Writer struct {
	*session.Session
	// Previews makes a dry run keep each object as it would be, for a diff.
	Previews bool
	// WhyKeep says why a live object must not be deleted in order to recreate it, because of what would go with it.
	WhyKeep func(context.Context, record.Entry, *plan.Live) (string, error)
}

// Put writes a task's object, and returns the server's answer.
func (w *Writer) Put(ctx context.Context, t *Task) (*plan.Live, error) {
	if err := w.awaitDeletion(ctx, t); err != nil {
		return nil, err
	}
	result, err := w.applyOrRecreate(ctx, t)
	if err == nil && t.Restores != nil {
		result, err = w.handBack(ctx, t, result)
	}
	if err != nil {
		return nil, err
	}
	t.noteTemplateChange(result)
	w.WarnOfSideEffects(t, result)
	if t.Status == plan.Unchecked {
		_, _ = t.compare(result) // The write has succeeded. If the two cannot be compared, the action stays Configured.
	}
	t.UID = result.UID
	t.Fields = t.Fingerprint(result, t.Manager)
	t.Running = t.Is(kinds.Job)
	t.Status = plan.Done
	t.WrittenAt = time.Now()
	return result, nil
}

func (w *Writer) applyOrRecreate(ctx context.Context, t *Task) (*plan.Live, error) {
	if t.Action == rollout.Recreated {
		return w.recreate(ctx, t)
	}
	result, err := w.apply(ctx, t)
	if apierrors.IsInvalid(err) {
		_, err = w.resolveClash(ctx, t, err)
		if err == nil {
			result, err = w.apply(ctx, t)
		}
	}
	if t.needsRecreating(err) {
		return w.recreate(ctx, t)
	}
	return result, err
}

// CreateNamespace creates a Namespace unless it exists, and reports whether it did. It needs no plan and no lock.
func (w *Writer) CreateNamespace(ctx context.Context, namespace plan.Object) (created bool, err error) {
	t := NewTask(plan.Write{Object: namespace, Manager: w.Owner.Manager()})
	if err := w.refresh(ctx, t); err != nil {
		return false, err
	}
	if err := w.awaitDeletion(ctx, t); err != nil || t.Live != nil {
		return false, err
	}
	_, err = w.send(ctx, t, false)
	return err == nil, err
}

// apply makes the takeover and the server-side apply, and reads the object again after each conflict.
func (w *Writer) apply(ctx context.Context, t *Task) (result *plan.Live, err error) {
	for range MaxConflicts {
		err = w.WriteObject(ctx, func(ctx context.Context) (err error) {
			if err := w.takeOver(ctx, t); err != nil {
				return err
			}
			result, err = w.send(ctx, t, false)
			return err
		})
		if !apierrors.IsConflict(err) {
			break
		}
		if err := w.refresh(ctx, t); err != nil {
			return nil, err
		}
	}
	return result, err
}

// send makes one server-side apply. It asks for the whole result only if that will be looked at.
func (w *Writer) send(ctx context.Context, t *Task, dryRun bool) (*plan.Live, error) {
	body, err := w.body(t, !dryRun)
	if err != nil {
		return nil, t.Errorf("spec", "", "spec must be a map")
	}
	if err := t.checkHeadless(); err != nil {
		return nil, err
	}
	if t.HasRepeats {
		return w.sendWithRepeats(ctx, t, body, dryRun)
	}
	if w.Previews || t.Live != nil && t.Status == plan.Unchecked {
		return t.patch(ctx, types.ApplyYAMLPatchType, body, w.options(t, dryRun))
	}
	return t.patchForMetadata(ctx, types.ApplyYAMLPatchType, body, w.options(t, dryRun))
}

func (w *Writer) options(t *Task, dryRun bool) kube.WriteOptions {
	return kube.WriteOptions{FieldManager: t.Manager, DryRun: dryRun, Warn: func(message string) { w.Warnf(t.ID, "%s", message) }}
}

func (t *Task) patch(ctx context.Context, patchType types.PatchType, patch []byte, options kube.WriteOptions) (*plan.Live, error) {
	return kube.Patch[plan.Live](ctx, t.Resource, t.ID.Namespace, t.ID.Name, patchType, patch, options)
}

// patchForMetadata has the server answer with the metadata alone, which is much cheaper for both sides.
func (t *Task) patchForMetadata(
	ctx context.Context, patchType types.PatchType, patch []byte, options kube.WriteOptions,
) (*plan.Live, error) {
	result, err := kube.Patch[metav1.PartialObjectMetadata](ctx, t.Resource, t.ID.Namespace, t.ID.Name, patchType, patch, options)
	if err != nil {
		return nil, err
	}
	return &plan.Live{ObjectMeta: result.ObjectMeta}, nil
}

func (w *Writer) refresh(ctx context.Context, t *Task) error {
	live, err := observe.Get(ctx, w.Session, &t.Object)
	if err == nil {
		t.Live = live
	}
	return err
}

// awaitDeletion waits out an object that is being deleted. A write to it would succeed, and then vanish with it.
func (w *Writer) awaitDeletion(ctx context.Context, t *Task) error {
	if !t.Live.IsTerminating() {
		return nil
	}
	w.Infof(t.ID, "waiting for its deletion to finish")
	return t.awaitGone(ctx)
}

func (t *Task) awaitGone(ctx context.Context) error {
	if err := observe.AwaitGone(ctx, t.Resource, t.ID, t.Live); err != nil {
		return err
	}
	t.Live = nil
	t.Takeover = plan.Takeover{}
	return nil
}
