package health

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	saysReady    = `status: {conditions: [{type: Ready, status: "True"}]}`
	saysNotReady = `status: {conditions: [{type: Ready, status: "False", reason: Pending}]}`
)

// family builds the snapshots of a custom resource and its children.
type family struct{ *testing.T }

func (f family) of(text string, children ...Snapshot) Snapshot {
	return Snapshot{Object: parse(f.T, text), Children: children, Now: now}
}

func (f family) custom(kind, metadata, rest string, children ...Snapshot) Snapshot {
	return f.of(fmt.Sprintf("{apiVersion: example.com/v1, kind: %s, metadata: {namespace: shop, %s}, %s}", kind, metadata, rest), children...)
}

func (f family) db(rest string, children ...Snapshot) Snapshot {
	return f.custom("Database", "name: db", rest, children...)
}

func (f family) canary(spec string, children ...Snapshot) Snapshot {
	return f.of(`{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: web, namespace: shop},
	  spec: {`+spec+` strategy: {canary: {steps: [{setWeight: 20}, {pause: {}}]}}},
	  status: {phase: Paused, currentStepIndex: 1, pauseConditions: [{reason: CanaryPauseStep}]}}`, children...)
}

func (f family) pod(name, metadata, container string) Snapshot {
	s := f.of(pod(fmt.Sprintf("name: %s, namespace: shop, %s", name, metadata), "", container))
	s.Object.SetUID(types.UID(name))
	return s
}

// replicaSet has one pod, unless it is scaled to zero.
func (f family) replicaSet(name, metadata string, replicas int, container string) Snapshot {
	s := f.of(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: %s, uid: %[1]s, namespace: shop, %s},
	  spec: {replicas: %d}, status: {replicas: %[3]d, availableReplicas: %[3]d}}`, name, metadata, replicas))
	s.Object = must[appsv1.ReplicaSet](f.T, s.Object)
	if replicas > 0 {
		s.Pods = []*corev1.Pod{must[corev1.Pod](f.T, f.pod(name+"-x", "", container).Object)}
	}
	return s
}

func (f family) job(name, created, status string) Snapshot {
	return f.of(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: %s, uid: %[1]s, namespace: shop, creationTimestamp: %s},
	  status: {%s}}`, name, created, status))
}

func (f family) oneOffPod(container string) Snapshot {
	s := f.pod("run", "creationTimestamp: T-20", container)
	pod := must[corev1.Pod](f.T, s.Object)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	s.Object = pod
	return s
}

