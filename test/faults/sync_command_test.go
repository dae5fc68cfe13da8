package faults

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func commitOne(git *gitserver.Server, c change) string {
	file := "releases: {db: {files: [db.yaml], patience: 0s, settle: 0s, healthRules: [rules.yaml]}}"
	return git.Commit(map[string]string{"landfall.yaml": file, "rules.yaml": syncRules, "db.yaml": c.configMap("db")})
}

func TestSyncOnceExitsWithTheWorstCode(t *testing.T) {
	t.Parallel()
	sandbox, git := sandboxtest.Shared(t), gitserver.Start(t, gitserver.Options{})
	namespace := sandbox.Namespace(t) + "-new"
	defer sandbox.Kubectl(t, "", "delete", "namespace", namespace, "--wait=false", "--ignore-not-found")
	once := func(code int, text string, args ...string) []byte {
		t.Helper()
		args = append([]string{"sync", git.URL, "--once", "-n", namespace, "--kubeconfig", sandbox.Kubeconfig()}, args...)
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), sandboxtest.Binary(t), args...)
		cmd.Stderr = &stderr
		out, _ := cmd.Output()
		if all := string(out) + stderr.String(); cmd.ProcessState.ExitCode() != code || !strings.Contains(all, text) {
			t.Fatalf("%v exited with %d, want %d and %q:\n%s", args, cmd.ProcessState.ExitCode(), code, text, all)
		}
		return out
	}
	commitOne(git, change{version: 1})
	once(0, "db revision 1 healthy")
	once(2, "it has no elsewhere/landfall.yaml", "--path", "elsewhere")
	once(2, "stay inside the source", "--path", "../up")

	bad := commitOne(git, change{version: 2, flaw: unhealthy})
	once(1, "back to revision 1")
	var document struct {
		Commit   string
		Releases []struct{ Name, State, Cause string }
	}
	agenttest.Check(t, json.Unmarshal(once(1, "is held", "-o", "json"), &document))
	if document.Commit != bad || len(document.Releases) != 1 || document.Releases[0].State != "held" || document.Releases[0].Cause == "" {
		t.Errorf("the document is %+v", document)
	}
	git.Stop()
	once(4, "nothing changes")
}

func TestSyncTakesWebhooksUntilItIsStopped(t *testing.T) {
	t.Parallel()
	sandbox, git := sandboxtest.Shared(t), gitserver.Start(t, gitserver.Options{})
	cluster := agenttest.Connect(t, sandbox, sandbox.Namespace(t))
	commitOne(git, change{version: 1})
	process := agenttest.Start(t, []string{"LANDFALL_SYNC_SECRET=" + webhookSecret}, sandboxtest.Binary(t), "sync", git.URL, "--name", "shop",
		"--interval", "1h", "--listen", "127.0.0.1:0", "--metrics", "127.0.0.1:0", "-o", "json",
		"-n", cluster.Namespace(), "--kubeconfig", sandbox.Kubeconfig())
	address := func(text string) string {
		_, url, _ := strings.Cut(process.Await(t, text), " at ")
		return strings.TrimSpace(url)
	}
	process.Await(t, `"type":"synced"`)
	commit := commitOne(git, change{version: 2})
	sendWebhook(t, address("webhooks are taken"))
	process.Await(t, commit[:7]+" is synced")

	response := sandboxtest.Must(http.Get(address("metrics are")))(t)
	defer func() { _ = response.Body.Close() }()
	metrics := string(sandboxtest.Must(io.ReadAll(response.Body))(t))
	if !strings.Contains(metrics, `landfall_sync_runs_total{result="synced",sync="shop"} 2`) {
		t.Errorf("the metrics are:\n%s", metrics)
	}

	agenttest.Check(t, process.Cmd.Process.Signal(syscall.SIGTERM))
	code := process.ExitCode(t)
	_, err := kube.Get[coordinationv1.Lease](t.Context(), cluster, "", "landfall-sync.shop")
	if code != 0 || !errors.Is(err, kube.ErrNotFound) {
		t.Errorf("the sync exited with %d, and to read its Lease gave %v", code, err)
	}
}
