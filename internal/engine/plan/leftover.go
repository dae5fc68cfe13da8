package plan

import (
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

// Leftover is an object that the release tracks and the bundle lacks.
type Leftover struct {
	record.Entry
	// Lookup is nil until the live object has been looked up.
	Lookup *Lookup
	// StillWanted is set if the revision that a rollback restores was meant to have the object, and could not write it.
	StillWanted bool
	// Unconfirmed is set for an adopted object that only failed revisions have had.
	Unconfirmed bool
	// Borrowed is set for an adopted object that is not the release's to delete.
	Borrowed bool
	// MayRestore is set if the run should put a borrowed object back as it was before the release took it.
	MayRestore bool
	// MayDeleteData allows the deletion even if data goes with it.
	MayDeleteData bool
	// Spared is set if the user has confirmed a plan that does not delete the object.
	Spared bool
}

// Lookup is what the cluster said of a leftover.
type Lookup struct {
	// Resource is nil if the kind is not served.
	Resource *kube.Resource
	// Live is nil if the object is gone or unreadable.
	Live *Live
	// Unreadable says why it is not known whether the object exists.
	Unreadable string
}

// Leftovers returns the objects that the release tracks and the input's bundle lacks.
func Leftovers(in Input) []Leftover { return newPlanner(in).leftovers() }

func (p *planner) leftovers() []Leftover {
	var leftovers []Leftover
	for _, entry := range p.History.Latest.Entries() {
		// An object that has become a hook is dropped from the record, and not deleted.
		if !p.inBundle[entry.ID] && !p.isHook(entry.ID) {
			leftovers = append(leftovers, p.leftover(entry))
		}
	}
	return leftovers
}

func (p *planner) leftover(entry record.Entry) Leftover {
	left := Leftover{Entry: entry, Lookup: p.Lookups[entry.ID], MayDeleteData: p.Options.DeleteData}
	left.Unconfirmed = entry.Adopted && entry.Since > record.Baseline(p.History.Heads)
	if !p.isRollback() {
		left.Borrowed = left.Unconfirmed
		left.MayRestore = left.Unconfirmed
		return left
	}
	// A rollback puts back only the objects, and deletes only the data, of the revisions that it undoes.
	isUndone := entry.Since > p.Target.After
	left.Borrowed = entry.Adopted
	left.MayRestore = entry.Adopted && isUndone
	left.MayDeleteData = left.MayDeleteData && isUndone
	left.StillWanted = slices.ContainsFunc(p.Target.Revision.Leftovers, func(other record.Entry) bool {
		return other.ID == entry.ID && other.Wanted
	})
	return left
}

// NeedsRestoring reports whether a leftover that has been looked up is to be put back as it was before the release.
func (l Leftover) NeedsRestoring(owner ownership.Owner) bool {
	if !l.MayRestore || l.Before == nil || l.Lookup.Resource == nil || l.Lookup.Unreadable != "" {
		return false
	}
	live := l.Lookup.Live
	// To put back a Job that was replaced would run it again.
	isJob := l.ID.GroupKind() == kinds.Job
	if live.IsGone() {
		// With no UID on record, a run was killed as it recreated the object. With one, someone else has deleted it.
		return l.UID == "" && !isJob
	}
	if isJob && string(live.UID) != gjson.GetBytes(l.Before, "metadata.uid").Str {
		return false
	}
	return ownership.Marked(live) == owner || ownership.Applied(live.ManagedFields, owner.Manager()) != nil
}

// Decision is what a guard says of a leftover. Its zero value allows the deletion.
type Decision struct {
	// Keep is the reason to show for keeping the object.
	Keep string
	// Untrack drops the object from the record.
	Untrack bool
	// Disown takes the release's mark off the object, so that another release can have it.
	Disown bool
}

// MayDelete reports whether the guard found no reason against the deletion.
func (d Decision) MayDelete() bool { return d == Decision{} }

// Guard decides whether a leftover may be deleted, as far as the live object itself tells.
// Package prune adds the guards that have to look at other objects.
func (l Leftover) Guard(release ownership.Owner, live *Live) Decision {
	owner := ownership.Of(live)
	unowned := owner == ownership.Owner{}
	controller := metav1.GetControllerOf(live)
	switch {
	case unowned && l.Unconfirmed:
		return Decision{Untrack: true} // Its adoption was recorded and never happened, or has been undone.
	case unowned:
		return Decision{Keep: "it does not bear the release's mark, so it is no longer tracked", Untrack: true}
	case owner != release:
		return Decision{Keep: fmt.Sprintf("it now belongs to %s, so it is no longer tracked", owner), Untrack: true}
	case l.UID != "" && l.UID != live.UID:
		return Decision{Keep: "someone has replaced it with another of the same name"}
	case l.Keep == record.ChartCRD:
		return Decision{Keep: "it comes from the chart's crds/ folder, which is never pruned", Untrack: true, Disown: true}
	case l.Keep == record.NoPrune:
		return Decision{Keep: "it has the sync option Prune=false"}
	case controller != nil:
		return Decision{Keep: fmt.Sprintf("its controller is %s %s", controller.Kind, controller.Name)}
	case ownership.IsKept(live):
		return Decision{Keep: "it is marked " + ownership.KeepMark(live)}
	case l.StillWanted:
		return Decision{Keep: "the revision was meant to have it, but could not write it"}
	case l.Borrowed:
		return Decision{Keep: "it was there before the release"}
	case kinds.HoldsData(l.ID.GroupKind()) && !l.MayDeleteData:
		return Decision{Keep: "it holds data; --delete-data would delete it"}
	case DeletesClaims(l.ID.GroupKind(), live) && !l.MayDeleteData:
		return Decision{Keep: "its claims would go with it; --delete-data would delete it"}
	case l.Spared:
		return Decision{Keep: "the plan that was confirmed keeps it"}
	}
	return Decision{}
}

// DeletesClaims reports whether the object is a StatefulSet whose claims go with it.
// It reads the StatefulSet's own policy, so it needs no permission to list claims.
func DeletesClaims(kind schema.GroupKind, live *Live) bool {
	return kind == kinds.StatefulSet && live.Get("spec.volumeClaimTemplates.#").Int() > 0 &&
		live.Get("spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete"
}
