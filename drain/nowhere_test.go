package drain_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestADryRunSaysWhichPodsHaveNowhereToGo(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	asking := func(cpu string) func(*appsv1.DeploymentSpec) {
		return func(spec *appsv1.DeploymentSpec) {
			spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
		}
	}
	s.deploy("plain", 1)
	s.deploy("large", 1, asking("3"))
	s.deploy("small", 2, asking("1500m"))
	s.deploy("pinned", 1, func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeSelector[corev1.LabelHostname] = s.nodes[0] })
	s.deploy("named", 1, func(spec *appsv1.DeploymentSpec) { spec.Template.Spec.NodeName = s.nodes[0] })
	s.deploy("shy", 1, func(spec *appsv1.DeploymentSpec) {
		terms := []corev1.PodAffinityTerm{{TopologyKey: corev1.LabelHostname, LabelSelector: selecting("resident")}}
		spec.Template.Spec.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms},
		}
	})
	s.sandbox.Kubectl(t, fmt.Sprintf(`
{apiVersion: v1, kind: PersistentVolume, metadata: {name: %[1]s}, spec: {capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce],
  local: {path: /nowhere}, claimRef: {namespace: %[1]s, name: data},
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [%[2]s]}]}]}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: %[1]s},
  spec: {storageClassName: "", volumeName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}`,
		s.namespace, s.nodes[0]), "create", "-f", "-")
	t.Cleanup(func() { s.sandbox.Kubectl(t, "", "delete", "pv", s.namespace, "--wait=false") })
	s.deploy("stored", 1, func(spec *appsv1.DeploymentSpec) {
		claim := &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}
		spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: claim}}}
	})
	s.barePod("resident", func(pod *corev1.Pod) { pod.Spec.NodeName = s.nodes[1] })

	expect := func(want map[string]string, warnings ...string) {
		t.Helper()
		result := s.drain(drain.Options{DryRun: true}, rollout.Healthy)
		for _, pod := range result.Nodes[0].Pods {
			app, _, _ := strings.Cut(pod.Name, "-")
			if !strings.Contains(pod.Message, want[app]) || (pod.Message == "") != (want[app] == "") {
				t.Errorf("%s has the message %q, want %q", app, pod.Message, want[app])
			}
		}
		for i, warning := range warnings {
			if len(result.Warnings) != len(warnings) || !strings.Contains(result.Warnings[i], warning) {
				t.Fatalf("got the warnings %q, want %q", result.Warnings, warnings)
			}
		}
	}
	const cordoned, selector = "1 cordoned", "not matching its node selector"
	expect(map[string]string{"plain": cordoned, "large": cordoned, "small": cordoned, "shy": cordoned, "stored": cordoned, "pinned": selector},
		"7 pods on "+s.nodes[0]+" have nowhere to go")

	s.openOtherNodes()
	want := map[string]string{"pinned": selector, "shy": "1 ruled out by its pod anti-affinity", "stored": "1 out of reach of its volume"}
	expect(want, "3 pods on")

	// A pod on the other node leaves 2 CPUs there.
	spare := s.node(1).Status.Allocatable.Cpu()
	spare.Sub(resource.MustParse("2"))
	s.barePod("greedy", func(pod *corev1.Pod) {
		pod.Spec.NodeName = s.nodes[1]
		pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: *spare}
	})
	want["large"] = "1 with too little room (cpu)"
	expect(want, "4 pods on", "too little room (cpu) for them all")

	s.sandbox.Kubectl(t, "", "taint", "node", s.nodes[1], "example.com/busy:NoSchedule")
	result := s.drain(drain.Options{DryRun: true, PodSelector: "app=plain"}, rollout.Healthy)
	if len(result.Warnings) != 1 || !strings.HasPrefix(result.Warnings[0], "1 pod on") {
		t.Errorf("beside a tainted node: %q", result.Warnings)
	}
}

func TestACordonRemembersWhoAndWhen(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.sandbox.Kubectl(t, "", "cordon", s.nodes[0])
	sandboxtest.Must(drain.Cordon(t.Context(), s.cluster, s.nodes[0], "disk"))(t)
	user := s.sandbox.Kubectl(t, "", "auth", "whoami", "-o", "jsonpath={.status.userInfo.username}")
	got := sandboxtest.Must(drain.CordonReasons(s.node(0)))(t)
	if len(got) != 2 || !strings.HasPrefix(got[0].By, "kubectl") || got[1].By != user || got[1].Since.IsZero() {
		t.Errorf("got %+v, want the cordons of kubectl and of %s", got, user)
	}

	s.patchNode(s.nodes[0], `{"metadata":{"annotations":{"landfall.dev/cordon":"{\"version\":1,\"reasons\":[\"old\"]}"}}}`)
	if got, err := drain.CordonReasons(s.node(0)); err != nil || len(got) != 1 || got[0] != (drain.CordonReason{Reason: "old"}) {
		t.Errorf("an earlier version's annotation gives %+v, %v", got, err)
	}
}
