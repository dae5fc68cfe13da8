package mirror

import (
	"bytes"
	"fmt"
	"runtime"
	"testing"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// BenchmarkHeap reports what 1,000 running pods and their 5,000 events hold, as copies of one real pod and event.
func BenchmarkHeap(b *testing.B) {
	c := sandboxtest.Shared(b)
	c.NeedKubelet(b)
	namespace := c.Namespace(b)
	c.Kubectl(b, "", "-n", namespace, "run", "web", "--image=lab/app:v1")
	c.Kubectl(b, "", "-n", namespace, "wait", "--for=condition=Ready", "--timeout=5m", "pod/web")
	cluster, err := kube.ConnectContext(b.Context(), c.Config())
	if err != nil {
		b.Fatal(err)
	}
	sample := func(kind string) []byte {
		return []byte(c.Kubectl(b, "", "-n", namespace, "get", kind, "--show-managed-fields", "-o=jsonpath={.items[0]}"))
	}
	pod, event := sample("pods"), sample("events")
	for b.Loop() {
		before, m := heapInUse(), New(b.Context(), cluster, nil)
		fill(b, m, Source{Kind: kinds.Pod}, pod, 1000)
		fill(b, m, Source{Kind: kinds.Event}, event, 5000)
		b.ReportMetric((heapInUse()-before)/(1<<20), "MiB")
		m.Close()
	}
}

func fill(b *testing.B, m *Mirror, source Source, sample []byte, copies int) {
	resource, err := m.cluster.Resource(b.Context(), source.Kind.WithVersion(""))
	if err != nil {
		b.Fatal(err)
	}
	w := &watch{Source: source, mirror: m.store, objects: map[name]Object{}}
	w.resource.Store(resource)
	m.watches[scope{kind: source.Kind}] = w
	for i := range copies {
		object := bytes.ReplaceAll(sample, []byte(`"name":"web`), fmt.Appendf(nil, `"name":"web%d`, i))
		object = bytes.ReplaceAll(object, []byte(`"uid":"`), fmt.Appendf(nil, `"uid":"%d`, i))
		if err := w.handle(kube.WatchEvent{Type: kube.Added, Object: object}); err != nil {
			b.Fatal(err)
		}
	}
	if len(w.objects) != copies {
		b.Fatalf("the mirror holds %d of %d copies", len(w.objects), copies)
	}
}

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
