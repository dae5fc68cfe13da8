package health

import "github.com/landfall-dev/landfall/manifest"

// State is an object's health.
type State string

// The states of an object.
const (
	Healthy     State = "healthy"
	Progressing State = "progressing"
	Failed      State = "failed"
	Suspended   State = "suspended"
	Terminating State = "terminating"
	Missing     State = "missing"
	Unknown     State = "unknown"
)

// Class says how likely a problem is to pass. A greater class is worse.
type Class int

// The classes of problem.
const (
	// Waiting usually passes: no room on a node, a readiness probe that fails, a slow pull.
	Waiting Class = iota + 1
	// Blocked passes only if someone acts: a missing Secret, a quota, a pull that is refused.
	Blocked
	// Crashing is a container that exits or is killed.
	Crashing
	// Certain cannot pass: no such image or executable, a failed Job.
	Certain
)

// Severity says whether a problem decided the verdict.
type Severity string

// The severities of a problem.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
)

// Problem is one cause of ill health, with its evidence.
type Problem struct {
	Object    manifest.ID `json:"object"`
	Severity  Severity    `json:"severity"`
	Class     Class       `json:"-"`
	Pod       string      `json:"pod,omitempty"`
	Container string      `json:"container,omitempty"`
	// Reason is one word for programs, such as "CrashLoopBackOff".
	Reason string `json:"reason"`
	// Message is a clause for people, such as `container "app" keeps crashing (exit 3; 3 of 3 new pods)`.
	Message  string `json:"message"`
	ExitCode *int32 `json:"exitCode,omitempty"`
	// Count is how many pods have this same problem. Pod names one of them.
	Count  int      `json:"count,omitempty"`
	Logs   []string `json:"logs,omitempty"`
	Events []string `json:"events,omitempty"`
	// Hint is one line on what to check.
	Hint string `json:"hint,omitempty"`
}
