package sandbox

import (
	"cmp"
	"encoding/json"
	"log"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// targetGroup is an element of the answer that Prometheus's HTTP service discovery expects.
type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// serveTargets tells Prometheus which pods to scrape, because Debian builds it without the discovery for Kubernetes.
func serveTargets(api kubernetes.Interface) error {
	listener, err := net.Listen("tcp", targetsAddress)
	if err != nil {
		return err
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Version 0 is answered from the API server's cache. The pods of simulated nodes have nothing to scrape.
		pods, err := api.CoreV1().Pods("").List(r.Context(), metav1.ListOptions{ResourceVersion: "0", FieldSelector: "spec.nodeName=" + nodeName})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(targetsOf(pods.Items))
	})
	go func() { log.Fatal(http.Serve(listener, handler)) }()
	return nil
}

func targetsOf(pods []corev1.Pod) []targetGroup {
	groups := []targetGroup{}
	for _, pod := range pods {
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if pod.Annotations["prometheus.io/scrape"] != "true" || pod.Status.PodIP == "" || ended {
			continue
		}
		groups = append(groups, targetGroup{
			Targets: []string{net.JoinHostPort(pod.Status.PodIP, cmp.Or(pod.Annotations["prometheus.io/port"], "8080"))},
			Labels: map[string]string{
				"namespace": pod.Namespace, "pod": pod.Name,
				"__metrics_path__": cmp.Or(pod.Annotations["prometheus.io/path"], "/metrics"),
			},
		})
	}
	return groups
}
