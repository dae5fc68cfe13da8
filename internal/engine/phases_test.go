package engine

import (
	"context"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/gate"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// gateFunc is a gate that a test writes in place.
type gateFunc func(gate.Changes) rollout.Verdict

func (f gateFunc) Wait(_ context.Context, _ *session.Session, phase gate.Changes) (*rollout.Result, error) {
	return &rollout.Result{Verdict: f(phase)}, nil
}

// inPhases is an apply that writes each object in a phase of its own, and asks a gate before it goes on.
func inPhases(objects []manifest.Object, between gate.Gate) Operation {
	return func(ctx context.Context, r *run) (plan.Plan, error) {
		p, err := Apply(objects)(ctx, r)
		if err != nil {
			return p, err
		}
		writes := p.Phases[0].Steps[0].(plan.WriteObjects)
		p.Phases = nil
		for _, w := range writes {
			p.Phases = append(p.Phases, plan.Phase{Steps: []plan.Step{plan.WriteObjects{w}}, Gate: between})
		}
		return p, nil
	}
}

func TestAPhaseStartsOnlyIfTheGateBeforeItPassed(t *testing.T) {
	t.Parallel()
	const (
		first   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}"
		second  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: second}}"
		invalid = "{apiVersion: v1, kind: ConfigMap, metadata: {name: second}, data: {'not a key': a}}"
	)
	for name, test := range map[string]struct {
		second string
		// verdict is the first gate's. The second always passes.
		verdict rollout.Verdict
		// gates lists what each gate was told and what the cluster held by then, and after lists what it holds in the end.
		gates  []string
		after  string
		status record.Status
	}{
		"it passes": {second, rollout.Healthy, []string{"first: first old", "second: first old second"}, "first second", record.Healthy},
		"it fails":  {second, rollout.Failed, []string{"first: first old"}, "first old", record.Failed},
		"it does not wait, so a later gate cannot make the change healthy": {
			second, rollout.Unknown, []string{"first: first old", "second: first old second"}, "first second", record.Applied,
		},
		"a later phase is invalid, so nothing is written": {invalid, rollout.Healthy, nil, "old", record.Healthy},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sandbox := sandboxtest.Shared(t)
			connected := sandboxtest.Must(kube.Connect(sandbox.Config()))(t)
			defer connected.Close()
			cluster := connected.InNamespace(sandbox.Namespace(t))
			parse := func(text string) []manifest.Object {
				return sandboxtest.Must(manifest.Parse("input.yaml", []byte(text)))(t)
			}
			live := func() string {
				others := kube.Selector{Fields: "metadata.name!=kube-root-ca.crt"}
				var names []string
				for _, object := range sandboxtest.Must(kube.List[corev1.ConfigMap](t.Context(), cluster, cluster.Namespace(), others))(t) {
					names = append(names, object.Name)
				}
				return strings.Join(names, " ")
			}
			options := plan.Options{Name: "shop"}
			sandboxtest.Must(Run(t.Context(), cluster, Apply(parse(strings.Replace(first, "first", "old", 1))), options))(t)

			var gates []string
			_, err := Run(t.Context(), cluster, inPhases(parse(first+"\n---\n"+test.second), gateFunc(func(phase gate.Changes) rollout.Verdict {
				for _, id := range phase.Applied {
					gates = append(gates, id.Name+": "+live())
				}
				if len(gates) > 1 {
					return rollout.Healthy
				}
				return test.verdict
			})), options)
			if (err != nil) != (test.second == invalid) {
				t.Errorf("error: %v", err)
			}
			history := sandboxtest.Must(record.ReadHistory(t.Context(), cluster, cluster.Namespace(), "shop"))(t)
			if !slices.Equal(gates, test.gates) || live() != test.after || history.Latest.Status != test.status {
				t.Errorf("the gates saw %q, the cluster holds %q, and the latest revision is %s", gates, live(), history.Latest.Status)
			}
		})
	}
}
