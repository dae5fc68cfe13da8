package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

func TestWhatALivePodUsesIsPrunedOnlyLater(t *testing.T) {
	version := func(n int, strategy string) []string {
		db := workload("StatefulSet", "db", 2, "lab/app:v1", fmt.Sprintf(", envFrom: [{configMapRef: {name: conf-%d}}]", n)) +
			fmt.Sprintf("\n      volumes: [{name: v, secret: {secretName: key-%d}}]\n  updateStrategy: %s", n, strategy)
		return []string{db, configMap(fmt.Sprint("conf-", n), ""), secret(fmt.Sprint("key-", n), "")}
	}
	const all = "{type: RollingUpdate, rollingUpdate: {partition: 0}}"
	for name, strategy := range map[string]string{
		"partition": "{type: RollingUpdate, rollingUpdate: {partition: 1}}",
		"OnDelete":  "{type: OnDelete}",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(shop, version(1, all)...)
			for strategy, want := range (actions{strategy: kept, all: pruned}) {
				plan, err := release.Diff(t.Context(), f.cluster, f.objects(version(2, strategy)...), shop)
				f.must(err)
				f.wantResult(plan.Objects, "configmap/conf-1", want)
			}
			objects := f.apply(shop, version(2, strategy)...).Objects
			f.wantResult(objects, "configmap/conf-1", kept, "pod/db-0 still uses it")
			f.wantResult(objects, "secret/key-1", kept)
			objects = f.apply(shop, version(2, all)...).Objects
			f.wantResult(objects, "configmap/conf-1", pruned)
			f.wantResult(objects, "secret/key-1", pruned)
		})
	}
}

func TestARollbackPrunesWhatOnlyTheFailedPodsUsed(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply(shopSafe, deployment("web", 1, "lab/app:v1"))
	result := f.fail(shopSafe, workload("Deployment", "web", 1, badImage, ", envFrom: [{configMapRef: {name: new}}]"), configMap("new", ""))
	f.wantRolledBack(result, 1)
	f.wantResult(result.Rollback.Objects, "configmap/new", pruned)
}

