package record

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/manifest"
)

// HookEvent is a moment at which hooks run.
type HookEvent string

// The events that have Helm's names. Argo CD's PreSync and PostSync are those of both an install and an upgrade.
const (
	PreInstall   HookEvent = "pre-install"
	PostInstall  HookEvent = "post-install"
	PreUpgrade   HookEvent = "pre-upgrade"
	PostUpgrade  HookEvent = "post-upgrade"
	PreRollback  HookEvent = "pre-rollback"
	PostRollback HookEvent = "post-rollback"
	PreDelete    HookEvent = "pre-delete"
	PostDelete   HookEvent = "post-delete"
	Test         HookEvent = "test"
)

// The events that Helm does not have.
const (
	// Before comes after the release's configuration is written, and before anything else is.
	Before HookEvent = "before"
	// Sync is Argo CD's. It comes with the objects of the hook's wave.
	Sync      HookEvent = "sync"
	After     HookEvent = "after"
	OnFailure HookEvent = "on-failure"
)

// Hook says when an object is run as a hook, and when it is deleted.
type Hook struct {
	Events []HookEvent `json:"events"`
	// Weight orders the hooks of one event, the lowest first.
	Weight int `json:"weight,omitempty"`
	// Helm is set if Helm's annotation made the hook. Hooks of one weight then go by name first, and otherwise by kind first.
	Helm bool `json:"helm,omitempty"`
	// DeleteBefore deletes what an earlier run left, before the hook is created.
	DeleteBefore    bool `json:"deleteBefore,omitempty"`
	DeleteOnSuccess bool `json:"deleteOnSuccess,omitempty"`
	DeleteOnFailure bool `json:"deleteOnFailure,omitempty"`
	// GeneratesName is set if the entry's name is only a prefix, from metadata.generateName.
	GeneratesName bool `json:"generatesName,omitempty"`
}

// RunsAt reports whether the hook has an event. It accepts nil.
func (h *Hook) RunsAt(event HookEvent) bool { return h != nil && slices.Contains(h.Events, event) }

// HookRun is how far one hook has come. A run that takes over from one that was cut off goes on from there.
type HookRun struct {
	Event HookEvent `json:"event"`
	// Digest is that of the input which the hook ran for. A rollback keeps the unfinished runs of the input that it undoes.
	Digest string `json:"digest,omitempty"`
	// Hook is the ID of the hook's entry, and Name that of its object. They differ in a generated name.
	Hook  manifest.ID `json:"hook"`
	Name  string      `json:"name"`
	State HookState   `json:"state"`
	// UID is empty until the object is known to exist.
	UID types.UID `json:"uid,omitempty"`
	// Began is by the cluster's clock. No object of that name existed then.
	Began time.Time `json:"began"`
}

// ID is that of the hook's object.
func (r HookRun) ID() manifest.ID {
	id := r.Hook
	id.Name = r.Name
	return id
}

// IsOfDeletion reports whether the hook ran for the deletion of the release, and not for the revision that stores it.
func (r HookRun) IsOfDeletion() bool { return r.Event == PreDelete || r.Event == PostDelete }

// HookState is what is known of a hook's run.
type HookState string

// The states of a hook's run. A hook is stored as started before it is created.
const (
	HookStarted   HookState = "started"
	HookSucceeded HookState = "succeeded"
	HookFailed    HookState = "failed"
)
