package release_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// served is a workload on a simulated node. Its pods have the label "id", which selects them, and tier=front by default.
type served struct{ kind, name, labels, port, spec, meta string }

func (s served) String() string {
	name := cmp.Or(s.name, "web")
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %s, %s}, spec: {selector: {matchLabels: {id: %[2]s}},
  template: {metadata: {labels: {id: %[2]s, %[4]s}}, spec: {PLACE,
    containers: [{name: app, image: "lab/app:v1", ports: [{name: %s, containerPort: 8080}]}]}}, %s}}`,
		cmp.Or(s.kind, "Deployment"), name, s.meta, cmp.Or(s.labels, "tier: front"), cmp.Or(s.port, "http"), s.spec)
}

// front is a Service that by default leads to the default workload.
type front struct{ name, selector, target, spec, meta string }

func (s front) String() string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s, %s},
  spec: {clusterIP: None, selector: {%s}, ports: [{name: web, port: 80, targetPort: %s}], %s}}`,
		cmp.Or(s.name, "web"), s.meta, cmp.Or(s.selector, "tier: front"), cmp.Or(s.target, "http"), s.spec)
}

type literal string

func (l literal) String() string { return string(l) }

type docs []fmt.Stringer

func waveOf(number int) string { return fmt.Sprintf(`annotations: {landfall.dev/wave: "%d"}`, number) }

