package drain

import (
	"time"

	"github.com/landfall-dev/landfall/rollout"
)

// Options tune a drain. The zero value evicts every pod that a controller will replace without losing data,
// and refuses to start if there is another.
type Options struct {
	// Reason is what the nodes are cordoned for: [Manual] by default.
	Reason string
	// DryRun reports what would happen, and changes nothing.
	DryRun bool
	// Surge has a replacement ready elsewhere before the only pod of a Deployment is evicted.
	Surge bool

	// PodSelector, if set, is a label selector for the only pods to evict.
	PodSelector string
	// Spare is a label selector for pods to leave running, such as the caller's own.
	Spare string
	// Force evicts pods that no controller will replace.
	Force bool
	// DeleteEmptyDirData evicts pods with emptyDir volumes, whose data is then lost.
	DeleteEmptyDirData bool
	// RefuseDaemonSets makes a DaemonSet's pod stop the drain, in place of being skipped.
	RefuseDaemonSets bool
	// DisableEviction deletes the pods directly, which goes round their disruption budgets.
	DisableEviction bool

	// GracePeriodSeconds replaces each pod's own time to shut down.
	GracePeriodSeconds *int64
	// SkipWaitForDelete, if set, ends the wait for a pod that should have been gone this long ago.
	SkipWaitForDelete time.Duration
	// Timeout bounds the whole drain: [rollout.DefaultTimeout] by default, and no limit if negative.
	Timeout time.Duration
	// Progress receives the events in order, one at a time.
	Progress func(rollout.Event)
}
