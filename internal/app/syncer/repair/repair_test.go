package repair

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func TestEditsAreRepairedWithoutARevision(t *testing.T) {
	edited := func(name string) string { return strings.Replace(configMap(name), "live", "edited", 1) }
	const mark = `metadata.annotations["landfall.dev/release"]`
	cases := map[string]struct{ stdin, command, fields, by string }{
		"patched":  {command: `patch cm/patched -p {"data":{"mode":"x"}}`, fields: "data.mode", by: "kubectl-patch"},
		"added":    {command: "label cm/added team=a", fields: "metadata.labels.team", by: "kubectl-label"},
		"removed":  {command: `patch cm/removed -p {"data":null}`, fields: "data.mode"},
		"unmarked": {command: "annotate cm/unmarked landfall.dev/release-", fields: mark},
		"replaced": {stdin: edited("replaced"), command: "replace -f -", fields: "data.mode " + mark, by: "kubectl-replace"},
		"remade":   {stdin: edited("remade"), command: "replace --force -f -", fields: "data.mode " + mark, by: "kubectl-replace"},
		"forced":   {stdin: edited("forced"), command: "apply --server-side --force-conflicts -f -", fields: "data.mode", by: "kubectl"},
		"deleted":  {command: "delete --wait=false cm/deleted"},
		"web":      {command: "scale deploy/web --replicas=2", fields: "spec.replicas", by: "kubectl"},
	}
	documents := []string{deployment}
	for name := range cases {
		if name != "web" {
			documents = append(documents, configMap(name))
		}
	}
	f := kept(t, documents...)
	before := f.latest().Head
	for name, c := range cases {
		if name == "remade" {
			f.Pause(f.namespace, "shop") // Otherwise the repair races with kubectl to create the object.
		}
		f.kubectl(c.stdin, strings.Fields(c.command)...)
		if name == "remade" {
			f.keep(true)
		}
		report := f.await(name, syncstate.Repaired, 1)
		if strings.Join(report.Fields, " ") != c.fields || strings.Join(report.By, " ") != c.by || report.Deleted != (name == "deleted") {
			t.Errorf("%s: got %+v, want the fields %q by %q", name, report, c.fields, c.by)
		}
	}
	f.catchUp()
	for name := range cases {
		f.expectOutcomes(name, syncstate.Repaired)
	}
	if after := f.latest().Head; after.Number != before.Number || !after.Updated.Equal(before.Updated) {
		t.Errorf("the revision went from %+v to %+v", before, after)
	}

	// The record's hashes are true, so a new process reads no object.
	f.startKeeper(f.sandbox.Config())
	f.relay.Reset()
	f.keep(true)
	if sent := f.requests(); len(sent) != 4 {
		t.Errorf("want two requests for the record, and a list for each kind; got %q", sent)
	}
	f.Close()
	preview, err := f.run(plan.Options{Name: "shop", RevertEdits: true, DryRun: true}, documents...)
	f.must(err)
	for _, object := range preview.Objects {
		if object.Action != rollout.Unchanged {
			t.Errorf("an apply would leave %s %s", object.Name, object.Action)
		}
	}
	// The UIDs are true too, so a prune takes the objects that were made again.
	for _, object := range f.apply(deployment).Objects {
		if object.Name != "web" && object.Action != rollout.Pruned {
			t.Errorf("%s was %s: %s", object.Name, object.Action, object.Message)
		}
	}
}