func ingressTo(service, port string) literal {
	return literal(fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web, %s},
  spec: {defaultBackend: {service: {name: %s, port: {%s}}}}}`, waveOf(-1), service, port))
}

// placer returns a function that writes documents out, with their pods on one simulated node.
func placer(t *testing.T) func(docs) []string {
	_, place := sandboxtest.Shared(t).SimulatedNodes(t, 1)
	spec := corev1.PodSpec{TerminationGracePeriodSeconds: new(int64(0))}
	place(&spec)
	fields := strings.Replace(string(sandboxtest.Must(json.Marshal(spec))(t)), `"containers":null,`, "", 1)
	return func(documents docs) (texts []string) {
		for _, document := range documents {
			texts = append(texts, strings.ReplaceAll(document.String(), "PLACE", fields[1:len(fields)-1]))
		}
		return texts
	}
}

func (f *fixture) wantProblems(result *rollout.Result, verdict rollout.Verdict, pattern string) {
	f.Helper()
	var lines []string
	for _, problem := range result.Problems {
		lines = append(lines, fmt.Sprintf("%s %s: %s", problem.Severity, problem.Object.Short(), problem.Message))
	}
	if got := strings.Join(lines, "\n"); result.Verdict != verdict || !regexp.MustCompile("^"+pattern+"$").MatchString(got) {
		f.Fatalf("got %s with\n%s\nwant %s with\n%s", result.Verdict, got, verdict, pattern)
	}
}

// outside is applied first and without a release, before is the release's first revision, and after is what is judged.
type serviceChange struct {
	name                   string
	outside, before, after docs
	want                   string
}

func (c serviceChange) prepare(f *fixture, texts func(docs) []string) {
	if c.outside != nil {
		f.apply(plain, texts(c.outside)...)
	}
	if c.before != nil {
		f.apply(shop, texts(c.before)...)
	}
}

const (
	lost = "error service/web: it loses its last ready endpoint: "
	// stuck keeps a rollout from ending, so that only a verdict that does not wait for it can come.
	stuck = "minReadySeconds: 500"
)

func TestARunThatEmptiesAServiceFailsAndRollsBack(t *testing.T) {
	t.Parallel()
	texts, good := placer(t), docs{front{}, served{}}
	const noPort = `error service/web: none of its pods has its targetPort `
	for _, c := range []serviceChange{
		{name: "selector value", before: good, after: docs{front{selector: "tier: frnot"}, served{}},
			want: lost + "it selects tier=frnot, but the pods of deployment/web have tier=front"},
		{name: "selector key", before: good, after: docs{front{selector: "teir: front"}, served{}},
			want: lost + `it selects teir=front, but the pods of deployment/web have no label "teir" \(only id=web,tier=front\)`},
		{name: "selector, with the pods outside the run", outside: docs{served{}}, before: docs{front{}},
			after: docs{front{selector: "tier: frnot"}}, want: lost + ".* have tier=front"},
		{name: "targetPort during a rollout", before: good, after: docs{front{target: "htpp"}, served{labels: "tier: front, v: b", spec: stuck}},
			want: noPort + `"htpp": they have "http" \(8080\)`},
		{name: "new Service", before: docs{served{}}, after: docs{front{target: "htpp"}, served{}}, want: noPort + `"htpp".*`},
		{name: "label changed", before: good, after: docs{front{}, served{labels: "tier: back", spec: stuck}},
			want: lost + "it selects tier=front, but the new pods of deployment/web have tier=back"},
		{name: "label dropped, with the Service outside the run", outside: docs{front{}}, before: docs{served{}},
			after: docs{served{labels: "v: b"}}, want: lost + `.* new pods of deployment/web have no label "tier".*`},
		{name: "port renamed, with the Service outside the run", outside: docs{front{}}, before: docs{served{}},
			after: docs{served{port: "web", spec: stuck}}, want: noPort + `"http": they have "web" \(8080\)`},
		{name: "switched to what is pruned", before: docs{front{}, served{}, served{name: "old", labels: "tier: old"}},
			after: docs{front{selector: "tier: old"}, served{}}, want: lost + ".* matches only deployment/old, and this run would prune that"},
		{name: "earlier wave", before: good, after: docs{front{selector: "tier: frnot", meta: waveOf(-1)}, served{}},
			want: lost + ".* have tier=front"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			c.prepare(f, texts)
			options := shopSafe
			options.Policy.Patience = time.Hour // These failures are certain.
			result := f.fail(options, texts(c.after)...)
			f.wantProblems(result, rollout.Failed, c.want)
			if result.Rollback == nil || result.Rollback.Verdict != rollout.Healthy {
				t.Errorf("the rollback is %+v", result.Rollback)
			}
			if slices.ContainsFunc(result.Objects, func(o rollout.ObjectResult) bool { return o.Action == rollout.Pruned }) {
				t.Errorf("the run pruned: %+v", result.Objects)
			}
		})
	}
}

func TestARunThatLeavesServicesWorkingIsHealthy(t *testing.T) {
	t.Parallel()
	texts, good := placer(t), docs{front{}, served{}}
	moved := front{selector: "tier: back", target: "web"}
	green := served{name: "green", labels: "tier: back", port: "web"}
	const noPods = `warning service/web: it selects no pod \(tier=front\)`
	for _, c := range []serviceChange{
		{name: "scaled to zero", before: good, after: docs{front{}, served{labels: "tier: front, v: b", spec: "replicas: 0"}}},
		{name: "new, with an outside workload at zero", outside: docs{served{spec: "replicas: 0"}}, after: docs{front{}}},
		{name: "no selector", before: good, after: docs{front{selector: " "}, served{}}},
		{name: "ExternalName", before: docs{served{}}, after: docs{served{}, literal(`{apiVersion: v1, kind: Service, metadata: {name: web},
  spec: {type: ExternalName, externalName: example.com, selector: {tier: front}, ports: [{port: 80, targetPort: none}]}}`)}},
		{name: "both sides", before: good, after: docs{moved, served{labels: "tier: back", port: "web", spec: "minReadySeconds: 2"}}},
		{name: "both sides under Recreate", before: docs{front{}, served{spec: "strategy: {type: Recreate}"}},
			after: docs{moved, served{labels: "tier: back", port: "web", spec: "strategy: {type: Recreate}"}}},
		{name: "both sides of a StatefulSet", before: docs{front{}, served{kind: "StatefulSet"}},
			after: docs{moved, served{kind: "StatefulSet", labels: "tier: back", port: "web"}}},
		{name: "Service in an earlier wave", before: good,
			after: docs{front{selector: "tier: back", target: "web", meta: waveOf(-1)}, served{labels: "tier: back", port: "web"}}},
		{name: "Service in a later wave", before: good, after: docs{moved, served{labels: "tier: back", port: "web", meta: waveOf(-1)}}},
		{name: "blue to a new green", before: good, after: docs{moved, green}},
		{name: "blue to an outside green", outside: docs{green}, before: good, after: docs{moved, served{}}},
		{name: "Service replaced", before: good, after: docs{front{name: "next", selector: "tier: back"}, served{labels: "tier: back"}}},
		{name: "only some pods have the port", before: good, after: docs{front{}, served{}, served{name: "worker", port: "metrics"}}},
		{name: "outside Service that was empty", outside: docs{front{selector: "tier: gone"}}, before: docs{served{}},
			after: docs{served{labels: "tier: back"}}},
		{name: "workload removed", before: good, after: docs{front{}}, want: noPods},
		{name: "new Service that selects nothing", after: docs{front{}}, want: noPods},
		{name: "undeclared number", after: docs{front{target: "9090"}, served{}},
			want: `warning service/web: none of its pods declares its targetPort 9090: they have "http" \(8080\)`},
		{name: "backend in a later wave", after: docs{ingressTo("web", "name: web"), front{}, served{}}},
		{name: "missing backend", after: docs{ingressTo("wbe", "number: 80")},
			want: "warning ingress/web: it routes to service/wbe, which does not exist"},
		{name: "backend that is pruned", before: good, after: docs{ingressTo("web", "number: 80"), served{}},
			want: "warning ingress/web: it routes to service/web, which is no longer in the release"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			c.prepare(f, texts)
			var events []string
			options := release.Options{Name: "shop", Policy: rollout.Policy{Patience: -1}, Progress: func(event rollout.Event) {
				if event.Type == rollout.EventWarning || event.Type == rollout.EventProblem && event.Object.Kind == "Service" {
					events = append(events, "warning "+event.String())
				}
			}}
			result := f.apply(options, texts(c.after)...)
			f.wantProblems(result, rollout.Healthy, c.want)
			if got := strings.Join(events, "\n"); !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("the progress has\n%s\nwant\n%s", got, c.want)
			}
		})
	}
}

func TestAnOptionalPortFailsOnlyTheRunThatNamesIt(t *testing.T) {
	f := newFixture(t)
	texts := placer(t)
	const service = literal(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, selector: {tier: front},
  ports: [{name: web, port: 80, targetPort: http}, {name: metrics, port: 90, targetPort: metrics}]}}`)
	const missing = `service/web: none of its pods has its targetPort "metrics".*`
	f.apply(shop, texts(docs{served{}})...)
	f.wantProblems(f.fail(shop, texts(docs{service, served{}})...), rollout.Failed, "error "+missing)
	f.apply(shopFast, texts(docs{service, served{}})...)
	f.wantProblems(f.apply(shop, texts(docs{service, served{labels: "tier: front, v: b"}})...), rollout.Healthy, "warning "+missing)
}

