package rollout

import (
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// Verdict says whether a change arrived.
type Verdict string

// The verdicts.
const (
	Healthy     Verdict = "healthy"
	Failed      Verdict = "failed"
	Timeout     Verdict = "timeout"
	Progressing Verdict = "progressing"
	// Unknown is the verdict on a change that was not followed.
	Unknown Verdict = "unknown"
)

// Action is what was done to an object.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	Recreated  Action = "recreated"
	Pruned     Action = "pruned"
	Kept       Action = "kept"
	Deleted    Action = "deleted"
)

// Result is the outcome of a change. A failed or timed-out rollout is a Result, not an error:
// errors are for what could not be asked or done.
type Result struct {
	Verdict  Verdict `json:"verdict"`
	Release  string  `json:"release,omitempty"`
	Revision int     `json:"revision,omitempty"`
	DryRun   bool    `json:"dryRun,omitempty"`
	// Rollback is set if the change was undone after it failed.
	Rollback *Rollback        `json:"rollback,omitempty"`
	Objects  []ObjectResult   `json:"objects"`
	Problems []health.Problem `json:"problems"`
	// Warnings concern the run rather than an object's health: a field taken over, logs that may not be read.
	Warnings []string `json:"warnings,omitempty"`
	// Notes is the text of a chart's NOTES.txt, without its secrets. It is set if the run added a good revision.
	Notes string `json:"notes,omitempty"`
	// Canary is set if the run was asked for one.
	Canary *Canary `json:"canary,omitempty"`
}

// ObjectResult is one object's part in a [Result].
type ObjectResult struct {
	ID         manifest.ID  `json:"id"`
	APIVersion string       `json:"apiVersion"`
	Kind       string       `json:"kind"`
	Namespace  string       `json:"namespace,omitempty"`
	Name       string       `json:"name"`
	Action     Action       `json:"action,omitempty"`
	Health     health.State `json:"health"`
	Message    string       `json:"message,omitempty"`
	// Presumed is set for a custom resource that is called healthy only because its status says nothing that can be read.
	Presumed bool `json:"presumed,omitempty"`
	// Hook is set for a hook that ran, or in a dry run would. It names the event, such as "pre-upgrade" or "before".
	// The action is then Created, or Configured if the object was there and is of a kind that is not deleted first.
	Hook string `json:"hook,omitempty"`
}

// Rollback is the outcome of undoing a failed change.
type Rollback struct {
	// Revision is the one that was restored: 0 if there was none, and the change was only taken away.
	Revision int              `json:"revision"`
	Verdict  Verdict          `json:"verdict"`
	Objects  []ObjectResult   `json:"objects,omitempty"`
	Problems []health.Problem `json:"problems,omitempty"`
}
