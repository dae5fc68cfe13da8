package bench

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/syncer"
	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/relay"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
	"github.com/landfall-dev/landfall/test/env/workload"
)

const (
	fleetSize     = 1000
	webhookSecret = "for the benchmark"
	// restTime is longer than a watch lasts, so that the renewals are seen too.
	restTime = 75 * time.Second
)

// fleet is a repository with a release for each application of the standard workload, all in one namespace.
type fleet struct {
	*testing.B
	cluster   *sandboxtest.Cluster
	git       *gitserver.Server
	namespace string
	files     map[string]string
}

func newFleet(b *testing.B, cluster *sandboxtest.Cluster, manifests []byte) (f fleet, commit string) {
	f = fleet{b, cluster, gitserver.Start(b, gitserver.Options{}), cluster.Namespace(b), map[string]string{"landfall.yaml": "releases:\n"}}
	documents := strings.Split(string(manifests), "---\n")[1:]
	for app := range fleetSize {
		f.files[fileOf(app)] = strings.Join(documents[app*workload.ObjectsPerApp:][:workload.ObjectsPerApp], "---\n")
		f.files["landfall.yaml"] += fmt.Sprintf("  app-%d: {namespace: %s, files: [%s]}\n", app, f.namespace, fileOf(app))
	}
	return f, f.git.Commit(f.files)
}

func fileOf(app int) string { return fmt.Sprintf("apps/%d/app.yaml", app) }

// runningSync is a landfall sync that polls only when a webhook tells it to.
type runningSync struct {
	*testing.B
	cmd     *exec.Cmd
	address string
	events  *json.Decoder
	stop    func()
}

func (f fleet) startSync(kubeconfig string) runningSync {
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	check(f.B, err)
	check(f.B, listener.Close())
	s := runningSync{B: f.B, address: listener.Addr().String()}
	s.cmd = command(f.B, kubeconfig, sandboxtest.Binary(f),
		"sync", f.git.URL, "-n", f.namespace, "--interval", "1h", "--listen", s.address, "-o", "json")
	s.cmd.Env = append(s.cmd.Env, "LANDFALL_SYNC_SECRET="+webhookSecret)
	s.cmd.Stderr = os.Stderr
	output, err := s.cmd.StdoutPipe()
	check(f.B, err)
	check(f.B, s.cmd.Start())
	s.events = json.NewDecoder(output)
	s.stop = sync.OnceFunc(func() {
		check(f.B, s.cmd.Process.Signal(syscall.SIGTERM))
		_ = s.cmd.Wait() // A signal is not a clean end.
	})
	return s
}

// await reads events up to one of a type. Trouble of any kind ends the benchmark.
func (s runningSync) await(wanted syncer.EventType, commit string) {
	for {
		var event syncer.Event
		check(s.B, s.events.Decode(&event))
		if event.IsTrouble() {
			s.Fatal(event.Message)
		}
		if event.Type == wanted && (commit == "" || event.Commit == commit) {
			return
		}
	}
}

func (s runningSync) sendWebhook() {
	body := []byte(`{"ref": "refs/heads/main"}`)
	signature := hmac.New(sha256.New, []byte(webhookSecret))
	signature.Write(body)
	request, err := http.NewRequestWithContext(s.Context(), http.MethodPost, "http://"+s.address, bytes.NewReader(body))
	check(s.B, err)
	request.Header.Set("X-GitHub-Event", "push")
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	check(s.B, err)
	check(s.B, response.Body.Close())
	if response.StatusCode >= http.StatusMultipleChoices {
		s.Fatal("the webhook was answered with ", response.Status)
	}
}

// secondsUntil times a watch of an application's ConfigMap, from just before act until a write gives it the version.
func (f fleet) secondsUntil(app int, version string, act func()) float64 {
	configMaps := f.cluster.Client().CoreV1().ConfigMaps(f.namespace)
	options := metav1.ListOptions{FieldSelector: fmt.Sprint("metadata.name=app-", app)}
	list, err := configMaps.List(f.Context(), options)
	check(f.B, err)
	options.ResourceVersion = list.ResourceVersion
	changes, err := configMaps.Watch(f.Context(), options)
	check(f.B, err)
	defer changes.Stop()
	began := time.Now()
	act()
	for change := range changes.ResultChan() {
		if configMap, ok := change.Object.(*corev1.ConfigMap); ok && configMap.Data["version"] == version {
			return time.Since(began).Seconds()
		}
	}
	f.Fatal("the watch ended")
	return 0
}

