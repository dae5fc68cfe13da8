package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	canaryReplicas = 9
	canaryTraffic  = 200
	// canaryTarget is the most that a canary's failed requests may be, as a share of Helm's.
	canaryTarget = 0.2
)

// BenchmarkCanary counts the requests that fail because of one deploy of a version that is ready, and fails 20% of them.
// Helm cannot see that, so it is given a rollback as soon after its start as Landfall needed to find it.
func BenchmarkCanary(b *testing.B) {
	cluster := sandboxtest.Shared(b)
	cluster.NeedKubelet(b)
	checks := filepath.Join(b.TempDir(), "checks.yaml")
	const comparison = `checks: [{prometheus: %q,
  bad: 'http_requests_total{code=~"5..", pod=~"$pods"}', total: 'http_requests_total{pod=~"$pods"}'}]`
	check(b, os.WriteFile(checks, fmt.Appendf(nil, comparison, cluster.Prometheus(b)), 0o600))
	chart, landfall, helm := filepath.Join("testdata", "canary"), sandboxtest.Binary(b), sandboxtest.Tool(b, "helm4")
	size, bad := fmt.Sprint("--set=replicas=", canaryReplicas), "--set-string=errorRate=0.2"

	// harm installs the good version, and counts the failed requests from the bad deploy until its last pod has ended.
	harm := func(program string, install []string, deploy func(run func(code int, args ...string))) float64 {
		namespace := cluster.Namespace(b)
		run := func(code int, args ...string) {
			measureExit(b, command(b, cluster.Kubeconfig(), program, append(args, "-n", namespace)...), code)
		}
		run(0, install...)
		calls := cluster.StartCaller(b, namespace, "http://web", canaryTraffic)
		deploy(run)
		sandboxtest.Eventually(b, "the bad pods to end", func() bool {
			pods, err := cluster.Client().CoreV1().Pods(namespace).List(b.Context(), metav1.ListOptions{})
			return err == nil && len(pods.Items) == canaryReplicas+1
		})
		_, failed := calls()
		cluster.Kubectl(b, "", "delete", "namespace", namespace)
		return float64(failed)
	}
	var ours, theirs, seconds []float64
	for range runs(3) {
		apply, upgrade := []string{"apply", "--chart", chart, "--release=shop", size}, []string{"upgrade", "--install", "shop", chart, size}
		var took time.Duration
		ours = append(ours, harm(landfall, apply, func(run func(int, ...string)) {
			began := time.Now()
			run(1, append(apply, bad, "--canary=10,50", "--checks", checks, "--bake=1m")...)
			took = time.Since(began)
		}))
		seconds = append(seconds, took.Seconds())
		theirs = append(theirs, harm(helm, append(upgrade, "--wait"), func(run func(int, ...string)) {
			due := time.After(took)
			run(0, append(upgrade, bad, "--rollback-on-failure")...)
			<-due
			run(0, "rollback", "shop", "--wait")
		}))
	}
	results := newTable(b, "stopped after s", "failed with a canary", "failed with helm", "share", "target")
	share := median(ours) / median(theirs)
	results.add(share <= canaryTarget, "%.0f\t%.0f\t%.0f\t%.2f\t%g", median(seconds), median(ours), median(theirs), share, canaryTarget)
}