func TestChildren(t *testing.T) {
	f := family{t}
	const failed = `conditions: [{type: Failed, status: "True", reason: BackoffLimitExceeded, message: gave up}]`
	const crash = `crashing: container "app" keeps crashing \(exit 3\)`
	const notReady = `waiting: its condition Ready is False[^;]*`
	good, bad := f.replicaSet("web-a", "", 1, stable), f.replicaSet("web-a", "", 1, crashed)
	revision := func(number int) string {
		return fmt.Sprintf(`annotations: {rollout.argoproj.io/revision: "%d"}`, number)
	}
	unseen := bad
	unseen.PodsUnknown = true
	tests := []struct {
		name, want string
		snapshot   Snapshot
	}{
		{"ready, and so are its pods", "healthy", f.db(saysReady, good)},
		{"ready, but crashing", "failed; " + crash, f.db(saysReady, bad)},
		{"no status, and crashing", "failed; " + crash, f.db("", bad)},
		{"no status and no children", "presumed", f.db("")},
		{"no status, and healthy children", "healthy", f.db("", good)},
		{"not ready, with healthy children", "progressing; " + notReady, f.db(saysNotReady, good)},
		{"crashing before the status is written", "failed; " + crash,
			f.custom("Database", "name: db, generation: 2", "status: {observedGeneration: 1}", bad)},
		{"ready, but still starting", "progressing", f.db(saysReady, f.pod("db-0", "", waiting("ContainerCreating", "")))},
		{"its error repeats the crash", "failed; " + crash + "; waiting: .*Error.*", f.db("status: {phase: Error}", bad)},
		{"its error has another cause", "failed; blocked: .*Error.*", f.db("status: {phase: Error}", good)},
		{"it has given up on the crash", `failed; certain: container "app" keeps crashing \(exit 3\); certain: .*Stalled.*`,
			f.db(`status: {conditions: [{type: Stalled, status: "True"}]}`, bad)},
		{"suspended", "suspended", f.db("spec: {suspend: true}", bad)},
		{"paused at a step, with good pods", "suspended", f.canary("", good)},
		{"paused at a step, and crashing", "failed; " + crash, f.canary("", bad)},
		{"paused at a step, and starting", "progressing", f.canary("", f.pod("db-0", "", waiting("ContainerCreating", "")))},
		{"paused at a step, beside a failed Job", "suspended", f.canary("", good, f.job("analysis", "T-20", failed))},
		{"paused at a step, and by its owner", "suspended", f.canary("paused: true,", bad)},
		{"paused at a step, below another kind", "failed; " + crash, f.db(saysReady, f.canary("", bad))},
		{"pods that cannot be seen", "presumed", f.db("", unseen)},

		{"through other kinds", "failed; " + crash, f.db(saysReady, f.custom("Pool", "name: a", "", f.custom("Set", "name: b", "", bad)))},
		{"the status of a kind in between is its owner's business", "healthy", f.db(saysReady, f.custom("Pool", "name: a", saysNotReady, good))},
		{"a suspended kind in between", "healthy", f.db(saysReady, f.custom("Pool", "name: a", "spec: {paused: true}", bad))},
		{"a kind in between that is being deleted", "healthy", f.db(saysReady, f.custom("Pool", "name: a, deletionTimestamp: T-1", "", bad))},

		{"bare pods are counted together", `failed; crashing: container "app" keeps crashing \(exit 3; 2 of 3 pods\)`,
			f.db(saysReady, f.pod("db-0", "", crashed), f.pod("db-1", "", crashed), f.pod("db-2", "", stable))},
		{"workloads are counted apart", "failed; " + crash + "; " + crash, f.db(saysReady, bad, f.replicaSet("api-a", "", 1, crashed))},
		{"a bare pod that is being replaced", "progressing", f.db(saysReady, f.pod("db-0", "deletionTimestamp: T-1", crashed))},
		{"a bare pod that cannot go", "healthy", f.db(saysReady, f.pod("db-0", "deletionTimestamp: T-60", crashed))},
		{"a workload that is being deleted", "healthy", f.db(saysReady, f.replicaSet("web-a", "deletionTimestamp: T-1", 1, crashed))},
		{"scaled to zero", "presumed", f.db("", f.replicaSet("web-a", "", 0, ""))},
		{"a refusal names the workload", "failed; blocked: replicaset/web-a: its pods are refused: no way",
			f.db(saysReady, f.of(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-a},
			  status: {conditions: [{type: ReplicaFailure, status: "True", reason: FailedCreate, message: no way}]}}`))},

		{"an older ReplicaSet crashes", "healthy", f.db(saysReady,
			f.replicaSet("web-a", "creationTimestamp: T-90", 1, crashed), f.replicaSet("web-b", "creationTimestamp: T-9", 1, stable))},
		{"the newer ReplicaSet crashes", "failed; " + crash, f.db(saysReady,
			f.replicaSet("web-a", "creationTimestamp: T-90", 1, stable), f.replicaSet("web-b", "creationTimestamp: T-9", 1, crashed))},
		{"rolled back to the older ReplicaSet", "healthy", f.db(saysReady,
			f.replicaSet("web-a", "creationTimestamp: T-90, "+revision(10), 1, stable),
			f.replicaSet("web-b", "creationTimestamp: T-9, "+revision(9), 1, crashed))},
		{"the newer ReplicaSet is abandoned", "failed; " + crash, f.db(saysReady,
			f.replicaSet("web-a", "creationTimestamp: T-90", 1, crashed), f.replicaSet("web-b", "creationTimestamp: T-9", 0, ""))},
		{"an older revision crashes", "healthy", f.db(saysReady,
			f.custom("Revision", "name: a, creationTimestamp: T-90", "", bad), f.custom("Revision", "name: b, creationTimestamp: T-9", "", good))},
		{"an older sibling is no revision", "failed; " + crash, f.db(saysReady,
			f.custom("Pool", "name: a, creationTimestamp: T-90", "", bad), f.custom("Pool", "name: b, creationTimestamp: T-9", "", good))},

		{"ready beside a failed Job", "healthy", f.db(saysReady, f.job("backup", "T-20", failed))},
		{"ready beside a running Job", "healthy", f.db(saysReady, f.job("backup", "T-20", "active: 1"))},
		{"ready beside a failed one-off pod", "healthy", f.db(saysReady, f.oneOffPod(crashed))},
		{"no status, healthy pods and a failed Job", "healthy", f.db("", good, f.job("backup", "T-20", failed))},
		{"no status and only a failed Job", "failed; blocked: job/init: gave up", f.db("", f.job("init", "T-20", failed))},
		{"waiting for a Job that failed", "failed; blocked: job/init: gave up; " + notReady, f.db(saysNotReady, f.job("init", "T-20", failed))},
		{"a Job that failed long ago", "progressing; " + notReady, f.db(saysNotReady, f.job("init", "T-3600", failed))},
		{"a Job that is tried again", "progressing; " + notReady,
			f.db(saysNotReady, f.job("init-1", "T-20", failed), f.job("init-2", "T-5", "active: 1"))},
		{"a failed Job while pods are starting", "progressing; " + notReady + "; waiting: job/backup: gave up",
			f.db(saysNotReady, f.job("backup", "T-20", failed), f.pod("db-0", "", waiting("ContainerCreating", "")))},
		{"a one-off pod may be tried again", `progressing; waiting: container "app" failed \(exit 3\); ` + notReady,
			f.db(saysNotReady, f.oneOffPod(crashed))},
		{"a one-off pod that cannot start", `failed; blocked: container "app" cannot start.*; ` + notReady,
			f.db(saysNotReady, f.oneOffPod(waiting("InvalidImageName", "")))},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			status := Judge(test.snapshot)
			got := string(status.State)
			if status.State == Healthy && status.Presumed {
				got = "presumed"
			}
			for _, problem := range status.Problems() {
				got += "; " + classNames[problem.Class] + ": " + problem.Message
			}
			if !regexp.MustCompile("^" + test.want + "$").MatchString(got) {
				t.Errorf("got  %s\nwant %s", got, test.want)
			}
		})
	}
}

func TestAChildsCrashOverrulesARule(t *testing.T) {
	f := family{t}
	s := f.db("", f.replicaSet("web-a", "creationTimestamp: T-90", 1, stable), f.replicaSet("web-b", "creationTimestamp: T-9", 1, crashed))
	var err error
	s.Rules, err = CompileRules([]Rule{{Kind: "Database.example.com", Healthy: "true"}})
	if err != nil {
		t.Fatal(err)
	}
	status := Judge(s)
	if status.State != Failed || len(status.Findings) != 1 {
		t.Fatalf("got %+v", status)
	}
	finding := status.Findings[0]
	got := []string{finding.Object.Short(), finding.Child.Short(), finding.Pod, finding.Hint}
	want := []string{"database/db", "replicaset/web-b", "web-b-x", "More: landfall logs replicaset/web-b -n shop"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %s\nwant %s", strings.Join(got, " | "), strings.Join(want, " | "))
	}
	if len(status.Containers) != 1 || status.Containers[0].Key != finding.Key {
		t.Errorf("the containers are %+v, want only that of the new pod", status.Containers)
	}
}
