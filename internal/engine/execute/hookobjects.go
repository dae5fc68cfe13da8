package execute

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// hookInputAnnotation tells a running Job or Pod that was started for the same input from one that was not.
const hookInputAnnotation = "landfall.dev/hook-input"

func (e *Executor) hookInput(h *hook) string {
	// The input's digest is cut short, since it also covers Secrets and anyone who may see the Job can read this.
	const digits = 4
	digest := e.plan.Content.Origin.Digest
	entry := record.Entry{Manifest: slices.Concat(h.manifest, []byte(string(h.event)+digest[max(0, len(digest)-digits):]))}
	return entry.Digest()
}

// resolveHook waits for the hook's kind, gives the hook its name, and reads the live object.
func (e *Executor) resolveHook(ctx context.Context, h *hook, name string) (err error) {
	if h.Resource == nil {
		if err := e.awaitKinds(ctx, []*write.Task{h.Task}); err != nil {
			return err
		}
		if h.Resource == nil {
			return h.UnknownKind()
		}
		h.Object, err = bundle.WithCorrectScope(h.Object)
		if err != nil {
			return err
		}
	}
	h.ID.Name = name
	h.Manifest, err = plan.Edited(h.Manifest, func(object *unstructured.Unstructured) error {
		object.SetName(name)
		if h.readsCopies {
			e.plan.Canary.UseCopies(object, h.ID.Namespace)
		}
		if !h.HasFixedPods() {
			return nil
		}
		return unstructured.SetNestedField(object.Object, e.hookInput(h), "metadata", "annotations", hookInputAnnotation)
	})
	if err != nil {
		return err
	}
	h.Live, err = observe.Get(ctx, e.Session, &h.Object)
	return err
}

// checkHooks finds, before the first write, the hooks that the server rejects and those whose name is taken.
// It leaves to the run what an earlier write may put right, such as a missing namespace or ServiceAccount.
func (e *Executor) checkHooks(ctx context.Context) error {
	if !e.plan.Preflight || e.plan.BestEffort {
		return nil
	}
	served := filter.Keep(e.hooks, func(h *hook) bool { return h.Resource != nil })
	return session.Each(ctx, e.Session, served, func(ctx context.Context, h *hook) error {
		trial := *h
		trial.Task = new(*h.Task)
		if err := e.resolveHook(ctx, &trial, h.newName()); err != nil {
			return err
		}
		if err := e.checkHookOwner(&trial); err != nil {
			return err
		}
		err := e.writer.CheckCreate(ctx, trial.Task)
		lacksPermission := apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource")
		if errors.Is(err, kube.ErrInvalid) && e.tasks.Get(h.DefinedBy) == nil || lacksPermission || !apierror.IsRefusal(err) {
			return trial.Explain(err)
		}
		return nil
	})
}

// isNeverDeleted reports whether a hook is written in place, whatever its policy, because more than a hook would be lost.
func (h *hook) isNeverDeleted() bool {
	if h.HasFixedPods() {
		return false
	}
	holdsData := kinds.HoldsData(h.ID.GroupKind()) || h.Live != nil && plan.DeletesClaims(h.ID.GroupKind(), h.Live)
	return h.shared || holdsData || h.Live != nil && ownership.IsKept(h.Live)
}

// isOurHook reports whether the live object is the release's, or a hook that Helm or Argo CD left before Landfall took over.
func (e *Executor) isOurHook(live *plan.Live) bool {
	owner := ownership.Of(live)
	if owner == (ownership.Owner{}) {
		return ownership.IsHook(live)
	}
	return owner == e.Owner || owner == e.Owner.AsHelm()
}

// checkHookOwner refuses to replace an object that only happens to have the hook's name.
func (e *Executor) checkHookOwner(h *hook) error {
	if h.shared && h.HasFixedPods() {
		return h.Errorf("", "", "the release has an ordinary object of this name too; rename the hook")
	}
	if h.Live.IsGone() || h.adopts || h.isNeverDeleted() || e.isOurHook(h.Live) {
		return nil
	}
	whose := "is no hook"
	if owner := ownership.Of(h.Live); owner != (ownership.Owner{}) {
		whose = "belongs to " + owner.String()
	}
	return h.Errorf("", plan.ReasonOwned, "this hook would replace an object that %s; --adopt would allow that", whose)
}

// clearHook deletes what an earlier run left. A Job or Pod goes whatever its policy, or the hook could not run again.
func (e *Executor) clearHook(ctx context.Context, h *hook) error {
	if err := e.checkHookOwner(h); err != nil {
		return err
	}
	if err := e.saveIntent(ctx); err != nil {
		return err
	}
	if h.Live == nil || h.isNeverDeleted() || !h.Hook.DeleteBefore && !h.HasFixedPods() {
		return nil
	}
	if h.HasFixedPods() && isRunning(h.Live) {
		e.Warnf(h.ID, "stopping the one that an earlier run left, which has not ended")
	}
	return e.writer.MakeRoom(ctx, h.Task)
}

