package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// simulated returns a function for manifests of workloads whose pods are ready at once, on nodes of the test's own.
// Its last argument holds further fields of the pod's spec.
func (s *stage) simulated(nodes int) func(kind, name string, replicas int, version, podFields string) string {
	_, place := s.cluster.SimulatedNodes(s, nodes)
	var spec corev1.PodSpec
	place(&spec)
	selector, tolerations := sandboxtest.Must(json.Marshal(spec.NodeSelector))(s), sandboxtest.Must(json.Marshal(spec.Tolerations))(s)
	return func(kind, name string, replicas int, version, podFields string) string {
		return fmt.Sprintf(`---
apiVersion: apps/v1
kind: %s
metadata: {name: %s}
spec:
  replicas: %d
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: app, image: "lab/app:%[4]s"}], nodeSelector: %s, tolerations: %s, %s}
`, kind, name, replicas, version, selector, tolerations, podFields)
	}
}

func withSpec(workload, fields string) string {
	return strings.Replace(workload, "spec:\n", "spec:\n  "+fields+"\n", 1)
}

func settings(value string) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: " + value + "}}\n"
}

const (
	mountsSettings = "volumes: [{name: settings, configMap: {name: settings}}]"
	earlierWave    = "annotations: {landfall.dev/wave: '-1'}"
)

func TestWorkloadsAreTriedAsOneAndThenRolledOut(t *testing.T) {
	s := newStage(t)
	workload := s.simulated(1)
	version := func(v string) string {
		return settings(v) + workload("Deployment", "web", 4, v, mountsSettings) + workload("Deployment", "api", 1, v, "") +
			workload("StatefulSet", "store", 1, v, "") + workload("Deployment", "same", 1, "v1", mountsSettings) + `---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {minReplicas: 6, maxReplicas: 6, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
`
	}
	flags := []string{"--release=shop", "--settle=0", "--canary=25,50"}
	s.apply(version("v1"), flags...).exits(0)
	s.kubectl("", "wait", "--for=jsonpath={.status.readyReplicas}=6", "--timeout=5m", "deployment/web")
	s.apply(version("v1"), flags...).exits(0).said("skipping the canary: this run changes no pod")

	database := strings.Replace(workload("Deployment", "db", 1, "v1", ""), "{name: db}", "{name: db, "+earlierWave+"}", 1)
	second := version("v2") + workload("Deployment", "added", 2, "v1", "") + database
	s.apply(second, append(flags, "--dry-run")...).exits(0).said(`deployment/web: canary step 2 of 2 would run 6 new pods`)
	s.hasNoCopies()
	run := s.apply(second, append(flags, "-o=json")...).exits(0).
		said(`deployment/db created.*canary step 1 of 2: .*step 2 of 2 passed.*configmap/settings configured.*statefulset/store configured`).
		said(`deployment/added created.*deployment/web-canary-\w+ deleted.*configmap/settings-canary-\w+ deleted`)
	var got []string
	for _, step := range run.result().Canary.Steps {
		for _, w := range step.Workloads {
			got = append(got, fmt.Sprintf("%s %d+%d %g%%", w.ID.Name, w.OldPods, w.NewPods, w.Percent))
		}
	}
	const want = "web 6+2 25%, api 1+1 50%, added 0+1 100%, web 6+6 50%, api 1+1 50%, added 0+2 100%"
	if strings.Join(got, ", ") != want {
		t.Errorf("the steps were %q, want %s", got, want)
	}
	s.hasNoCopies()
	changed := strings.Replace(second, "value: v2", "value: v3", 1)
	s.apply(changed, flags...).exits(0).said("warning: skipping the canary: .*--restart-on-config-change")
}

