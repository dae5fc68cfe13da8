// Package prune deletes the objects that a release no longer has. Most of it is guards: a wrong delete is among the
// worst things that Landfall can do, so whatever cannot be shown to be safe is kept, with the reason.
package prune

import (
	"context"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/observe"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Leftover is a planned leftover, with what has become of it.
type Leftover struct {
	plan.Leftover
	// Action is empty while nothing has been decided, and if there was nothing to do or say.
	Action  rollout.Action
	Message string
	// Untracked is set once the object can be dropped from the record.
	Untracked bool
	// Refused is set if the server would not let the object be read or deleted.
	Refused bool
	// disowns is set if the object stays, and is to lose the release's mark.
	disowns bool
}

func (l *Leftover) live() *plan.Live { return l.Lookup.Live }

func (l *Leftover) hasFinalizers() bool { return l.live() != nil && len(l.live().Finalizers) > 0 }

func (l *Leftover) isUndecided() bool { return l.Action == "" && !l.Untracked }

func (l *Leftover) keep(reason string) {
	l.Action = rollout.Kept
	l.Message = reason
}

func (l *Leftover) refuse(reason string) {
	l.keep(reason)
	l.Refused = true
}

// see takes in a lookup. An object that is gone needs no more tracking.
func (l *Leftover) see(lookup *plan.Lookup) {
	l.Lookup = lookup
	if lookup.Unreadable != "" {
		l.refuse(lookup.Unreadable)
	} else if lookup.Live == nil {
		l.Untracked = true
	}
}

// Pruner works on the leftovers of one run.
type Pruner struct {
	*session.Session
	history *record.History
	// tasks are the objects that the release has after the run.
	tasks     *write.Tasks
	Leftovers []*Leftover
}

// New returns a pruner for a plan's leftovers.
func New(s *session.Session, history *record.History, tasks *write.Tasks, leftovers []plan.Leftover) *Pruner {
	p := &Pruner{Session: s, history: history, tasks: tasks}
	for _, planned := range leftovers {
		left := &Leftover{Leftover: planned}
		if planned.Lookup != nil {
			left.see(planned.Lookup)
		}
		p.Leftovers = append(p.Leftovers, left)
	}
	return p
}

// LookUp reads the leftovers that have not been read yet, and returns them all.
func (p *Pruner) LookUp(ctx context.Context) ([]plan.Leftover, error) {
	p.dropWanted()
	unread := filter.Keep(p.Leftovers, func(left *Leftover) bool { return left.Lookup == nil })
	if err := session.Each(ctx, p.Session, unread, p.lookUp); err != nil {
		return nil, err
	}
	all := make([]plan.Leftover, len(p.Leftovers))
	for i, left := range p.Leftovers {
		all[i] = left.Leftover
	}
	return all, nil
}

func (p *Pruner) lookUp(ctx context.Context, left *Leftover) error {
	lookup, err := observe.Leftover(ctx, p.Session, p.history, &left.Entry)
	if err == nil {
		left.see(lookup)
	}
	return err
}

// dropWanted forgets the leftovers that have become tasks since the plan was made. That happens to an object that is
// put back, and to one whose ID was only a guess until its kind was served.
func (p *Pruner) dropWanted() {
	p.Leftovers = slices.DeleteFunc(p.Leftovers, func(left *Leftover) bool { return p.tasks.Get(left.ID) != nil })
}

// Prune carries out a step, after [Pruner.LookUp]. It returns the objects that it deleted.
func (p *Pruner) Prune(ctx context.Context, step plan.Prune) ([]rollout.Target, error) {
	open := filter.Keep(p.Leftovers, (*Leftover).isUndecided)
	err := (&pass{Pruner: p, step: step, effects: realEffects{p, step}}).run(ctx)
	var deleted []rollout.Target
	for _, left := range open {
		if left.Action == step.Action && left.Untracked {
			deleted = append(deleted, rollout.Target{ID: left.ID, UID: left.live().UID})
		}
	}
	return deleted, err
}

// Predict runs the same guards as [Pruner.Prune], and deletes nothing.
func (p *Pruner) Predict(ctx context.Context, step plan.Prune) error {
	return (&pass{Pruner: p, step: step, effects: noEffects{p}}).run(ctx)
}

// pass is one run over the leftovers.
type pass struct {
	*Pruner
	effects
	step plan.Prune
	// open are the leftovers that this pass has yet to deal with.
	open []*Leftover
}

// run deletes the leftovers in the reverse of the order in which they were written.
func (p *pass) run(ctx context.Context) error {
	p.dropWanted()
	p.open = filter.Keep(p.Leftovers, (*Leftover).isUndecided)
	for _, left := range p.open {
		p.guard(left)
	}
	if err := p.keepFor(ctx, p.findLosses); err != nil {
		return err
	}
	waves := map[int]bool{}
	for _, left := range p.open {
		waves[left.Wave] = true
	}
	for i, wave := range slices.Backward(slices.Sorted(maps.Keys(waves))) {
		if err := p.removeWave(ctx, wave, i > 0); err != nil {
			return err
		}
	}
	// Namespaces and CRDs go last whatever their waves, since they take the objects of every wave with them.
	if err := p.removeStage(ctx, plan.StageFoundation, p.open); err != nil {
		return err
	}
	// The release's own Namespace holds the record, so it is decided last.
	for _, left := range filter.Keep(p.open, p.isOwnNamespace) {
		p.guardRecord(left)
		if err := p.remove(ctx, left); err != nil {
			return err
		}
	}
	return nil
}

// removeWave deletes a wave's leftovers, apart from Namespaces and CRDs. If another wave follows, it waits until they are gone.
func (p *pass) removeWave(ctx context.Context, wave int, isFollowed bool) error {
	own := func() []*Leftover { return filter.Keep(p.open, func(left *Leftover) bool { return left.Wave == wave }) }
	for stage := plan.StageCount - 1; stage > plan.StageFoundation; stage-- {
		// By this stage it is known which workloads stay, and so whose pods count.
		if stage == plan.StageWorkloads-1 {
			if err := p.keepFor(ctx, p.findInUse); err != nil {
				return err
			}
		}
		if err := p.removeStage(ctx, stage, own()); err != nil {
			return err
		}
	}
	if isFollowed {
		p.awaitGone(ctx, filter.Keep(own(), func(left *Leftover) bool { return plan.StageOf(left.ID.GroupKind()) >= plan.StageWorkloads }))
	}
	return nil
}

// guard applies the guards that need only the object itself.
func (p *Pruner) guard(left *Leftover) {
	if !left.isUndecided() {
		return
	}
	// One object can be served under two API groups, and the bundle may have moved to the other.
	if slices.ContainsFunc(p.tasks.All, func(t *write.Task) bool { return t.UID == left.live().UID }) {
		left.Untracked = true
		return
	}
	decision := left.Guard(p.Owner, left.live())
	left.Untracked = decision.Untrack
	left.disowns = decision.Disown
	if decision.Keep != "" {
		left.keep(decision.Keep)
	}
}

// keepFor keeps the undecided leftovers for which a guard finds a loss.
func (p *pass) keepFor(ctx context.Context, guard func(context.Context, []*Leftover) (map[*Leftover]loss, error)) error {
	losses, err := guard(ctx, filter.Keep(p.open, (*Leftover).isUndecided))
	if err != nil {
		return err
	}
	for left, loss := range losses {
		if loss.inUse && p.step.BeforeVerdict {
			p.open = slices.DeleteFunc(p.open, func(other *Leftover) bool { return other == left })
		} else {
			left.keep(loss.String())
		}
	}
	return nil
}

func (p *pass) removeStage(ctx context.Context, stage plan.Stage, leftovers []*Leftover) error {
	due := filter.Keep(leftovers, func(left *Leftover) bool { return plan.StageOf(left.ID.GroupKind()) == stage })
	if stage == plan.StageFoundation {
		if err := p.guardContainers(ctx, due); err != nil {
			return err
		}
	}
	var custom, builtIn []*Leftover
	for _, left := range slices.DeleteFunc(due, p.isOwnNamespace) {
		if health.IsCustom(left.ID.GroupKind()) {
			custom = append(custom, left)
		} else {
			builtIn = append(builtIn, left)
		}
	}
	if err := session.Each(ctx, p.Session, custom, p.remove); err != nil {
		return err
	}
	if len(builtIn) > 0 {
		// One of the workloads may be the operator of these resources, and without it they would stay for ever.
		p.awaitGone(ctx, filter.Keep(custom, func(left *Leftover) bool { return left.hasFinalizers() }))
	}
	return session.Each(ctx, p.Session, builtIn, p.remove)
}

// remove deletes a leftover if its guard allows it, and only as it was when the guard looked.
func (p *pass) remove(ctx context.Context, left *Leftover) (err error) {
	for range write.MaxConflicts {
		err = p.removeOnce(ctx, left)
		if !apierrors.IsConflict(err) {
			break
		}
		if err := p.lookUp(ctx, left); err != nil {
			return err
		}
	}
	if left.Action != "" {
		p.Report(rollout.Event{Type: rollout.EventAction, Object: left.ID, Action: left.Action, Message: left.Message})
	}
	return err
}

func (p *pass) removeOnce(ctx context.Context, left *Leftover) error {
	p.guard(left)
	if left.disowns {
		return p.disown(ctx, left)
	}
	if !left.isUndecided() {
		return nil
	}
	var err error
	if !p.isOwnNamespace(left) { // The Forget step deletes that one, after the record.
		err = p.delete(ctx, left)
	}
	switch {
	case err == nil:
		left.Action = p.step.Action
	case apierrors.IsForbidden(err), errors.Is(err, kube.ErrInvalid):
		left.refuse("the server refused to delete it: " + apierror.Message(err))
		return nil
	}
	return err
}

func (p *Pruner) isOwnNamespace(left *Leftover) bool {
	return left.ID == plan.NamespaceID(p.Owner.Namespace)
}

// OwnNamespace returns the release's own Namespace if a prune has let it go, or nil. It is not deleted yet.
func (p *Pruner) OwnNamespace() *Leftover {
	for _, left := range p.Leftovers {
		if p.isOwnNamespace(left) && left.Action == rollout.Deleted {
			return left
		}
	}
	return nil
}
