package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	"github.com/landfall-dev/landfall/test/env/workload"
)

const smallCharts = 40

// writeSmallCharts writes charts of five objects each, and a landfall.yaml and a helmfile.yaml that deploy them all.
// Neither waits for pods. helmfile is spared "helm dependency build", which these charts do not need.
func writeSmallCharts(b *testing.B, namespace string) string {
	dir := b.TempDir()
	write := func(name, text string) {
		check(b, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		check(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	templating := strings.NewReplacer("app-0", "{{ .Release.Name }}", "replicas: 0", "replicas: {{ .Values.replicas }}")
	template := templating.Replace(string(workload.Manifests(1, 1, 0)))
	var ours, theirs strings.Builder
	for i := range smallCharts {
		name := fmt.Sprintf("app-%d", i)
		write(name+"/Chart.yaml", "apiVersion: v2\nname: "+name+"\nversion: 1.0.0\n")
		write(name+"/values.yaml", "replicas: 1\n")
		write(name+"/templates/all.yaml", template)
		fmt.Fprintf(&ours, "  %s: {namespace: %s, chart: ./%[1]s, values: [values.yaml], wait: false}\n", name, namespace)
		fmt.Fprintf(&theirs, "- {name: %s, namespace: %s, chart: ./%[1]s, values: [values.yaml], wait: false}\n", name, namespace)
	}
	write("values.yaml", "replicas: 0\n")
	write("landfall.yaml", "releases:\n"+ours.String())
	write("helmfile.yaml", "helmDefaults: {skipDeps: true}\nreleases:\n"+theirs.String())
	return dir
}

func BenchmarkDeployOnLoopback(b *testing.B) { benchmarkDeploy(b, 0) }

func BenchmarkDeployAt30ms(b *testing.B) { benchmarkDeploy(b, 30*time.Millisecond) }

func benchmarkDeploy(b *testing.B, roundTrip time.Duration) {
	cluster := sandboxtest.Private(b)
	config := configAt(b, cluster, roundTrip)
	kubeconfig := sandboxtest.WriteKubeconfig(b, config)
	tools := []struct {
		name, program string
		args          []string
	}{
		{"landfall", sandboxtest.Binary(b), []string{"deploy"}},
		// By default, helmfile runs all the releases at once.
		{"helmfile", sandboxtest.Tool(b, "helmfile"), []string{"sync", "--helm-binary", sandboxtest.Tool(b, "helm4")}},
	}

	warmUp := cluster.Namespace(b)
	bareApply(b, config, warmUp, workload.Manifests(smallCharts, 1, 0)) // The first writes of each kind are slow for anyone.
	awaitControllers(b, cluster, warmUp)
	times := map[string][]float64{}
	for run := range runs(3) {
		for i := range tools {
			tool, namespace := tools[(i+run)%len(tools)], cluster.Namespace(b)
			dir := writeSmallCharts(b, namespace)
			for _, name := range []string{tool.name + " new", tool.name + " unchanged"} {
				cmd := command(b, kubeconfig, tool.program, tool.args...)
				cmd.Dir = dir
				seconds, _ := measure(b, cmd)
				times[name] = append(times[name], seconds)
				awaitControllers(b, cluster, namespace)
			}
			deployments, err := cluster.Client().AppsV1().Deployments(namespace).List(b.Context(), metav1.ListOptions{})
			check(b, err)
			if len(deployments.Items) != smallCharts {
				b.Fatalf("%s made %d Deployments, want %d", tool.name, len(deployments.Items), smallCharts)
			}
		}
	}

	results := newTable(b, "case", "landfall s", "helmfile s", "times faster", "target")
	add := func(name string, target float64) {
		ours, theirs := median(times["landfall "+name]), median(times["helmfile "+name])
		results.add(theirs/ours >= target, "%s\t%.2f\t%.2f\t%.1f\t%g", name, ours, theirs, theirs/ours, target)
	}
	add("new", 3)
	add("unchanged", 15)
}
