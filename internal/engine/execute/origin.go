package execute

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// mostStoredProblems bounds the evidence that a revision keeps.
const mostStoredProblems = 10

// lookUpUser asks the server beside the dry runs. A run that turns out to record nothing does not ask.
func (e *Executor) lookUpUser(ctx context.Context) {
	e.user = sync.OnceValue(func() string { return session.UserOf(ctx, e.Cluster) })
	createsObjects := slices.ContainsFunc(e.tasks.All, func(t *write.Task) bool { return t.IsPending() && t.Live == nil })
	latest := e.history.Latest
	hasNewInput := latest != nil && latest.Origin.Digest != "" && latest.Origin.Digest != e.plan.Content.Origin.Digest
	if e.plan.Revision != nil && (createsObjects || e.plan.Content.IsNew || hasNewInput) {
		go e.user()
	}
}

// noteFailure keeps the evidence for the record, since a rollback deletes the Jobs and pods that it came from.
func (e *Executor) noteFailure(verdict *rollout.Result, err error) {
	if errors.Is(err, session.ErrYielded) {
		e.failure = []health.Problem{problem(e.Session, manifest.ID{}, "TakenOver", err.Error())}
		return
	}
	failed := e.withRefusals(verdict)
	failed.Problems = slices.Clone(failed.Problems)
	if !errors.Is(err, context.Canceled) {
		FailWith(e.Session, &failed, err)
	}
	e.failure = filter.Keep(failed.Problems, func(problem health.Problem) bool { return problem.Severity == health.SeverityError })
	e.failure = e.failure[:min(len(e.failure), mostStoredProblems)]
	_, isInputError := errors.AsType[manifest.Errors](err)
	for i, problem := range e.failure {
		if e.isSyncs() && IsError(problem) && !isInputError && !errors.Is(err, kube.ErrInvalid) {
			e.failure[i].Reason = ReasonOutage
		}
	}
}

// cause is the first problem of a failure, in one line.
func (e *Executor) cause() string {
	if len(e.failure) == 0 {
		return ""
	}
	first := e.failure[0]
	line, _, _ := strings.Cut(first.Message, "\n")
	if first.Object == (manifest.ID{}) {
		return line
	}
	line = first.Object.Short() + ": " + line
	for _, h := range e.hooks {
		if h.ID == first.Object && h.result.Health == health.Failed {
			return string(h.event) + " hook " + line
		}
	}
	return line
}

// notes returns the revision's notes without its secrets. The session's redactor would also take out the plain words of
// every configuration file that a Secret holds, which are all over a chart's notes.
func (e *Executor) notes() string {
	if e.draft.Notes == "" {
		return ""
	}
	values, err := helmvalues.Decode(e.draft.Values)
	if err != nil {
		return ""
	}
	redactor := helmvalues.Redactor(values, e.draft.Concealed())
	for _, entry := range slices.Concat(e.draft.Objects, e.draft.Hooks) {
		if entry.ID.GroupKind() != kinds.Secret {
			continue
		}
		secret, err := plan.Decode(entry.Manifest)
		if err != nil {
			return ""
		}
		redactor.Add(secret)
	}
	return redactor.Text(e.draft.Notes)
}
