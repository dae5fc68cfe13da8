package gate

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Ended passes when the one Job or Pod that the phase applied has run to its end. That is stricter than healthy, which a
// suspended Job and a Pod that serves are too.
type Ended struct{ Resource *kube.Resource }

// Wait implements [Gate].
func (g Ended) Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	verdict, err := s.Follower.Verdict(ctx)
	if err != nil || verdict.Verdict != rollout.Healthy {
		return verdict, err
	}
	id := phase.Applied[0]
	timed, cancel := s.UntilTimeout(ctx)
	defer cancel()
	wasRunning := false
	_, err = kube.Wait(timed, g.Resource, id.Namespace, id.Name, func(live *json.RawMessage) bool {
		// A Pod that always restarts never ends, so it only has to be ready.
		isOver := live == nil || jobend.HasEnded(*live) || gjson.GetBytes(*live, "spec.restartPolicy").Str == string(corev1.RestartPolicyAlways)
		wasRunning = wasRunning || !isOver
		return isOver
	})
	switch {
	case !wasRunning && (err == nil || errors.Is(err, context.DeadlineExceeded)):
		return verdict, nil
	case errors.Is(err, context.DeadlineExceeded):
		verdict.Verdict = rollout.Timeout
		problem := health.Problem{Object: id, Severity: health.SeverityError, Reason: "Timeout", Message: "it has not run to its end"}
		verdict.Problems = append(verdict.Problems, problem)
		return verdict, nil
	case err != nil:
		return nil, err
	}
	return s.Follower.Verdict(ctx)
}