func TestACanaryCoversThePodsThatTheRolloutTakesAway(t *testing.T) {
	const replicas = 4
	for name, c := range map[string]struct {
		change func(workload string) string
		covers int
	}{
		"maxUnavailable": {func(w string) string { return withSpec(w, "strategy: {rollingUpdate: {maxUnavailable: 75%}}") }, 3},
		"a new selector": {func(w string) string { return strings.ReplaceAll(w, "{app: web}", "{app: web, tier: front}") }, replicas},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			workload := s.simulated(1)
			s.apply(workload("Deployment", "web", replicas, "v1", ""), "--settle=0").exits(0)
			changes := sandboxtest.Must(s.cluster.Client().CoreV1().Pods(s.namespace).Watch(t.Context(), metav1.ListOptions{}))(t)
			defer changes.Stop()
			s.apply(c.change(workload("Deployment", "web", replicas, "v2", "")), "--settle=0", "--canary=10", "--recreate").
				exits(0).said("the canary grows to as many")
			if fewest, copies := fewestReadyDuringCanary(changes); fewest != replicas || copies != c.covers {
				t.Errorf("at one time %d pods were ready, with a canary of %d", fewest, copies)
			}
		})
	}
}

// fewestReadyDuringCanary also returns how many pods the canary had.
func fewestReadyDuringCanary(changes watch.Interface) (fewest, _ int) {
	// The watch is read until the copy's pods have gone, which is the last change.
	serving, copies, fewest := map[string]bool{}, map[string]bool{}, -1
	for change := range changes.ResultChan() {
		pod := change.Object.(*corev1.Pod)
		delete(serving, pod.Name)
		if change.Type != watch.Deleted && podspec.IsActive(pod) && podspec.IsReady(pod) {
			serving[pod.Name] = true
		}
		if pod.Labels[canarycopy.Label] != "" {
			copies[pod.Name] = change.Type != watch.Deleted
		}
		if len(copies) > 0 && (fewest < 0 || len(serving) < fewest) {
			fewest = len(serving)
		}
		if len(copies) > 0 && !slices.Contains(slices.Collect(maps.Values(copies)), true) {
			break
		}
	}
	return fewest, len(copies)
}

func TestRevertingAfterAFailedCanaryRestartsNoPod(t *testing.T) {
	s := newStage(t)
	web := s.simulated(1)("Deployment", "web", 2, "v1", mountsSettings)
	flags := []string{"--release=shop", "--settle=0", "--canary=10", "--restart-on-config-change"}
	s.apply(settings("good")+web, flags...).exits(0)
	before := s.stable()

	run := s.apply(settings("bad")+web, append(flags, "--bake=1h")...).shows("baking for")
	s.kubectl("", "delete", "deployment", "--selector="+canarycopy.Label)
	run.exits(1)
	s.apply(settings("good")+web, flags...).exits(0).said("skipping the canary: this run changes no pod")
	s.isAsBefore(before)
}

func TestACanarySaysWhatItRunsWithout(t *testing.T) {
	s := newStage(t)
	workload := s.simulated(1)
	version := func(v string) string {
		store := strings.Replace(workload("StatefulSet", "store", 1, v, ""), "{name: store}", "{name: store, "+earlierWave+"}", 1)
		return workload("Deployment", "web", 1, v, "") + store +
			"---\n{apiVersion: v1, kind: Service, metadata: {name: store}, spec: {selector: {app: store}, ports: [{port: 80}]}}\n"
	}
	s.apply(version("v1"), "--settle=0").exits(0)
	s.apply(version("v2"), "--canary=10", "--dry-run", s.checksFile(`{http: "http://store/v2"}`)).exits(0).
		said("warning: the canary runs without the changes to statefulset/store in an earlier wave").
		said("warning: check .*store.* is not run in the canary, since it is about statefulset/store")
}

func TestCopiesThatTheRealRolloutHasNoRoomBesideGoEarly(t *testing.T) {
	const apart = `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
      [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}]}}`
	// Each leaves room for three pods.
	for name, c := range map[string]struct{ quota, podFields, cause string }{
		"quota":         {quota("pods: 3"), "", "exceeded quota: team"},
		"anti-affinity": {"", apart, "didn't match pod anti-affinity rules"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			workload := s.simulated(3)
			s.apply(c.quota+workload("Deployment", "web", 2, "v1", c.podFields), "--settle=0").exits(0)
			s.apply(workload("Deployment", "web", 2, "v2", c.podFields), "--settle=0", "--canary=10").exits(0).said("those go now")
			s.awaitOnlyPods(2)
			s.start("", "set", "image", "deployment/web", "lab/app:v3", "--settle=0", "--canary=10").exits(0).said("those go now")
			s.awaitOnlyPods(2)

			before := s.stable()
			run := s.apply(workload("Deployment", "web", 2, "v1", c.podFields), "--settle=0", "--canary=50", "--patience=1h").shows(c.cause)
			if err := run.cmd.Process.Signal(os.Interrupt); err != nil {
				t.Fatal(err)
			}
			run.exits(130)
			s.isAsBefore(before)
		})
	}
}

