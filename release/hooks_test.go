package release_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// annotated gives a document in flow or block style annotations, as in "a: b, c: d".
func annotated(annotations, document string) string {
	return strings.Replace(document, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func hook(event, document string) string { return annotated("landfall.dev/hook: "+event, document) }

func inWave(wave int, document string) string {
	return annotated(fmt.Sprintf("landfall.dev/wave: '%d'", wave), document)
}

// withContainer adds fields to the container of a Job.
func withContainer(fields, job string) string {
	return strings.Replace(job, "{name: app, ", "{name: app, "+fields+", ", 1)
}

func (f *fixture) wantHooks(objects []rollout.ObjectResult, want ...string) {
	f.Helper()
	var got []string
	for _, object := range objects {
		if object.Hook != "" {
			got = append(got, fmt.Sprintf("%s %s %s", object.Hook, object.Name, object.Health))
		}
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		f.Errorf("hooks (-want +got):\n%s", diff)
	}
}

func (f *fixture) latest() *record.Revision {
	f.Helper()
	history, err := record.ReadHistory(f.Context(), f.admin, f.namespace, "shop")
	f.must(err)
	return history.Latest
}

// parked is a Job whose pod no node takes, so that it runs until the test ends it.
func parked(name, spec string) string {
	return strings.Replace(job(name, "true", spec), "restartPolicy: Never", "restartPolicy: Never, schedulerName: none", 1)
}

// endJob has the pod of a parked Job succeed or fail.
func (f *fixture) endJob(name string, phase corev1.PodPhase) {
	f.Helper()
	var pods []*corev1.Pod
	f.eventually("the pod of "+name, func() bool {
		var err error
		selector := kube.Selector{Labels: "job-name=" + name, Fields: "status.phase=Pending"}
		pods, err = kube.List[corev1.Pod](f.Context(), f.admin, f.namespace, selector)
		return err == nil && len(pods) > 0
	})
	f.kubectl("", "patch", "pod", pods[0].Name, "--subresource=status", "-p", fmt.Sprintf(`{"status": {"phase": %q}}`, phase))
}

// during runs a change, and calls act at the first event that has the phrase. With stop, act can cut the run off.
func (f *fixture) during(
	phrase string, act func(stop func()), change func(context.Context, release.Options) (*rollout.Result, error),
) (*rollout.Result, error) {
	f.Helper()
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	acted := false
	options := release.Options{Name: "shop", Policy: rollout.Policy{Patience: time.Hour}, Progress: func(event rollout.Event) {
		if !acted && strings.Contains(event.String(), phrase) {
			acted = true
			act(cancel)
		}
	}}
	result, err := change(ctx, options)
	if !acted {
		f.Fatalf("no event said %q: %+v, %v", phrase, result, err)
	}
	return result, err
}

func (f *fixture) applying(documents ...string) func(context.Context, release.Options) (*rollout.Result, error) {
	return func(ctx context.Context, options release.Options) (*rollout.Result, error) {
		return release.Apply(ctx, f.cluster, f.objects(documents...), options)
	}
}

func TestAFailedMigrationTouchesNoWorkloadAndIsOnRecord(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	const password = "correct-horse-battery"
	input := func(schema, image string) []string {
		migrate := job("migrate", `echo "schema $SCHEMA, password $PASSWORD"; test "$SCHEMA" = one`, "")
		migrate = withContainer("envFrom: [{configMapRef: {name: conf}}, {secretRef: {name: db}}]", migrate)
		// The kubelet reads a ConfigMap from a cache that can be behind. A key that only this version has makes it wait.
		migrate = withContainer("env: [{name: FRESH, valueFrom: {configMapKeyRef: {name: conf, key: "+schema+"}}}]", migrate)
		return []string{
			configMap("conf", "SCHEMA: "+schema+", "+schema+": here"), secret("db", "PASSWORD: "+password), deployment("web", 0, image),
			hook("before", migrate), hook("after", configMap("done", "at: "+schema)), hook("on-failure", configMap("alarm", "")),
		}
	}
	f.wantHooks(f.apply(shop, input("one", "lab/app:v1")...).Objects, "before migrate healthy", "after done healthy")
	f.wantGone("cm/alarm")

	result := f.fail(shopSafe, input("two", "lab/app:v2")...)
	f.wantHooks(result.Objects, "before migrate failed", "on-failure alarm healthy")
	f.wantField("deploy/web", "1", "metadata", "generation")
	f.wantField("cm/done", "one", "data", "at")
	f.wantField("cm/conf", "one", "data", "SCHEMA")
	f.wantHistory("1 healthy", "2 failed", "3 healthy")
	heads, err := record.Heads(t.Context(), f.admin, f.namespace, "shop")
	f.must(err)
	failed, err := record.Load(t.Context(), f.admin, heads[1])
	f.must(err)
	f.wantText(failed.Cause, "before hook job/migrate: ")
	for _, problems := range [][]health.Problem{result.Problems, failed.Problems} {
		f.wantText(fmt.Sprint(problems), "schema two, password "+manifest.Redacted)
	}
	if origin := failed.Origin; origin.User == "" || !slices.Equal(origin.Images, []string{"lab/app:v2"}) {
		t.Errorf("the origin is %+v", origin)
	}

	relay := f.relay()
	f.wantHooks(f.apply(shop, input("one", "lab/app:v1")...).Objects)
	if found := writes(relay); len(found) > 0 {
		t.Errorf("the input of the restored revision wrote %v", found)
	}
}

func TestAHookThatCannotStartIsSuspended(t *testing.T) {
	f := newFixture(t)
	migrate := strings.Replace(job("migrate", "true", ""), "restartPolicy: Never", "restartPolicy: Never, serviceAccountName: missing", 1)
	result := f.fail(release.Options{Name: "shop", Policy: rollout.Policy{Patience: -1}}, hook("before", migrate), stays)
	f.wantText(fmt.Sprint(result.Problems), "missing")
	f.wantField("job/migrate", "true", "spec", "suspend")
}

func TestTheNextRunWaitsForTheHookOfOneThatWasCutOff(t *testing.T) {
	t.Parallel()
	const running = "job/migrate progressing"
	input := []string{hook("before", configMap("first", "")), hook("before", parked("migrate", "")), deployment("web", 0, "a")}
	cutOff := func(f *fixture, documents ...string) (jobUID, firstUID string) {
		if _, err := f.during(running, func(stop func()) { stop() }, f.applying(documents...)); !errors.Is(err, context.Canceled) {
			f.Fatalf("the first run ended with %v", err)
		}
		f.wantGone("deploy/web")
		return f.field("job/migrate", "metadata", "uid"), f.field("cm/first", "metadata", "uid")
	}
	t.Run("still running", func(t *testing.T) {
		f := newFixture(t)
		jobUID, firstUID := cutOff(f, input...)
		result, err := f.during("not starting another", func(func()) { f.endJob("migrate", corev1.PodSucceeded) }, f.applying(input...))
		f.must(err)
		f.wantHooks(result.Objects, "before first healthy", "before migrate healthy")
		f.wantField("job/migrate", jobUID, "metadata", "uid")
		f.wantField("cm/first", firstUID, "metadata", "uid")
		f.wantHistory("1 interrupted", "2 healthy")
	})
	t.Run("failed meanwhile", func(t *testing.T) {
		f := newFixture(t)
		jobUID, _ := cutOff(f, input...)
		f.endJob("migrate", corev1.PodFailed)
		f.fail(shop, input...)
		f.wantField("job/migrate", jobUID, "metadata", "uid")
		f.wantGone("deploy/web")
		// That run reported the failure, so the one after it tries again.
		_, err := f.during("job/migrate created", func(func()) { f.endJob("migrate", corev1.PodSucceeded) }, f.applying(input...))
		f.must(err)
		f.get("deploy/web")
	})
	t.Run("removed by its TTL", func(t *testing.T) {
		f := newFixture(t)
		input := []string{input[0], hook("before", parked("migrate", "ttlSecondsAfterFinished: 0,")), input[2]}
		cutOff(f, input...)
		f.endJob("migrate", corev1.PodSucceeded)
		f.eventually("the Job to go", func() bool { return f.kubectl("", "get", "jobs", "-o", "name") == "" })
		f.wantHooks(f.apply(shop, input...).Objects, "before first healthy", "before migrate healthy")
		f.wantGone("job/migrate")
	})
	t.Run("another input", func(t *testing.T) {
		f := newFixture(t)
		jobUID, _ := cutOff(f, input...)
		result, err := f.during("waiting for it to end", func(func()) {
			f.wantGone("deploy/web")
			f.endJob("migrate", corev1.PodSucceeded)
		}, f.applying(input[2]))
		f.must(err)
		f.wantActions(result.Objects, actions{"deployment/web": created})
		f.wantField("job/migrate", jobUID, "metadata", "uid")
	})
}

func TestADeletionStopsAtAFailedHookAndFinishesOneThatWasCutOff(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, stays, hook("before-delete", parked("backup", "")))
	remove := func(ctx context.Context, options release.Options) (*rollout.Result, error) {
		return release.Delete(ctx, f.cluster, options)
	}
	result, err := f.during("job/backup created", func(func()) { f.endJob("backup", corev1.PodFailed) }, remove)
	f.must(err)
	f.wantHooks(result.Objects, "pre-delete backup failed")
	f.wantText(fmt.Sprint(result.Verdict, result.Warnings), "failed", "--no-hooks")
	f.get("cm/stays")

	if _, err := f.during("job/backup progressing", func(stop func()) { stop() }, remove); !errors.Is(err, context.Canceled) {
		t.Fatalf("the deletion ended with %v", err)
	}
	uid := f.field("job/backup", "metadata", "uid")
	f.endJob("backup", corev1.PodSucceeded)
	result, err = remove(t.Context(), shop)
	f.must(err)
	f.wantHooks(result.Objects, "pre-delete backup healthy")
	f.wantField("job/backup", uid, "metadata", "uid")
	f.wantGone("cm/stays")
}

func TestTestHooksRunOnlyWhenAsked(t *testing.T) {
	f := newFixture(t)
	f.wantHooks(f.apply(shop, stays, hook("test", parked("smoke", ""))).Objects)
	test := func(ctx context.Context, options release.Options) (*rollout.Result, error) {
		return release.Test(ctx, f.cluster, options)
	}
	for _, run := range []struct {
		phase corev1.PodPhase
		want  rollout.Verdict
	}{{corev1.PodSucceeded, rollout.Healthy}, {corev1.PodFailed, rollout.Failed}} {
		result, err := f.during("job/smoke created", func(func()) { f.endJob("smoke", run.phase) }, test)
		f.must(err)
		f.wantHooks(result.Objects, "test smoke "+string(run.want))
		if result.Verdict != run.want {
			t.Errorf("verdict %s, want %s", result.Verdict, run.want)
		}
	}
	f.wantHistory("1 healthy")
}

func TestAHookNeverDeletesWhatIsNotAHook(t *testing.T) {
	f := newFixture(t)
	f.kubectl(configMap("theirs", "a: mine"), "apply", "-f", "-")
	f.refuse(shop, []string{"theirs", "is no hook", "--adopt"}, stays, hook("after", configMap("theirs", "")))
	f.refuse(shop, []string{"not a key"}, stays, hook("after", configMap("bad", "'not a key': a")))
	f.refuse(shop, []string{`"befor" is no kind of hook`, `"soon" is not an integer`},
		hook("befor", configMap("a", "")), annotated("landfall.dev/wave: soon", stays))
	f.wantGone("cm/stays")
	mistyped := f.apply(release.Options{DryRun: true}, annotated("landfall.dev/hooks: before", stays))
	f.wantText(fmt.Sprint(mistyped.Warnings), "did you mean landfall.dev/hook?")

	options := release.Options{Name: "shop", Hooks: true, Force: true, Policy: noWait}
	const policy = "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'"
	twin := f.objects(annotated(policy, stays))
	objects := append(f.objects(annotated(policy, claim("data")), stays), twin...)
	uids := map[string]bool{}
	for range 2 {
		_, err := release.Apply(t.Context(), f.cluster, objects, options)
		f.must(err)
		uids[f.field("pvc/data", "metadata", "uid")+f.field("cm/stays", "metadata", "uid")] = true
	}
	if len(uids) != 1 {
		t.Errorf("the claim or the ordinary object was made again: %v", uids)
	}
}

func TestOtherToolsAnnotationsCountInPlainManifestsOnlyIfAsked(t *testing.T) {
	f := newFixture(t)
	const argo = "argocd.argoproj.io/"
	skipped := annotated(argo+"hook: Skip", configMap("skipped", ""))
	preSync := annotated(argo+"hook: PreSync, "+argo+"hook-delete-policy: HookSucceeded", configMap("pre", ""))
	result := f.apply(release.Options{DryRun: true}, skipped, preSync)
	f.wantActions(result.Objects, actions{"configmap/skipped": created, "configmap/pre": created})
	f.wantText(fmt.Sprint(result.Warnings), "only with --hooks")

	options := release.Options{Name: "shop", Hooks: true}
	generated := strings.Replace(annotated(argo+"hook: PostSync", configMap("post-", "")), "name:", "generateName:", 1)
	precious := annotated(argo+"sync-options: Prune=false", configMap("precious", ""))
	result = f.apply(options, skipped, preSync, generated, generated, precious, stays)
	first, second := result.Objects[len(result.Objects)-2].Name, result.Objects[len(result.Objects)-1].Name
	f.wantHooks(result.Objects, "pre-install pre healthy", "post-install "+first+" healthy", "post-install "+second+" healthy")
	if f.get("cm/"+first).GetUID() == f.get("cm/"+second).GetUID() {
		t.Errorf("two hooks with one generateName made only %s", first)
	}
	f.wantGone("cm/skipped", "cm/pre", "cm/post-")
	f.wantActions(f.apply(options, stays).Objects, actions{"configmap/stays": unchanged, "configmap/precious": kept})
}

func TestAWaveStartsOnlyWhenTheOneBeforeIsHealthy(t *testing.T) {
	t.Parallel()
	for _, policy := range []rollout.Policy{{}, noWait} {
		t.Run(fmt.Sprint("no wait ", policy.NoWait), func(t *testing.T) {
			f := newFixture(t)
			run := func(name string, end corev1.PodPhase) *rollout.Result {
				result, err := f.during("job/"+name+" created", func(func()) {
					f.get("cm/first")
					f.wantGone("cm/last")
					f.endJob(name, end)
				}, func(ctx context.Context, options release.Options) (*rollout.Result, error) {
					options.Policy.NoWait = policy.NoWait
					return f.applying(inWave(5, configMap("last", "")), parked(name, ""), inWave(-1, configMap("first", "")))(ctx, options)
				})
				f.must(err)
				return result
			}
			if result := run("bad", corev1.PodFailed); result.Verdict != rollout.Failed {
				t.Errorf("verdict %s after a wave failed", result.Verdict)
			}
			f.wantGone("cm/last")
			run("good", corev1.PodSucceeded)
			f.get("cm/last")
		})
	}
}

func TestALaterWaveIsCheckedBeforeAnyIsWritten(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.refuse(shop, []string{"not a key"}, stays, inWave(1, configMap("bad", "'not a key': a")))
	f.refuse(shop, []string{"spec.size"}, widgetCRD(""), hook("before", configMap("ran", "")), inWave(1, widget("v1", "size: large")))
	f.wantGone("cm/stays", "cm/ran")
	// The server refuses a Pod until its ServiceAccount exists, and a rule is for a kind that only a later wave has.
	const pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: robot, containers: [{name: a, image: a}]}}"
	options := release.Options{Name: "shop", Policy: noWait}
	f.apply(options, widgetCRD(""), "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}", inWave(1, pod))
	options.Policy = rollout.Policy{Rules: map[schema.GroupKind]string{{Group: f.namespace + ".example.com", Kind: "Widget"}: "true"}}
	if warnings := f.apply(options, widgetCRD(""), stays, inWave(1, widget("v1", ""))).Warnings; len(warnings) > 0 {
		t.Errorf("warnings: %v", warnings)
	}
}

