package graph_test

import (
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func jobSpec(fields, command string) string {
	return `{backoffLimit: 0, ` + fields + ` template: {spec: {restartPolicy: Never, ` +
		`containers: [{name: app, image: "lab/app:v1", command: ["` + command + `"]}]} } }`
}

func TestJobsThatAreGone(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	job := func(name, fields, command string) string {
		return "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: " + name + "}\nspec: " + jobSpec(fields, command) + "\n"
	}
	f.install("shop", job("done", "ttlSecondsAfterFinished: 0,", "true")+job("broken", "ttlSecondsAfterFinished: 0,", "false")+
		job("early", "ttlSecondsAfterFinished: 9000, suspend: true,", "true")+job("lasting", "suspend: true,", "true"))
	f.kubectl("", "delete", "job", "early", "lasting")
	g := f.watch(graph.Options{Drift: true})("the TTL", func(g *graph.Graph) bool {
		return nodeOf(g, "job/done").Message == "completed, and removed by its TTL" &&
			nodeOf(g, "job/broken").Message == "failed, and removed by its TTL"
	})
	f.same("jobs", nodes(g, graph.FromManifest), []string{"job/done healthy", "job/broken failed", "job/early missing", "job/lasting missing"})
	f.same("drift", drifts(g), []string{"job/early removed", "job/lasting removed"})

	// Someone tries the failed Job again by hand, and deletes it before it ends.
	f.kubectl(job("broken", "suspend: true,", "true"), "create", "-f", "-")
	uid := f.kubectl("", "get", "job/broken", "-o", "jsonpath={.metadata.uid}")
	sandboxtest.Eventually(t, "the new Job's first event", func() bool {
		return f.kubectl("", "get", "events", "--field-selector", "involvedObject.uid="+uid, "-o", "name") != ""
	})
	f.kubectl("", "delete", "job", "broken")
	g = f.watch(graph.Options{})("the first graph", func(*graph.Graph) bool { return true })
	if message := nodeOf(g, "job/broken").Message; message != "failed, and removed by its TTL" {
		t.Errorf("after an unfinished second try: %s", message)
	}
}

func TestOnlyACronJobsLastRunCounts(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	run := func(name, command string) {
		f.apply("shop", `{apiVersion: batch/v1, kind: CronJob, metadata: {name: report},
spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: `+jobSpec("", command)+`}}}`)
		f.kubectl("", "create", "job", name, "--from=cronjob/report")
	}
	run("first", "false")
	await := f.watch(graph.Options{})
	await("the failure", verdictIs(rollout.Failed))
	run("second", "true")
	await("the recovery", func(g *graph.Graph) bool {
		return g.Verdict == rollout.Healthy && nodeOf(g, "job/first").Health == health.Failed
	})
}

func TestACronJobWhoseRunsMayNotBeReadIsUnknown(t *testing.T) {
	f := newFixture(t)
	f.apply("shop", `{apiVersion: batch/v1, kind: CronJob, metadata: {name: report},
spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: `+jobSpec("", "true")+`}}}`)
	for _, allowed := range []string{"cronjobs", "jobs"} {
		rule := rbacv1.PolicyRule{APIGroups: []string{"", "batch"}, Resources: []string{"secrets", "pods", "events", allowed},
			Verbs: []string{"list", "get"}}
		f.cluster = f.connect(f.sandbox.User(t, f.namespace, rule))
		g := f.status(graph.Options{})
		f.same("with only "+allowed, []any{g.Verdict, nodes(g, graph.FromManifest), len(g.Warnings)},
			[]any{rollout.Unknown, []string{"cronjob/report unknown"}, 1})
	}
}

func TestJobThatLandfallSawCompleteIsNotMissing(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	objects, err := manifest.Parse("test",
		[]byte("{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: "+jobSpec("", "true")+"}"))
	f.must(err)
	_, err = release.Apply(t.Context(), f.cluster, objects, release.Options{Name: "shop"})
	f.must(err)
	f.kubectl("", "delete", "job", "migrate")
	f.same("job", nodes(f.status(graph.Options{}), graph.FromManifest), []string{"job/migrate healthy"})
}

func TestUpgradeThatWaitsForAHookIsProgressing(t *testing.T) {
	f := newFixture(t)
	f.install("shop", configMap("old"))
	await := f.watch(graph.Options{})
	await("health", verdictIs(rollout.Healthy))
	hook := "apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade} }\n" +
		"spec: " + jobSpec("suspend: true,", "true") + "\n"
	upgrade := f.command(sandboxtest.Tool(t, "helm4"), "upgrade", "shop", f.chart(hook+configMap("new")))
	f.must(upgrade.Start())
	t.Cleanup(func() { _ = upgrade.Wait() }) // the end of the test's context kills it
	g := await("the pending revision", func(g *graph.Graph) bool { return g.Status == "pending-upgrade" })
	f.same("status", []any{g.Verdict, nodes(g, graph.FromManifest), problems(g)},
		[]any{rollout.Progressing, []string{"configmap/old healthy", "configmap/new progressing"}, []string{"warning / RevisionPending"}})
}
