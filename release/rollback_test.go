package release_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func (f *fixture) wantRolledBack(result *rollout.Result, revision int) {
	f.Helper()
	if back := result.Rollback; back == nil || back.Revision != revision || back.Verdict != rollout.Healthy {
		f.Fatalf("rollback: %+v, want a healthy one to revision %d", back, revision)
	}
}

func TestAFailureIsReportedAndThenRolledBack(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	good := []string{deployment("web", 1, "lab/app:v1"), configMap("conf", "a: one"), configMap("dropped", "")}
	f.apply(shopSafe, good...)
	options, reported := shopSafe, false
	options.Progress = func(event rollout.Event) {
		if event.Type == rollout.EventRollback {
			reported = len(event.Result.Problems) > 0 && f.field("cm/conf", "data", "a") == "two"
		}
	}
	result := f.fail(options, deployment("web", 1, badImage), configMap("conf", "a: two, b: new"), configMap("added", ""), claim("data"))
	f.wantRolledBack(result, 1)
	if !reported {
		t.Error("the evidence did not come before the rollback")
	}
	f.wantActions(result.Rollback.Objects, actions{"deployment/web": configured, "configmap/conf": configured, "configmap/dropped": unchanged,
		"configmap/added": pruned, "persistentvolumeclaim/data": kept})
	f.wantField("cm/conf", "map[a:one]", "data")
	f.wantGone("cm/added")
	f.get("pvc/data")
	f.apply(shopSafe, good...)
	f.wantHistory("1 healthy", "2 failed", "3 healthy")
}

// state is all of an object that an adoption and its undoing must leave as it was.
func (f *fixture) state(name string) map[string]any {
	object := f.get(name)
	var managers []string
	for _, entry := range object.GetManagedFields() {
		if entry.Subresource == "" && entry.Manager != "landfall-restore" {
			managers = append(managers, entry.Manager+" "+entry.FieldsV1.GetRawString())
		}
	}
	slices.Sort(managers)
	object.Object["status"] = managers
	for _, field := range [][]string{
		{"resourceVersion"}, {"generation"}, {"managedFields"}, {"annotations", "deployment.kubernetes.io/revision"},
	} {
		unstructured.RemoveNestedField(object.Object, append([]string{"metadata"}, field...)...)
	}
	return object.Object
}

func TestAFirstReleaseOverARunningAppIsSafeToFail(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: a, port: %d}]}}"
	running := []string{
		workload("Deployment", "web", 1, "lab/app:v1", ", env: [{name: OLD, value: x}]"),
		configMap("conf", "a: one, old: x"), secret("db", "password: the-old-one"), fmt.Sprintf(service, 80),
	}
	for name, install := range map[string]func(*fixture){
		"kubectl apply":   func(f *fixture) { f.kubectl(f.text(running...), "apply", "-f", "-") },
		"server-side":     func(f *fixture) { f.kubectl(f.text(running...), "apply", "--server-side", "-f", "-") },
		"plain landfall":  func(f *fixture) { f.apply(plain, running...) },
		"another release": func(f *fixture) { f.apply(release.Options{Name: "other"}, running...) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			install(f)
			f.kubectl("", "rollout", "status", "deploy/web")
			pods := f.kubectl("", "get", "pods", "-o", "name")
			before := map[string]map[string]any{}
			for _, name := range []string{"deploy/web", "cm/conf", "secret/db", "svc/web"} {
				before[name] = f.state(name)
			}
			options := shopSafe
			options.Adopt = true
			result := f.fail(options, deployment("web", 1, badImage), configMap("conf", "a: two, new: x"), secret("db", "password: the-new-one"),
				fmt.Sprintf(service, 80), configMap("added", ""))
			f.wantRolledBack(result, 0)
			_, err := release.Delete(t.Context(), f.cluster, shop)
			f.must(err)
			for name, want := range before {
				if diff := cmp.Diff(want, f.state(name)); diff != "" {
					t.Errorf("%s (-before +after):\n%s", name, diff)
				}
			}
			f.wantGone("cm/added")
			f.wantText(f.kubectl("", "get", "pods", "-o", "name"), pods)
		})
	}
}

