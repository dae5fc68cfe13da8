package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
)

const ownerVariable = "SANDBOX_TEST_OWNER"

func TestMain(m *testing.M) {
	RunIfIsolated()
	if dir := os.Getenv(ownerVariable); dir != "" {
		options := WithNodes()
		options.Dir = dir
		if _, err := Start(context.Background(), options); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		// Nothing refers to the cluster any more, and it must stay claimed all the same.
		runtime.GC()
		fmt.Println("ready")
		_, _ = os.Stdin.Read(make([]byte, 1)) // until the test ends
		return
	}
	os.Exit(m.Run())
}

func TestKilledOwnerLeavesNothingBehind(t *testing.T) {
	needPrivateCluster(t)
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	before := networkSettings()
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), ownerVariable+"="+dir)
	_, err := owner.StdinPipe()
	must(t, err)
	messages, err := owner.StdoutPipe()
	must(t, err)
	must(t, owner.Start())
	t.Cleanup(func() { _, _ = owner.Process.Kill(), Down(context.Background(), dir) })
	if line, _ := bufio.NewReader(messages).ReadString('\n'); line != "ready\n" {
		t.Fatalf("the owner said %q", line)
	}

	cluster, err := Attach(dir)
	must(t, err)
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "already up") {
		t.Errorf("a second start in the same directory: got %v", err)
	}
	client, err := cluster.state.client()
	must(t, err)
	pods := client.CoreV1().Pods("default")
	// The container names the directory, so that it is among the processes looked for below.
	container := corev1.Container{Name: "app", Image: "lab/app:v1", Command: []string{"sh", "-c", "sleep 9999 & wait", dir}}
	_, err = pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "app"}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}},
	}, metav1.CreateOptions{})
	must(t, err)
	until(t, "the pod to run", func() bool {
		pod, err := pods.Get(t.Context(), "app", metav1.GetOptions{})
		return err == nil && pod.Status.Phase == corev1.PodRunning
	})
	if n := processesNaming(dir); n < 5 {
		t.Fatalf("found only %d of the cluster's processes", n)
	}
	if mounts, _ := os.ReadFile("/proc/self/mounts"); strings.Contains(string(mounts), dir) {
		t.Error("the cluster's mounts show on the machine")
	}
	for setting, now := range networkSettings() {
		// A setting is missing until its kernel module is loaded.
		if old := before[setting]; old != "" && old != now {
			t.Errorf("the machine's %s changed from %q to %q", setting, old, now)
		}
	}

	must(t, owner.Process.Kill())
	_ = owner.Wait()
	if _, err := Attach(dir); err == nil {
		t.Error("attached to a dead cluster")
	}
	next, err := claim(dir)
	must(t, err)
	until(t, "the cluster's processes to end", func() bool { return processesNaming(dir) == 0 })
	for _, path := range append(cgroups(dir), filepath.Join(dir, "etcd")) {
		if exists(path) {
			t.Errorf("%s is still there after the next start", path)
		}
	}
	must(t, next.remove())
	if exists(dir) {
		t.Error("the directory is still there")
	}
}

func TestOtherFilesAreNeverRemoved(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	file := filepath.Join(dir, "thesis.txt")
	must(t, os.WriteFile(file, nil, 0o600))
	if _, err := Start(t.Context(), Options{Dir: dir}); err == nil || !strings.Contains(err.Error(), "holds other files") {
		t.Errorf("start: got %v", err)
	}
	must(t, Down(t.Context(), dir))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 || !exists(file) {
		t.Errorf("the directory now holds %v", entries)
	}
}

func TestCancelledStartRemovesItsDirectory(t *testing.T) {
	needPrivateCluster(t)
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	ctx, cancel := context.WithCancel(t.Context())
	failed := make(chan error, 1)
	go func() {
		_, err := Start(ctx, Options{Dir: dir})
		failed <- err
	}()
	until(t, "the API server to be started", func() bool { return exists(filepath.Join(dir, "log", "apiserver.log")) })
	cancel()
	if err := <-failed; err == nil || exists(dir) || processesNaming(dir) > 0 {
		t.Errorf("got error %v, directory left: %t, processes left: %d", err, exists(dir), processesNaming(dir))
	}
}

// needPrivateCluster skips as sandboxtest.Private does. That package imports this one, so it cannot be used here.
func needPrivateCluster(t *testing.T) {
	t.Helper()
	if testing.Short() || os.Getenv(TierVariable) == "api" {
		t.Skip("needs a private cluster: make test runs it")
	}
}

// networkSettings returns the machine's values of the settings that the sandbox or a default kube-proxy writes.
func networkSettings() map[string]string {
	values := map[string]string{}
	for _, setting := range []string{
		"ipv4/ip_forward", "ipv4/icmp_ratemask", "ipv4/conf/all/send_redirects",
		"netfilter/nf_conntrack_max", "netfilter/nf_conntrack_buckets", "netfilter/nf_conntrack_tcp_timeout_established",
	} {
		value, _ := os.ReadFile("/proc/sys/net/" + setting)
		values[setting] = string(value)
	}
	return values
}

func processesNaming(dir string) (n int) {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, file := range files {
		if line, _ := os.ReadFile(file); strings.Contains(string(line), dir) {
			n++
		}
	}
	return n
}

func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, startTimeout, true,
		func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
