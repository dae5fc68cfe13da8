package operator_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/operator"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestMakesAndReplacesPods(t *testing.T) {
	tests := []struct{ makes, reports, owner, status string }{
		{"Deployment", "ready", "ReplicaSet", `"status":"True","type":"Ready"}],"observedGeneration":2`},
		{"StatefulSet", "state", "StatefulSet", `"state":"Running"`},
		{"ReplicaSets", "parents", "ReplicaSet", `"observedGeneration":2,"reason":"Accepted"`},
		{"Pods", "alwaysReady", "App", `"type":"Ready"`},
		{"Part", "ready", "ReplicaSet", `"status":"True","type":"Ready"}],"observedGeneration":2`},
	}
	for _, test := range tests {
		t.Run(test.makes, func(t *testing.T) {
			t.Parallel()
			cluster := sandboxtest.Shared(t)
			namespace := cluster.Namespace(t)
			operator.Start(t, cluster, namespace)
			_, place := cluster.SimulatedNodes(t, 1)
			for _, image := range []string{"v1", "v2"} {
				pod := corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: image}}}
				place(&pod)
				cluster.Kubectl(t, fmt.Sprintf(`{apiVersion: %s/v1, kind: App, metadata: {name: web},
  spec: {makes: %s, reports: %s, replicas: 2, template: {spec: %s}}}`,
					operator.Group, test.makes, test.reports, sandboxtest.Must(json.Marshal(pod))(t)), "apply", "-n", namespace, "-f", "-")
				sandboxtest.Eventually(t, "two pods of "+image, func() bool {
					var got []string
					for _, pod := range sandboxtest.Must(cluster.Client().CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{}))(t).Items {
						got = append(got, pod.OwnerReferences[0].Kind+" "+pod.Spec.Containers[0].Image)
					}
					return len(got) == 2 && got[0] == test.owner+" "+image && got[1] == got[0]
				})
			}
			sandboxtest.Eventually(t, "the status "+test.status, func() bool {
				status := cluster.Kubectl(t, "", "get", "apps."+operator.Group, "web", "-n", namespace, "-o=jsonpath={.status}")
				return strings.Contains(status, test.status)
			})
		})
	}
}
