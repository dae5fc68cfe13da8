package release_test

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
)

func TestAStrategyMayChangeFromItsDefault(t *testing.T) {
	for name, test := range map[string]struct{ kind, field, value string }{
		"deployment/web":  {"Deployment", "strategy", "Recreate"},
		"statefulset/web": {"StatefulSet", "updateStrategy", "OnDelete"},
		"daemonset/web":   {"DaemonSet", "updateStrategy", "OnDelete"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			rolling := strings.Replace(workload(test.kind, "web", 1, "a", ""), "  replicas: 1\n", "", 1) + "\n      nodeSelector: {zone: none}"
			other := rolling + "\n  " + test.field + ": {type: " + test.value + "}"
			f.kubectl(other, "apply", "--server-side", "-f", "-")
			f.failWriting(release.Options{Name: "shop", Policy: noWait, RollbackOnFailure: true},
				rolling+"\n  "+test.field+": {type: RollingUpdate}")
			f.wantField(name, test.value, "spec", test.field, "type")

			f.remove(name)
			f.apply(shopFast, rolling)
			plan, err := release.Diff(t.Context(), f.cluster, f.objects(other), shop)
			f.must(err)
			f.wantText(plan.Changes[0].Diff, "+    type: "+test.value)
			f.apply(shopFast, other)
			f.wantField(name, test.value, "spec", test.field, "type")
			f.wantActions(f.apply(shopFast, other).Objects, actions{name: unchanged})
		})
	}
}

func TestAServiceAccountRemovedFromTheFileLeavesTheCluster(t *testing.T) {
	plain := deployment("web", 0, "a")
	cron := `{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {schedule: "0 0 1 1 *",
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: a}]}}}}}}`
	for name, test := range map[string]struct{ object, before, after, pod, want string }{
		"by name":     {"deploy/web", plain + "\n      serviceAccountName: robot", plain, "spec.template", ""},
		"by its twin": {"deploy/web", plain + "\n      serviceAccount: robot", plain, "spec.template", ""},
		"its twin changes": {
			"deploy/web", plain + "\n      serviceAccount: robot", plain + "\n      serviceAccount: other", "spec.template", "other",
		},
		"in a CronJob": {
			"cronjob/web", strings.Replace(cron, "restartPolicy", "serviceAccountName: robot, restartPolicy", 1), cron,
			"spec.jobTemplate.spec.template", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			wantAccount := func(want string) {
				t.Helper()
				got := f.sandbox.Kubectl(t, "", "get", "-n", f.namespace, test.object, "-o=jsonpath={."+test.pod+".spec.serviceAccountName}")
				if got != want {
					t.Errorf("the account is %q, want %q", got, want)
				}
			}
			f.apply(shopFast, test.after)
			f.apply(shopFast, test.before)
			wantAccount("robot")
			_, err := release.Rollback(t.Context(), f.cluster, 1, shopFast)
			f.must(err)
			wantAccount(test.want)

			f.apply(shopFast, test.before)
			plan, err := release.Diff(t.Context(), f.cluster, f.objects(test.after), shop)
			f.must(err)
			f.wantText(plan.Changes[0].Diff, "serviceAccountName: robot")
			f.apply(shopFast, test.after)
			wantAccount(test.want)
			if action := f.apply(shopFast, test.after).Objects[0].Action; action != unchanged {
				t.Errorf("a repeat left it %s", action)
			}
		})
	}
}
