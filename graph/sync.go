package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// Sync is what the sync that keeps a release has stored about it.
type Sync struct {
	// State is synced, progressing, waiting, retrying, held, pruneHeld, suspended, orphaned, blocked or unreadable.
	State string `json:"state"`
	// Source is zero until the sync's first run of the release has stored it.
	Source      SyncSource `json:"source,omitzero"`
	Environment string     `json:"environment,omitempty"`
	// Commit brought the last input that had a good verdict. Later commits may have left the release as it was.
	Commit string `json:"commit,omitempty"`
	// Attempt is a newer input that has not had a good verdict.
	Attempt    *SyncAttempt `json:"attempt,omitempty"`
	Suspension *Suspension  `json:"suspension,omitempty"`
	// Dropped is the first commit whose landfall.yaml no longer had the release.
	Dropped string `json:"dropped,omitempty"`
	// Problem says why the state is blocked or unreadable.
	Problem string `json:"problem,omitempty"`
	// NoRepair is set if drift is only reported.
	NoRepair bool `json:"noRepair,omitempty"`
	// Drift is the latest that the sync saw, the oldest first.
	Drift []SyncDrift `json:"drift,omitempty"`
}

// SyncSource names a sync, and says what it follows.
type SyncSource struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	URL       string `json:"url"`
	Ref       string `json:"ref,omitempty"`
	Path      string `json:"path,omitempty"`
	// Commit is the newest that was fetched and valid. Problem says why the source cannot be used now.
	// Both are empty if the user may not read the sync's status.
	Commit       string    `json:"commit,omitempty"`
	Problem      string    `json:"problem,omitempty"`
	ProblemSince time.Time `json:"problemSince,omitzero"`
}

// SyncAttempt is an input that is under way, waits or has failed.
type SyncAttempt struct {
	// State is progressing, waiting, retrying, held or pruneHeld. It stays while the release is suspended.
	State   string    `json:"state"`
	Commit  string    `json:"commit,omitempty"`
	Cause   string    `json:"cause,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	Tries   int       `json:"tries,omitempty"`
	NextTry time.Time `json:"nextTry,omitzero"`
}

// Suspension says who stopped a sync's writes to a release.
type Suspension struct {
	By     string    `json:"by,omitempty"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
}

// SyncDrift is a change to one object that a sync saw. It holds no value.
type SyncDrift struct {
	Object  manifest.ID `json:"object"`
	Fields  []string    `json:"fields,omitempty"`
	Deleted bool        `json:"deleted,omitempty"`
	// By are the field managers that wrote the fields.
	By []string  `json:"by,omitempty"`
	At time.Time `json:"at"`
	// Outcome is repaired, resolved, reported, contested or repairFailed.
	Outcome string `json:"outcome"`
	Message string `json:"message,omitempty"`
}

// Synced returns the releases that a sync keeps in a namespace, or in all if it is empty. It makes one request, and reads
// neither their records nor the syncs' statuses. So only the names and Sync are set, and a Source has no Commit or Problem.
func Synced(ctx context.Context, cluster *kube.Cluster, namespace string) ([]Info, error) {
	found, err := readStore(ctx, cluster, Ref{Namespace: namespace, Tool: Landfall})
	var synced []Info
	for _, l := range found {
		if l.sync != nil {
			synced = append(synced, l.info(Revision{}))
		}
	}
	return synced, err
}

// withSyncs gives Landfall's releases their sync states, and adds those that have nothing else.
func withSyncs(found []*listedRelease, states []*metav1.ObjectMeta) []*listedRelease {
	stored := map[Ref]*metav1.ObjectMeta{}
	for _, meta := range states {
		_, name, _ := record.ReleaseOf(meta.Labels)
		stored[Ref{Namespace: meta.Namespace, Name: name, Tool: Landfall}] = meta
	}
	for _, l := range found {
		l.sync = syncOf(stored[l.Ref], l.heads)
		delete(stored, l.Ref)
	}
	for ref, meta := range stored {
		if sync := syncOf(meta, nil); sync != nil {
			found = append(found, &listedRelease{Ref: ref, sync: sync})
		}
	}
	return found
}

