package release

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// compose completes what the follower saw with what it was never shown, in the order of the input.
func (r *run) compose(followed *rollout.Result) *rollout.Result {
	result := *followed
	result.Release, result.DryRun, result.Objects = r.owner.Name, r.options.DryRun, nil
	result.Warnings = r.follower.Snapshot().Warnings
	seen := map[manifest.ID]rollout.ObjectResult{}
	for _, object := range followed.Objects {
		seen[object.ID] = object
	}
	for _, it := range r.items {
		object, ok := seen[it.id]
		if !ok {
			object = objectResult(it.id, it.entry.APIVersion, it.action, health.Unknown, it.note)
		}
		switch {
		case it.refusal != nil:
			object.Action, object.Health, object.Message = "", health.Failed, r.follower.Redact(it.refusal.Error())
			result.Problems = append(result.Problems, health.Problem{Object: it.id, Severity: health.SeverityError, Reason: "NotRestored", Message: object.Message})
			result.Verdict = rollout.Failed
		case it.pending() && !r.options.DryRun:
			object.Action, object.Message = "", "not written"
		case it.entry.Job != "" && !ok:
			object.Health, object.Message = it.endedJob()
		case it.restores != nil && it.action != rollout.Kept:
			object.Message = "put back as it was before the release"
		}
		object.Message = r.follower.Redact(object.Message)
		result.Objects = append(result.Objects, object)
	}
	for _, left := range r.leftovers {
		if left.action == "" || r.byID[left.entry.ID] != nil {
			continue
		}
		state := health.Unknown
		if left.action != rollout.Kept && !r.options.DryRun {
			state = cmp.Or(seen[left.entry.ID].Health, health.Terminating)
		}
		message := cmp.Or(left.message, seen[left.entry.ID].Message)
		result.Objects = append(result.Objects, objectResult(left.entry.ID, left.entry.APIVersion, left.action, state, r.follower.Redact(message)))
	}
	return &result
}

func objectResult(id manifest.ID, apiVersion string, action rollout.Action, state health.State, message string) rollout.ObjectResult {
	return rollout.ObjectResult{
		ID: id, APIVersion: apiVersion, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name,
		Action: action, Health: state, Message: message,
	}
}

// blame makes an error the verdict of a result, and lists it among the problems.
func (r *run) blame(result *rollout.Result, err error) {
	if err == nil {
		return
	}
	if result.Verdict = rollout.Failed; errors.Is(err, context.DeadlineExceeded) {
		result.Verdict = rollout.Timeout
	}
	add := func(id manifest.ID, err error) {
		problem := health.Problem{Object: id, Severity: health.SeverityError, Reason: "WriteFailed", Message: r.follower.Redact(err.Error())}
		if !slices.ContainsFunc(result.Problems, func(other health.Problem) bool { return other.Object == id && other.Message == problem.Message }) {
			result.Problems = append(result.Problems, problem)
		}
	}
	var (
		faults  manifest.Errors
		request *kube.Error
	)
	switch {
	case errors.As(err, &faults):
		for _, fault := range faults {
			id := fault.Object // as in the file, which may leave the namespace out
			if r.byID[id] == nil {
				id.Namespace = cmp.Or(id.Namespace, r.cluster.Namespace())
			}
			add(id, fault)
		}
	case errors.As(err, &request):
		add(request.Object, err)
	default:
		add(manifest.ID{}, err)
	}
}