func TestAnAdoptedHelmObjectGoesBackToHelm(t *testing.T) {
	f := newFixture(t)
	f.run(sandboxtest.Tool(t, "helm4"), "install", "--disable-openapi-validation", "chart", "testdata/chart",
		"-n", f.namespace, "--kubeconfig", f.sandbox.Kubeconfig())
	before := f.state("cm/conf")
	f.apply(shop, stays)
	f.apply(release.Options{Name: "shop", Adopt: true}, stays, configMap("conf", "a: ours"))
	_, err := release.Rollback(t.Context(), f.cluster, 0, shop)
	f.must(err)
	if diff := cmp.Diff(before, f.state("cm/conf")); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

func TestWhatOnlyAFailedRevisionAdoptedIsPutBackAndNotPruned(t *testing.T) {
	for name, drop := range map[string]func(*fixture){
		"apply":  func(f *fixture) { f.apply(shop, stays) },
		"delete": func(f *fixture) { _, err := release.Delete(f.Context(), f.cluster, shop); f.must(err) },
		"diff first": func(f *fixture) {
			plan, err := release.Diff(f.Context(), f.cluster, f.objects(stays), shop)
			f.must(err)
			f.wantActions(plan.Objects, actions{"configmap/stays": created, "configmap/theirs": configured, "deployment/web": pruned})
			f.wantText(fmt.Sprint(plan.Changes), "-  a: two", "+  a: one")
			f.wantField("cm/theirs", "two", "data", "a")
			f.apply(shop, stays)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			f.kubectl(configMap("theirs", "a: one"), "create", "-f", "-")
			f.fail(shop, configMap("theirs", "a: two"), deployment("web", 1, badImage))
			drop(f)
			f.wantField("cm/theirs", "one", "data", "a")
			f.wantField("cm/theirs", "<nil>", "metadata", "annotations")
			f.wantGone("deploy/web")
		})
	}
}

func TestAStatefulSetStuckOnABadRevisionRecovers(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply(shopSafe, workload("StatefulSet", "db", 2, "lab/app:v1", ""))
	untouched := string(f.get("pod/db-0").GetUID())
	f.wantRolledBack(f.fail(shopSafe, workload("StatefulSet", "db", 2, badImage, "")), 1)
	f.wantText(f.field("pod/db-1", "spec", "containers"), "lab/app:v1")
	f.wantField("sts/db", "2", "status", "readyReplicas")
	f.wantField("pod/db-0", untouched, "metadata", "uid")
}

func TestACompletedJobIsNeverRunAgain(t *testing.T) {
	for name, spec := range map[string]string{"removed by its TTL": "ttlSecondsAfterFinished: 0,", "still there": ""} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			migrate := job("migrate", "true", spec)
			f.apply(shopSafe, migrate, stays)
			if spec != "" {
				f.eventually("the Job to be removed", func() bool { return f.find("job/migrate") == nil })
			}
			relay := f.relay()
			wantNoJobWritten := func(when string) {
				t.Helper()
				isJobPatch := func(w string) bool { return strings.HasPrefix(w, http.MethodPatch) && strings.Contains(w, "/jobs/") }
				if i := slices.IndexFunc(writes(relay), isJobPatch); i >= 0 {
					t.Errorf("%s: %s", when, writes(relay)[i])
				}
			}
			f.wantActions(f.apply(shopSafe, migrate, stays).Objects, actions{"job/migrate": unchanged, "configmap/stays": unchanged})
			f.wantRolledBack(f.fail(shopSafe, migrate, deployment("web", 1, badImage)), 1)
			wantNoJobWritten("after an unchanged apply and a rollback")

			options := shopSafe
			options.Recreate = true
			options.Progress = func(event rollout.Event) {
				if event.Type == rollout.EventRollback {
					relay.Reset()
				}
			}
			f.wantRolledBack(f.fail(options, job("migrate", "false", ""), stays), 3)
			f.wantGone("job/migrate")
			f.apply(shopSafe, migrate, stays)
			wantNoJobWritten("after a later Job failed")
		})
	}
}

