package cli

import (
	"context"
	"math"
	"slices"

	"github.com/landfall-dev/landfall/internal/app/deploy"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// outcomeCode is what apply or diff would have exited with. A release that was skipped for another's failure adds nothing.
func outcomeCode(o deploy.Outcome) int {
	if o.Suspended || len(o.Changes) > 0 {
		return exitNo
	}
	return runCode(o.Result, o.Err)
}

// wasInterrupted is false of a signal that came when all had succeeded.
func wasInterrupted(ctx context.Context, summary terminal.Deployment) bool {
	isCutShort := func(o deploy.Outcome) bool { return !o.Succeeded() }
	return ctx.Err() != nil && (len(summary.Outcomes) == 0 || slices.ContainsFunc(summary.Outcomes, isCutShort))
}

// deploymentCode is the highest code of any release.
func deploymentCode(ctx context.Context, summary terminal.Deployment) int {
	if wasInterrupted(ctx, summary) {
		return exitInterrupted
	}
	code := exitOK
	if summary.Problem != "" {
		code = exitNo
	}
	for _, o := range summary.Outcomes {
		code = max(code, outcomeCode(o))
	}
	return code
}

// deployDocument is the JSON of deploy, and of diff with a landfall.yaml.
type deployDocument struct {
	Verdict     rollout.Verdict `json:"verdict"`
	ExitCode    int             `json:"exitCode"`
	Environment string          `json:"environment,omitempty"`
	Commit      string          `json:"commit,omitempty"`
	DryRun      bool            `json:"dryRun,omitempty"`
	// Refused is what the gate of promotion has against the commit. Forced is that, if --force lifted it.
	Refused  string          `json:"refused,omitempty"`
	Forced   string          `json:"forced,omitempty"`
	Releases []releaseResult `json:"releases"`
}

// releaseResult is apply's or diff's document, with the cluster and the place of a release that has none.
type releaseResult struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	rollout.Result
	Changes []release.Change `json:"changes,omitzero"`
	// Cause says in one line why the release failed or was skipped, and Error has all of an error.
	Cause   string  `json:"cause,omitempty"`
	Error   string  `json:"error,omitempty"`
	Seconds float64 `json:"seconds"`
}

// A release that has no result has one of these in place of a verdict.
const (
	verdictSkipped rollout.Verdict = "skipped"
	verdictError   rollout.Verdict = "error"
)

func newDeployDocument(summary terminal.Deployment, code int) deployDocument {
	document := deployDocument{
		Verdict: rollout.Healthy, ExitCode: code, Environment: summary.Environment, Commit: summary.Commit, DryRun: summary.DryRun,
		Refused: summary.Problem, Forced: summary.Forced,
	}
	verdicts := map[rollout.Verdict]bool{rollout.Failed: summary.Problem != ""}
	for _, o := range summary.Outcomes {
		entry := newReleaseResult(o)
		verdicts[entry.Verdict] = true
		document.Releases = append(document.Releases, entry)
	}
	switch {
	case verdicts[rollout.Timeout] && code == exitTimeout:
		document.Verdict = rollout.Timeout
	case verdicts[rollout.Failed], verdicts[rollout.Timeout], verdicts[verdictError], verdicts[verdictSkipped], code == exitInterrupted:
		document.Verdict = rollout.Failed
	case verdicts[rollout.Unknown]:
		document.Verdict = rollout.Unknown
	}
	return document
}

func newReleaseResult(o deploy.Outcome) releaseResult {
	entry := releaseResult{
		Context: o.Context, Namespace: o.Namespace, Result: rollout.Result{Verdict: verdictSkipped}, Changes: o.Changes,
		Cause: o.Skipped + op.Cause(o.Result, o.Err), Seconds: math.Round(o.Took.Seconds()*1000) / 1000,
	}
	if o.Result != nil {
		entry.Result = *o.Result
	}
	if o.Err != nil {
		entry.Error = o.Err.Error()
		if entry.Verdict != rollout.Failed && entry.Verdict != rollout.Timeout {
			entry.Verdict = verdictError
		}
	}
	entry.Result = withEmptyLists(entry.Result)
	entry.Release = o.Release
	return entry
}
