package agent_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestSyncsShareNeitherKeysNorLogins(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	home, with, without := cluster.Namespace(t), cluster.Namespace(t), cluster.Namespace(t)
	grantSyncRights(t, cluster, with)
	grantSyncRights(t, cluster, without)
	chart := os.DirFS(filepath.Dir(agenttest.WriteChart(t, agenttest.ConfigMap("conf", "private"))))
	charts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "bot" || password != "pw-93c1" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		packed := gzip.NewWriter(w)
		archive := tar.NewWriter(packed)
		_ = errors.Join(archive.AddFS(chart), archive.Close(), packed.Close()) // The sync would report a broken archive.
	}))
	t.Cleanup(charts.Close)
	const fixtures = "../source/sops/testdata/"
	keys := "AGE_KEYS=" + string(sandboxtest.Must(os.ReadFile(fixtures+"keys.txt"))(t))
	git := gitserver.Start(t, gitserver.Options{})
	git.Commit(map[string]string{
		"landfall.yaml": "releases: {vault: {files: [objects.yaml]}, web: {chart: '" + charts.URL + "/shop-1.2.3.tgz'}}",
		"objects.yaml":  string(sandboxtest.Must(os.ReadFile(fixtures + "encrypted/objects.yaml"))(t)),
	})
	told := agenttest.StartReceiver(t)
	config := writeFile(t, "config.yaml", fmt.Sprintf(`syncs:
- {name: with, url: %[1]q, serviceAccount: %[2]s/deployer, notify: [{url: %[4]q}],
   ageKey: {env: AGE_KEYS}, charts: [{host: %[5]q, username: bot, password: pw-93c1}]}
- {name: without, url: %[1]q, serviceAccount: %[3]s/deployer, notify: [{url: %[4]q}]}
`, git.URL, with, without, told.URL, strings.TrimPrefix(charts.URL, "http://")))
	env := []string{keys, strings.Replace(keys, "AGE_KEYS", "SOPS_AGE_KEY", 1)}
	agent := agenttest.StartAgent(t, cluster, home, env, "--state", t.TempDir(), "--config", config)

	told.Await(t, `"name":"with"`, `"counts":{"healthy":2}`)
	told.Await(t, `"name":"without"`, `"counts":{"error":2}`, "is encrypted", "401")
	if got := agenttest.ValueOf(t, cluster, with, "conf") + "|" + agenttest.ValueOf(t, cluster, without, "conf"); got != "private|" {
		t.Errorf("the private chart gave %q", got)
	}
	said := agent.Output() + strings.Join(told.Bodies(), "\n")
	for _, secret := range []string{"amber-lantern-93", "pw-93c1", "AGE-SECRET-KEY-1"} {
		if strings.Contains(said, secret) {
			t.Errorf("%s is in:\n%s", secret, said)
		}
	}
}