func TestBrokenServicesStayFailedUntilTheyAreRepaired(t *testing.T) {
	t.Parallel()
	texts := placer(t)
	for _, c := range []serviceChange{
		{name: "selector", before: docs{front{}, served{}}, after: docs{front{selector: "tier: frnot"}, served{}},
			want: "it still has no ready endpoint: .* have tier=front"},
		{name: "label", outside: docs{front{}}, before: docs{served{}}, after: docs{served{labels: "tier: back"}},
			want: "it (still has no|loses its last) ready endpoint: .* have tier=back"},
		{name: "port", outside: docs{front{}}, before: docs{served{}}, after: docs{served{port: "web"}}, want: "none of its pods has .*"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			c.prepare(f, texts)
			f.fail(shop, texts(c.after)...)
			for range 2 {
				f.wantProblems(f.fail(shop, texts(c.after)...), rollout.Failed, "error service/web: "+c.want)
			}
			f.wantProblems(f.apply(shop, texts(c.before)...), rollout.Healthy, "")
		})
	}
}

func TestAPatchThatEmptiesAServiceFailsAndRollsBack(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, placer(t)(docs{front{}, served{}})...)
	service, deployment := manifest.ID{Kind: "Service", Name: "web"}, manifest.ID{Group: "apps", Kind: "Deployment", Name: "web"}
	patch := func(id manifest.ID, text string, rollBack bool) *rollout.Result {
		options := rollout.Options{RollbackOnFailure: rollBack, Policy: rollout.Policy{Settle: -1, Patience: time.Hour}}
		return sandboxtest.Must(rollout.Patch(t.Context(), f.cluster, id, types.MergePatchType, []byte(text), options))(t)
	}
	for id, text := range map[manifest.ID]string{
		service: "spec: {selector: {tier: frnot}}", deployment: "spec: {template: {metadata: {labels: {tier: null}}}}",
	} {
		result := patch(id, text, true)
		f.wantProblems(result, rollout.Failed, lost+".*")
		if result.Objects[0].Health != health.Failed || result.Rollback == nil || result.Rollback.Verdict != rollout.Healthy {
			t.Errorf("%s: got %+v and the rollback %+v", text, result.Objects, result.Rollback)
		}
	}

	result := patch(service, "spec: {ports: [{port: 80, targetPort: htpp}]}", false)
	status := sandboxtest.Must(graph.Object(t.Context(), f.cluster, service))(t)
	options := rollout.WaitOptions{Policy: rollout.Policy{Patience: -1}}
	waited := sandboxtest.Must(rollout.Wait(t.Context(), f.cluster, []manifest.ID{result.Objects[0].ID}, options))(t)
	for _, seen := range []*rollout.Result{result, waited, {Verdict: status.Verdict, Problems: status.Problems}} {
		f.wantProblems(seen, rollout.Failed, `error service/web: none of its pods has its targetPort "htpp".*`)
	}
}

