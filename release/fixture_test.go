package release_test

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// fixture is one test's namespace.
type fixture struct {
	*testing.T
	sandbox   *sandboxtest.Cluster
	namespace string
	// cluster is what is under test, and admin what looks on.
	cluster, admin *kube.Cluster
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return fixtureOn(t, sandboxtest.Shared(t))
}

func fixtureOn(t *testing.T, sandbox *sandboxtest.Cluster) *fixture {
	t.Helper()
	f := &fixture{T: t, sandbox: sandbox, namespace: sandbox.Namespace(t)}
	f.admin = f.connect(sandbox.Config())
	f.cluster = f.admin
	return f
}

func (f *fixture) connect(config *rest.Config) *kube.Cluster {
	f.Helper()
	cluster, err := kube.Connect(config)
	f.must(err)
	f.Cleanup(cluster.Close)
	return cluster.InNamespace(f.namespace)
}

// relay routes what is under test through a relay.
func (f *fixture) relay() *sandboxtest.Relay {
	relay := f.sandbox.Relay(f.T)
	f.cluster = f.connect(relay.Config())
	relay.Reset()
	return relay
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// text joins documents, and puts the test's namespace where they say NS.
func (f *fixture) text(documents ...string) string {
	return strings.ReplaceAll(strings.Join(documents, "\n---\n"), "NS", f.namespace)
}

func (f *fixture) objects(documents ...string) []manifest.Object {
	f.Helper()
	objects, err := manifest.Parse("input.yaml", []byte(f.text(documents...)))
	f.must(err)
	return objects
}

func (f *fixture) try(options release.Options, documents ...string) (*rollout.Result, error) {
	f.Helper()
	if options.Policy.Timeout == 0 {
		options.Policy.Timeout = 4 * time.Minute
	}
	options.Policy.Settle = -1
	return release.Apply(f.Context(), f.cluster, f.objects(documents...), options)
}

// tryBriefly is for a run that ends only at its deadline. The deadline comes once the run has said what it waits for.
func (f *fixture) tryBriefly(options release.Options, documents ...string) error {
	f.Helper()
	ctx, expire := sandboxtest.ManualDeadline(f)
	options.Progress = func(event rollout.Event) {
		if strings.Contains(event.Message, "waiting") {
			expire()
		}
	}
	_, err := release.Apply(ctx, f.cluster, f.objects(documents...), options)
	return err
}

// apply expects success.
func (f *fixture) apply(options release.Options, documents ...string) *rollout.Result {
	f.Helper()
	result, err := f.try(options, documents...)
	f.must(err)
	if result.Verdict != rollout.Healthy && result.Verdict != rollout.Unknown {
		f.Fatalf("verdict %s: %+v", result.Verdict, result.Problems)
	}
	return result
}

// fail expects a failed rollout.
func (f *fixture) fail(options release.Options, documents ...string) *rollout.Result {
	f.Helper()
	result, err := f.try(options, documents...)
	f.must(err)
	if result.Verdict != rollout.Failed {
		f.Fatalf("verdict %s, want failed", result.Verdict)
	}
	return result
}

// refuse expects input errors that mention each of the phrases.
func (f *fixture) refuse(options release.Options, phrases []string, documents ...string) []*manifest.Error {
	f.Helper()
	_, err := f.try(options, documents...)
	var inputErrors manifest.Errors
	if !errors.As(err, &inputErrors) {
		f.Fatalf("got %v, want input errors", err)
	}
	f.wantText(err.Error(), phrases...)
	return inputErrors
}

func (f *fixture) wantText(text string, phrases ...string) {
	f.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			f.Errorf("%q is missing from:\n%s", phrase, text)
		}
	}
}

func (f *fixture) kubectl(stdin string, args ...string) string {
	f.Helper()
	return f.sandbox.Kubectl(f.T, f.text(stdin), append([]string{"-n", f.namespace}, args...)...)
}

func (f *fixture) resource(name string) (*kube.Resource, string) {
	f.Helper()
	kind, name, _ := strings.Cut(f.text(name), "/")
	resource, err := f.admin.ResourceNamed(f.Context(), kind)
	f.must(err)
	return resource, name
}

// find returns the object named as in "deploy/web", or nil if it is gone or going.
func (f *fixture) find(name string) *unstructured.Unstructured {
	f.Helper()
	resource, name := f.resource(name)
	object, err := kube.Get[unstructured.Unstructured](f.Context(), resource, "", name)
	if errors.Is(err, kube.ErrNotFound) || err == nil && object.GetDeletionTimestamp() != nil {
		return nil
	}
	f.must(err)
	return object
}

func (f *fixture) get(name string) *unstructured.Unstructured {
	f.Helper()
	object := f.find(name)
	if object == nil {
		f.Fatalf("%s is gone", name)
	}
	return object
}

func (f *fixture) wantGone(names ...string) {
	f.Helper()
	for _, name := range names {
		if f.find(name) != nil {
			f.Errorf("%s is there", name)
		}
	}
}

