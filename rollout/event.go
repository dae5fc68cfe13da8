package rollout

import (
	"time"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// EventType says what an [Event] reports.
type EventType string

// The types of progress event.
const (
	// EventAction: Action was done to Object.
	EventAction EventType = "action"
	// EventHealth: Object's Health or Message changed.
	EventHealth EventType = "health"
	// EventProblem: Problem was first seen. It may still pass.
	EventProblem EventType = "problem"
	// EventInfo and EventWarning carry a Message, and an Object if they concern one.
	EventInfo    EventType = "info"
	EventWarning EventType = "warning"
	// EventRollback: a rollback begins. Result is the failure that caused it, with its evidence.
	EventRollback EventType = "rollback"
)

// Event is one step of progress. A run delivers its events in order, one at a time.
type Event struct {
	Time    time.Time       `json:"time"`
	Type    EventType       `json:"type"`
	Object  manifest.ID     `json:"object,omitzero"`
	Action  Action          `json:"action,omitempty"`
	Health  health.State    `json:"health,omitempty"`
	Message string          `json:"message,omitempty"`
	Problem *health.Problem `json:"problem,omitempty"`
	Result  *Result         `json:"result,omitempty"`
	// Phase names the part of a release's run, or of a canary's, that the event belongs to, such as "pre-install hooks",
	// "wave 1", "canary step 1 of 2" or "checks". It is for people, and may be empty.
	Phase string `json:"phase,omitempty"`
	// Hook is set if Object is a hook, as in [ObjectResult].
	Hook string `json:"hook,omitempty"`
	// Canary is set on the EventInfo that begins or ends a canary's step, or gives its figures so far.
	Canary *CanaryStep `json:"canary,omitempty"`
}

// String returns the event as one line for people.
func (e Event) String() string {
	detail := e.Message
	if e.Problem != nil {
		detail = e.Problem.Message
		if logs := e.Problem.Logs; len(logs) > 0 {
			detail += "; its log ends: " + logs[len(logs)-1]
		}
	}
	if e.Object == (manifest.ID{}) {
		return detail
	}
	line := e.Object.Short()
	if e.Action != "" {
		line += " " + string(e.Action)
	} else if e.Health != "" {
		line += " " + string(e.Health)
	}
	if detail == "" {
		return line
	}
	return line + ": " + detail
}
