package gate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/jobend"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// Ended passes when the one Job or Pod that the phase applied has run to its end. That is stricter than healthy, which a
// suspended Job and a Pod that serves are too.
type Ended struct{ Resource *kube.Resource }

// Wait implements [Gate].
func (g Ended) Wait(ctx context.Context, s *session.Session, phase Changes) (*rollout.Result, error) {
	id := phase.Applied[0]
	verdict, err := s.Follower.Verdict(ctx)
	if err != nil || verdict.Verdict != rollout.Healthy {
		return verdict, err
	}
	// A Job is healthy only once it has completed.
	isHealthy := func(object rollout.ObjectResult) bool { return object.ID == id && object.Health == health.Healthy }
	if id.GroupKind() == kinds.Job && slices.ContainsFunc(verdict.Objects, isHealthy) {
		return verdict, nil
	}
	timed, cancel := s.UntilTimeout(ctx)
	defer cancel()
	ended, err := kube.Wait(timed, g.Resource, id.Namespace, id.Name, func(live *json.RawMessage) bool {
		// A Pod that always restarts never ends, so it only has to be ready.
		return live == nil || jobend.HasEnded(*live) || gjson.GetBytes(*live, "spec.restartPolicy").Str == string(corev1.RestartPolicyAlways)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		verdict.Verdict = rollout.Timeout
		problem := health.Problem{Object: id, Severity: health.SeverityError, Reason: "Timeout", Message: "it has not run to its end"}
		verdict.Problems = append(verdict.Problems, problem)
		return verdict, nil
	}
	if err != nil {
		return nil, err
	}
	// The follower has watches of its own, which may be behind this one. It must not judge the Pod as it was while it ran.
	if ended != nil {
		version := gjson.GetBytes(*ended, "metadata.resourceVersion").Str
		s.Follower.Add(rollout.Target{ID: id, UID: types.UID(gjson.GetBytes(*ended, "metadata.uid").Str), ResourceVersion: version})
	}
	return s.Follower.Verdict(ctx)
}