// field prints a field of a live object, and "<nil>" if it has none.
func (f *fixture) field(name string, path ...string) string {
	f.Helper()
	value, _, _ := unstructured.NestedFieldNoCopy(f.get(name).Object, path...)
	return fmt.Sprint(value)
}

func (f *fixture) wantField(name, want string, path ...string) {
	f.Helper()
	if got := f.field(name, path...); got != want {
		f.Errorf("%s: %s is %s, want %s", name, strings.Join(path, "."), got, want)
	}
}

// edit changes a live object as a person would.
func (f *fixture) edit(name, mergePatch string) {
	f.Helper()
	resource, name := f.resource(name)
	_, err := kube.Patch[unstructured.Unstructured](f.Context(), resource, "", name, types.MergePatchType, []byte(mergePatch),
		kube.WriteOptions{FieldManager: "someone"})
	f.must(err)
}

func (f *fixture) remove(name string) {
	f.Helper()
	resource, name := f.resource(name)
	f.must(kube.Delete[unstructured.Unstructured](f.Context(), resource, "", name, kube.DeleteOptions{}))
}

// removeLater deletes a cluster-scoped object when the test ends.
func (f *fixture) removeLater(name string) {
	f.Cleanup(func() { f.sandbox.Kubectl(f.T, "", "delete", "--ignore-not-found", "--wait=false", f.text(name)) })
}

func (f *fixture) wantActions(objects []rollout.ObjectResult, want map[string]rollout.Action) {
	f.Helper()
	got := map[string]rollout.Action{}
	for _, object := range objects {
		got[strings.ReplaceAll(object.ID.Short(), f.namespace, "NS")] = object.Action
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("actions (-want +got):\n%s\n%+v", diff, objects)
	}
}

func (f *fixture) wantHistory(want ...string) {
	f.Helper()
	revisions, err := release.History(f.Context(), f.admin, "shop")
	f.must(err)
	var got []string
	for _, revision := range revisions {
		got = append(got, fmt.Sprintf("%d %s", revision.Revision, revision.Status))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("history (-want +got):\n%s", diff)
	}
}

// writes lists the requests that could have changed an object, the lock aside.
func writes(relay *sandboxtest.Relay) []string {
	var found []string
	for _, request := range relay.Requests() {
		if request.Method != http.MethodGet && !request.Query.Has("dryRun") && !strings.Contains(request.Path, "/leases") {
			found = append(found, request.Method+" "+request.Path)
		}
	}
	return found
}

var (
	plain    = release.Options{}
	shop     = release.Options{Name: "shop"}
	noWait   = rollout.Policy{NoWait: true}
	shopFast = release.Options{Name: "shop", Policy: noWait}
	shopSafe = release.Options{Name: "shop", RollbackOnFailure: true}
)

// badImage fails at once on a real kubelet.
const badImage = "lab/app:${TAG}"

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", name, data)
}

func secret(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}}", name, data)
}

func claim(name string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s},
  spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`, name)
}

// workload takes further fields of its container, each with a comma before it.
func workload(kind, name string, replicas int, image, container string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: "%[4]s"%s}]`, kind, name, replicas, image, container)
}

func deployment(name string, replicas int, image string) string {
	return workload("Deployment", name, replicas, image, "")
}

func job(name, script, spec string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s}, spec: {backoffLimit: 0, %s
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v1", command: [sh, -c, %q]}]}}}}`, name, spec, script)
}

// widgetCRD has a group of the test's own. It takes further properties of spec.
func widgetCRD(properties string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS.example.com}
spec:
  group: NS.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: &schema {openAPIV3Schema: {type: object, properties: ` +
		`{spec: {type: object, properties: {size: {type: integer}` + properties + `}}}}}}
  - {name: v2, served: true, storage: false, schema: *schema}`
}

func widget(version, spec string) string {
	return fmt.Sprintf("{apiVersion: NS.example.com/%s, kind: Widget, metadata: {name: w}, spec: {%s}}", version, spec)
}

const (
	widgetCRDName = "crd/widgets.NS.example.com"
	widgetName    = "widgets.NS.example.com/w"
)

func in(namespace, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {namespace: "+namespace+", ", 1)
}

func namespace(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", name)
}

type actions = map[string]rollout.Action

const (
	created    = rollout.Created
	configured = rollout.Configured
	unchanged  = rollout.Unchanged
	recreated  = rollout.Recreated
	pruned     = rollout.Pruned
	kept       = rollout.Kept
	deleted    = rollout.Deleted
)

func (f *fixture) eventually(what string, condition func() bool) {
	f.Helper()
	sandboxtest.Eventually(f.T, what, condition)
}

func (f *fixture) run(program string, args ...string) {
	f.Helper()
	if output, err := exec.CommandContext(f.Context(), program, args...).CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", program, err, output)
	}
}