func BenchmarkSyncOf1000Releases(b *testing.B) {
	cluster := sandboxtest.Private(b)
	manifests := workload.Manifests(fleetSize, 1, 0)
	// The bare client does not wait for the controllers, which a verdict must. That time is returned too.
	bare := func(manifests []byte) (written, observed float64) {
		namespace := cluster.Namespace(b)
		written = bareApply(b, cluster.Config(), namespace, manifests)
		began := time.Now()
		awaitControllers(b, cluster, namespace)
		return written, written + time.Since(began).Seconds()
	}
	bare(workload.Manifests(standardApps, 1, 0)) // The first writes of each kind are slow for anyone.
	writtenBefore, observedBefore := bare(manifests)

	f, commit := newFleet(b, cluster, manifests)
	began := time.Now()
	s := f.startSync(cluster.Kubeconfig())
	defer s.stop()
	s.await(syncer.EventSynced, commit)
	first := time.Since(began).Seconds()
	awaitControllers(b, cluster, f.namespace)

	var commits, repairs []float64
	for app := range runs(5) {
		changed := strings.Replace(f.files[fileOf(app)], `version: "1"`, `version: "2"`, 1)
		commit = f.git.Commit(map[string]string{fileOf(app): changed})
		commits = append(commits, f.secondsUntil(app, "2", s.sendWebhook))
		s.await(syncer.EventSynced, commit)
	}
	for app := fleetSize - 21; app < fleetSize; app++ {
		repairs = append(repairs, f.secondsUntil(app, "1", func() {
			_, err := cluster.Client().CoreV1().ConfigMaps(f.namespace).Patch(b.Context(), fmt.Sprint("app-", app), types.MergePatchType,
				[]byte(`{"data": {"version": "by hand"}}`), metav1.PatchOptions{FieldManager: "kubectl-edit"})
			check(b, err)
		}))
		s.await(syncer.EventDrift, "")
	}
	peak := peakOf(s.cmd)
	s.stop()
	writtenAfter, observedAfter := bare(manifests)
	floor, observed := (writtenBefore+writtenAfter)/2, (observedBefore+observedAfter)/2

	// A relay would have slowed the first sync, so the requests at rest are those of a second process.
	counting := cluster.Relay(b)
	began = time.Now()
	s = f.startSync(counting.Kubeconfig())
	defer s.stop()
	s.await(syncer.EventSynced, commit)
	restart := time.Since(began).Seconds()
	others := func() int {
		return len(filter.Keep(counting.Requests(), func(r relay.Request) bool { return !r.Watch && !strings.Contains(r.Path, "/leases") }))
	}
	atStart := -1
	for atStart != others() {
		atStart = others()
		time.Sleep(2 * time.Second)
	}
	time.Sleep(restTime)
	atRest := others() - atStart
	peak = max(peak, peakOf(s.cmd))

	results := newTable(b, "case", "measured", "target")
	results.add(first <= 3*floor, "first sync (%.1f s) / a bare client (%.1f s)\t%.2f\tat most 3", first, floor, first/floor)
	results.add(true, "first sync / the same, until the controllers have caught up (%.1f s)\t%.2f\t-", observed, first/observed)
	results.add(peak < 200, "peak MiB\t%.0f\tunder 200", peak)
	results.add(atRest == 0, "requests in %s at rest, but for watches and leases\t%d\t0", restTime, atRest)
	results.add(slices.Max(commits) < 2, "from webhook to write, s: median (most)\t%.2f (%.2f)\tunder 2", median(commits), slices.Max(commits))
	results.add(median(repairs) < 1, "from drift to repair, s: median (most)\t%.3f (%.3f)\tunder 1", median(repairs), slices.Max(repairs))
	results.add(true, "a restart: s until synced (requests until at rest)\t%.1f (%d)\t-", restart, atStart)
}
