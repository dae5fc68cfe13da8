package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/unstick"
	"github.com/landfall-dev/landfall/kube"
)

var errSuperseded = errors.New("someone else has changed the same fields since")

// rollBack restores the fields that the edit changed, follows that to its own verdict, and adds it to the failure.
func (e *editor) rollBack(ctx context.Context, failure *Result) error {
	events := &stream{progress: e.options.Progress} // The failed edit's follower is closed by now.
	warn := func(reason string) {
		warning := Event{Type: EventWarning, Object: e.id, Message: "not rolled back: " + reason}
		failure.Warnings = append(slices.Clip(failure.Warnings), warning.String())
		events.report(warning)
	}
	if e.before == nil {
		warn("this run changed nothing; landfall rollback undoes the change of an earlier one")
		return nil
	}
	reverse, err := mergePatch(e.after, e.before)
	if err != nil {
		return err
	}
	evidence := *failure
	events.report(Event{Type: EventRollback, Object: e.id, Message: "rolling back", Result: &evidence})

	back := editor{cluster: e.cluster, resource: e.resource, options: e.options}
	back.options.Policy.Checks, back.options.Policy.Bake = nil, 0
	back.mutation = mutation{id: e.id, subresource: e.subresource, isRollback: true}
	back.patch = func(_ context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
		changedSince, err := mergePatch(e.after, live)
		if err != nil {
			return "", nil, err
		}
		stillDiffers, err := mergePatch(live, e.before)
		switch {
		case err != nil:
			return "", nil, err
		case live.GetUID() == e.after.GetUID() && !overlap(reverse, stillDiffers):
			return "", nil, nil // The fields are already as they were.
		case live.GetUID() != e.after.GetUID() || overlap(reverse, changedSince):
			return "", nil, errSuperseded
		}
		patch, err := boundTo(live, reverse)
		return types.MergePatchType, patch, err
	}
	rollback := &Rollback{Revision: e.revisionBefore(ctx), Verdict: Unknown}
	result, err := back.follow(ctx)
	if result == nil && (errors.Is(err, errSuperseded) || errors.Is(err, kube.ErrNotFound)) {
		warn(err.Error())
		return nil
	}
	if result != nil {
		rollback.Verdict, rollback.Objects, rollback.Problems = result.Verdict, result.Objects, result.Problems
		failure.Rollback = rollback
	}
	if err != nil {
		return fmt.Errorf("roll back: %w", err)
	}
	return nil
}

// overlap reports whether two merge patches touch a field in common.
func overlap(a, b map[string]any) bool {
	for key, inA := range a {
		inB, both := b[key]
		deeperA, isMapA := inA.(map[string]any)
		deeperB, isMapB := inB.(map[string]any)
		if both && (!isMapA || !isMapB || overlap(deeperA, deeperB)) {
			return true
		}
	}
	return false
}

// revisionBefore returns the workload's revision from before the edit.
// It is 0 if the edit left the pod template alone, or the history cannot be read.
func (e *editor) revisionBefore(ctx context.Context) int {
	if sameTemplate(templateOf(e.before), templateOf(e.after)) {
		return 0
	}
	history, _ := historyOf(ctx, e.cluster, e.before)
	for _, revision := range history {
		if sameTemplate(revision.template, templateOf(e.before)) {
			return revision.number
		}
	}
	return 0
}

// unstick deletes the pods of a StatefulSet that are stuck on the revision that a rollback abandons, until stop is called.
func (e *editor) unstick(ctx context.Context, f *Follower) (stop func()) {
	if !e.isRollback || e.id.GroupKind() != kinds.StatefulSet || e.options.Policy.NoWait {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := unstick.StatefulSet(ctx, e.cluster, e.id); err != nil {
			message := "a pod of the abandoned revision may have to be deleted by hand: " + err.Error()
			f.Report(Event{Type: EventWarning, Object: e.id, Message: message})
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
