package release

import (
	"slices"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
)

// guard keeps or lets go of a leftover that must not be deleted, as far as the object itself tells.
func (r *run) guard(left *leftover) {
	if !left.undecided() {
		return
	}
	live, kind := left.live, left.entry.ID.GroupKind()
	owner := ownership.Of(live)
	switch {
	case slices.ContainsFunc(r.items, func(it *item) bool { return it.entry.UID == live.UID }):
		left.untracked = true // one object under two API groups
	case owner == (ownership.Owner{}) && left.entry.Adopted && left.entry.Since > r.ledger.baseline():
		left.untracked = true // its adoption was recorded and never happened, or has been undone
	case owner == (ownership.Owner{}):
		left.keep("it does not bear the release's mark, so it is no longer tracked")
		left.untracked = true
	case owner != r.owner:
		left.keep("it now belongs to %s, so it is no longer tracked", owner)
		left.untracked = true
	case left.entry.UID != "" && left.entry.UID != live.UID:
		left.keep("someone has replaced it with another of the same name")
	case metav1.GetControllerOf(live) != nil:
		left.keep("its controller is %s %s", metav1.GetControllerOf(live).Kind, metav1.GetControllerOf(live).Name)
	case ownership.IsKept(live):
		left.keep("it is marked %s", ownership.KeepMark(live))
	case r.wants(left.entry.ID):
		left.keep("the revision was meant to have it, but could not write it")
	case left.entry.Adopted && (r.undo != nil || left.entry.Since > r.ledger.baseline()):
		left.keep("it was there before the release")
	case holdsData(kind) && !r.mayDeleteData(left):
		left.keep("it holds data; --delete-data would delete it")
	case deletesClaims(kind == statefulSetKind, live) && !r.mayDeleteData(left):
		left.keep("its claims would go with it; --delete-data would delete it")
	}
}

// A rollback deletes only the data of the revisions that it undoes.
func (r *run) mayDeleteData(left *leftover) bool {
	return r.options.DeleteData && (r.undo == nil || left.entry.Since > r.undo.after)
}

// deletesClaims reads a StatefulSet's own policy, which needs no right to list claims.
func deletesClaims(isStatefulSet bool, live *snapshot) bool {
	return isStatefulSet && gjson.GetBytes(live.raw, "spec.volumeClaimTemplates.#").Int() > 0 &&
		gjson.GetBytes(live.raw, "spec.persistentVolumeClaimRetentionPolicy.whenDeleted").Str == "Delete"
}
