package operator

import (
	"encoding/json"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// Await returns once each App in the namespace has a status, if it reports one, and its pods are all ready or one has crashed.
// A deploy may return before the operator has done anything.
func Await(t testing.TB, sandbox *sandboxtest.Cluster, namespace string) {
	t.Helper()
	sandboxtest.Eventually(t, "the operator to act in "+namespace, func() bool {
		request := sandbox.Client().CoreV1().RESTClient().Get().AbsPath("/apis", apiVersion, "namespaces", namespace, "apps")
		var apps struct {
			Items []struct {
				app
				Status fields
			}
		}
		if err := json.Unmarshal(sandboxtest.Must(request.DoRaw(t.Context()))(t), &apps); err != nil {
			t.Fatal(err)
		}
		for _, a := range apps.Items {
			selector := metav1.ListOptions{LabelSelector: appLabel + "=" + a.Name}
			var all []*corev1.Pod
			for _, pod := range sandboxtest.Must(sandbox.Client().CoreV1().Pods(namespace).List(t.Context(), selector))(t).Items {
				all = append(all, &pod)
			}
			pods := sortOut(all, a.revision())
			isStarting := a.Spec.Makes != "nothing" && pods.ready < a.replicas() && pods.crashing == 0
			if isStarting || a.Status == nil && a.Spec.Reports != "nothing" {
				return false
			}
		}
		return true
	})
}
