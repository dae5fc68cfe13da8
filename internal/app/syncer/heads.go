package syncer

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

// watchLag is how long a run waits for the watch to show its revision, before it asks the server.
const watchLag = 2 * time.Second

// heads is one release's record as the watch shows it. The loop and the release's run share it.
type heads struct {
	mu   sync.Mutex
	list []record.Head
	sum  recordSummary
	// changed, if it is not nil, is closed at the next change.
	changed chan struct{}
}

type recordSummary struct {
	// deployed is the number of the newest good revision, or 0, and content is its digest.
	deployed int
	content  string
	// isHealthy is set unless that revision was not waited for.
	isHealthy  bool
	unfinished bool
	// latest is the number of the newest revision, or 0, and input is the one that a sync made that revision for.
	latest int
	input  string
}

func (h *heads) see(head record.Head, isDeleted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	head.Origin, head.EndedJobs, head.HookRuns, head.Cause = record.Origin{Digest: head.Origin.Digest, Try: head.Origin.Try}, nil, nil, ""
	i, found := slices.BinarySearchFunc(h.list, head.Number, func(other record.Head, number int) int { return other.Number - number })
	uid, version := head.Version()
	if found {
		knownUID, knownVersion := h.list[i].Version()
		if isDeleted && uid != knownUID || !isDeleted && !syncstate.IsNewer(version, knownVersion) {
			return
		}
		h.list = slices.Delete(h.list, i, i+1)
	}
	if !isDeleted {
		h.list = slices.Insert(h.list, i, head)
	}
	h.sum = recordSummary{unfinished: record.IsUnfinished(h.list)}
	if len(h.list) > 0 {
		latest := h.list[len(h.list)-1]
		h.sum.latest, h.sum.input = latest.Number, latest.Origin.Try.Input
	}
	if deployed, found := record.Deployed(h.list); found {
		h.sum.deployed, h.sum.content, h.sum.isHealthy = deployed.Number, deployed.Origin.Digest, deployed.Status == record.Healthy
	}
	if h.changed != nil {
		close(h.changed)
		h.changed = nil
	}
}

func (h *heads) summary() recordSummary {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.sum
}

// awaitDeployed reports whether the watch showed in time that a revision is the deployed one.
func (h *heads) awaitDeployed(ctx context.Context, revision int) bool {
	late := time.After(watchLag)
	for {
		h.mu.Lock()
		isShown := h.sum.deployed == revision && !h.sum.unfinished
		if h.changed == nil {
			h.changed = make(chan struct{})
		}
		changed := h.changed
		h.mu.Unlock()
		if isShown {
			return true
		}
		select {
		case <-changed:
		case <-late:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// refresh asks the server, so that the next decision is not made from a watch that has yet to show the end of a run.
func (h *heads) refresh(ctx context.Context, cluster *kube.Cluster, release key) error {
	list, err := record.Heads(ctx, cluster, release.namespace, release.name)
	for _, head := range list {
		h.see(head, false)
	}
	return err
}

// contentOf returns the digest of a revision, which need not be the deployed one if someone else has run since.
func (h *heads) contentOf(revision int) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, head := range h.list {
		if head.Number == revision {
			return head.Origin.Digest
		}
	}
	return ""
}
