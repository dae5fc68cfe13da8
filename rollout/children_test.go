package rollout_test

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/podio"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/operator"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	staysUp = "trap exit TERM; sleep 3600 & wait"
	crashes = "echo no login with $PASSWORD; exit 3"
)

var brisk = rollout.Policy{Settle: 2 * time.Second, MaxRestarts: -1, Timeout: 2 * time.Minute}

func newOperatorWorkshop(t *testing.T, kubelet bool) *workshop {
	t.Parallel()
	w := newWorkshop(t, kubelet)
	operator.Start(t, w.sandbox, w.cluster.Namespace())
	w.apply("{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {PASSWORD: hunter2-long}}")
	return w
}

// app returns the manifest of the App "web". fields go into its spec.
func (w *workshop) app(fields, script string, edits ...func(*corev1.PodSpec)) string {
	secret := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "db"}}}
	pod := corev1.PodSpec{
		Containers: []corev1.Container{
			{Name: "app", Image: "lab/app:v1", Command: []string{"sh", "-c", script}, EnvFrom: []corev1.EnvFromSource{secret}},
		},
		DNSPolicy:                     corev1.DNSDefault,
		TerminationGracePeriodSeconds: new(int64(1)),
	}
	w.place(&pod)
	for _, edit := range edits {
		edit(&pod)
	}
	return fmt.Sprintf("apiVersion: %s/v1\nkind: App\nmetadata: {name: web}\nspec: {%s, template: {spec: %s}}",
		operator.Group, fields, sandboxtest.Must(json.Marshal(pod))(w))
}

// deploy writes an object as an apply does, and follows it as the user of a cluster.
func (w *workshop) deploy(as *kube.Cluster, options rollout.Options, yaml string) *rollout.Result {
	w.Helper()
	object := sandboxtest.Must(manifest.Parse("test", []byte(yaml)))(w)[0].Unstructured
	object.SetNamespace(w.cluster.Namespace())
	follower := sandboxtest.Must(rollout.NewFollower(w.Context(), as, options))(w)
	defer follower.Close()
	w.check(follower.Watch(w.Context(), manifest.IDOf(object)))
	live := sandboxtest.Must(kube.Apply(w.Context(), w.cluster, object, kube.WriteOptions{}))(w)
	target := rollout.Target{ID: manifest.IDOf(live), UID: live.GetUID(), Generation: live.GetGeneration(), Action: rollout.Configured}
	if live.GetGeneration() == 1 {
		target.Action = rollout.Created
	}
	follower.Add(target)
	return sandboxtest.Must(follower.Verdict(w.Context()))(w)
}

func (w *workshop) deploys(verdict rollout.Verdict, yaml string) *rollout.Result {
	w.Helper()
	result := w.deploy(w.cluster, rollout.Options{Policy: brisk}, yaml)
	if result.Verdict != verdict {
		w.Fatalf("got %+v, want %s", result, verdict)
	}
	return result
}

// The operator is slow, and its status never shows the crash: first it has none, and then it is always ready.
func TestAnOperatorsCrashingPodsFailTheRunAndTheRepairPasses(t *testing.T) {
	for makes, child := range map[string]string{"Part": "deployment/web", "Pods, replicas: 2": "pod/web-"} {
		t.Run(makes, func(t *testing.T) {
			w := newOperatorWorkshop(t, true)
			result := w.deploys(rollout.Failed, w.app("reports: nothing, makes: "+makes, crashes))
			problem, id := result.Problems[0], result.Objects[0].ID
			if problem.Object != id || !slices.Equal(problem.Logs, []string{"no login with [redacted]"}) ||
				!strings.Contains(problem.Hint, "landfall logs "+child) {
				t.Errorf("got %+v, want the App's crash with its log, and a hint that names %s", problem, child)
			}

			sandboxtest.Eventually(t, "status to show the crash once", func() bool {
				g := sandboxtest.Must(graph.Object(t.Context(), w.cluster, id))(t)
				return g.Verdict == rollout.Failed && len(g.Problems) == 1 && strings.HasPrefix(g.Problems[0].Object.Short(), child)
			})
			sandboxtest.Eventually(t, "the App's log", func() bool {
				found := false
				err := podio.Logs(t.Context(), w.cluster, id, podio.LogOptions{}, func(line podio.Line) error {
					found = found || strings.HasPrefix(line.Text, "no login")
					return nil
				})
				return err == nil && found
			})

			w.deploys(rollout.Healthy, w.app("reports: alwaysReady, delay: 3s, makes: "+makes, staysUp))
			for _, pod := range w.pods() {
				if pod.DeletionTimestamp == nil && pod.Spec.Containers[0].Command[2] != staysUp {
					t.Errorf("the run passed while %s was still of the old spec", pod.Name)
				}
			}
		})
	}
}

