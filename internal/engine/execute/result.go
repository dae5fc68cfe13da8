package execute

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/engine/write"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// result completes a verdict with the objects that no gate was shown, in the order of the plan.
func (e *Executor) result(verdict *rollout.Result) *rollout.Result {
	result := e.describe(verdict)
	for i, t := range e.tasks.All {
		if t.IsPending() {
			result.Objects[i].Action = ""
			result.Objects[i].Message = "not written"
		}
	}
	for i := len(e.tasks.All); i < len(result.Objects); i++ {
		if object := &result.Objects[i]; object.Action != rollout.Kept {
			object.Health = cmp.Or(e.judged[object.ID].Health, health.Terminating)
		}
	}
	for _, h := range e.hooks {
		if h.result.Hook != "" {
			result.Objects = append(result.Objects, h.result)
		}
	}
	return result
}

// describe lists the tasks, and after them the leftovers that were deleted or kept. It is all that a dry run can say.
func (e *Executor) describe(verdict *rollout.Result) *rollout.Result {
	e.noteJudged(verdict)
	result := e.withRefusals(verdict)
	result.Release = e.Owner.Name
	result.Canary = e.canary
	result.Warnings = e.Warnings()
	result.Objects = nil
	for _, t := range e.tasks.All {
		result.Objects = append(result.Objects, e.describeTask(t))
	}
	for _, left := range e.pruner.Leftovers {
		if left.Action != "" && e.tasks.Get(left.ID) == nil {
			message := e.Redact(cmp.Or(left.Message, e.judged[left.ID].Message))
			result.Objects = append(result.Objects, objectResult(left.Entry, left.Action, message))
		}
	}
	return &result
}

func (e *Executor) noteJudged(verdict *rollout.Result) {
	for _, object := range verdict.Objects {
		e.judged[object.ID] = object
	}
}

// withRefusals returns a copy of a verdict. That is Failed, whatever the gates said, if the server refused to restore
// or delete an object.
func (e *Executor) withRefusals(verdict *rollout.Result) rollout.Result {
	result := *verdict
	problems := slices.Clone(e.problems)
	for _, t := range e.tasks.All {
		if t.Rejected != nil {
			problems = append(problems, problem(e.Session, t.ID, "NotRestored", t.Rejected.Error()))
		}
	}
	if len(problems) > 0 {
		result.Verdict = rollout.Failed
		result.Problems = slices.Concat(result.Problems, problems)
	}
	return result
}

func (e *Executor) describeTask(t *write.Task) rollout.ObjectResult {
	object, isJudged := e.judged[t.ID]
	if !isJudged {
		object = objectResult(t.Entry, t.Action, t.Note)
	}
	object.Action = t.Action // A gate that judged the object again was not told its action.
	switch {
	case t.Rejected != nil:
		object.Action, object.Health, object.Message = "", health.Failed, t.Rejected.Error()
	case t.Job == record.JobCompleted && !isJudged:
		object.Health, object.Message = health.Healthy, "completed earlier"
	case t.Job != "" && !isJudged:
		object.Message = "ended earlier, while nothing was following it; it is not run again"
	case t.Restores != nil && t.Action != rollout.Kept:
		object.Message = "put back as it was before the release"
	}
	object.Message = e.Redact(object.Message)
	return object
}

func objectResult(entry record.Entry, action rollout.Action, message string) rollout.ObjectResult {
	id := entry.ID
	return rollout.ObjectResult{
		ID: id, APIVersion: entry.APIVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
		Action: action, Health: health.Unknown, Message: message,
	}
}

func problem(s *session.Session, id manifest.ID, reason, message string) health.Problem {
	return health.Problem{Object: id, Severity: health.SeverityError, Reason: reason, Message: s.Redact(message)}
}

// The reasons of a problem that was made from an error. A sync's revision has the second for an error that was not about
// the input, so that the record alone tells whether the cause can pass.
const (
	reasonError  = "WriteFailed"
	ReasonOutage = "RequestFailed"
)

// IsError reports whether a problem was made from an error.
func IsError(problem health.Problem) bool {
	return problem.Reason == reasonError || problem.Reason == ReasonOutage
}

// FailWith makes an error the verdict of a result, and lists it among the problems unless it is there. It ignores nil.
func FailWith(s *session.Session, result *rollout.Result, err error) {
	if err == nil {
		return
	}
	result.Verdict = rollout.Failed
	if errors.Is(err, context.DeadlineExceeded) {
		result.Verdict = rollout.Timeout
	}
	add := func(id manifest.ID, err error) {
		failed := problem(s, id, reasonError, err.Error())
		isSame := func(other health.Problem) bool { return other.Object == id && other.Message == failed.Message }
		if !slices.ContainsFunc(result.Problems, isSame) {
			result.Problems = append(result.Problems, failed)
		}
	}
	var (
		inputErrors manifest.Errors
		request     *kube.Error
	)
	switch {
	case errors.As(err, &inputErrors):
		for _, inputError := range inputErrors {
			add(inCluster(s.Cluster, inputError.Object), inputError)
		}
	case errors.As(err, &request):
		add(request.Object, err)
	default:
		add(manifest.ID{}, err)
	}
}

// inCluster takes an ID as its file has it, which may leave the namespace out, and returns the ID of the live object.
func inCluster(cluster *kube.Cluster, id manifest.ID) manifest.ID {
	for _, resource := range cluster.Resources() {
		if resource.GroupKind() == id.GroupKind() && !resource.Namespaced {
			id.Namespace = ""
			return id
		}
	}
	id.Namespace = cmp.Or(id.Namespace, cluster.Namespace())
	return id
}
