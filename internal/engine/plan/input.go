package plan

import (
	"fmt"
	"slices"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Input is all that the planner knows. The planner changes none of it.
type Input struct {
	Options Options
	// Owner is the release. It is zero for an apply without one.
	Owner ownership.Owner
	// Bundle holds the objects that should exist after the run.
	Bundle []Object
	// Hooks are those of all events. The planner picks the ones to run.
	Hooks []Object
	// Origin and Details are to be stored with the revision. The planner and the executor complete the origin.
	Origin  record.Origin
	Details record.Details
	History *record.History
	Live    State
	// Lookups holds the leftovers that have been looked up already. The rest are looked up when they are pruned.
	Lookups map[manifest.ID]*Lookup
	// Target is set for a rollback. The bundle then holds the target's objects.
	Target *Target
	// Canary is set for an apply whose options ask for one, once it has been read.
	Canary *CanaryInput
	// RestartMarker is a random value, for the pod templates that have to roll because their configuration changed.
	RestartMarker string
	// CreatedNamespace is set if this run has already made the release's Namespace, to hold its lock.
	CreatedNamespace bool
	// LacksNamespace is set in a dry run if the real run would create the namespace, although the bundle lacks it.
	LacksNamespace bool
}

// ForLatePlanning returns the input without the manifests that [Writes] never reads, so that they can leave memory.
func (in Input) ForLatePlanning() Input {
	in.Bundle = slices.Clone(in.Bundle)
	for i := range in.Bundle {
		if object := &in.Bundle[i]; !object.Is(kinds.CustomResourceDefinition) && !object.Is(kinds.HorizontalPodAutoscaler) {
			object.Manifest = nil
		}
	}
	return in
}

// Target is where a rollback goes.
type Target struct {
	// Revision is empty, with the number 0, if the release had no good revision.
	Revision *record.Revision
	// After is the last revision whose additions stay. Objects that joined later are deleted or put back.
	After int
	// Checkpoint is set for an automatic rollback.
	Checkpoint *record.Checkpoint
}

// State is what was read from the cluster.
type State struct {
	// Objects holds the bundle's live objects. One that does not exist is absent.
	Objects map[manifest.ID]*Live
	// Autoscalers are listed by namespace. A namespace where they may not be listed is absent.
	Autoscalers map[string][]*autoscalingv1.HorizontalPodAutoscaler
}

// NeedsContent is the error for live objects of which the input has only the metadata. Read them whole, and plan again.
// The planner asks only for the objects that the record does not prove unchanged, so an unchanged release costs no reads.
type NeedsContent []manifest.ID

func (ids NeedsContent) Error() string {
	return fmt.Sprintf("the plan needs the content of %d live objects", len(ids))
}

// planner is an Input with its indexes, and the notices that planning has produced.
type planner struct {
	Input
	inBundle map[manifest.ID]bool
	// crds holds the bundle's CRDs, by the kind that each defines.
	crds map[schema.GroupKind]manifest.ID
	// targetEntries are the objects of a rollback's target.
	targetEntries map[manifest.ID]*record.Entry
	// checkpoint is set in an automatic rollback.
	checkpoint *record.Checkpoint
	notices    []rollout.Event
}

func newPlanner(in Input) *planner {
	p := &planner{Input: in, inBundle: make(map[manifest.ID]bool, len(in.Bundle)), crds: map[schema.GroupKind]manifest.ID{}}
	for i := range in.Bundle {
		object := &in.Bundle[i]
		p.inBundle[object.ID] = true
		if object.Is(kinds.CustomResourceDefinition) {
			p.crds[DefinedKind(object.Manifest)] = object.ID
		}
	}
	if in.Target != nil {
		p.targetEntries = record.Index(in.Target.Revision.Objects)
		p.checkpoint = in.Target.Checkpoint
	}
	return p
}

func (p *planner) isRollback() bool          { return p.Target != nil }
func (p *planner) isAutomaticRollback() bool { return p.checkpoint != nil }

func (p *planner) infof(id manifest.ID, format string, args ...any) {
	p.notices = append(p.notices, rollout.Event{Type: rollout.EventInfo, Object: id, Message: fmt.Sprintf(format, args...)})
}

func (p *planner) warnf(id manifest.ID, format string, args ...any) {
	p.notices = append(p.notices, rollout.Event{Type: rollout.EventWarning, Object: id, Message: fmt.Sprintf(format, args...)})
}