func podless(name string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: App, metadata: {name: %s}, spec: {makes: nothing}}", operator.Group, name)
}

func absentAccount(pod *corev1.PodSpec) { pod.ServiceAccountName = "absent" }

func TestOldHealthyPodsDoNotPassForTheChange(t *testing.T) {
	for _, fields := range []string{"reports: alwaysReady, makes: ReplicaSets", "reports: ready, makes: Deployment"} {
		t.Run(fields, func(t *testing.T) {
			w := newOperatorWorkshop(t, false)
			w.expect(rollout.Healthy, rollout.Created)(w.deploy(w.cluster, unsettled, w.app(fields, staysUp)), nil)
			sandboxtest.Eventually(t, "the first pod", func() bool {
				pods := w.pods()
				return len(pods) == 1 && pods[0].Status.Phase == corev1.PodRunning
			})
			options := rollout.Options{Policy: rollout.Policy{Patience: -1}}
			// The operator takes longer than the default Policy.Settle to react.
			result := w.deploy(w.cluster, options, w.app(fields+", delay: 5500ms", staysUp, absentAccount))
			if result.Verdict != rollout.Failed || result.Problems[0].Reason != "FailedCreate" {
				t.Fatalf("got %+v, want the refusal of the new pods", result)
			}
			// Nor does the old refusal count against the repair.
			options.Policy.Settle = time.Second
			repair := w.app(fields+", delay: 1s", staysUp, func(pod *corev1.PodSpec) { pod.ServiceAccountName = "default" })
			if result = w.deploy(w.cluster, options, repair); result.Verdict != rollout.Healthy {
				t.Errorf("the repair got %+v", result)
			}
		})
	}
}

func TestWithoutRightsToChildrenTheStatusDecides(t *testing.T) {
	w := newOperatorWorkshop(t, false)
	rule := rbacv1.PolicyRule{APIGroups: []string{operator.Group}, Resources: []string{"apps"}, Verbs: []string{"list", "watch"}}
	user := sandboxtest.Must(kube.Connect(w.sandbox.User(t, w.cluster.Namespace(), rule)))(t)
	defer user.Close()
	result := w.deploy(user, rollout.Options{Policy: brisk}, w.app("reports: alwaysReady", staysUp, absentAccount))
	if result.Verdict != rollout.Healthy || len(result.Warnings) != 1 || !strings.Contains(result.Warnings[0], "judged by its status alone") {
		t.Errorf("got %+v, want healthy with one warning", result)
	}
	result = w.deploy(user, rollout.Options{Policy: brisk}, podless("monitor"))
	if result.Verdict != rollout.Healthy || len(result.Warnings) > 0 {
		t.Errorf("a resource without pods got %+v, want healthy with no warning", result)
	}
}

func TestChildrenTakeOneListOfEachKind(t *testing.T) {
	w := newOperatorWorkshop(t, false)
	ids := []manifest.ID{w.deploys(rollout.Healthy, w.app("makes: Part", staysUp)).Objects[0].ID}
	for i := range 10 {
		ids = append(ids, w.apply(podless(fmt.Sprint("monitor", i))))
	}
	relay, cluster := w.throughRelay()
	relay.Reset()
	w.expect(rollout.Healthy, "")(rollout.Wait(t.Context(), cluster, ids, rollout.WaitOptions{Policy: unsettled.Policy}))
	var lists []string
	for _, request := range relay.Requests() {
		if !request.Watch && strings.Contains(request.Path, "/namespaces/") {
			lists = append(lists, path.Base(request.Path))
		}
	}
	slices.Sort(lists)
	want := []string{"apps", "daemonsets", "deployments", "events", "parts", "pods", "replicasets", "statefulsets"}
	if !slices.Equal(lists, want) {
		t.Errorf("got  %v\nwant %v", lists, want)
	}
}

