// Package plan decides what a run will do. Its functions do no I/O: they take the bundle, the release's record and
// the live objects, and return a [Plan], which is a plain value. Package execute carries it out, or previews it.
//
// An apply, a rollback, an automatic rollback, a repair and a deletion differ only in their plans.
package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Plan is what a run will do: its phases in order, and then a prune.
type Plan struct {
	Phases []Phase
	// Canary is also the gate of one phase. It is nil if the run has none, and CanarySkipped then says why, if it was asked for.
	Canary        *canary.Canary
	CanarySkipped string
	// OnFailure are the hooks to run if a phase does not pass.
	OnFailure Hooks
	// HookRuns are those of an earlier run with the same input, which this one finishes.
	HookRuns []record.HookRun
	// Prune runs once every phase has passed. It is nil without a release.
	Prune *Prune
	// Leftovers are the objects that the release tracks and the bundle lacks. Every Prune step works on them.
	Leftovers []Leftover
	// Revision says how the run is recorded. It is nil if the run adds no revision.
	Revision *Revision

	Content Content
	// LacksNamespace is that of [Input].
	LacksNamespace bool
	// Expected is that of [Options].
	Expected []manifest.ID
	// Preflight has the server dry-run every write before the first one is made.
	Preflight bool
	// BestEffort skips an object that the server rejects, and goes on with the rest. It is for an automatic
	// rollback, which has nobody to ask.
	BestEffort bool
	// BadConfigSince is when the run that is being undone began. Older pods never saw its ConfigMaps and Secrets.
	BadConfigSince time.Time

	// Notices are shown to the user before anything is written.
	Notices []rollout.Event
	// Errors are mistakes in the input. With any, the executor writes nothing, and only dry-runs to find the others.
	Errors manifest.Errors
}

// Phase is a list of steps, then hooks, and then the gate that must pass before the next phase starts.
type Phase struct {
	// Title is shown as the phase starts, if it is set and the phase has something to write.
	Title string
	Steps []Step
	Hooks Hooks
	// Gate may be nil. What the steps did is then judged by the next phase that has one.
	Gate gate.Gate
	// JudgesAll makes the gate judge the workloads of the earlier phases again, since a later write can break them.
	JudgesAll bool
}

// Step is one of [WriteObjects], [DeleteObjects], [AwaitHooks], [StartCanary], [RemoveCanary], [Prune], [Disown] and [Forget].
type Step interface{ isStep() }

// WriteObjects applies objects, stage by stage.
type WriteObjects []Write

// DeleteObjects deletes objects that the planner has seen, by their UIDs.
type DeleteObjects []Deletion

// Deletion is one object to delete.
type Deletion struct {
	ID       manifest.ID
	UID      types.UID
	Resource *kube.Resource
	// Reason is shown to the user.
	Reason string
}

// Prune deletes the plan's leftovers, except those that a guard keeps. The guards look at the cluster when the
// step's turn comes, since the rollout changes which objects are in use.
type Prune struct {
	// Action is what the result calls a deleted object.
	Action rollout.Action
	// BeforeVerdict leaves an object that pods still use for a later prune, since those pods are about to be replaced.
	BeforeVerdict bool
	// Foreground makes a workload stay until its pods have gone, so that a gate can wait for both.
	Foreground bool
	// OwnNamespace lets the Namespace that holds the record go too. A later [Forget] deletes it.
	OwnNamespace bool
}

// AwaitHooks waits until the hooks that a run with another input left have ended, however they end.
type AwaitHooks []record.HookRun

// StartCanary makes the copies of the plan's canary, without pods.
type StartCanary struct{}

// RemoveCanary deletes those copies. The executor does that too if the run ends before this step.
type RemoveCanary struct{}

// Disown takes the release's mark off all its objects, and leaves them in the cluster. If the release was adopted
// from Helm, they go back to Helm with its record.
type Disown struct{}

// Forget removes the release's record, and then its own Namespace if a prune let that go.
// An object that the server refused to delete makes the verdict Failed.
type Forget struct {
	// Remains is stored in place of the history if some objects were kept, to go on tracking them.
	Remains Revision
}

func (WriteObjects) isStep()  {}
func (DeleteObjects) isStep() {}
func (AwaitHooks) isStep()    {}
func (StartCanary) isStep()   {}
func (RemoveCanary) isStep()  {}
func (Disown) isStep()        {}
func (Prune) isStep()         {}
func (Forget) isStep()        {}

// Revision is what the executor needs in order to record a run.
type Revision struct {
	Description string
	// Limit is how many revisions to keep. Zero means as many as before.
	Limit int
	// RemembersJobs stores the Jobs that have ended, so that they are not run again.
	RemembersJobs bool
	// SupersedesJobs makes a good revision forget the earlier Jobs whose names it reuses.
	SupersedesJobs bool
	// ErrorInterrupts records a run that an error stopped as interrupted, so that the next rollback finishes it.
	ErrorInterrupts bool
	// RollbackOnFailure stores a checkpoint with a failure, which says that a rollback is owed.
	RollbackOnFailure bool
	// Checkpoint is that of the failure which this run undoes. It is stored until the run reaches a verdict.
	Checkpoint *record.Checkpoint
}

// Content is what a revision stores beside its objects.
type Content struct {
	Origin  record.Origin
	Details record.Details
	Hooks   []record.Entry
	// IsNew asks for a new revision even if no object changes, since the chart, its values or the hooks do.
	IsNew bool
}

// Owners lists the Landfall releases whose live objects the plan writes, each once.
func (p Plan) Owners() (owners []ownership.Owner) {
	for _, w := range p.Writes() {
		if w.IsPending() && w.Live != nil && !slices.Contains(owners, ownership.Marked(w.Live)) {
			owners = append(owners, ownership.Marked(w.Live))
		}
	}
	return slices.DeleteFunc(owners, func(owner ownership.Owner) bool { return owner.Name == "" })
}

// Writes returns those of all phases.
func (p Plan) Writes() (all []*Write) {
	for _, phase := range p.Phases {
		for _, step := range phase.Steps {
			writes, _ := step.(WriteObjects)
			for i := range writes {
				all = append(all, &writes[i])
			}
		}
	}
	return all
}

// Prunes returns the prune steps of all phases, and then the final one.
func (p Plan) Prunes() []Prune {
	var prunes []Prune
	for _, phase := range p.Phases {
		for _, step := range phase.Steps {
			if prune, ok := step.(Prune); ok {
				prunes = append(prunes, prune)
			}
		}
	}
	if p.Prune != nil {
		prunes = append(prunes, *p.Prune)
	}
	return prunes
}