func TestAFailedRevisionDoesNotForgetThatAJobCompleted(t *testing.T) {
	const ttl = "ttlSecondsAfterFinished: 0,"
	migrate, webFails := job("migrate", "true", ttl), deployment("web", 1, badImage)
	for name, test := range map[string]struct{ first, failure func(*fixture) }{
		"dropped":       {func(f *fixture) { f.apply(shop, migrate) }, func(f *fixture) { f.fail(shop, webFails) }},
		"changed":       {func(f *fixture) { f.apply(shop, migrate) }, func(f *fixture) { f.fail(shop, job("migrate", "false", ttl)) }},
		"never awaited": {func(f *fixture) { f.apply(shopFast, migrate) }, func(f *fixture) { f.fail(shop, webFails) }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			for _, step := range []func(*fixture){test.first, test.failure} {
				step(f)
				f.eventually("the Job to be removed", func() bool { return f.find("job/migrate") == nil })
			}
			f.wantActions(f.apply(shop, migrate).Objects[:1], actions{"job/migrate": unchanged})
		})
	}
}

func TestARollbackDoesNotRunAnAdoptedJobAgain(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.kubectl(job("migrate", "echo first", ""), "create", "-f", "-")
	f.kubectl("", "wait", "--for=condition=Complete", "--timeout=5m", "job/migrate")
	options := shopSafe
	options.Recreate = true
	back := f.fail(options, job("migrate", "echo second; false", "")).Rollback
	f.wantActions(back.Objects, actions{"job/migrate": kept})
	f.wantText(f.field("job/migrate", "spec", "template"), "echo second")
}

func TestAJobThatEndedUnseenIsNotRunAgain(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	migrate := job("migrate", "true", "ttlSecondsAfterFinished: 0,")
	f.apply(shopFast, migrate)
	f.eventually("the Job to be removed", func() bool { return f.find("job/migrate") == nil })
	if object := f.apply(shop, migrate).Objects[0]; object.Action != unchanged || object.Health != "unknown" {
		t.Errorf("%+v", object)
	}
}

func TestAWriteThatFailsHalfWayIsRolledBack(t *testing.T) {
	f := newFixture(t)
	f.apply(shopSafe, configMap("conf", "a: one"))
	options := shopSafe
	options.SkipPreflight = true
	result, err := f.try(options, configMap("conf", "a: two"), deployment("web", -1, "a"))
	if err == nil || result == nil {
		t.Fatalf("got %+v and %v, want both a result and an error", result, err)
	}
	f.wantRolledBack(result, 1)
	f.wantField("cm/conf", "one", "data", "a")
}

func TestRollbackGoesToTheChosenRevision(t *testing.T) {
	f := newFixture(t)
	if _, err := release.Rollback(t.Context(), f.cluster, 0, shop); !errors.Is(err, release.ErrNotFound) {
		t.Errorf("with no release: %v", err)
	}
	f.apply(shop, configMap("conf", "a: one"), configMap("first", ""))
	if _, err := release.Rollback(t.Context(), f.cluster, 0, shop); !errors.Is(err, release.ErrNotFound) {
		t.Errorf("with one revision: %v", err)
	}
	f.apply(shop, configMap("conf", "a: two"))
	f.apply(shop, configMap("conf", "a: three"), configMap("third", ""))
	if previous, err := release.Previous(t.Context(), f.cluster, "shop"); previous != 2 || err != nil {
		t.Errorf("previous: %d, %v", previous, err)
	}
	result, err := release.Rollback(t.Context(), f.cluster, 1, shop)
	f.must(err)
	f.wantActions(result.Objects, actions{"configmap/conf": configured, "configmap/first": created, "configmap/third": pruned})
	f.wantField("cm/conf", "one", "data", "a")
	_, err = release.Rollback(t.Context(), f.cluster, 1, shop)
	f.must(err)
	f.wantHistory("1 healthy", "2 healthy", "3 healthy", "4 healthy")
}