// writeHook writes a hook that is not waited for. One that is never deleted is left alone if it has another owner.
func (e *Executor) writeHook(ctx context.Context, h *hook) error {
	if !h.Live.IsGone() && h.isNeverDeleted() && (h.shared || !e.isOurHook(h.Live)) {
		h.Action = rollout.Unchanged
		return nil
	}
	if err := e.clearHook(ctx, h); err != nil {
		return err
	}
	if !h.Live.IsGone() {
		h.Action = rollout.Configured
	}
	if err := e.putHook(ctx, h); err != nil {
		return err
	}
	e.Report(rollout.Event{Type: rollout.EventAction, Object: h.ID, Action: h.Action})
	return nil
}

func (e *Executor) putHook(ctx context.Context, h *hook) error {
	return h.Explain(e.retry(ctx, h.Task, func() error {
		_, err := e.writer.Put(ctx, h.Task)
		return err
	}))
}

// cleanUpAfterFailure follows the policies of a hook that did not succeed, and of those before it.
func (e *Executor) cleanUpAfterFailure(ctx context.Context, failed *hook, verdict *rollout.Result, succeeded []*hook) {
	// A hook that is only slow is left running with all that it needs, for the next run to wait for.
	hasCrashed := slices.ContainsFunc(verdict.Problems, func(problem health.Problem) bool { return problem.ExitCode != nil })
	if verdict.Verdict == rollout.Timeout && !hasCrashed && !failed.Hook.DeleteOnFailure {
		e.Warnf(failed.ID, "it is left running, and the same input again would wait for it; to stop it, delete it")
		return
	}
	failed.result.Health = health.Failed
	e.hookRun(failed).State = record.HookFailed
	if failed.event == record.PreDelete || failed.event == record.PostDelete {
		e.Warnf(manifest.ID{}, "the deletion stopped at a %s hook; run it again, or skip the hooks with --no-hooks", failed.event)
	}
	if err := e.saveHookRuns(ctx); err != nil {
		e.Warnf(failed.ID, "its failure could not be recorded: %v", err)
	}
	e.cleanUpHooks(ctx, succeeded, failed)
}

// cleanUpHooks deletes the failed hook, which may be nil, and then the others in reverse, each if its policy says so.
// A hook that stays is no reason to fail the run.
func (e *Executor) cleanUpHooks(ctx context.Context, succeeded []*hook, failed *hook) {
	ctx, cancel := context.WithTimeout(ctx, pruneTime)
	defer cancel()
	warnOf := func(h *hook, err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			e.Warnf(h.ID, "this hook could not be cleaned up: %v", err)
		}
	}
	switch {
	case failed == nil:
	case failed.Hook.DeleteOnFailure:
		err := e.deleteHook(ctx, failed)
		if err == nil {
			e.Report(rollout.Event{Type: rollout.EventAction, Object: failed.ID, Action: rollout.Deleted, Hook: string(failed.event)})
		}
		warnOf(failed, err)
	case failed.Is(kinds.Job):
		warnOf(failed, e.suspendHook(ctx, failed))
	}
	for _, h := range slices.Backward(succeeded) {
		if h.Hook.DeleteOnSuccess {
			warnOf(h, e.deleteHook(ctx, h))
		}
	}
}

func (e *Executor) deleteHook(ctx context.Context, h *hook) (err error) {
	h.Live, err = observe.Get(ctx, e.Session, &h.Object)
	if err != nil || h.Live.IsGone() || h.isNeverDeleted() || !e.isOurHook(h.Live) {
		return err
	}
	return e.WriteObject(ctx, func(ctx context.Context) error {
		return kube.Delete[plan.Live](ctx, h.Resource, h.ID.Namespace, h.ID.Name, kube.DeleteOptions{UID: h.Live.UID})
	})
}

// suspendHook stops a Job that failed because it could not start, or kept crashing until the timeout. Otherwise it would
// try again when nobody is watching and the release may have been rolled back.
func (e *Executor) suspendHook(ctx context.Context, h *hook) error {
	live, err := observe.Get(ctx, e.Session, &h.Object)
	if err != nil || live.IsGone() || live.UID != h.UID || jobend.HasEnded(live.Raw) {
		return err
	}
	if live.Get(`status.conditions.#(type=="FailureTarget")`).Exists() {
		return nil // Its controller has given up, and is about to say that it failed.
	}
	e.Infof(h.ID, "suspending it, so that it does not start later by itself")
	patch := fmt.Appendf(nil, `{"metadata": {"uid": %q}, "spec": {"suspend": true}}`, live.UID)
	return e.WriteObject(ctx, func(ctx context.Context) error {
		options := kube.WriteOptions{FieldManager: h.Manager}
		_, err := kube.Patch[metav1.PartialObjectMetadata](ctx, h.Resource, h.ID.Namespace, h.ID.Name, types.MergePatchType, patch, options)
		return err
	})
}
