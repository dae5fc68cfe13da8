package execute

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// hook is a planned hook with its progress. Its task has the name and the manifest that are sent.
type hook struct {
	*write.Task
	event record.HookEvent
	// entryID and manifest are as the record has them.
	entryID                     manifest.ID
	manifest                    []byte
	shared, adopts, readsCopies bool
	// namesakes counts the earlier hooks of the event with the same ID, as two with one generateName have.
	namesakes int
	// result is zero until the hook has started.
	result rollout.ObjectResult
}

func (e *Executor) newHooks(planned plan.Hooks) []*hook {
	hooks := make([]*hook, len(planned.Writes))
	for i, w := range planned.Writes {
		hooks[i] = &hook{
			Task: write.NewTask(w.Write), event: planned.Event, entryID: w.ID, manifest: w.Manifest, shared: w.Shared, adopts: w.Adopts,
			readsCopies: w.ReadsCopies, namesakes: len(filter.Keep(hooks[:i], func(earlier *hook) bool { return earlier.entryID == w.ID })),
		}
	}
	return hooks
}

func (h *hook) describe(action rollout.Action, state health.State, message string) rollout.ObjectResult {
	result := objectResult(h.Entry, action, message)
	result.Health = state
	result.Hook = string(h.event)
	return result
}

// runHooks runs the hooks of one event in turn, until one does not succeed, and then deletes them by their policies.
// They have a follower of their own, so they are waited for even if the objects are not.
func (e *Executor) runHooks(ctx context.Context, hooks []*hook, timeout time.Duration) (*rollout.Result, error) {
	waiting, err := e.Beside(ctx, timeout, nil)
	if err != nil {
		return nil, err
	}
	defer waiting.Close()
	for i, h := range hooks {
		// A hook that an earlier run started needs what came before it, and a failure's hooks would never get another turn.
		if err := e.Yielded(); err != nil && h.event != record.OnFailure && !slices.ContainsFunc(hooks[i:], e.isStarted) {
			e.cleanUpHooks(ctx, hooks[:i], nil)
			return nil, err
		}
		verdict, err := e.runHook(ctx, waiting, h)
		if err != nil {
			return nil, err
		}
		if isBad(verdict) {
			verdict.Objects = nil
			e.cleanUpAfterFailure(ctx, h, verdict, hooks[:i])
			return verdict, nil
		}
	}
	e.cleanUpHooks(ctx, hooks, nil)
	return &rollout.Result{Verdict: rollout.Healthy, Problems: []health.Problem{}}, nil
}

func (e *Executor) isStarted(h *hook) bool {
	return slices.ContainsFunc(e.hookRuns, func(run record.HookRun) bool {
		return run.Event == h.event && run.Hook == h.entryID && run.State == record.HookStarted
	})
}

// runHook returns no verdict for a hook that is not waited for, or that an earlier run has finished.
func (e *Executor) runHook(ctx context.Context, waiting *session.Session, h *hook) (*rollout.Result, error) {
	timed, cancel := waiting.UntilTimeout(ctx)
	defer cancel()
	run := e.hookRun(h)
	if err := e.resolveHook(timed, h, run.Name); err != nil {
		return nil, err
	}
	defer e.AsHook(h.ID, string(h.event))()
	if err := e.learnHookEnd(timed, h, run); err != nil {
		return nil, err
	}
	if run.State == record.HookSucceeded {
		h.result = h.describe(rollout.Unchanged, health.Healthy, "an earlier run has finished it")
		return nil, nil
	}
	if !h.HasFixedPods() {
		if err := e.writeHook(timed, h); err != nil {
			return nil, err
		}
		run.State = record.HookSucceeded
		h.result = h.describe(h.Action, health.Healthy, "")
		return nil, nil
	}
	if err := e.startHook(timed, waiting, h, run); err != nil {
		return nil, err
	}
	h.result = h.describe(h.Action, health.Progressing, "")
	verdict, err := gate.Ended{Resource: h.Resource}.Wait(ctx, waiting, gate.Changes{Applied: []manifest.ID{h.ID}})
	if err != nil {
		return nil, err
	}
	for _, object := range verdict.Objects {
		if object.ID == h.ID {
			h.result = h.describe(h.Action, object.Health, object.Message)
		}
	}
	if isBad(verdict) {
		return verdict, nil
	}
	run.State = record.HookSucceeded
	return verdict, e.saveHookRuns(ctx)
}

// hookRun returns the hook's run, which is new and has no state unless an earlier run began it.
// The pointer holds until the next call.
func (e *Executor) hookRun(h *hook) *record.HookRun {
	passed := 0
	for i, run := range e.hookRuns {
		if run.Event != h.event || run.Hook != h.entryID {
			continue
		}
		if passed == h.namesakes {
			return &e.hookRuns[i]
		}
		passed++
	}
	e.hookRuns = append(e.hookRuns, record.HookRun{Event: h.event, Digest: e.plan.Content.Origin.Digest, Hook: h.entryID, Name: h.newName()})
	return &e.hookRuns[len(e.hookRuns)-1]
}

// newName generates a name as the server would. The record needs to have it before the object exists.
func (h *hook) newName() string {
	const suffixLength = 5
	name := h.entryID.Name
	if !h.Hook.GeneratesName {
		return name
	}
	return name[:min(len(name), validation.DNS1123LabelMaxLength-suffixLength)] + strings.ToLower(rand.Text()[:suffixLength])
}