func TestWhatIsLeftAlone(t *testing.T) {
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate},
  spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v1"}]}}}}`
	const hook = "{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {landfall.dev/hook: before}}}"
	const scaler = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: scaler},
  spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`
	f := kept(t, deployment, job, hook, scaler, configMap("taken"))
	f.kubectl("", "delete", "job/migrate", "--wait=false")
	f.patch("kube-controller-manager", "deploy", "web", `{"spec": {"replicas": 2}}`)
	f.kubectl("", "rollout", "restart", "deploy/web")
	f.patch("operator", "deploy", "web", `{"spec": {"minReadySeconds": 3}}`)
	_, err := f.run(plan.Options{Name: "other", Adopt: true}, strings.Replace(configMap("taken"), "live", "theirs", 1))
	f.must(err)
	f.catchUp()
	f.expectOutcomes("web")
	f.expectMode("taken", "theirs")
	if reports := f.reportsOf("taken"); len(reports) == 0 || !strings.Contains(reports[len(reports)-1].Message, `release "other"`) {
		t.Errorf("the reports do not name the new owner: %+v", reports)
	}

	// A repair of another field keeps them too.
	f.patch("kubectl-edit", "deploy", "web", `{"spec": {"template": {"spec": {"schedulerName": "other"}}}}`)
	if report := f.await("web", syncstate.Repaired, 1); !slices.Equal(report.Fields, []string{"spec.template.spec.schedulerName"}) {
		t.Errorf("got %+v", report)
	}
	const fields = "{.spec.replicas} {.spec.minReadySeconds} {.spec.template.spec.schedulerName} {.spec.template.metadata.annotations}"
	if got := f.kubectl("", "get", "deploy/web", "-o=jsonpath="+fields); !strings.HasPrefix(got, `2 3 none {"kubectl.kubernetes.io/rest`) {
		t.Errorf("the Deployment has %s", got)
	}
	if got := f.kubectl("", "get", "job/migrate", "cm/hook", "--ignore-not-found", "-o=name"); got != "" {
		t.Errorf("created again: %s", got)
	}
}

func TestReportsComeOnceAndAreResolved(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("conf"), configMap("other"))
	f.keep(false)
	f.relay.Reset()
	f.edit("conf")
	f.edit("other")
	f.catchUp()
	f.patch("kubectl-edit", "cm", "conf", `{"data": {"mode": "edited again"}}`)
	f.catchUp()
	f.keep(false)
	f.expectOutcomes("conf", syncstate.Reported)
	f.expectMode("conf", "edited again")
	if sent := f.requests(); slices.ContainsFunc(sent, func(request string) bool { return !strings.HasPrefix(request, "GET ") }) {
		t.Errorf("it wrote: %q", sent)
	}

	// A new process goes on from the stored reports.
	f.startKeeper(f.sandbox.Config())
	f.patch("kubectl-edit", "cm", "other", `{"data": {"mode": "live"}}`)
	f.Recall(f.namespace, "shop", slices.Concat(f.reportsOf("conf"), f.reportsOf("other")))
	f.keep(false)
	f.expectOutcomes("conf", syncstate.Reported)
	f.expectOutcomes("other", syncstate.Reported, syncstate.Resolved)

	f.keep(true)
	f.expectOutcomes("conf", syncstate.Reported, syncstate.Repaired)
	f.expectMode("conf", "live")
}

func TestAfterAFailureOnlyWhatItLeftAsItWasIsRepaired(t *testing.T) {
	f := newFixture(t)
	f.apply(configMap("same"), configMap("changed"), configMap("dropped"))
	// Without the dry runs, the run writes the ConfigMaps and then fails at the Deployment.
	invalid := strings.Replace(deployment, "replicas: 0", "replicas: -1", 1)
	documents := []string{configMap("same"), strings.Replace(configMap("changed"), "live", "new", 1), configMap("new"), invalid}
	if _, err := f.run(plan.Options{Name: "shop", SkipPreflight: true}, documents...); err == nil || f.latest().Status != record.Failed {
		t.Fatalf("the run ended with %v, and the status %s", err, f.latest().Status)
	}
	f.keep(true)
	f.expectMode("changed", "new")
	f.edit("changed")
	f.edit("new")
	f.edit("same")
	f.must(kube.Delete[corev1.ConfigMap](f.Context(), f.admin, f.namespace, "dropped", kube.DeleteOptions{}))
	f.await("same", syncstate.Repaired, 1)
	f.await("dropped", syncstate.Repaired, 1)
	f.catchUp()
	f.expectMode("changed", "edited")
	f.expectMode("new", "edited")
	if uid := record.Index(f.latest().Leftovers)[f.reportsOf("dropped")[0].Object].UID; uid != f.configMap("dropped").UID {
		t.Errorf("the record has the UID %q", uid)
	}
}

