package execute

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// saveIntent stores all that the run may create before it creates any of it, so that a killed run orphans nothing.
func (e *Executor) saveIntent(ctx context.Context) error {
	if e.intentSaved {
		return nil
	}
	err := e.savePending(ctx)
	e.intentSaved = err == nil
	return err
}

// saveStartedJobs stores at once that Jobs with a TTL were created. If the run is killed, they may be gone before
// the next run looks, and that one must be able to tell them from Jobs that never ran.
func (e *Executor) saveStartedJobs(ctx context.Context, written []*write.Task) error {
	if !slices.ContainsFunc(written, func(t *write.Task) bool { return t.Running && plan.HasTTL(t.Manifest) }) {
		return nil
	}
	return e.savePending(ctx)
}

func (e *Executor) savePending(ctx context.Context) error {
	if e.plan.Revision == nil {
		return nil
	}
	return e.save(ctx, *e.plan.Revision, record.Pending, e.plan.Revision.Checkpoint)
}

// saveHookRuns stores how far the hooks have come. A deletion adds no revision, so it notes that in the latest one.
func (e *Executor) saveHookRuns(ctx context.Context) error {
	if !slices.ContainsFunc(e.hookRuns, record.HookRun.IsOfDeletion) {
		return e.savePending(ctx)
	}
	latest := e.history.Latest
	latest.HookRuns = append(slices.DeleteFunc(latest.HookRuns, record.HookRun.IsOfDeletion), e.hookRuns...)
	return e.WhileLocked(ctx, func(ctx context.Context) error { return record.Save(ctx, e.Cluster, latest) })
}

// save stores the run's revision as it stands, as a new one the first time and in place after that.
func (e *Executor) save(ctx context.Context, planned plan.Revision, status record.Status, checkpoint *record.Checkpoint) error {
	if e.draft == nil {
		e.draft = &record.Revision{Head: record.Head{
			Release: e.Owner.Name, Namespace: e.Owner.Namespace, Number: e.history.NextNumber(), Description: planned.Description,
			Origin: e.plan.Content.Origin,
		}}
		e.draft.Origin.User = e.user()
		e.draft.Hooks = e.plan.Content.Hooks
		e.draft.Details = e.plan.Content.Details
	}
	e.draft.HookRuns = e.hookRuns
	e.draft.Unserved = e.unserved()
	e.draft.Problems = e.failure
	e.draft.Phases = e.Phases(verdictOf(status))
	e.draft.Cause = e.cause()
	e.draft.Status = status
	e.draft.Checkpoint = checkpoint
	e.fill(e.draft, planned)
	return e.WhileLocked(ctx, func(ctx context.Context) error { return record.Save(ctx, e.Cluster, e.draft) })
}

// fill writes into a revision, whose status is set, all that the run knows.
func (e *Executor) fill(revision *record.Revision, planned plan.Revision) {
	revision.Objects, revision.Leftovers = e.inventory()
	revision.History = cmp.Or(planned.Limit, record.Limit(e.history.Heads))
	revision.EndedJobs = nil
	if planned.RemembersJobs {
		revision.EndedJobs = e.history.Jobs.Beside(revision.Objects, planned.SupersedesJobs && revision.Status.Good())
	}
}

// saveVerdict stores how the run ended, and returns the number of its revision.
func (e *Executor) saveVerdict(
	ctx context.Context, planned plan.Revision, status record.Status, checkpoint *record.Checkpoint,
) (int, error) {
	if e.changesNothing() && !e.changesRules() {
		return e.history.Latest.Number, e.amendLatest(ctx, planned, status)
	}
	if err := e.save(ctx, planned, status, checkpoint); err != nil {
		return e.draft.Number, err
	}
	e.latest = e.draft
	e.trim(ctx, append(slices.Clone(e.history.Heads), e.draft.Head))
	return e.draft.Number, nil
}

// changesNothing reports whether the run so far only repeats the latest revision, and that one was good.
func (e *Executor) changesNothing() bool {
	latest := e.history.Latest
	if e.draft != nil || e.plan.Content.IsNew || latest == nil || !latest.Status.Good() || len(latest.Objects) != len(e.tasks.All) {
		return false
	}
	return !slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool {
		last := e.history.Entry(t.ID)
		return last == nil || !bytes.Equal(last.Manifest, t.Manifest) || t.IsPending() || t.Action != rollout.Unchanged
	})
}

// changesRules reports whether the run judges one of its objects by another rule than the latest revision did. That makes
// a revision, so that a rollback can restore the rule. A shared file's rules for other kinds make none.
func (e *Executor) changesRules() bool {
	before, now := ruleset.NewIndex(e.history.Latest.HealthRules), ruleset.NewIndex(e.plan.Content.Details.HealthRules)
	return slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool {
		old, _ := before.For(t.ID.GroupKind())
		current, _ := now.For(t.ID.GroupKind())
		return old != current
	})
}

// amendLatest notes in place what a run that changed nothing has learnt. A revision that was good stays good.
func (e *Executor) amendLatest(ctx context.Context, planned plan.Revision, status record.Status) error {
	latest, heads := e.history.Latest, e.history.Heads
	amended := record.Revision{Head: latest.Head, Hooks: latest.Hooks, Details: latest.Details}
	amended.HealthRules = e.plan.Content.Details.HealthRules
	// A file may have been encrypted since, with the same values.
	decrypted := slices.Concat(latest.Decrypted, e.plan.Content.Details.Decrypted)
	amended.Decrypted = slices.Compact(slices.Sorted(slices.Values(decrypted)))
	// The release is wanted again, so a deletion that was cut off is forgotten.
	amended.HookRuns = filter.Keep(latest.HookRuns, func(run record.HookRun) bool { return !run.IsOfDeletion() })
	if status == record.Healthy {
		amended.Status = status
	}
	e.fill(&amended, planned)
	sameHead := amended.Status == latest.Status && amended.History == record.Limit(heads) && slices.Equal(amended.EndedJobs, latest.EndedJobs)
	sameHead = sameHead && len(amended.HookRuns) == len(latest.HookRuns) && slices.Equal(amended.HealthRules, latest.HealthRules)
	sameHead = sameHead && len(amended.Decrypted) == len(latest.Decrypted)
	if sameHead && sameEntries(amended.Objects, latest.Objects) && sameEntries(amended.Leftovers, latest.Leftovers) {
		e.latest, e.kept = latest, heads
		return nil
	}
	if err := e.WhileLocked(ctx, func(ctx context.Context) error { return record.Amend(ctx, e.Cluster, &amended) }); err != nil {
		return err
	}
	e.latest = &amended
	e.trim(ctx, append(slices.Clone(heads[:len(heads)-1]), amended.Head))
	return nil
}

func sameEntries(a, b []record.Entry) bool {
	return reflect.DeepEqual(record.Index(a), record.Index(b))
}

// trim drops the revisions past the release's limit. If it cannot, that is no reason to fail the run.
func (e *Executor) trim(ctx context.Context, heads []record.Head) {
	keep, drop := record.Expired(heads)
	e.kept = keep
	err := e.WhileLocked(ctx, func(ctx context.Context) error { return record.Trim(ctx, e.Cluster, keep, drop) })
	if err != nil && !errors.Is(err, context.Canceled) {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		e.Warnf(manifest.ID{}, "old records of %s were not removed: %s", e.Owner.Name, firstLine)
	}
}