func TestTheChildrenOfAClusterScopedResource(t *testing.T) {
	t.Parallel()
	w := newWorkshop(t, false)
	group := w.cluster.Namespace() + ".example.com"
	crd := w.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: meshes.` + group + `},
  spec: {group: ` + group + `, scope: Cluster, names: {kind: Mesh, plural: meshes}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	t.Cleanup(func() { w.sandbox.Kubectl(t, "", "delete", "crd", crd.Name, "--wait=false") })
	sandboxtest.Eventually(t, "the new kind", func() bool {
		_, err := w.cluster.ResourceNamed(t.Context(), crd.Name)
		return err == nil
	})
	mesh := w.apply("{apiVersion: " + group + "/v1, kind: Mesh, metadata: {name: main}}")
	child := func(name, annotations, pod string) {
		w.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s, annotations: {%s},
  ownerReferences: [{apiVersion: %s/v1, kind: Mesh, name: main, uid: %s}]}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[5]s, containers: [{name: app, image: app}]}}}}`,
			name, annotations, group, w.field(mesh, "metadata.uid"), pod))
	}
	wait := func(verdict rollout.Verdict, timeout time.Duration) *rollout.Result {
		t.Helper()
		options := rollout.WaitOptions{Policy: rollout.Policy{Patience: -1, Timeout: timeout}}
		return w.expect(verdict, "")(rollout.Wait(t.Context(), w.cluster, []manifest.ID{mesh}, options))
	}

	child("theirs", "meta.helm.sh/release-name: other", "serviceAccountName: absent")
	wait(rollout.Healthy, time.Minute)

	// One child's problem is excused while another is still starting.
	child("db", "", "nodeSelector: {pool: none}")
	child("web", "", "serviceAccountName: absent")
	sandboxtest.Eventually(t, "status to show the refusal", func() bool {
		return sandboxtest.Must(graph.Object(t.Context(), w.cluster, mesh))(t).Verdict == rollout.Failed
	})
	wait(rollout.Timeout, 2*time.Second)
	w.sandbox.Kubectl(t, "", "scale", "deployment/db", "--replicas=0", "-n", w.cluster.Namespace())
	result := wait(rollout.Failed, time.Minute)
	if len(result.Problems) != 1 || !strings.HasPrefix(result.Problems[0].Message, "deployment/web: its pods are refused") {
		t.Errorf("got %+v, want only the refusal of deployment/web", result.Problems)
	}
}

func TestWaitGivesAnOperatorTimeForSomeoneElsesRepair(t *testing.T) {
	w := newOperatorWorkshop(t, false)
	id := w.apply(w.app("reports: ready", staysUp, absentAccount))
	options := rollout.WaitOptions{Policy: rollout.Policy{Patience: -1, Settle: -1}}
	sandboxtest.Eventually(t, "the status", func() bool { return w.field(id, "status.observedGeneration") == "1" })
	w.expect(rollout.Failed, "")(rollout.Wait(t.Context(), w.cluster, []manifest.ID{id}, options))

	w.apply(w.app("reports: ready, delay: 1h", staysUp))
	options.Policy.Timeout = 2 * time.Second
	result := w.expect(rollout.Timeout, "")(rollout.Wait(t.Context(), w.cluster, []manifest.ID{id}, options))
	if !strings.Contains(result.Problems[0].Hint, "from before the change") {
		t.Errorf("got %+v, want the old refusal", result.Problems)
	}
}

// The status names its generation, so the run cannot pass before the pod has gone, however slow the operator is.
func TestAPodThatIsGoneMayYetBeReplaced(t *testing.T) {
	w := newOperatorWorkshop(t, false)
	w.deploys(rollout.Healthy, w.app("reports: ready, makes: Pods, replicas: 2", staysUp))
	began := time.Now()
	w.deploys(rollout.Healthy, w.app("reports: ready, makes: Pods, replicas: 1", staysUp))
	if took, least := time.Since(began), 3*brisk.Settle; took < least {
		t.Errorf("the run passed after %s, want at least %s", took, least)
	}
}
