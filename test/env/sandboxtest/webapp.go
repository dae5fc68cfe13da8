package sandboxtest

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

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