func TestNothingIsRepairedWhileARunIsUnfinished(t *testing.T) {
	f := kept(t, configMap("conf"))
	setStatus := func(status record.Status) {
		latest := f.latest()
		latest.Status = status
		f.must(record.Save(f.Context(), f.admin, latest))
	}
	setStatus(record.Pending)
	f.edit("conf")
	f.catchUp()
	f.expectOutcomes("conf")
	f.expectMode("conf", "edited")
	setStatus(record.Healthy)
	f.await("conf", syncstate.Repaired, 1)
}

func TestAFightBacksOffAndEnds(t *testing.T) {
	f := kept(t, configMap("fought"), configMap("calm"))
	attack := func() { f.patch("rival-operator", "cm", "fought", `{"data": {"mode": "theirs"}}`) }
	for i := range freeRepairs {
		attack()
		f.await("fought", syncstate.Repaired, i+1)
	}
	// The end of the truce is set by hand, so that the test does not depend on how much of it has passed.
	moveTruce := func(hours int) {
		f.mu.Lock()
		defer f.mu.Unlock()
		o := f.objects[f.reportsOf("fought")[0].Object][0]
		o.fight.next = o.fight.repaired.Add(time.Duration(hours) * time.Hour)
		f.schedule(o.release)
	}
	f.catchUp()
	moveTruce(2)
	attack()
	report := f.await("fought", syncstate.Contested, 1)
	if !strings.HasPrefix(report.Message, "rival-operator keeps changing it") || !slices.Equal(report.Fields, []string{"data.mode"}) {
		t.Errorf("got %+v", report)
	}
	f.catchUp()
	f.relay.Reset()
	f.patch("rival-operator", "cm", "fought", `{"data": {"mode": "theirs again"}}`)
	f.catchUp()
	if sent := f.requests(); len(sent) > 0 {
		t.Errorf("during the back-off it sent %q", sent)
	}
	f.edit("calm")
	f.await("calm", syncstate.Repaired, 1)
	f.expectMode("fought", "theirs again")

	moveTruce(0)
	f.await("fought", syncstate.Repaired, freeRepairs+1)
	// The next round needs no help: it is reported, and repaired after its own truce.
	attack()
	f.await("fought", syncstate.Contested, 2)
	f.await("fought", syncstate.Repaired, freeRepairs+2)
	f.expectMode("fought", "live")
}

func TestSecretValuesStayOutOfReports(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: first-secret-value}}"
	f := kept(t, secret)
	f.patch("rotator", "secret", "db", `{"stringData": {"password": "second-secret-value"}}`)
	report := f.await("db", syncstate.Repaired, 1)
	if !slices.Equal(report.Fields, []string{"data.password"}) || !slices.Equal(report.By, []string{"rotator"}) {
		t.Errorf("got %+v", report)
	}
	f.patch("rotator", "secret", "db", `{"immutable": true, "stringData": {"password": "third-secret-value"}}`)
	if report := f.await("db", syncstate.RepairFailed, 1); !strings.Contains(report.Message, "immutable") {
		t.Errorf("got %+v", report)
	}
	f.must(kube.Delete[corev1.Secret](f.Context(), f.admin, f.namespace, "db", kube.DeleteOptions{}))
	f.await("db", syncstate.Repaired, 2)
	live, err := kube.Get[corev1.Secret](f.Context(), f.admin, f.namespace, "db")
	f.must(err)
	if string(live.Data["password"]) != "first-secret-value" {
		t.Errorf("the Secret has the keys %v, without its value", slices.Collect(maps.Keys(live.Data)))
	}
	// The second is a part of the first value in base64.
	if text := fmt.Sprint(f.reportsOf("db")); strings.Contains(text, "secret-value") || strings.Contains(text, "LXNlY3JldC12YWx1") {
		t.Errorf("a value has leaked: %s", text)
	}
}
