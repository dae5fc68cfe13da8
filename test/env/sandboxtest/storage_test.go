package sandboxtest

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAPodThatNeedsStorageRunsOnASimulatedNode(t *testing.T) {
	t.Parallel()
	c := Shared(t)
	_, place := c.SimulatedNodes(t, 1)
	pod := createPod(t, c, "lab/app:v1", place, func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("2Gi")}
		spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
		}}}
	})
	c.Kubectl(t, `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 8Gi}}}}`, "create", "-n", pod.Namespace, "-f", "-")
	if got := outcome(t, c, pod); got != "running" {
		t.Fatal(got)
	}
	claim := Must(c.Client().CoreV1().PersistentVolumeClaims(pod.Namespace).Get(t.Context(), "data", metav1.GetOptions{}))(t)
	if claim.Status.Phase != corev1.ClaimBound {
		t.Fatalf("the claim is %s", claim.Status.Phase)
	}

	c.Kubectl(t, "", "delete", "pod/app", "pvc/data", "-n", pod.Namespace, "--wait=false")
	Eventually(t, "the volume to go with its claim", func() bool {
		_, err := c.Client().CoreV1().PersistentVolumes().Get(t.Context(), claim.Spec.VolumeName, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
}
