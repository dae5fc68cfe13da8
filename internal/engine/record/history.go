package record

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// DefaultLimit is how many revisions a release keeps unless it is told otherwise.
const DefaultLimit = 10

// History is a release's record as a run found it. Its zero value is that of a new release.
type History struct {
	// Heads are those of the kept revisions, the oldest first.
	Heads []Head
	// Latest is nil for a new release.
	Latest *Revision
	// Jobs starts with what the record knows, and learns more as the run looks at the cluster.
	Jobs JobEnds
	// HelmRevision is the last revision of the Helm release that a new release takes over. The numbers go on from it.
	HelmRevision int
	// State is the metadata of the Secret that package syncstate keeps for the release, or nil.
	State *metav1.ObjectMeta

	entries map[manifest.ID]*Entry
	// lastGood holds the last good revision's entries. It is read only if failed revisions followed and there are Jobs.
	lastGood map[manifest.ID]*Entry
}

// ReadHistory reads a release's heads and its latest revision. If any head is unreadable, that is the error.
func ReadHistory(ctx context.Context, cluster *kube.Cluster, namespace, release string) (*History, error) {
	heads, state, err := HeadsAndState(ctx, cluster, namespace, release)
	if err != nil {
		return nil, fmt.Errorf("read the record of %s: %w", release, err)
	}
	if len(heads) == 0 {
		return &History{State: state}, nil
	}
	for _, head := range heads {
		if head.Err != nil {
			return nil, head.Err
		}
	}
	latest, err := LoadWithValues(ctx, cluster, heads[len(heads)-1])
	if err != nil {
		return nil, err
	}
	// A reader without the lock can list a revision as pending, and then load it with its verdict.
	heads[len(heads)-1] = latest.Head
	var good *Revision
	isJob := func(entry Entry) bool { return entry.ID.GroupKind() == kinds.Job }
	head, found := LastGood(heads, latest.Number)
	if found && head.Number == Baseline(heads) && slices.ContainsFunc(latest.Entries(), isJob) {
		good, err = Load(ctx, cluster, head)
		if err != nil {
			return nil, err
		}
	}
	history := NewHistory(heads, latest, good)
	history.State = state
	return history, nil
}

// NewHistory indexes revisions that have been read. The last good one may be nil.
func NewHistory(heads []Head, latest, lastGood *Revision) *History {
	h := &History{Heads: heads, Latest: latest, entries: Index(latest.Objects, latest.Leftovers)}
	if lastGood != nil {
		h.lastGood = Index(lastGood.Objects)
	}
	h.Jobs.ended = slices.Clone(latest.EndedJobs)
	for _, entry := range latest.Entries() {
		h.Jobs.Add(&entry, entry.Job)
	}
	return h
}

// Entries returns a copy of all that a revision tracks: its objects, and then its leftovers. It accepts nil.
func (r *Revision) Entries() []Entry {
	if r == nil {
		return nil
	}
	return slices.Concat(r.Objects, r.Leftovers)
}

// Index returns the entries by their IDs.
func Index(lists ...[]Entry) map[manifest.ID]*Entry {
	entries := map[manifest.ID]*Entry{}
	for _, list := range lists {
		for i := range list {
			entries[list[i].ID] = &list[i]
		}
	}
	return entries
}

// Entry returns what the latest revision says of an object, or nil.
func (h *History) Entry(id manifest.ID) *Entry { return h.entries[id] }

// LastGoodJob returns a Job as the last good revision had it, if failed revisions have followed that one, or nil.
func (h *History) LastGoodJob(id manifest.ID) *Entry { return h.lastGood[id] }

// NextNumber is the number of the revision that a run would add.
func (h *History) NextNumber() int {
	if h.Latest == nil {
		return h.HelmRevision + 1
	}
	return h.Latest.Number + 1
}

// Deployed returns the newest good revision, unless the release was deleted after it.
func (h *History) Deployed() (Head, bool) { return Deployed(h.Heads) }

// LastGood returns the newest good revision before the given one.
func LastGood(heads []Head, before int) (Head, bool) {
	for _, head := range slices.Backward(heads) {
		if head.Number < before && head.Status.Good() {
			return head, true
		}
	}
	return Head{}, false
}

// Baseline returns the last revision that was good or was a deletion, or 0. An object that joined after it was added
// only by runs that failed, so the release does not own it for good yet.
func Baseline(heads []Head) int {
	for _, head := range slices.Backward(heads) {
		if head.Status.Good() || head.Status == Removed && head.Description == DeleteDescription {
			return head.Number
		}
	}
	return 0
}

// Limit returns how many revisions a release keeps. An older record does not say, but a history that is longer than
// the default shows that the setting was at least that long.
func Limit(heads []Head) int {
	length := 0
	for i, head := range slices.Backward(heads) {
		if head.History > 0 {
			return head.History
		}
		if head.Number == heads[len(heads)-1].Number-(len(heads)-1-i) {
			length++
		}
	}
	return max(length, DefaultLimit)
}

// Expired splits heads into the revisions to keep and those past the limit. It always keeps the last good revision,
// the baseline, and the target of an unfinished rollback. A sync's earlier tries of the last input go whatever the limit.
func Expired(heads []Head) (keep, drop []Head) {
	from, to := earlierTries(heads)
	drop = slices.Clone(heads[from:to])
	heads = slices.Concat(heads[:from], heads[to:])
	good, _ := LastGood(heads, heads[len(heads)-1].Number+1)
	needed := []int{good.Number, Baseline(heads), UnfinishedTarget(heads)}
	firstKept := len(heads) - Limit(heads)
	for i, head := range heads {
		if i >= firstKept || slices.Contains(needed, head.Number) {
			keep = append(keep, head)
		} else {
			drop = append(drop, head)
		}
	}
	return keep, drop
}

// HasWholeInput reports whether a revision that was read with its values holds every object of its input. A rollback
// that did not end well may have left some out, and a Secret's values go with its namespace.
func (r *Revision) HasWholeInput() bool {
	lacksManifest := func(entry Entry) bool { return entry.Manifest == nil }
	if slices.ContainsFunc(r.Objects, lacksManifest) || slices.ContainsFunc(r.Hooks, lacksManifest) {
		return false
	}
	return r.Status.Good() || r.Description == ApplyDescription && r.Status != Removed
}
