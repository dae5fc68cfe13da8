package sandboxtest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/sandbox"
)

// Prometheus returns the URL of the cluster's Prometheus as a check names it, and starts it if no test has yet.
// Call NeedKubelet first. All tests share it, so a query should name the test's namespace.
func (c *Cluster) Prometheus(t testing.TB) string {
	t.Helper()
	check(t, c.cluster.StartPrometheus(t.Context()))
	return sandbox.PrometheusURL
}

// Query returns the value of each series that an instant query finds now. Call Prometheus first.
func (c *Cluster) Query(t testing.TB, query string) []float64 {
	t.Helper()
	request := c.client.CoreV1().RESTClient().Get().AbsPath(sandbox.PrometheusPath, "api/v1/query").Param("query", query)
	body, err := request.DoRaw(t.Context())
	if err != nil {
		t.Fatalf("query %s: %v: %s", query, err, body)
	}
	var answer struct {
		Data struct {
			Result []struct{ Value [2]json.RawMessage }
		}
	}
	check(t, json.Unmarshal(body, &answer))
	var values []float64
	for _, series := range answer.Data.Result {
		value, err := strconv.ParseFloat(strings.Trim(string(series.Value[1]), `"`), 64)
		check(t, err)
		values = append(values, value)
	}
	return values
}

// SetWeb changes settings of a lab/web pod that listens on port 8080. Each is a pair such as "ERROR_RATE=0.2".
func (c *Cluster) SetWeb(t testing.TB, namespace, pod string, settings ...string) {
	t.Helper()
	request := c.client.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").Name(pod+":8080").SubResource("proxy", "set")
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		request.Param(name, value)
	}
	if body, err := request.DoRaw(t.Context()); err != nil {
		t.Fatalf("set %s in pod %s: %v: %s", settings, pod, err, body)
	}
}

// StartCaller starts a pod that sends requests to a URL at a steady rate. The function that it returns says how many have
// ended so far, and how many of those failed. Call NeedKubelet first.
func (c *Cluster) StartCaller(t testing.TB, namespace, url string, perSecond int) (calls func() (sent, failed int)) {
	t.Helper()
	env := []corev1.EnvVar{{Name: "CALL", Value: url}, {Name: "TRAFFIC", Value: strconv.Itoa(perSecond)}}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "caller"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "lab/web:v1", Env: env}}},
	}
	_, err := c.client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	check(t, err)
	read := func() (sent, failed int, _ error) {
		request := c.client.CoreV1().RESTClient().Get().Namespace(namespace).Resource("pods").Name("caller:8080").SubResource("proxy", "calls")
		body, err := request.DoRaw(t.Context())
		if err == nil {
			_, err = fmt.Sscan(string(body), &sent, &failed)
		}
		return sent, failed, err
	}
	// The Service's rules may reach the node after the caller has started, so this waits until requests get through.
	lastSent, lastFailed := 0, 0
	Eventually(t, "requests to reach "+url, func() bool {
		sent, failed, err := read()
		if err == nil && failed != lastFailed {
			lastSent, lastFailed = sent, failed
		}
		return err == nil && sent >= lastSent+2*perSecond
	})
	return func() (int, int) {
		t.Helper()
		sent, failed, err := read()
		check(t, err)
		return sent - lastSent, failed - lastFailed
	}
}
