package agent_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestApplyTellsHowItEndedLocallyAndThroughAnAgent(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	const password = "pw-4e8d2b6a"
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: " + password + "}}\n---\n"
	git, checkout := gitserver.Start(t, gitserver.Options{}), t.TempDir()
	commit := git.CommitTo("main", "Raise the limit", map[string]string{
		"good.yaml":    agenttest.ConfigMap("conf", 1),
		"refused.yaml": secret + "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: " + password + ", ports: [{port: 80}]}}",
		"stuck.json":   agenttest.Deployment("app:1", 1, agenttest.Unschedulable),
	})
	clone := exec.CommandContext(t.Context(), "git", "clone", "--quiet", git.Dir, checkout)
	clone.Env = gitserver.Environment()
	check(t, clone.Run())
	refusing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refusing.Close)

	for _, way := range []string{"locally", "through an agent"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			namespace, events, summary := cluster.Namespace(t), agenttest.StartReceiver(t), filepath.Join(t.TempDir(), "summary")
			env := []string{"GITHUB_STEP_SUMMARY=" + summary, "KUBECONFIG=" + cluster.Kubeconfig()}
			args := []string{"apply", "-n", namespace, "--release", "shop", "--notify", events.URL, "--notify", "slack=" + refusing.URL + "/hunter2"}
			if way != "locally" {
				env = append(env, "LANDFALL_TOKEN="+agenttest.NewAccount(t, cluster, namespace).Token)
				args = append(args, "--agent", agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir()).URL)
			}
			apply := func(code int, file string, more ...string) string {
				got := landfall(t, env, append(append(args, more...), "-f", filepath.Join(checkout, file))...)
				if got.Code != code || strings.Contains(got.Stderr, "hunter2") {
					t.Errorf("%s: want exit %d, got %+v", file, code, got)
				}
				return got.Stderr
			}
			apply(0, "good.yaml", "--dry-run")
			apply(2, "good.yaml", "--notify", "ftp://localhost/hunter2")
			if got := apply(0, "good.yaml"); !strings.Contains(got, "warning: notify: receiver 2 (slack) was not told: 404") {
				t.Errorf("no warning in %q", got)
			}
			apply(2, "refused.yaml")
			stuck := agenttest.Start(t, env, sandboxtest.Binary(t), append(args, "--patience", "1h", "-f", filepath.Join(checkout, "stuck.json"))...)
			stuck.Await(t, "deployment/web created")
			check(t, stuck.Cmd.Process.Signal(os.Interrupt))
			if code := stuck.ExitCode(t); code != 130 {
				t.Errorf("the interrupted apply exited with %d", code)
			}

			told := gjson.Parse("[" + strings.Join(events.Bodies(), ",") + "]").Get("#.data")
			if got := told.Get("#.result").Raw; got != `["healthy","error","interrupted"]` {
				t.Errorf("the results are %s", got)
			}
			first, author, cause := told.Get("0"), told.Get("0.author").Str, told.Get("1.cause").Str
			if first.Get("commit").Str != commit || first.Get("subject").Str != "Raise the limit" || !strings.Contains(author, "@") {
				t.Errorf("the commit is not described: %s", first)
			}
			page := string(sandboxtest.Must(os.ReadFile(summary))(t))
			if !strings.Contains(cause, "Unsupported value") || strings.Count(page, "### ") != 3 || strings.Contains(told.Raw+page, password) {
				t.Errorf("want a cause without the Secret's value, and three summaries:\n%s\n%s", cause, page)
			}
		})
	}
}