// failWriting has a run write all of the documents, and fail on one more. It returns the rollback, if any.
func (f *fixture) failWriting(options release.Options, documents ...string) *rollout.Rollback {
	f.Helper()
	return f.failWritingAll(options, documents...).Rollback
}

// failWritingSafely does that with a rollback that is not followed.
func (f *fixture) failWritingSafely(documents ...string) *rollout.Result {
	f.Helper()
	return f.failWritingAll(release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true}, documents...)
}

func (f *fixture) failWritingAll(options release.Options, documents ...string) *rollout.Result {
	f.Helper()
	const refused = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: refused}, spec: {maxReplicas: -1}}"
	options.SkipPreflight = true
	result, err := f.try(options, append(documents, refused)...)
	if err == nil || result == nil {
		f.Fatalf("got %+v and %v, want both a result and an error", result, err)
	}
	return result
}

func TestAnAdoptedObjectThatWasNotPutBackIsNeverPruned(t *testing.T) {
	f := newFixture(t)
	f.kubectl(configMap("theirs", "a: one"), "create", "-f", "-")
	f.failWriting(shop, configMap("theirs", "a: two"))
	relay := f.relay()
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/theirs") {
			http.Error(w, "refused", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
	for range 2 {
		f.wantActions(f.apply(shop, stays).Objects[1:], actions{"configmap/theirs": kept})
	}
	relay.Intercept(nil)
	f.apply(shop, stays)
	f.wantField("cm/theirs", "one", "data", "a")
}

func TestARollbackSparesTheDataThatADeletionKept(t *testing.T) {
	f := newFixture(t)
	f.apply(shopFast, claim("old"))
	_, err := release.Delete(t.Context(), f.cluster, shop)
	f.must(err)
	options := shopWithData
	options.RollbackOnFailure = true
	f.wantActions(f.failWriting(options, claim("old"), claim("new")).Objects,
		actions{"persistentvolumeclaim/old": kept, "persistentvolumeclaim/new": pruned})
}

func TestARollbackDoesNotRecreateUnasked(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	crd := widgetCRD(`, disk: {type: integer, ` +
		`x-kubernetes-validations: [{rule: "self >= oldSelf", message: "a disk that has grown cannot be changed"}]}`)
	web := deployment("web", 0, "a")
	f.apply(shopFast, crd, widget("v1", "disk: 1"), configMap("conf", "a: one"), web)
	uid := string(f.get(widgetName).GetUID())
	const frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, immutable: true, data: {a: two}}"
	f.remove("deploy/web")
	options := release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true}
	back := f.failWriting(options, crd, widget("v1", "disk: 2"), frozen, strings.ReplaceAll(web, "app: web", "app: new"))
	f.wantField(widgetName, uid, "metadata", "uid")
	f.wantText(fmt.Sprint(back.Problems), "NotRestored", "--recreate")
	f.wantField("cm/conf", "one", "data", "a")
	f.wantField("deploy/web", "web", "spec", "selector", "matchLabels", "app")

	// Revision 3 wanted the Widget too, and so does revision 4, which is made from it.
	for _, revision := range []int{3, 4} {
		_, err := release.Rollback(t.Context(), f.cluster, revision, shopFast)
		f.must(err)
		f.wantField(widgetName, uid, "metadata", "uid")
	}
	f.apply(shopFast, crd, web)
	f.wantGone(widgetName)
}
