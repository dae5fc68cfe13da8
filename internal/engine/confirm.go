package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/execute"
	"github.com/landfall-dev/landfall/internal/engine/lease"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// ErrPlanChanged means that a rollback would no longer do what its preview showed.
var ErrPlanChanged = errors.New("the release has changed since this rollback was previewed")

// Preview is what a rollback would do, for someone to confirm.
type Preview struct {
	Result  *rollout.Result
	Changes []execute.Change
	Effects []execute.Effect
	// Latest is the revision that the rollback would leave, and Target the one that it would go to.
	Latest, Target record.Head
	// SuspendsSync is set if a sync keeps the release, and is not suspended yet.
	SuspendsSync bool
	// LockHolder names the run that has the release's lock, if any.
	LockHolder string

	heads []record.Head
}

// PreviewRollback is [Diff] for a [Rollback].
func PreviewRollback(ctx context.Context, cluster *kube.Cluster, number int, options plan.Options) (*Preview, error) {
	options.DryRun = true
	r, err := open(ctx, cluster, options)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	executor, err := r.plan(ctx, Rollback(number))
	if err != nil {
		return nil, r.RedactError(err)
	}
	history := r.in.History
	preview := &Preview{Latest: history.Latest.Head, Target: r.in.Target.Revision.Head, heads: history.Heads}
	preview.Result, preview.Changes, err = executor.Diff(ctx)
	if err != nil {
		return nil, r.RedactError(err)
	}
	preview.Effects = executor.Effects()
	standing, err := standingOf(r.Owner, history.Heads, history.State)
	preview.SuspendsSync = err == nil && standing.IsSynced && !standing.IsSuspended()
	holder, err := lease.Read(ctx, cluster, r.Owner.Namespace, lease.OfRelease(r.Owner.Name))
	if holder.IsAlive {
		preview.LockHolder = holder.Name
	}
	if errors.Is(err, kube.ErrForbidden) { // A run can take a lock that is free without reading it.
		return preview, nil
	}
	return preview, err
}

// Fingerprint identifies the plan. It changes with the latest revision, with that one's verdict, and with the effects.
// A revision that is pending counts the same as one that was interrupted, since a rollback interrupts a sync to get the lock.
//
// An object may hold a copy of a Secret's value. The UIDs of the records keep all who may not read Secrets from guessing at it.
func (p *Preview) Fingerprint() string {
	status := p.Latest.Status
	text, _ := json.Marshal([]any{p.Latest.UID(), status.Complete(), status.Good(), p.Target.UID(), p.Effects}) // all are plain data
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// Approval is a plan that was found to be the confirmed one. A later attempt goes by it, since the fingerprint changes with
// the first write. Jobs store it.
type Approval struct {
	// Latest is the number of the revision that was the latest then, and Target the UID of the target's record.
	Latest  int              `json:"latest"`
	Target  types.UID        `json:"target"`
	Effects []execute.Effect `json:"effects"`
}

// Confirmation binds a rollback to a preview.
type Confirmation struct {
	Fingerprint string
	// Earlier is what an earlier attempt saved, if any. Save is called before the first write, and may be nil.
	Earlier *Approval
	Save    func(*Approval) error
}

// ConfirmedRollback is [Rollback], but it ends with [ErrPlanChanged] before any write unless its plan is the confirmed one.
func ConfirmedRollback(number int, confirmation Confirmation) Operation {
	return func(ctx context.Context, r *run) (plan.Plan, error) {
		check := func(ctx context.Context) (*Approval, error) {
			options := r.in.Options
			options.Progress, options.Policy.Checks = nil, nil
			preview, err := PreviewRollback(ctx, r.Cluster, number, options)
			if err != nil {
				return nil, err
			}
			return confirmation.Check(preview)
		}
		// A rollback that will be refused must neither wait for the lock, nor have a sync give it up.
		planning, refuse := context.WithCancelCause(ctx)
		defer refuse(nil)
		whenLocked := r.WhenLocked
		r.WhenLocked = func(ctx context.Context) {
			if _, err := check(ctx); errors.Is(err, ErrPlanChanged) {
				refuse(err)
			} else if whenLocked != nil {
				whenLocked(ctx)
			}
		}
		p, err := Rollback(number)(planning, r)
		r.WhenLocked = whenLocked
		if cause := context.Cause(planning); errors.Is(cause, ErrPlanChanged) {
			return p, cause
		} else if err != nil {
			return p, err
		}
		// The check comes after the planning, so that it sees every edit that the plan has seen.
		approval, err := check(ctx)
		if err != nil {
			return p, err
		}
		// The guards are asked again after the rollout, and may by then allow more than they did in the preview.
		approved := approval.byObject()
		for i, left := range p.Leftovers {
			p.Leftovers[i].Spared = approved[left.ID].Action != rollout.Pruned
		}
		if confirmation.Save != nil {
			err = confirmation.Save(approval)
		}
		return p, err
	}
}

// Check returns [ErrPlanChanged] unless the preview is the confirmed one, or what an earlier attempt has left of that.
func (c Confirmation) Check(now *Preview) (*Approval, error) {
	// A revision is saved before its writes, so an attempt that has saved none has changed nothing.
	if c.Earlier != nil && now.Latest.Number != c.Earlier.Latest {
		if change := c.Earlier.foreignChange(now); change != "" {
			return nil, fmt.Errorf("%w: %s while the rollback was cut off, so it was not taken up again", ErrPlanChanged, change)
		}
		return c.Earlier, nil
	}
	if now.Fingerprint() != c.Fingerprint {
		return nil, fmt.Errorf("%w, so nothing was rolled back", ErrPlanChanged)
	}
	return &Approval{Latest: now.Latest.Number, Target: now.Target.UID(), Effects: now.Effects}, nil
}

// foreignChange names something that the rollback itself cannot have done since the approval, or returns "".
func (a *Approval) foreignChange(now *Preview) string {
	isForeign := func(head record.Head) bool {
		return head.Number > a.Latest && head.RollbackTarget() != now.Target.Number
	}
	if now.Target.UID() != a.Target || slices.ContainsFunc(now.heads, isForeign) {
		return "another revision was applied"
	}
	approved := a.byObject()
	for _, effect := range now.Effects {
		before := approved[effect.ID]
		switch {
		case effect == before, effect.Hook != "":
		case effect.Action == rollout.Created && before.Action == rollout.Recreated: // It was cut off between the two.
		case effect.Action == rollout.Pruned && before.Action != rollout.Pruned: // It is spared.
		case effect.Action != rollout.Created && effect.Loss == "":
		default:
			return effect.ID.Short() + " was changed"
		}
	}
	return ""
}

func (a *Approval) byObject() map[manifest.ID]execute.Effect {
	effects := map[manifest.ID]execute.Effect{}
	for _, effect := range a.Effects {
		if effect.Hook == "" {
			effects[effect.ID] = effect
		}
	}
	return effects
}
