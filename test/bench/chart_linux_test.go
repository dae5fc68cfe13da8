package bench

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	"github.com/landfall-dev/landfall/test/env/workload"
)

var (
	standardChart  = filepath.Join("testdata", "standard")
	standardValues = filepath.Join("testdata", "standard-values.yaml")
)

func BenchmarkChartOnLoopback(b *testing.B) { benchmarkChart(b, 0, 1.5, 15) }

func BenchmarkChartAt30ms(b *testing.B) { benchmarkChart(b, 30*time.Millisecond, 5, 40) }

// benchmarkChart takes as its targets how many times faster than Helm a first and an unchanged apply must be.
func benchmarkChart(b *testing.B, roundTrip time.Duration, create, unchanged float64) {
	checkStandardChart(b)
	cluster := sandboxtest.Private(b)
	config := configAt(b, cluster, roundTrip)
	kubeconfig := sandboxtest.WriteKubeconfig(b, config)
	tools := []struct {
		name, program string
		args          []string
	}{
		{"landfall", sandboxtest.Binary(b), []string{"apply", "--chart", standardChart, "--release", "standard", "--wait=false"}},
		{"helm", sandboxtest.Tool(b, "helm4"), []string{"upgrade", "--install", "standard", standardChart}},
	}

	warmUp := cluster.Namespace(b)
	bareApply(b, config, warmUp, workload.Manifests(standardApps, 1, 0)) // The first writes of each kind are slow for anyone.
	awaitControllers(b, cluster, warmUp)
	times := map[string][]float64{}
	for run := range runs(3) {
		for i := range tools {
			tool, namespace := tools[(i+run)%len(tools)], cluster.Namespace(b)
			for _, name := range []string{tool.name + " create", tool.name + " unchanged"} {
				seconds, _ := measure(b, command(b, kubeconfig, tool.program, append(tool.args, "--values", standardValues, "-n", namespace)...))
				times[name] = append(times[name], seconds)
				awaitControllers(b, cluster, namespace)
			}
		}
	}

	results := newTable(b, "case", "landfall s", "helm s", "times faster", "target")
	add := func(name string, target float64) {
		ours, helm := median(times["landfall "+name]), median(times["helm "+name])
		results.add(helm/ours >= target, "%s\t%.2f\t%.2f\t%.1f\t%g", name, ours, helm, helm/ours, target)
	}
	add("create", create)
	add("unchanged", unchanged)
}

// checkStandardChart has Helm show that the chart gives the very objects that the other benchmarks apply.
func checkStandardChart(b *testing.B) {
	byID := func(text []byte) map[manifest.ID]map[string]any {
		objects, err := manifest.Parse("standard", text)
		check(b, err)
		contents := map[manifest.ID]map[string]any{}
		for _, object := range objects {
			contents[object.ID()] = object.Object
		}
		return contents
	}
	rendered, err := command(b, os.DevNull, sandboxtest.Tool(b, "helm4"), "template", standardChart, "--values", standardValues).Output()
	check(b, err)
	if diff := cmp.Diff(byID(workload.Manifests(standardApps, 1, 0)), byID(rendered)); diff != "" {
		b.Fatalf("the chart is not the standard release:\n%s", diff[:min(len(diff), 2000)])
	}
}
