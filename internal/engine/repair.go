package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/bundle"
	"github.com/landfall-dev/landfall/internal/engine/execute"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// repairTime bounds a repair, with its wait for the lock. That is longer than a killed run's lock lasts.
const repairTime = time.Minute

// ErrUnsettled means that a run of the release is under way or was cut off, so that there is nothing to compare with.
var ErrUnsettled = errors.New("a run of the release has not finished")

// Inspection is what [Repair] found and did.
type Inspection struct {
	// Entries are all that repairs look after, as the record has them now.
	Entries []record.Entry
	// Findings has one element for each suspect that is among the entries. Repaired says which of them were put back.
	Findings []plan.Finding
	Repaired map[manifest.ID]bool
	// Suspended is set if the release's suspension kept an object from being repaired.
	Suspended bool
}

// Repair compares the suspects with the deployed revision of a release in the cluster's namespace, and puts back those
// that have drifted and are mapped to true. It takes the release's lock only if there is something to write.
func Repair(ctx context.Context, cluster *kube.Cluster, release string, suspects map[manifest.ID]bool) (Inspection, error) {
	options := plan.Options{Name: release, Sync: &plan.Sync{}, Policy: rollout.Policy{NoWait: true, Timeout: repairTime}}
	opened, err := open(ctx, cluster, options)
	if err != nil {
		return Inspection{}, err
	}
	defer opened.Close()
	ctx, cancel := opened.UntilTimeout(ctx)
	defer cancel()
	r := &repair{run: opened, suspects: suspects}
	err = r.inspectAndRepair(ctx)
	for i := range r.Findings {
		r.redactFinding(&r.Findings[i])
	}
	return r.Inspection, r.RedactError(err)
}

type repair struct {
	*run
	Inspection
	suspects map[manifest.ID]bool
	// good is the deployed revision, and due are the objects to put back.
	good *record.Revision
	due  []plan.Object
}

func (r *repair) inspectAndRepair(ctx context.Context) error {
	if err := r.inspect(ctx); err != nil {
		return err
	}
	if len(r.due) == 0 || r.Suspended {
		return r.checkNoRunBegan(ctx)
	}
	err := r.Lock(ctx)
	if lacksNamespace(err) {
		return record.NoSuchRelease(r.Owner.Namespace, r.Owner.Name)
	}
	if err != nil {
		return err
	}
	// Whoever had the lock may have changed both the record and the objects.
	if err := r.inspect(ctx); err != nil || len(r.due) == 0 || r.Suspended {
		return err
	}
	executor := execute.New(r.Session, plan.Repair(r.in, r.due), r.in.History, r.run)
	_, err = executor.Run(ctx)
	r.noteWrites(executor, err)
	r.Entries = plan.Repairable(r.in.History.Latest, r.good)
	return err
}

// inspect reads the record, then the suspects, and then the suspension.
func (r *repair) inspect(ctx context.Context) error {
	r.Inspection, r.due = Inspection{}, nil
	if err := r.readDeployed(ctx); err != nil || len(r.suspects) == 0 {
		return err
	}
	// The whole revision is loaded, so that all its Secrets are concealed and all its autoscalers are known.
	stored := record.Revision{Head: r.in.History.Latest.Head, Details: r.in.History.Latest.Details}
	for _, entry := range r.Entries {
		_, isSuspect := r.suspects[entry.ID]
		if entry.Manifest != nil {
			stored.Objects = append(stored.Objects, entry)
		} else if isSuspect {
			lost := fmt.Errorf("its values were stored in namespace %s, and have gone from there; apply the release again", entry.ID.Namespace)
			r.Findings = append(r.Findings, plan.Finding{ID: entry.ID, Err: lost})
		}
	}
	built, err := bundle.FromRevision(ctx, r.Session, &stored)
	if err != nil {
		return err
	}
	r.in.Bundle = built.Objects
	return r.compare(ctx, filter.Keep(built.Objects, func(object plan.Object) bool {
		_, isSuspect := r.suspects[object.ID]
		return isSuspect
	}))
}

