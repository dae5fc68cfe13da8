package graph_test

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	"github.com/landfall-dev/landfall/test/env/workload"
)

// requests returns those that a call makes, each as its path, and fails the test for any that is not a plain read.
func (f *fixture) requests(call func(*kube.Cluster) error) []string {
	f.Helper()
	relay := f.sandbox.Relay(f)
	cluster := f.connect(relay.Config())
	relay.Reset()
	f.must(call(cluster))
	var paths []string
	for _, request := range relay.Requests() {
		if request.Method != http.MethodGet || request.Watch {
			f.Errorf("%+v is not a plain read", request)
		}
		paths = append(paths, request.Path[strings.LastIndex(request.Path, "/")+1:])
	}
	return paths
}

func TestRequestsDoNotGrowWithObjects(t *testing.T) {
	f := newFixture(t)
	for i, apps := range []int{1, 12} {
		f.install("shop", string(workload.Manifests(apps, 1, 0)))
		got := f.requests(func(cluster *kube.Cluster) error {
			g, err := graph.Release(t.Context(), cluster, shop, graph.Options{})
			f.must(err)
			f.same("objects", len(nodes(g, graph.FromManifest)), apps*workload.ObjectsPerApp)
			return nil
		})
		f.same("requests", got, []string{
			"secrets", "secrets", "configmaps", fmt.Sprint("sh.helm.release.v1.shop.v", i+1),
			"serviceaccounts", "configmaps", "secrets", "services", "deployments", "replicasets", "pods", "events",
		})
	}
}

func TestListFetchesTheNewestRecordsAndSharesItsLists(t *testing.T) {
	f := newFixture(t)
	f.install("shop", configMap("conf"))
	f.copyRecord(3, 11)
	got := f.requests(func(cluster *kube.Cluster) error {
		listing, err := graph.List(t.Context(), cluster, f.namespace)
		f.must(err)
		f.same("releases", len(listing.Releases), 4)
		return nil
	})
	f.same("requests", got, []string{
		"secrets", "secrets", "configmaps", "configmaps", "sh.helm.release.v1.shop.v1",
		"sh.helm.release.v1.copy0.v11", "sh.helm.release.v1.copy1.v11", "sh.helm.release.v1.copy2.v11",
	})
}

// copyRecord makes releases from the record of shop, since thousands of runs of Helm would take an hour.
func (f *fixture) copyRecord(releases, revisions int) {
	f.Helper()
	original, err := kube.Get[corev1.Secret](f.Context(), f.cluster, "", "sh.helm.release.v1.shop.v1")
	f.must(err)
	var group errgroup.Group
	group.SetLimit(16)
	for i := range releases * revisions {
		name, revision, status := fmt.Sprint("copy", i/revisions), i%revisions+1, "superseded"
		if revision == revisions {
			status = "deployed"
		}
		group.Go(func() error {
			_, err := kube.Create(f.Context(), f.cluster, &corev1.Secret{Type: original.Type, Data: original.Data, ObjectMeta: metav1.ObjectMeta{
				Name:   fmt.Sprintf("sh.helm.release.v1.%s.v%d", name, revision),
				Labels: map[string]string{"owner": "helm", "name": name, "version": strconv.Itoa(revision), "status": status},
			}}, kube.WriteOptions{})
			return err
		})
	}
	f.must(group.Wait())
}

// race runs Landfall's command and Helm's in turn, five times, and reports their median wall times and the ratio.
func (f *fixture) race(b *testing.B, args ...string) (timesFaster float64) {
	var took [2][]float64
	programs := [2]string{sandboxtest.Binary(b), sandboxtest.Tool(b, "helm4")}
	for range 5 {
		for i, program := range programs {
			began := time.Now()
			if output, code := f.run(program, args...); code != 0 {
				b.Fatalf("%s %v: %s", program, args, output)
			}
			took[i] = append(took[i], time.Since(began).Seconds())
		}
	}
	b.ReportMetric(0, "ns/op")
	ours, helms := slices.Sorted(slices.Values(took[0]))[2], slices.Sorted(slices.Values(took[1]))[2]
	b.ReportMetric(ours, "landfall-s")
	b.ReportMetric(helms, "helm-s")
	b.ReportMetric(helms/ours, "times-faster")
	return helms / ours
}

func BenchmarkStatusOf500Objects(b *testing.B) {
	f := newFixture(b)
	f.helm("helm4", "install", "shop", f.chart(string(workload.Manifests(100, 1, 0))))
	f.watch(graph.Options{})("health", verdictIs("healthy"))
	if faster := f.race(b, "status", "shop"); faster < 5 {
		b.Errorf("%.1f times faster than Helm, target 5", faster)
	}
}

func BenchmarkListOf200ReleasesOf10Revisions(b *testing.B) {
	f := newFixture(b)
	f.install("shop", string(workload.Manifests(1, 1, 0)))
	// Without Helm's marks, the objects pass for those of every copy, and are judged for each.
	f.kubectl("", "annotate", "serviceaccount,configmap,secret,service,deployment", "app-0", "meta.helm.sh/release-name-")
	f.copyRecord(200, 10)
	f.race(b, "list")
}

func TestListOfAllNamespacesListsAWidespreadKindOnce(t *testing.T) {
	f := newFixture(t)
	var want, got []string
	for range 5 {
		namespace := f.sandbox.Namespace(t)
		(&fixture{TB: t, cluster: f.cluster.InNamespace(namespace)}).apply(f.namespace,
			"{apiVersion: v1, kind: LimitRange, metadata: {name: limits}}")
		want = append(want, namespace+" healthy")
	}
	requests := f.requests(func(cluster *kube.Cluster) error {
		listing, err := graph.List(t.Context(), cluster, "")
		f.must(err)
		for _, r := range listing.Releases {
			if r.Release == f.namespace {
				got = append(got, r.Namespace+" "+string(r.Verdict))
			}
		}
		return nil
	})
	f.same("releases", got, want)
	f.same("lists of the kind", slices.DeleteFunc(requests, func(path string) bool { return path != "limitranges" }), []string{"limitranges"})
}
