package agent_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// grantSyncRights gives the account "deployer" the Role of docs/agent.md, for ConfigMaps.
func grantSyncRights(t *testing.T, cluster *sandboxtest.Cluster, namespace string) {
	t.Helper()
	verbs := "get,list,watch,create,update,patch,delete"
	cluster.Kubectl(t, "", "create", "role", "deployer", "-n", namespace, "--verb", verbs, "--resource", "secrets,leases,configmaps")
	cluster.Kubectl(t, "", "create", "rolebinding", "deployer", "-n", namespace, "--role=deployer", "--serviceaccount", namespace+":deployer")
	cluster.AwaitPermission(t, "system:serviceaccount:"+namespace+":deployer", namespace,
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"patch"}})
}

// push sends GitHub's webhook, and returns the answer's status.
func push(t *testing.T, agent *agenttest.Agent, sync, secret string) int {
	t.Helper()
	body := []byte(`{"ref":"refs/heads/main"}`)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	status, _ := api{t, agent.URL, ""}.call("POST", "/hooks/"+sync, body, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return status
}

func awaitValue(t *testing.T, cluster *sandboxtest.Cluster, namespace, want string) {
	t.Helper()
	sandboxtest.Eventually(t, "the value "+want, func() bool { return agenttest.ValueOf(t, cluster, namespace, "conf") == want })
}

func awaitMetric(t *testing.T, agent *agenttest.Agent, pattern string) {
	t.Helper()
	metrics := api{t, agent.LoggedURL(t, "serving metrics"), ""}
	sandboxtest.Eventually(t, "the metric "+pattern, func() bool {
		return regexp.MustCompile(`(?m)^landfall_sync_` + pattern + `$`).MatchString(metrics.want(http.StatusOK, "GET", "", nil))
	})
}

func TestASyncHasOnlyWhatItsEntryGivesIt(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	home, namespace := cluster.Namespace(t), cluster.Namespace(t)
	const password = "pw-7f3a9c1e"
	git := gitserver.Start(t, gitserver.Options{Username: "bot", Password: password})
	own, allowed, barred := agenttest.StartReceiver(t), agenttest.StartReceiver(t), agenttest.StartReceiver(t)
	commit := git.Commit(map[string]string{
		"landfall.yaml": "releases: {web: {files: [conf.yaml]}}\n" +
			"notify: [{url: {env: ALLOWED}}, {url: {env: BARRED}}, {url: '" + barred.URL + "'}]\n",
		"conf.yaml": agenttest.ConfigMap("conf", 1),
	})
	secretFile := writeFile(t, "secret", "first\n")
	config := writeFile(t, "config.yaml", fmt.Sprintf(`syncs:
- {name: shop, url: %[1]q, interval: 1h, serviceAccount: %[2]s/deployer, auth: {username: bot, password: {env: PASSWORD}},
   webhookSecret: {file: %[3]q}, notify: [{url: %[4]q}], notifyVariables: [ALLOWED]}
- {name: other, url: %[1]q, interval: 1h, serviceAccount: %[2]s/deployer}
`, git.URL, namespace, secretFile, own.URL))
	env := []string{
		"PASSWORD=" + password, "ALLOWED=" + allowed.URL, "BARRED=" + barred.URL,
		"LANDFALL_SOURCE_USERNAME=bot", "LANDFALL_SOURCE_PASSWORD=" + password,
	}
	agent := agenttest.StartAgent(t, cluster, home, env, "--state", t.TempDir(), "--config", config, "--metrics", "127.0.0.1:0")

	// The account has no rights yet. The agent says so, goes on, and starts the sync once it has them.
	if line := agent.Await(t, "the sync cannot start"); !strings.Contains(line, "forbidden") || !strings.Contains(line, ":deployer") {
		t.Errorf("the log does not say why: %s", line)
	}
	api{t, agent.URL, ""}.want(http.StatusOK, "GET", "/readyz", nil)
	grantSyncRights(t, cluster, namespace)
	awaitValue(t, cluster, namespace, "1")
	own.Await(t, `"result":"healthy"`, commit)
	allowed.Await(t, `"result":"healthy"`, commit)
	awaitMetric(t, agent, `polls_total\{result="(unreachable|invalid)",sync="other"\} [1-9]\d*`)

	commit = git.Commit(map[string]string{
		"landfall.yaml": "releases: {web: {files: [conf.yaml]}, account: {files: [account.yaml]}}\n",
		"account.yaml":  "{apiVersion: v1, kind: ServiceAccount, metadata: {name: planted}}",
		"conf.yaml":     agenttest.ConfigMap("conf", 2),
	})
	check(t, os.WriteFile(secretFile, []byte("second"), 0o600))
	got := []int{
		push(t, agent, "shop", "first"), push(t, agent, "other", ""), push(t, agent, "none", "second"), push(t, agent, "shop", "second"),
	}
	if fmt.Sprint(got) != "[401 404 404 202]" {
		t.Errorf("the webhooks got %v", got)
	}
	awaitValue(t, cluster, namespace, "2")
	own.Await(t, commit, "forbidden", namespace+":deployer")
	if got := cluster.Kubectl(t, "", "get", "serviceaccount", "planted", "-n", namespace, "--ignore-not-found"); got != "" {
		t.Errorf("a write that the account may not make was made: %s", got)
	}
	if got := barred.Bodies(); len(got) > 0 {
		t.Errorf("the repository has aimed the agent: %v", got)
	}
	if output := agent.Output(); strings.Contains(output, password) || !strings.Contains(output, "BARRED is not among") {
		t.Errorf("the log has the password, or lacks the refusal of a receiver:\n%s", output)
	}
	sandboxtest.Eventually(t, "bad signatures to be cut off", func() bool {
		for range 1000 {
			if push(t, agent, "shop", "wrong") == http.StatusTooManyRequests {
				return true
			}
		}
		return false
	})
}

func TestAStandbyPassesWebhooksOnAndTakesOver(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	home, namespace := cluster.Namespace(t), cluster.Namespace(t)
	grantSyncRights(t, cluster, namespace)
	git := gitserver.Start(t, gitserver.Options{})
	git.Commit(map[string]string{"landfall.yaml": "releases: {web: {files: [conf.yaml]}}", "conf.yaml": agenttest.ConfigMap("conf", 1)})
	config := writeFile(t, "config.yaml",
		fmt.Sprintf("syncs: [{name: shop, url: %q, interval: 1h, serviceAccount: %s/deployer, webhookSecret: s3cret}]", git.URL, namespace))
	args := []string{"--nats", agenttest.StartNATS(t, ""), "--config", config, "--metrics", "127.0.0.1:0"}
	leader := agenttest.StartAgent(t, cluster, home, nil, args...)
	awaitValue(t, cluster, namespace, "1")
	standby := agenttest.StartAgent(t, cluster, home, nil, args...)
	standby.Await(t, "standing by")

	change := func(value string) {
		git.Commit(map[string]string{"conf.yaml": agenttest.ConfigMap("conf", value)})
		if got := push(t, standby, "shop", "s3cret"); got != http.StatusAccepted {
			t.Fatalf("the webhook got %d", got)
		}
		awaitValue(t, cluster, namespace, value)
	}
	change("2")
	awaitMetric(t, leader, `runs_total\{result="synced",sync="shop"\} 2`)
	awaitMetric(t, standby, `leader\{sync="shop"\} 0`)
	awaitMetric(t, standby, `polls_total\{result="ok",sync="shop"\} 0`)

	check(t, leader.Cmd.Process.Signal(syscall.SIGTERM))
	if code := leader.ExitCode(t); code != 0 {
		t.Errorf("the leader exited with %d", code)
	}
	awaitMetric(t, standby, `releases\{state="synced",sync="shop"\} 1`)
	change("3")
	// The takeover ran nothing again.
	awaitMetric(t, standby, `runs_total\{result="synced",sync="shop"\} 1`)
	cluster.Kubectl(t, "", "patch", "configmap", "conf", "-n", namespace, "-p", `{"data": {"value": "by hand"}}`)
	awaitValue(t, cluster, namespace, "3")
	awaitMetric(t, standby, `repairs_total\{outcome="repaired",sync="shop"\} 1`)
}