func TestTheLastVerdictCoversTheEarlierWaves(t *testing.T) {
	f := newFixture(t)
	result, err := f.during("job/later created", func(func()) {
		f.remove("deploy/web")
		f.endJob("later", corev1.PodSucceeded)
	}, f.applying(deployment("web", 0, "a"), inWave(1, parked("later", ""))))
	f.must(err)
	if result.Verdict != rollout.Failed {
		t.Errorf("verdict %s, although a workload of the first wave is gone", result.Verdict)
	}
	f.wantActions(result.Objects, actions{"deployment/web": created, "job/later": created})
}

func TestWavesArePrunedInReverse(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, inWave(-1, deployment("a", 0, "a")), inWave(2, configMap("c", "")), configMap("b", ""))
	var order []string
	_, err := release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", Progress: func(event rollout.Event) {
		if event.Type == rollout.EventAction {
			order = append(order, event.Object.Name)
		}
	}})
	f.must(err)
	if !slices.Equal(order, []string{"c", "b", "a"}) {
		t.Errorf("deleted in the order %v", order)
	}
}

func TestTheNewerFormatIsWrittenOnlyWhereTheOlderWouldMislead(t *testing.T) {
	f := newFixture(t)
	for i, test := range []struct{ document, format string }{
		{configMap("plain", ""), "1"},
		{hook("test", configMap("test", "")), "1"},
		{hook("before-delete", configMap("hook", "")), "2"},
		{inWave(1, configMap("wave", "")), "2"},
		{configMap("plain", ""), "1"},
	} {
		f.apply(shop, stays, test.document)
		f.wantField(fmt.Sprintf("secret/landfall.shop.v%d", i+1), test.format, "metadata", "annotations", "landfall.dev/format")
	}
}

func TestAPodThatServesIsAHookOnlyOnceItHasEnded(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	const pod = `{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {restartPolicy: Never,
  containers: [{name: app, image: "lab/app:v1", ports: [{containerPort: 80}], command: [sh, -c, "sleep 3; echo no way; exit 1"]}]}}`
	result := f.fail(shop, stays, hook("after", pod))
	f.wantHooks(result.Objects, "after probe failed")
	f.wantText(fmt.Sprint(result.Problems), "no way")
}
