// Package job stores changes to a cluster as jobs, and runs them in order as the requests of package op.
//
// A job is stored in the journal as a chain of sealed entries: its states, its progress, its notes and its outcome.
// The replica that has claimed a job makes an attempt at it. If that is cut off, another attempt goes on from the chain.
package job

import (
	"encoding/json"
	"time"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/rollout"
)

// State is how far a job has come.
type State string

// The states of a job. A job has succeeded if the CLI would have exited with 0.
const (
	Queued    State = "queued"
	Running   State = "running"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// IsFinal reports whether the job has ended.
func (s State) IsFinal() bool { return s != Queued && s != Running }

// Job is what a submitter may see of a job. It never holds the manifests, the chart or its values.
type Job struct {
	ID        string `json:"id"`
	Cluster   string `json:"cluster"`
	Type      Type   `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	// Target says for people what the job works on, as in "deployment/web" or "release/shop".
	Target    string `json:"target"`
	DryRun    bool   `json:"dryRun,omitempty"`
	Submitter string `json:"submitter"`
	// Reference ties the job to the system that it came from. A caller of the API cannot set it.
	Reference map[string]string `json:"reference,omitempty"`
	Revision  int               `json:"revision,omitempty" doc:"Where a rollback goes."`
	Replicas  *Replicas         `json:"replicas,omitempty" doc:"Of a scale."`

	State      State           `json:"state" enum:"queued,running,succeeded,failed,cancelled"`
	Cancelling bool            `json:"cancelling,omitempty"`
	Verdict    rollout.Verdict `json:"verdict,omitempty"`
	Attempts   int             `json:"attempts"`
	Accepted   time.Time       `json:"accepted"`
	Started    time.Time       `json:"started,omitzero"`
	Ended      time.Time       `json:"ended,omitzero"`
	WaitsFor   *Wait           `json:"waitsFor,omitempty" doc:"Set while the job is queued, or waits for a release's lock."`

	// Result and Error are set once the job has ended, and never in a list. A job can have both.
	Result json.RawMessage `json:"result,omitempty" doc:"What the CLI prints with -o json."`
	Error  *Failure        `json:"error,omitempty"`
}

// Rollout returns the result of any job that is not about nodes, or nil.
func (j Job) Rollout() *rollout.Result {
	var result *rollout.Result
	if j.Type.isAboutNodes() || json.Unmarshal(j.Result, &result) != nil {
		return nil
	}
	return result
}

// Drained returns the result of a drain, or nil.
func (j Job) Drained() *drain.Result {
	var result *drain.Result
	if j.Type != Drain || json.Unmarshal(j.Result, &result) != nil {
		return nil
	}
	return result
}

// Cordons returns the result of a cordon or an uncordon, or nil.
func (j Job) Cordons() *op.CordonReport {
	var result *op.CordonReport
	if j.Type != Cordon && j.Type != Uncordon || json.Unmarshal(j.Result, &result) != nil {
		return nil
	}
	return result
}

// Progress is one of a job's events. They are numbered from 1, without holes.
type Progress struct {
	Number int           `json:"number"`
	Event  rollout.Event `json:"event"`
}

// outcome is how a job ended.
type outcome struct {
	State   State           `json:"state"`
	Verdict rollout.Verdict `json:"verdict,omitempty"`
	Ended   time.Time       `json:"ended"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Failure        `json:"error,omitempty"`
}

func outcomeOf[R any](result *R, verdict rollout.Verdict, err error) outcome {
	o := outcome{State: Failed, Verdict: verdict, Ended: time.Now().UTC(), Error: FailureOf(err)}
	if result != nil {
		o.Result, _ = json.Marshal(result) // results are plain data
	}
	if err == nil && (verdict == rollout.Healthy || verdict == rollout.Unknown) {
		o.State = Succeeded
	}
	return o
}

func rolloutOutcome(result *rollout.Result, err error) outcome {
	if result == nil {
		return outcomeOf(result, "", err)
	}
	// Scripts iterate over these lists, so the JSON must not have null there.
	result.Objects = append([]rollout.ObjectResult{}, result.Objects...)
	result.Problems = append([]health.Problem{}, result.Problems...)
	return outcomeOf(result, result.Verdict, err)
}

func (j Job) with(o outcome) Job {
	j.State = o.State
	j.Verdict = o.Verdict
	j.Ended = o.Ended
	j.Result = o.Result
	j.Error = o.Error
	j.Cancelling = false
	return j
}