func TestWhoMayNotSeeServicesOrPodsIsWarnedOnlyWhereItMatters(t *testing.T) {
	f := newFixture(t)
	texts := placer(t)
	f.apply(plain, texts(docs{front{}, served{}})...)
	as := func(groups []string, resources ...string) {
		f.cluster = f.connect(f.sandbox.User(t, f.namespace, rbacv1.PolicyRule{APIGroups: groups, Resources: resources, Verbs: []string{"*"}}))
	}
	wantWarning := func(document fmt.Stringer, want string) {
		t.Helper()
		got := strings.Join(f.apply(plain, texts(docs{document})...).Warnings, "\n")
		if !regexp.MustCompile("^" + want + "$").MatchString(got) {
			t.Errorf("got the warnings %q, want %q", got, want)
		}
	}
	as([]string{"", "apps"}, "deployments", "replicasets", "pods", "events")
	wantWarning(served{labels: "tier: front, v: b"}, "")
	wantWarning(served{labels: "tier: back"}, "may not watch the Services of .*")
	as([]string{""}, "services")
	wantWarning(front{meta: "labels: {a: b}"}, "")
	wantWarning(front{target: "htpp"}, "may not watch the pods of .*")
}

// A refused watch is tried again after the write, since the run may have granted the right.
func TestAVerdictAwaitsTheSecondTryAtARefusedWatch(t *testing.T) {
	t.Parallel()
	texts := placer(t)
	for _, c := range []struct {
		name, resource   string
		change           fmt.Stringer
		granted          bool
		verdict          rollout.Verdict
		problem, warning string
	}{
		{"Services stay hidden", "services", served{port: "web"}, false, rollout.Healthy, "", "may not watch the Services of .*"},
		{"Services are granted", "services", served{port: "web"}, true, rollout.Healthy, "", "could not see the Services and pods of .*"},
		{"pods stay hidden", "pods", front{target: "htpp"}, false, rollout.Healthy, "", "may not watch the pods of .*"},
		{"pods are granted", "pods", front{target: "htpp"}, true, rollout.Failed, "error service/web: none of its pods has .*", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(plain, texts(docs{front{}, served{}})...)
			relay := f.relay()
			relay.Intercept(refuseThenLag(c.resource, c.granted))
			result := sandboxtest.Must(f.try(plain, texts(docs{c.change})...))(t)
			f.wantProblems(result, c.verdict, c.problem)
			if got := strings.Join(result.Warnings, "\n"); !regexp.MustCompile("^" + c.warning + "$").MatchString(got) {
				t.Errorf("got the warnings %q, want %q", got, c.warning)
			}
		})
	}
}

// refuseThenLag forbids the first list of a resource at once.
// It answers the later ones only after a rollout on simulated nodes has had time to end.
func refuseThenLag(resource string, granted bool) func(http.ResponseWriter, *http.Request, http.Handler) {
	var refused atomic.Bool
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if path.Base(r.URL.Path) != resource || r.URL.Query().Has("watch") {
			next.ServeHTTP(w, r)
			return
		}
		again := refused.Swap(true)
		if again && !delay.For(r.Context(), 3*time.Second) {
			return
		}
		if again && granted {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(http.StatusForbidden)
	}
}

func TestServicesCostOneWatchAKindAndNoneWithoutWaiting(t *testing.T) {
	f := newFixture(t)
	texts, relay := placer(t), f.relay()
	watches := func() map[string]int {
		counts := map[string]int{}
		for _, request := range relay.Requests() {
			if request.Query.Has("watch") {
				counts[request.Path[strings.LastIndex(request.Path, "/")+1:]]++
			}
		}
		return counts
	}
	f.apply(shopFast, texts(docs{front{}, served{}})...)
	if counts := watches(); counts["services"]+counts["pods"] > 0 {
		t.Errorf("a run that does not wait watched %v", counts)
	}
	relay.Reset()
	f.apply(shop, texts(docs{front{}, front{name: "b"}, ingressTo("web", "number: 80"), served{labels: "tier: front, v: b"}})...)
	if counts := watches(); counts["services"] != 1 || counts["pods"] != 1 {
		t.Errorf("got the watches %v, want one of Services and one of pods", counts)
	}
}

func TestARollbackThatRestoresHealthRulesStillJudgesServices(t *testing.T) {
	f := newFixture(t)
	texts := placer(t)
	withRule := shop
	withRule.Policy.HealthRules = []health.Rule{{Kind: "ConfigMap", Healthy: "true"}}
	f.apply(plain, texts(docs{served{}})...)
	f.apply(withRule, texts(docs{front{selector: "tier: frnot"}})...)
	f.apply(shop, texts(docs{front{}})...)
	result := sandboxtest.Must(release.Rollback(f.Context(), f.cluster, 1, shop))(f)
	f.wantProblems(result, rollout.Failed, lost+".*tier=frnot.*")
}
