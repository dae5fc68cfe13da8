package release

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

const deleteDescription = "delete"

// ledger is a release's record as a run found it, and the revision that the run adds. Without a release it is nil,
// and remembers nothing.
type ledger struct {
	cluster *kube.Cluster
	owner   ownership.Owner
	loaded  bool
	heads   []record.Head
	latest  *record.Revision // nil for a new release
	entries map[manifest.ID]*record.Entry
	// lastGoodEntries are those of the last good revision, if failed ones have followed it and there are Jobs.
	lastGoodEntries map[manifest.ID]*record.Entry
	ended           endedJobs

	// draft is this run's revision, once it has one. intentKnown is whether its stored form lists every item.
	draft       *record.Revision
	intentKnown bool
	// createdNamespace is the release's own, if this run made it to hold the lock.
	createdNamespace manifest.ID
}

func (l *ledger) load(ctx context.Context) (err error) {
	if l == nil || l.loaded {
		return nil
	}
	if l.heads, err = record.Heads(ctx, l.cluster, l.owner.Namespace, l.owner.Name); err != nil {
		return fmt.Errorf("read the record of %s: %w", l.owner.Name, err)
	}
	for _, head := range l.heads {
		if head.Err != nil {
			return head.Err
		}
	}
	l.entries = map[manifest.ID]*record.Entry{}
	if len(l.heads) > 0 {
		if l.latest, err = record.LoadWithValues(ctx, l.cluster, l.heads[len(l.heads)-1]); err != nil {
			return err
		}
		l.entries = index(l.latest.Objects, l.latest.Leftovers)
		l.ended.jobs = slices.Clone(l.latest.EndedJobs)
		for _, entry := range slices.Concat(l.latest.Objects, l.latest.Leftovers) {
			l.ended.add(&entry, entry.Job)
		}
		if err := l.loadLastGood(ctx); err != nil {
			return err
		}
	}
	l.loaded = true
	return nil
}

func (l *ledger) loadLastGood(ctx context.Context) error {
	head, found := lastGood(l.heads, l.latest.Number)
	isJob := func(entry record.Entry) bool { return entry.ID.GroupKind() == jobKind }
	if !found || head.Number != l.baseline() || !slices.ContainsFunc(slices.Concat(l.latest.Objects, l.latest.Leftovers), isJob) {
		return nil
	}
	revision, err := record.Load(ctx, l.cluster, head)
	if err == nil {
		l.lastGoodEntries = index(revision.Objects)
	}
	return err
}

func index(lists ...[]record.Entry) map[manifest.ID]*record.Entry {
	entries := map[manifest.ID]*record.Entry{}
	for _, list := range lists {
		for i := range list {
			entries[list[i].ID] = &list[i]
		}
	}
	return entries
}

func (l *ledger) entry(id manifest.ID) *record.Entry {
	if l == nil {
		return nil
	}
	return l.entries[id]
}

func (l *ledger) nextNumber() int {
	if l == nil || l.latest == nil {
		return 1
	}
	return l.latest.Number + 1
}

func (l *ledger) intentStale() {
	if l != nil {
		l.intentKnown = false
	}
}

// lastGood returns the newest good revision before the given one.
func lastGood(heads []record.Head, before int) (record.Head, bool) {
	for _, head := range slices.Backward(heads) {
		if head.Number < before && head.Status.Good() {
			return head, true
		}
	}
	return record.Head{}, false
}

// recordIntent stores all that the run may create before it creates any, so that a killed run orphans nothing.
func (r *run) recordIntent(ctx context.Context) error {
	if r.ledger == nil || r.ledger.intentKnown {
		return nil
	}
	err := r.save(ctx, record.Pending)
	r.ledger.intentKnown = err == nil
	return err
}

// inventory is everything that the release tracks at this moment.
func (r *run) inventory() (objects, leftovers []record.Entry) {
	listed := map[manifest.ID]bool{}
	for _, it := range r.items {
		if it.step == unserved || it.restores != nil || it.refusal != nil {
			continue
		}
		entry := it.entry
		if it.pending() && r.allowsRecreate(it) && (it.step == unchecked || it.action == rollout.Recreated) {
			entry.UID = ""
		}
		objects, listed[it.id] = append(objects, entry), true
	}
	for _, left := range r.leftovers {
		listed[left.entry.ID] = listed[left.entry.ID] || left.untracked
	}
	if latest := r.ledger.latest; latest != nil {
		for _, entry := range slices.Concat(latest.Objects, latest.Leftovers) {
			if listed[entry.ID] {
				continue
			}
			entry.Fields, entry.Wanted = "", r.wants(entry.ID)
			// After a failure the input is likely to be reverted, and must not run its Jobs again.
			if draft := r.ledger.draft; entry.ID.GroupKind() != jobKind || draft == nil || draft.Status.Good() || draft.Status == record.Removed {
				entry.Manifest = nil
			}
			// No good revision has had it, and this one has not either. So it stays one to put back, never to delete.
			if draft := r.ledger.draft; draft != nil && entry.Adopted && entry.Since > r.ledger.baseline() {
				entry.Since = draft.Number + 1
			}
			leftovers = append(leftovers, entry)
		}
	}
	return objects, leftovers
}

