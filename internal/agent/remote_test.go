package agent_test

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

type printed struct {
	Code           int
	Stdout, Stderr string
}

func landfall(t *testing.T, env []string, args ...string) printed {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), sandboxtest.Binary(t), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(append(os.Environ(), "KUBECONFIG="+os.DevNull, "LANDFALL_TOKEN="), env...), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return printed{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func TestTheAgentFlagLooksAsTheCommandDoesLocally(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	here, there := cluster.Namespace(t), cluster.Namespace(t)
	token := []string{"LANDFALL_TOKEN=" + agenttest.NewAccount(t, cluster, there).Token}
	agent := agenttest.StartAgent(t, cluster, there, nil, "--state", t.TempDir())
	good := writeFile(t, "good.yaml", agenttest.ConfigMap("conf", 1))
	web := writeFile(t, "web.json", agenttest.Deployment("app:1", 0, ""))
	mistyped := writeFile(t, "mistyped.yaml", "# first\n---\n"+agenttest.ConfigMap("conf", 1)+"  flag: yes\n  size: 010\nimmutible: true\n")
	refused := writeFile(t, "refused.yaml",
		"apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n  - name: a\n    port: 70000\n")
	times := regexp.MustCompile(` *[0-9.hm]+m?s\b`)
	for _, c := range []struct {
		code int
		want string
		args []string
	}{
		{0, "created", []string{"apply", "-f", good, "--release", "shop"}},
		{0, `"unchanged"`, []string{"apply", "-f", good, "--release", "shop", "-o", "json"}},
		{2, "mistyped.yaml:9", []string{"apply", "-f", mistyped}},
		{2, "refused.yaml:8", []string{"apply", "-f", refused}},
		{2, "no objects", []string{"apply", "-f", writeFile(t, "empty.yaml", "")}},
		{0, `"unknown"`, []string{"apply", "-f", web, "--wait=false", "-o", "json"}},
		{0, `"dryRun": true`, []string{"set", "image", "deployment", "web", "app:2", "--dry-run", "-o", "json"}},
		{2, `no container "db"`, []string{"set", "image", "deploy/web", "db=app:2"}},
		{1, "not found", []string{"set", "image", "deploy/absent", "app:2"}},
		{2, "no such kind", []string{"set", "image", "nothing/web", "app:2"}},
	} {
		plain := func(p printed, namespace string) printed {
			clean := func(text string) string {
				return times.ReplaceAllString(strings.ReplaceAll(text, namespace, "NS"), "TIME")
			}
			return printed{p.Code, clean(p.Stdout), clean(p.Stderr)}
		}
		local := landfall(t, nil, append(c.args, "-n", here, "--kubeconfig", cluster.Kubeconfig())...)
		remote := landfall(t, token, append(c.args, "-n", there, "--agent", agent.URL)...)
		if diff := cmp.Diff(plain(local, here), plain(remote, there)); diff != "" {
			t.Errorf("%v (-local +agent):\n%s", c.args, diff)
		}
		if remote.Code != c.code || !strings.Contains(remote.Stdout+remote.Stderr, c.want) {
			t.Errorf("%v: got %+v, want %d and %q", c.args, remote, c.code, c.want)
		}
	}

	for _, c := range []struct {
		code      int
		want      string
		env, args []string
	}{
		{2, "LANDFALL_TOKEN", nil, []string{"--agent", agent.URL, "--kubeconfig", cluster.Kubeconfig()}},
		{2, "want a URL", token, []string{"--agent", "", "--kubeconfig", cluster.Kubeconfig()}},
		{2, "--as cannot", token, []string{"--agent", agent.URL, "--as", "reader"}},
		{4, "not valid", []string{"LANDFALL_TOKEN=wrong"}, []string{"--agent", agent.URL}},
		{4, "no such route", token, []string{"--agent", agent.URL + "/api/v1"}},
		{4, "forbidden", token, []string{"--agent", agent.URL}},
	} {
		got := landfall(t, c.env, append([]string{"apply", "-f", good, "-n", here}, c.args...)...)
		if got.Code != c.code || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%v: got %+v, want %d and %q", c.args, got, c.code, c.want)
		}
	}
}

func TestTheCommandRidesOutARestartAndCancelsOnCtrlC(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace, state := cluster.Namespace(t), t.TempDir()
	token := agenttest.NewAccount(t, cluster, namespace).Token
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", state)
	stuck := writeFile(t, "web.json", agenttest.Deployment("app:1", 1, agenttest.Unschedulable))
	command := agenttest.Start(t, []string{"LANDFALL_TOKEN=" + token}, sandboxtest.Binary(t),
		"apply", "-f", stuck, "-n", namespace, "--agent", agent.URL)
	command.Await(t, "created")
	agent.Kill()
	agent = agenttest.StartAgent(t, cluster, namespace, nil, "--state", state, "--listen", strings.TrimPrefix(agent.URL, "http://"))
	command.Await(t, "taking it up again")
	check(t, command.Cmd.Process.Signal(os.Interrupt))
	if code := command.ExitCode(t); code != 130 {
		t.Errorf("got exit code %d", code)
	}
	jobs := (api{t, agent.URL, token}).want(200, "GET", "/api/v1/jobs", nil)
	if strings.Count(jobs, `"id"`) != 1 || !strings.Contains(jobs, `"state":"cancelled"`) {
		t.Errorf("the jobs are %s", jobs)
	}
}