// syncOf returns nil for a release that no sync keeps. The state is nil if none is stored.
func syncOf(stored *metav1.ObjectMeta, heads []head) *Sync {
	state, err := syncstate.From("", "", stored)
	if err != nil {
		return &Sync{State: statusUnreadable, Problem: err.Error()}
	}
	// A run that ends quickly stores only its result, so until then it shows only in the record.
	if len(heads) > 0 && state.Attempt == nil {
		if newest := heads[len(heads)-1].landfall; newest.BySync() && newest.Status == record.Pending {
			state.Attempt = &syncstate.Attempt{Input: syncstate.Input{Commit: newest.Origin.Commit}, Phase: syncstate.Progressing}
		}
	}
	if state.Sync == nil && state.Suspension == nil && (state.Attempt == nil || state.Attempt.Phase != syncstate.Progressing) {
		return nil
	}
	s := &Sync{
		State: string(state.Phase()), Environment: state.Environment, Suspension: (*Suspension)(state.Suspension),
		Dropped: state.Dropped, NoRepair: state.NoRepair,
	}
	if by := state.Sync; by != nil {
		s.Source = SyncSource{Name: by.Name, Namespace: by.Namespace, URL: by.URL, Ref: by.Ref, Path: by.Path}
	}
	if state.Applied != nil {
		s.Commit = state.Applied.Commit
	}
	if a := state.Attempt; a != nil {
		s.Attempt = &SyncAttempt{State: string(a.Phase), Commit: a.Commit, Cause: a.Cause, Since: a.Since, Tries: a.Tries, NextTry: a.NextTry}
	}
	for _, d := range state.Drift {
		s.Drift = append(s.Drift, SyncDrift{
			Object: d.Object, Fields: d.Fields, Deleted: d.Deleted, By: d.By, At: d.At, Outcome: string(d.Outcome), Message: d.Message,
		})
	}
	return s
}

// addSyncStatus reads the status of each sync once, and tells its releases. It returns a warning for one that cannot be read.
func addSyncStatus(ctx context.Context, cluster *kube.Cluster, found ...*listedRelease) ([]string, error) {
	var syncs []syncstate.Sync
	bySync := map[syncstate.Sync][]*listedRelease{}
	for _, l := range found {
		if l.sync == nil || l.sync.Source.Name == "" {
			continue
		}
		id := syncstate.Sync{Name: l.sync.Source.Name, Namespace: l.sync.Source.Namespace}
		if bySync[id] == nil {
			syncs = append(syncs, id)
		}
		bySync[id] = append(bySync[id], l)
	}
	warnings := make([]string, len(syncs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelRecords)
	for i, id := range syncs {
		group.Go(func() error {
			status, err := syncstate.GetStatus(ctx, cluster, id)
			if errors.Is(err, kube.ErrUnreachable) || ctx.Err() != nil {
				return err
			}
			if err != nil {
				const format = "the status of sync %s/%s cannot be read, so a problem with its source would not show: %s"
				warnings[i] = fmt.Sprintf(format, id.Namespace, id.Name, apierror.Message(err))
				return nil
			}
			for _, l := range bySync[id] {
				l.seeStatus(status)
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" }), err
}

func (l *listedRelease) seeStatus(status syncstate.Status) {
	source := &l.sync.Source
	source.Commit, source.Problem, source.ProblemSince = status.Commit, status.Problem, status.ProblemSince
	for _, obstacle := range status.Obstacles {
		if obstacle.Namespace == l.Namespace && obstacle.Release == l.Name {
			l.sync.State, l.sync.Problem = "blocked", obstacle.Cause
		}
	}
}

// awaitedInventory is that of a release which a sync keeps, and which has no objects: its first install has not succeeded,
// or it was deleted.
func (r *loader) awaitedInventory(ctx context.Context, l *listedRelease) (*inventory, error) {
	inv := &inventory{Info: l.info(Revision{}), awaited: rollout.Failed}
	if state := syncstate.Phase(l.sync.State); state == syncstate.Progressing || state == syncstate.Waiting {
		inv.awaited = rollout.Progressing
	}
	if len(l.heads) == 0 {
		return inv, nil
	}
	inv.Revision = l.newest().Revision
	return inv, r.addFailure(ctx, inv, l)
}
