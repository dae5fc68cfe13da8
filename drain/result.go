package drain

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/rollout"
)

// Result is the outcome of a drain. A blocked or timed-out drain is a Result, not an error.
type Result struct {
	// Verdict is Healthy if the nodes are drained, Failed if a pod is blocked for good (or at all, in a dry run),
	// Timeout, or Unknown beside an error.
	Verdict  rollout.Verdict `json:"verdict"`
	DryRun   bool            `json:"dryRun,omitempty"`
	Nodes    []NodeResult    `json:"nodes"`
	Warnings []string        `json:"warnings,omitempty"`
}

// NodeResult is one node's part in a [Result].
type NodeResult struct {
	Name string `json:"name"`
	// Verdict is Unknown for a node whose turn did not come.
	Verdict rollout.Verdict `json:"verdict"`
	// Cordoned says whether the node is unschedulable now.
	Cordoned bool `json:"cordoned"`
	// Message explains a verdict that the pods do not.
	Message string      `json:"message,omitempty"`
	Pods    []PodResult `json:"pods"`
}

// PodState is how far a pod has come.
type PodState string

// The states of a pod.
const (
	// Pending: the pod is to go, and has not yet. In a dry run, it would go.
	Pending PodState = "pending"
	// Blocked: the pod may not go, for now or for good.
	Blocked     PodState = "blocked"
	Terminating PodState = "terminating"
	Gone        PodState = "gone"
	// Skipped: the pod stays, and the drain does not mind.
	Skipped PodState = "skipped"
	// Stranded: the pod is deleted, but its node has not confirmed that it stopped. It was not waited for.
	Stranded PodState = "stranded"
)

// PodResult is one pod's part in a [NodeResult].
type PodResult struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	State     PodState  `json:"state"`
	// Reason is one word for programs, such as "DisruptionBudget". docs/nodes.md lists them.
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Budgets names the disruption budgets that block the pod.
	Budgets []string `json:"budgets,omitempty"`
}

// podProgress is a pod's state in the drain, and the reason for it.
type podProgress struct {
	state           PodState
	reason, message string
	budgets         []string
	// final is set on a block that waiting cannot lift.
	final bool
}

func blockedForGood(reason, message string) podProgress {
	return podProgress{state: Blocked, reason: reason, message: message, final: true}
}

// holdsUp reports whether the drain is unfinished while a pod is in this state.
func (s podProgress) holdsUp() bool {
	return s.state == Pending || s.state == Blocked || s.state == Terminating
}
