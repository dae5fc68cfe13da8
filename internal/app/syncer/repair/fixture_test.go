package repair

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// fixture is the release "shop" in a namespace of its own, and a Keeper that reaches the cluster through a relay.
type fixture struct {
	*testing.T
	*Keeper
	sandbox   *sandboxtest.Cluster
	relay     *sandboxtest.Relay
	namespace string
	admin     *kube.Cluster

	reportsMu sync.Mutex
	reports   []syncstate.Drift
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{T: t, sandbox: sandboxtest.Shared(t)}
	f.namespace, f.relay = f.sandbox.Namespace(t), f.sandbox.Relay(t)
	f.admin = f.connect(f.sandbox.Config())
	f.startKeeper(f.sandbox.Config())
	return f
}

// kept is a fixture whose release has been applied and compared once.
func kept(t *testing.T, documents ...string) *fixture {
	f := newFixture(t)
	f.apply(documents...)
	f.keep(true)
	return f
}

func (f *fixture) connect(config *rest.Config) *kube.Cluster {
	cluster := sandboxtest.Must(kube.Connect(config))(f)
	f.Cleanup(cluster.Close)
	return cluster.InNamespace(f.namespace)
}

func (f *fixture) startKeeper(config *rest.Config) {
	if f.Keeper != nil {
		f.Close()
	}
	f.Keeper = New(f.Context(), f.connect(f.relay.Route(config)), Options{OnDrift: func(_, _ string, report syncstate.Drift) {
		f.reportsMu.Lock()
		defer f.reportsMu.Unlock()
		f.reports = append(f.reports, report)
	}})
	f.Cleanup(f.Close)
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) keep(repair bool) {
	f.Helper()
	f.Keep(f.namespace, "shop", repair)
	f.must(f.Settle(f.Context()))
}

func (f *fixture) run(options plan.Options, documents ...string) (*rollout.Result, error) {
	objects := sandboxtest.Must(manifest.Parse("input.yaml", []byte("---\n"+strings.Join(documents, "\n---\n"))))(f)
	options.Policy.NoWait = true
	return engine.Run(f.Context(), f.admin, engine.Apply(objects), options)
}

func (f *fixture) apply(documents ...string) *rollout.Result {
	f.Helper()
	return sandboxtest.Must(f.run(plan.Options{Name: "shop", Hooks: true, NoHooks: true}, documents...))(f)
}

func (f *fixture) latest() *record.Revision {
	return sandboxtest.Must(record.ReadHistory(f.Context(), f.admin, f.namespace, "shop"))(f).Latest
}

func (f *fixture) kubectl(stdin string, args ...string) string {
	f.Helper()
	return f.sandbox.Kubectl(f, stdin, append([]string{"-n", f.namespace}, args...)...)
}

func (f *fixture) patch(manager, kind, name, body string) {
	f.Helper()
	resource := sandboxtest.Must(f.admin.ResourceNamed(f.Context(), kind))(f)
	options := kube.WriteOptions{FieldManager: manager}
	_, err := kube.Patch[metav1.PartialObjectMetadata](f.Context(), resource, f.namespace, name, types.MergePatchType, []byte(body), options)
	f.must(err)
}

func configMap(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {mode: live}}", name)
}

const deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 0, selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {schedulerName: none, containers: [{name: app, image: "lab/app:v1"}]}}}}`

// edit changes a ConfigMap as kubectl edit would.
func (f *fixture) edit(name string) {
	f.Helper()
	f.patch("kubectl-edit", "cm", name, `{"data": {"mode": "edited"}}`)
}

func (f *fixture) configMap(name string) *corev1.ConfigMap {
	f.Helper()
	return sandboxtest.Must(kube.Get[corev1.ConfigMap](f.Context(), f.admin, f.namespace, name))(f)
}

func (f *fixture) expectMode(name, want string) {
	f.Helper()
	if got := f.configMap(name).Data["mode"]; got != want {
		f.Fatalf("the mode of %s is %q, want %q", name, got, want)
	}
}

// reportsOf returns those about the objects with a name.
func (f *fixture) reportsOf(name string) []syncstate.Drift {
	f.reportsMu.Lock()
	defer f.reportsMu.Unlock()
	return slices.DeleteFunc(slices.Clone(f.reports), func(report syncstate.Drift) bool { return report.Object.Name != name })
}

// await returns the nth report about an object with an outcome, once there is one.
func (f *fixture) await(name string, outcome syncstate.Outcome, nth int) syncstate.Drift {
	f.Helper()
	var matching []syncstate.Drift
	defer func() {
		if len(matching) < nth {
			f.Logf("reports: %+v", f.reportsOf(name))
		}
	}()
	sandboxtest.Eventually(f, fmt.Sprintf("%s to be %s", name, outcome), func() bool {
		matching = slices.DeleteFunc(f.reportsOf(name), func(report syncstate.Drift) bool { return report.Outcome != outcome })
		return len(matching) >= nth
	})
	return matching[nth-1]
}

func (f *fixture) expectOutcomes(name string, want ...syncstate.Outcome) {
	f.Helper()
	var got []syncstate.Outcome
	for _, report := range f.reportsOf(name) {
		got = append(got, report.Outcome)
	}
	if !slices.Equal(got, want) {
		f.Fatalf("the reports of %s are %+v, want %v", name, f.reportsOf(name), want)
	}
}

// catchUp returns once each watch has shown all that was written to the release's objects, and that has been acted on.
func (f *fixture) catchUp() {
	f.Helper()
	for _, entry := range f.latest().Objects {
		resource := sandboxtest.Must(f.admin.Resource(f.Context(), entry.ID.GroupKind().WithVersion("")))(f)
		sandboxtest.Eventually(f, "the watch to show "+entry.ID.Short(), func() bool {
			live, err := kube.Get[plan.Live](f.Context(), resource, entry.ID.Namespace, entry.ID.Name)
			f.mu.Lock()
			defer f.mu.Unlock()
			if len(f.objects[entry.ID]) == 0 {
				return true
			}
			seen := f.objects[entry.ID][0].watch.seen[keyOf(entry.ID)]
			if err != nil || seen == nil {
				return err != nil && seen == nil
			}
			return seen.version == parseVersion(live.ResourceVersion)
		})
	}
	f.must(f.Settle(f.Context()))
}

// requests returns what the Keeper has sent since the relay was reset, other than watches.
func (f *fixture) requests() (sent []string) {
	for _, request := range f.relay.Requests() {
		// How many pages a list of the whole cluster has depends on the other tests.
		if !request.Watch && !request.Query.Has("continue") {
			sent = append(sent, request.Method+" "+request.Path)
		}
	}
	return sent
}