func TestTheNextRunRemovesTheCanaryOfOneThatWasKilled(t *testing.T) {
	s := newStage(t)
	workload := s.simulated(1)
	version := func(v string) string { return settings(v) + workload("Deployment", "web", 2, v, mountsSettings) }
	// A user's own canary, started from one of Landfall's, is not a copy.
	const marks = "{name: web-canary, labels: {landfall.dev/canary: abcde}, annotations: {landfall.dev/canary-of: web}}"
	s.apply(strings.Replace(workload("Deployment", "own", 0, "v1", ""), "{name: own}", marks, 1)).exits(0)
	s.apply(version("v1"), "--release=shop", "--settle=0").exits(0)
	before := s.stable()
	kill := func(run *run) {
		if err := run.shows("baking for").cmd.Process.Kill(); err != nil {
			t.Fatal(err)
		}
		run.exits(-1)
	}
	const shown = `deployment/web: a canary has run beside it since \S+: deployment/web-canary-\w+`

	kill(s.apply(version("v2"), "--release=shop", "--settle=0", "--canary=10", "--bake=1h"))
	s.start("", "status", "shop").exits(1).reports(shown)
	s.kubectl("", "delete", "lease/landfall.shop") // This saves waiting for it to expire.
	s.apply(version("v1"), "--release=shop", "--settle=0").exits(0).said("removing the canary that an earlier run has left")

	setImage := []string{"set", "image", "deployment/web", "lab/app:v3", "--settle=0", "--canary=10", "--bake=1h"}
	kill(s.start("", setImage...))
	s.start("", "status", "deployment/web").exits(0).reports(shown)
	s.start("", "set", "image", "deployment/web", "typo=lab/app:v3").exits(2)
	alive := s.start("", setImage...).shows("removing the canary.*baking for")
	s.start("", "set", "image", "deployment/web", "lab/app:v1", "--settle=0").exits(0).said("removing the canary")
	alive.exits(1).reports("in its canary, its copy was deleted")

	s.kubectl("", "delete", "deployment/web-canary")
	s.isAsBefore(before)
}

func TestACanaryThatCannotRunIsRefusedBeforeAnyWrite(t *testing.T) {
	s := newStage(t)
	workload := s.simulated(1)
	const claim = `---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}
`
	recreated := func(v string) string {
		return withSpec(workload("Deployment", "single", 1, v, ""), "strategy: {type: Recreate}")
	}
	s.apply(settings("v1")+recreated("v1")+workload("Deployment", "web", 1, "v1", ""), "--settle=0").exits(0)
	s.kubectl(claim, "create", "-f", "-")
	before := s.stable()

	s.apply(settings("v2")+recreated("v2"), "--canary=10").exits(2).said(`:\d+: Deployment single: it cannot have a canary: .* Recreate`)
	s.start("", "set", "image", "deployment/single", "lab/app:v2", "--canary=10").exits(2).said("its strategy is Recreate")
	writer := workload("Deployment", "web", 1, "v1", "volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]")
	s.apply(settings("v2")+writer, "--canary=10", "--dry-run").exits(2).said("persistentvolumeclaim/data is ReadWriteOnce")
	s.start("", "set", "image", "statefulset/store", "lab/app:v2", "--canary=10").exits(2).said("only a Deployment can")

	rule := rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch", "create", "patch"}}
	s.kubeconfig = sandboxtest.WriteKubeconfig(t, s.cluster.User(t, s.namespace, rule))
	s.apply(workload("Deployment", "web", 1, "v2", ""), "--canary=10").exits(4).said("needs the right to delete deployments")
	s.isAsBefore(before)
}