// wants reports whether an object is in the input, or was in that of the revision being restored.
func (r *run) wants(id manifest.ID) bool {
	if it := r.byID[id]; it != nil {
		return it.restores == nil
	}
	return r.undo != nil && slices.ContainsFunc(r.undo.target.Leftovers, func(entry record.Entry) bool { return entry.ID == id && entry.Wanted })
}

// changesNothing reports whether the run so far is only a repeat of the latest revision, and that one was good.
func (r *run) changesNothing() bool {
	latest := r.ledger.latest
	if r.ledger.draft != nil || latest == nil || !latest.Status.Good() || len(latest.Objects) != len(r.items) {
		return false
	}
	return !slices.ContainsFunc(r.items, func(it *item) bool {
		last := r.ledger.entry(it.id)
		return last == nil || !bytes.Equal(last.Manifest, it.entry.Manifest) || it.pending() || it.action != rollout.Unchanged
	})
}

func (r *run) save(ctx context.Context, status record.Status) error {
	l := r.ledger
	if l.draft == nil {
		l.draft = &record.Revision{Head: record.Head{Release: l.owner.Name, Namespace: l.owner.Namespace, Number: l.nextNumber(), Description: r.description()}}
	}
	l.draft.Status = status
	r.fill(l.draft)
	return r.write(ctx, func(ctx context.Context) error { return record.Save(ctx, r.cluster, l.draft) })
}

// fill writes into a revision, whose status is set, all that the run knows.
func (r *run) fill(revision *record.Revision) {
	revision.Objects, revision.Leftovers = r.inventory()
	revision.EndedJobs = r.endedJobsBeside(revision.Objects, revision.Status)
	revision.History = cmp.Or(r.options.History, historyOf(r.ledger.heads))
}

// historyOf returns how many revisions a release keeps. An older record does not say, but a longer history than
// the default shows that the setting was at least that long.
func historyOf(heads []record.Head) int {
	length := 0
	for i, head := range slices.Backward(heads) {
		if head.History > 0 {
			return head.History
		}
		if head.Number == heads[len(heads)-1].Number-(len(heads)-1-i) {
			length++
		}
	}
	return max(length, DefaultHistory)
}

func (r *run) description() string {
	switch {
	case r.deleting:
		return deleteDescription
	case r.undo == nil:
		return "apply"
	case r.undo.target.Number == 0:
		return "rollback to before the release"
	default:
		return fmt.Sprintf(rollbackDescription, r.undo.target.Number)
	}
}

// conclude stores how the run ended, and returns the revision that it stands as.
func (r *run) conclude(ctx context.Context, status record.Status) (int, error) {
	l := r.ledger
	if !r.changesNothing() {
		if err := r.save(ctx, status); err != nil {
			return l.draft.Number, err
		}
		r.trim(ctx, append(l.heads, l.draft.Head))
		return l.draft.Number, nil
	}
	// What was learnt of the same revision is noted in place, and a revision that was good stays so.
	amended := record.Revision{Head: l.latest.Head}
	if status == record.Healthy {
		amended.Status = status
	}
	r.fill(&amended)
	if amended.Status == l.latest.Status && amended.History == historyOf(l.heads) && slices.Equal(amended.EndedJobs, l.latest.EndedJobs) &&
		sameEntries(amended.Objects, l.latest.Objects) && sameEntries(amended.Leftovers, l.latest.Leftovers) {
		return amended.Number, nil
	}
	if err := r.write(ctx, func(ctx context.Context) error { return record.Save(ctx, r.cluster, &amended) }); err != nil {
		return amended.Number, err
	}
	r.trim(ctx, append(slices.Clone(l.heads[:len(l.heads)-1]), amended.Head))
	return amended.Number, nil
}

func sameEntries(a, b []record.Entry) bool {
	return reflect.DeepEqual(index(a), index(b))
}

// trim drops the oldest revisions, but never the last good one, the baseline, or the target of an unfinished rollback.
// Failing to is no reason to fail the run.
func (r *run) trim(ctx context.Context, heads []record.Head) {
	good, _ := lastGood(heads, heads[len(heads)-1].Number+1)
	firstKept, needed := len(heads)-historyOf(heads), []int{good.Number, baselineOf(heads), unfinishedTarget(heads)}
	var keep, drop []record.Head
	for i, head := range heads {
		if i >= firstKept || slices.Contains(needed, head.Number) {
			keep = append(keep, head)
		} else {
			drop = append(drop, head)
		}
	}
	err := r.write(ctx, func(ctx context.Context) error { return record.Trim(ctx, r.cluster, keep, drop) })
	if err != nil && !errors.Is(err, context.Canceled) {
		r.warn(manifest.ID{}, "old records of %s were not removed: %s", r.owner.Name, strings.SplitN(err.Error(), "\n", 2)[0])
	}
}

// baseline is the last revision that took full charge of what it tracked, or 0: a good one, or a deletion.
func (l *ledger) baseline() int { return baselineOf(l.heads) }

func baselineOf(heads []record.Head) int {
	for _, head := range slices.Backward(heads) {
		if head.Status.Good() || head.Status == record.Removed && head.Description == deleteDescription {
			return head.Number
		}
	}
	return 0
}
