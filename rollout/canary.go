package rollout

import "github.com/landfall-dev/landfall/manifest"

// Canary is what came of the canary that a run was asked for.
type Canary struct {
	// Skipped says why there was none.
	Skipped string `json:"skipped,omitempty"`
	// Steps are those that began.
	Steps []CanaryStep `json:"steps,omitempty"`
}

// CanaryStep is one share of new pods.
type CanaryStep struct {
	// Number counts from 1, up to Of.
	Number int `json:"number"`
	Of     int `json:"of"`
	// Percent is the share that was asked for.
	Percent   int              `json:"percent"`
	Verdict   Verdict          `json:"verdict"`
	Workloads []CanaryWorkload `json:"workloads"`
}

// CanaryWorkload is one Deployment's part in a step.
type CanaryWorkload struct {
	ID manifest.ID `json:"id"`
	// OldPods counts the stable pods that were ready as the step began.
	NewPods int `json:"newPods"`
	OldPods int `json:"oldPods"`
	// Percent is the new pods' real share.
	Percent     float64      `json:"percent"`
	Comparisons []Comparison `json:"comparisons,omitempty"`
}

// Comparison holds the figures of a [Check] with Bad and Total, over one step.
type Comparison struct {
	// Check is the query of bad requests.
	Check string   `json:"check"`
	New   Requests `json:"new"`
	Old   Requests `json:"old"`
}

// Requests are those of one side of a [Comparison].
type Requests struct {
	Bad   float64 `json:"bad"`
	Total float64 `json:"total"`
}