func TestPodsThatKeepAnOldValueAreWarnedOf(t *testing.T) {
	f := newFixture(t)
	mounted := func(name, mount string) string {
		return workload("Deployment", name, 1, "lab/app:v1", ", volumeMounts: [{name: v, mountPath: /conf"+mount+"}]") +
			"\n      volumes: [{name: v, configMap: {name: conf}}]"
	}
	input := func(value string) []string {
		return []string{
			configMap("conf", "a: "+value+", b: same"), mounted("file", ", subPath: a"), mounted("folder", ""),
			workload("Deployment", "env", 1, "lab/app:v1", ", envFrom: [{configMapRef: {name: conf}}]"),
			workload("Deployment", "other-key", 1, "lab/app:v1", ", env: [{name: B, valueFrom: {configMapKeyRef: {name: conf, key: b}}}]"),
			workload("Deployment", "rolled", 1, "lab/app:v1", ", envFrom: [{configMapRef: {name: conf}}], env: [{name: V, value: "+value+"}]"),
		}
	}
	wantWarned := func(warnings []string, want string) {
		t.Helper()
		var got []string
		for _, name := range []string{"env", "file", "folder", "other-key", "rolled"} {
			if strings.Contains(fmt.Sprint(warnings), "deployment/"+name+": running pods keep the old value of configmap/conf") {
				got = append(got, name)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("warned of %v, want %q: %v", got, want, warnings)
		}
	}
	f.apply(shop, input("one")...)
	wantWarned(f.apply(shop, input("two")...).Warnings, "env file")
	plan, err := release.DiffRollback(t.Context(), f.cluster, 1, shop)
	f.must(err)
	wantWarned(plan.Warnings, "env file")

	restart := shopFast
	restart.RestartOnConfigChange = true
	for _, want := range []rollout.Action{configured, unchanged} {
		result, err := release.Rollback(t.Context(), f.cluster, 1, restart)
		f.must(err)
		wantWarned(result.Warnings, "")
		f.wantResult(result.Objects, "deployment/env", want)
	}
}

func TestAJobThatCompletedInAFailedRevisionIsNotRunAgain(t *testing.T) {
	const ttl = "ttlSecondsAfterFinished: 0,"
	// The Job is held back until the first run has ended, and then completes with nobody following it.
	completeUnseen := func(f *fixture) {
		f.edit("job/migrate", `{"spec":{"suspend":false}}`)
	}
	for name, test := range map[string]struct {
		spec string
		end  func(*fixture, string)
	}{
		"pruned by a rollback": {"", func(f *fixture, migrate string) {
			f.apply(shop, stays, migrate)
			_, err := release.Rollback(f.Context(), f.cluster, 1, shop)
			f.must(err)
		}},
		"pruned by an automatic rollback": {"", func(f *fixture, migrate string) {
			options := shopSafe
			options.Progress = f.beforeRollback(func() { f.kubectl("", "wait", "--for=condition=Complete", "--timeout=3m", "job/migrate") })
			f.wantRolledBack(f.failWritingAll(options, stays, migrate), 1)
			f.apply(shop, stays, configMap("meanwhile", ""))
		}},
		"removed by its TTL after the run failed": {ttl + "suspend: true,", func(f *fixture, migrate string) {
			f.failWriting(shop, stays, migrate)
			completeUnseen(f)
		}},
		"and its events have expired": {ttl + "suspend: true,", func(f *fixture, migrate string) {
			f.failWriting(shop, stays, migrate)
			completeUnseen(f)
			f.eventually("the Job's last event", func() bool { return strings.Contains(f.kubectl("", "get", "events"), "Job completed") })
			f.kubectl("", "delete", "events", "--field-selector=involvedObject.kind=Job")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			migrate := job("migrate", "true", test.spec)
			f.apply(shop, stays)
			test.end(f, migrate)
			f.eventually("the Job to be removed", func() bool { return f.find("job/migrate") == nil })
			for range 2 {
				f.wantResult(f.apply(shopFast, stays, migrate).Objects, "job/migrate", unchanged)
			}
			f.wantResult(f.apply(shopFast, stays, job("migrate", "echo changed", "suspend: true,")).Objects, "job/migrate", created)
		})
	}
}

func TestAJobThatNeverCompletedRunsAgain(t *testing.T) {
	afterAFailure := func(f *fixture, migrate string) { f.failWriting(shop, migrate) }
	notWaitedFor := func(f *fixture, migrate string) { f.apply(shopFast, migrate) }
	for name, test := range map[string]struct {
		script string
		start  func(*fixture, string)
	}{
		"it failed after its run had": {"false", afterAFailure},
		"it failed with no wait":      {"false", notWaitedFor},
		"it was deleted as it ran":    {"sleep 999", afterAFailure},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.sandbox.NeedKubelet(t)
			migrate := job("migrate", test.script, "ttlSecondsAfterFinished: 0,")
			test.start(f, migrate)
			f.eventually("the Job to start", func() bool { return strings.Contains(f.kubectl("", "get", "events"), "Created pod") })
			if test.script != "false" {
				f.remove("job/migrate")
			}
			f.eventually("the Job to be removed", func() bool { return f.find("job/migrate") == nil })
			f.wantResult(f.apply(shopFast, migrate).Objects, "job/migrate", created)
		})
	}
}

func TestTheOwnerOfWhatALivePodUsesIsPrunedOnlyLater(t *testing.T) {
	f := newFixture(t)
	db := func(secret string, partition int) string {
		return workload("StatefulSet", "db", 1, "lab/app:v1", ", envFrom: [{secretRef: {name: "+secret+"}}]") +
			fmt.Sprintf("\n  updateStrategy: {rollingUpdate: {partition: %d}}", partition)
	}
	f.create(secret("one", ""), secret("two", ""))
	f.apply(shop, db("one", 0), configMap("maker", ""))
	f.own("secret/one", "cm/maker")
	f.wantResult(f.apply(shop, db("two", 1)).Objects, "configmap/maker", kept, "secret/one", "pod/db-0")
	f.wantResult(f.apply(shop, db("two", 0)).Objects, "configmap/maker", pruned)
}
