package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/k8s/unstick"
	"github.com/landfall-dev/landfall/kube"
)

var errSuperseded = errors.New("someone else has changed the same fields since")

// takeBack restores the fields that the edit changed, follows that to its own verdict, and adds it to the failure.
func (e *editor) takeBack(ctx context.Context, failure *Result) error {
	reverse, err := mergePatch(e.after, e.before)
	if err != nil {
		return err
	}
	evidence := *failure
	e.tell(Event{Type: EventRollback, Object: e.id, Message: "rolling back", Result: &evidence})

	back := *e
	back.before, back.after, back.goesBack, back.memory = nil, nil, true, nil
	back.patch = func(_ context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
		since, err := mergePatch(e.after, live)
		if err != nil {
			return "", nil, err
		}
		left, err := mergePatch(live, e.before)
		switch {
		case err != nil:
			return "", nil, err
		case live.GetUID() == e.after.GetUID() && !overlap(reverse, left):
			return "", nil, nil
		case live.GetUID() != e.after.GetUID() || overlap(reverse, since):
			return "", nil, errSuperseded
		}
		patch, err := boundTo(live, reverse)
		return types.MergePatchType, patch, err
	}
	rollback := &Rollback{Revision: e.revisionBefore(ctx), Verdict: Unknown}
	result, err := back.follow(ctx)
	if result == nil && (errors.Is(err, errSuperseded) || errors.Is(err, kube.ErrNotFound)) {
		warning := Event{Type: EventWarning, Object: e.id, Message: "not rolled back: " + err.Error()}
		failure.Warnings = append(slices.Clip(failure.Warnings), warning.String())
		e.tell(warning)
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

func (e *editor) tell(event Event) {
	if e.options.Progress != nil {
		event.Time = time.Now()
		e.options.Progress(event)
	}
}

// overlap reports whether two merge patches touch a field in common.
func overlap(a, b map[string]any) bool {
	for key, inA := range a {
		inB, both := b[key]
		deeperA, goesOnInA := inA.(map[string]any)
		deeperB, goesOnInB := inB.(map[string]any)
		if both && (!goesOnInA || !goesOnInB || overlap(deeperA, deeperB)) {
			return true
		}
	}
	return false
}

// revisionBefore is 0 if the edit left the pod template alone, or the history cannot be read.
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

// unstick runs beside the follower of a change that goes back, until the function that it returns is called.
func (e *editor) unstick(ctx context.Context, f *Follower) (stop func()) {
	if !e.goesBack || e.id.GroupKind() != statefulSets || f.policy.NoWait {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		if err := unstick.StatefulSet(ctx, e.cluster, e.id); err != nil {
			f.Report(Event{Type: EventWarning, Object: e.id, Message: "a pod of the abandoned revision may have to be deleted by hand: " + err.Error()})
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