func (r *repair) readDeployed(ctx context.Context) error {
	history, err := record.ReadHistory(ctx, r.Cluster, r.Owner.Namespace, r.Owner.Name)
	if err != nil {
		return err
	}
	latest := history.Latest
	switch {
	case latest == nil:
		return record.NoSuchRelease(r.Owner.Namespace, r.Owner.Name)
	case !IsSettled(latest.Head):
		return ErrUnsettled
	}
	r.in.History, r.good = history, latest
	head, found := history.Deployed()
	if !found || latest.Status == record.Removed {
		return nil
	}
	if head.Number != latest.Number {
		r.good, err = record.LoadWithValues(ctx, r.Cluster, head)
		if err != nil {
			return err
		}
	}
	r.Entries = plan.Repairable(latest, r.good)
	return nil
}

// IsSettled reports whether the latest revision's run has ended, with the rollback that it may owe, and no deletion has begun.
func IsSettled(latest record.Head) bool {
	return !record.IsUnfinished([]record.Head{latest}) && !slices.ContainsFunc(latest.HookRuns, record.HookRun.IsOfDeletion)
}

func (r *repair) compare(ctx context.Context, objects []plan.Object) error {
	live := observe.NewObjects(r.Session, objects)
	if err := live.ReadMetadata(ctx); err != nil {
		return err
	}
	findings, err := planWithContent(ctx, r.in, live, func(in plan.Input) ([]plan.Finding, error) { return plan.FindDrift(in, objects) })
	if err != nil {
		return err
	}
	r.in.Live = live.State()
	r.Findings = append(r.Findings, findings...)
	for i, finding := range findings {
		if finding.NeedsRepair() && r.suspects[finding.ID] {
			r.due = append(r.due, objects[i])
		}
	}
	if !slices.ContainsFunc(findings, plan.Finding.NeedsRepair) {
		return nil
	}
	state, err := syncstate.Get(ctx, r.Cluster, r.Owner.Namespace, r.Owner.Name)
	r.Suspended = state.Suspension != nil
	return err
}

// checkNoRunBegan is for findings that were made without the lock. What a run has changed meanwhile is no drift.
func (r *repair) checkNoRunBegan(ctx context.Context) error {
	if !slices.ContainsFunc(r.Findings, plan.Finding.HasDrifted) {
		return nil
	}
	heads, err := record.Heads(ctx, r.Cluster, r.Owner.Namespace, r.Owner.Name)
	if err == nil && (len(heads) == 0 || heads[len(heads)-1].Number != r.in.History.Latest.Number) {
		return ErrUnsettled
	}
	return err
}

// noteWrites corrects the findings by what the server said. stopped is why the run did not come to every task.
func (r *repair) noteWrites(executor *execute.Executor, stopped error) {
	r.Repaired = map[manifest.ID]bool{}
	for _, t := range executor.Tasks() {
		found := &r.Findings[slices.IndexFunc(r.Findings, func(finding plan.Finding) bool { return finding.ID == t.ID })]
		switch {
		case errors.Is(t.Rejected, execute.ErrRepairCalledOff):
			found.Exempt = plan.WhyNotRepair(r.Owner, t.Live)
			r.Suspended = r.Suspended || found.Exempt == ""
		case t.IsPending():
			found.Err = cmp.Or(t.Rejected, stopped)
		case t.Action == rollout.Unchanged:
			*found = plan.Finding{ID: t.ID, ResourceVersion: found.ResourceVersion}
		default:
			found.Fields = append(found.Fields, found.Stranded...)
			r.Repaired[t.ID] = true
		}
	}
}

func (r *repair) redactFinding(found *plan.Finding) {
	found.Err, found.Stranded = r.RedactError(found.Err), nil
	for i, path := range found.Fields {
		found.Fields[i] = r.Redact(path)
	}
}