// learnHookEnd looks for the end of a Job that an earlier run started, and that its TTL may have removed since.
func (e *Executor) learnHookEnd(ctx context.Context, h *hook, run *record.HookRun) error {
	if run.State != record.HookStarted || h.Live != nil || !h.Is(kinds.Job) {
		return nil
	}
	end, err := observe.HookEnd(ctx, e.Cluster, *run)
	ttl := time.Duration(h.Get("spec.ttlSecondsAfterFinished").Int()) * time.Second
	mayHaveExpired := plan.HasTTL(h.Manifest) && e.Cluster.Now().Sub(run.Began) >= ttl
	switch {
	case end == jobend.Completed:
		run.State = record.HookSucceeded
	case end == jobend.Unknown && run.UID != "" && mayHaveExpired:
		// To run a migration twice is worse than not to know how it ended.
		e.Warnf(h.ID, "its TTL removed it before any run saw how it ended, and it is not run again; --force would run it")
		run.State = record.HookSucceeded
	}
	return err
}

// startHook has a Job or Pod running and followed. It takes over the one that a run with the same input left.
func (e *Executor) startHook(ctx context.Context, waiting *session.Session, h *hook, run *record.HookRun) error {
	if err := waiting.Follower.Watch(ctx, h.ID); err != nil {
		return err
	}
	if e.isLeftByEarlierRun(h, run) {
		e.Infof(h.ID, "an earlier run started it; waiting for it, and not starting another")
		h.Action = rollout.Unchanged
		h.UID = h.Live.UID
		run.State = record.HookStarted
	} else if err := e.createHook(ctx, h, run); err != nil {
		return err
	}
	run.UID = h.UID
	target := rollout.Target{ID: h.ID, APIVersion: h.APIVersion, UID: h.UID}
	if h.Action == rollout.Created {
		target.Action = h.Action
	}
	waiting.Follower.Add(target)
	return e.saveHookRuns(ctx)
}

// createHook notes the start between the old object's end and the new one's creation. So whatever has the name after a
// crash is this run's.
func (e *Executor) createHook(ctx context.Context, h *hook, run *record.HookRun) error {
	if err := e.clearHook(ctx, h); err != nil {
		return err
	}
	run.State = record.HookStarted
	run.UID = ""
	run.Began = e.Cluster.Now().UTC()
	if err := e.saveHookRuns(ctx); err != nil {
		return err
	}
	return e.putHook(ctx, h)
}

func (e *Executor) isLeftByEarlierRun(h *hook, run *record.HookRun) bool {
	if h.Live.IsGone() || ownership.Marked(h.Live) != e.Owner || h.Live.Annotations[hookInputAnnotation] != e.hookInput(h) {
		return false
	}
	// Without a record of it, only one that is still running is known to be this run's and not an earlier deploy's.
	return run.State == record.HookStarted || isRunning(h.Live)
}

// isRunning reports whether a Job or Pod is on its way to an end.
func isRunning(live *plan.Live) bool {
	neverEnds := live.Get("spec.suspend").Bool() || live.Get("spec.restartPolicy").Str == string(corev1.RestartPolicyAlways)
	return !live.IsGone() && !jobend.HasEnded(live.Raw) && !neverEnds
}

// awaitEarlierHooks waits for the hooks that a run with another input left running. How they end is of no account here.
func (e *Executor) awaitEarlierHooks(ctx context.Context, runs plan.AwaitHooks) error {
	// This run has started nothing, and the record still leads the next one to these hooks.
	ctx, stop := e.UntilYield(ctx)
	defer stop()
	err := e.awaitHookRuns(ctx, runs)
	if err != nil && session.HasYielded(ctx) {
		return session.ErrYielded
	}
	return err
}

func (e *Executor) awaitHookRuns(ctx context.Context, runs plan.AwaitHooks) error {
	waiting, err := e.Beside(ctx, e.TimeLeft(), nil)
	if err != nil {
		return err
	}
	defer waiting.Close()
	for _, run := range runs {
		id := run.ID()
		_, live, err := observe.ByID[plan.Live](ctx, e.Cluster, id)
		if apierrors.IsNotFound(err) || err == nil && (jobend.HasEnded(live.Raw) || ownership.Marked(live) != e.Owner) {
			continue
		}
		if err != nil {
			return err
		}
		e.Infof(id, "waiting for it to end, as an earlier run started it as a %s hook; to go on without it, delete it", run.Event)
		if err := waiting.Follower.Watch(ctx, id); err != nil {
			return err
		}
		waiting.Follower.Add(rollout.Target{ID: id, UID: live.UID})
		verdict, err := waiting.Follower.Verdict(ctx)
		if err != nil {
			return err
		}
		if verdict.Verdict == rollout.Timeout {
			return fmt.Errorf("%s, a hook of an earlier run, is still running: %w", id.Short(), context.DeadlineExceeded)
		}
	}
	return nil
}

// runFailureHooks gives them a timeout of their own, since the run's may be what failed. Their failure is only a warning.
func (e *Executor) runFailureHooks(ctx context.Context) {
	hooks := e.newHooks(e.plan.OnFailure)
	if len(hooks) == 0 {
		return
	}
	e.hooks = append(e.hooks, hooks...)
	e.Enter(timeline.FailureHooks)
	verdict, err := e.runHooks(ctx, hooks, cmp.Or(e.Policy.Timeout, rollout.DefaultTimeout))
	if err != nil {
		e.Warnf(manifest.ID{}, "the on-failure hooks could not be run: %v", err)
		return
	}
	for _, problem := range verdict.Problems {
		e.Warnf(problem.Object, "this on-failure hook failed too: %s", problem.Message)
	}
}
