package pipeline_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const (
	benchObjects = 20_000
	benchUpdates = 10_000
)

// BenchmarkAgainstKubectl compares CPU time and peak memory with `kubectl get -w -o json`, and fails if a target is
// missed. The ConfigMaps hold 2 KiB of random text, which does not compress. Run it with -benchtime 1x.
func BenchmarkAgainstKubectl(b *testing.B) {
	cluster := sandboxtest.Private(b)
	namespace := cluster.Namespace(b)
	maps := cluster.Client().CoreV1().ConfigMaps(namespace)
	inParallel(b, benchObjects, func(i int) error {
		object := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Name: "c" + strconv.Itoa(i)},
			Data:       map[string]string{"blob": noise(i, 2<<10), "n": "0"},
		}
		_, err := maps.Create(b.Context(), object, metav1.CreateOptions{})
		return err
	})

	landfall := func(more ...string) *measured {
		args := append([]string{"watch", "configmaps", "-n", namespace, "-o", "json"}, more...)
		return measure(b, cluster, "\n", sandboxtest.Binary(b), args...)
	}
	kubectl := measure(b, cluster, `"uid": `, sandboxtest.Tool(b, "kubectl"),
		"get", "configmaps", "-n", namespace, "-w", "-o", "json", "--cache-dir", b.TempDir())
	plain, durable := landfall(), landfall("--state", b.TempDir())
	failing := newConsumer(b)
	failing.answerWith(down)
	backedUp := landfall("--sink", failing.URL)
	all := []*measured{kubectl, plain, durable, backedUp}

	update := func(round int) {
		inParallel(b, benchUpdates, func(i int) error {
			patch := fmt.Appendf(nil, `{"data":{"n":"%d"}}`, round)
			_, err := maps.Patch(b.Context(), "c"+strconv.Itoa(i), types.MergePatchType, patch, metav1.PatchOptions{})
			return err
		})
		for _, m := range all {
			m.await(b, benchObjects+1+round*benchUpdates)
		}
	}
	for _, m := range all {
		m.before = m.cpu(b)
	}
	update(1)
	for _, m := range all {
		m.updateCPU = m.cpu(b) - m.before
		b.Logf("%s: sync %.2f CPU-s, %.0f MiB; updates %.2f CPU-s; peak %.0f MiB", m.cmd.Args[1:], m.syncCPU, m.syncPeak, m.updateCPU, m.peak(b))
	}
	report := func(name string, ratio, target float64) {
		b.ReportMetric(ratio, name)
		if ratio > target {
			b.Errorf("%s is %.2f, over the target of %.2f", name, ratio, target)
		}
	}
	report("sync-cpu/kubectl", plain.syncCPU/kubectl.syncCPU, 0.5)
	report("sync-memory/kubectl", plain.syncPeak/kubectl.syncPeak, 0.5)
	report("update-cpu/kubectl", plain.updateCPU/kubectl.updateCPU, 0.6)
	report("state-sync-cpu/kubectl", durable.syncCPU/kubectl.syncCPU, 1.5)
	report("state-update-cpu/kubectl", durable.updateCPU/kubectl.updateCPU, 1.5)
	report("state-memory/kubectl", durable.peak(b)/kubectl.peak(b), 1)

	// The backlog grows by some 50 MB of events a round.
	kubectl.kill()
	plain.kill()
	durable.kill()
	all = all[3:]
	before := backedUp.peak(b)
	update(2)
	update(3)
	report("sink-down-memory-growth", backedUp.peak(b)/before, 1.15)
	b.ReportMetric(0, "ns/op")
}

func inParallel(b *testing.B, count int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	check(b, group.Wait())
}

// measured is a watcher whose output is counted and thrown away.
type measured struct {
	*process
	mark, tail []byte
	count      atomic.Int64

	syncCPU, syncPeak, before, updateCPU float64
}

// measure starts a watcher that prints mark once an object, and waits for its first sync.
func measure(b *testing.B, cluster *sandboxtest.Cluster, mark, program string, args ...string) *measured {
	m, cmd := &measured{mark: []byte(mark)}, exec.Command(program, args...)
	cmd.Stdout = m
	m.process = launch(b, cmd, cluster.Kubeconfig())
	m.await(b, benchObjects+1) // and kube-root-ca.crt
	m.syncCPU, m.syncPeak = m.cpu(b), m.peak(b)
	return m
}

func (m *measured) Write(data []byte) (int, error) {
	m.tail = append(m.tail, data...)
	m.count.Add(int64(bytes.Count(m.tail, m.mark)))
	m.tail = append(m.tail[:0], m.tail[max(0, len(m.tail)-len(m.mark)+1):]...)
	return len(data), nil
}

func (m *measured) await(b *testing.B, count int) {
	sandboxtest.Eventually(b, fmt.Sprint(count, " objects from ", m.cmd.Args), func() bool { return m.count.Load() >= int64(count) })
	time.Sleep(time.Second) // what is written after the output, such as the state, counts too
}

func (m *measured) proc(b *testing.B, name string) string {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", m.cmd.Process.Pid, name))
	check(b, err)
	return string(data)
}

// cpu returns seconds, user and system.
func (m *measured) cpu(b *testing.B) float64 {
	var user, system float64
	_, err := fmt.Sscan(strings.Join(strings.Fields(m.proc(b, "stat"))[13:15], " "), &user, &system)
	check(b, err)
	return (user + system) / 100
}

// peak returns the most resident memory so far, in MiB.
func (m *measured) peak(b *testing.B) float64 {
	kibibytes, err := strconv.ParseFloat(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(m.proc(b, "status"))[1], 64)
	check(b, err)
	return kibibytes / 1024
}
