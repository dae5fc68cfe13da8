package agent_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func configMapOf(expression string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: conf}\ndata:\n  value: {{ " + expression + " | quote }}\n"
}

func TestAChartThroughTheAgentIsTheSameInputAsLocally(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	account := agenttest.NewAccount(t, cluster, namespace)
	agent := agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir())
	cluster.Kubectl(t, agenttest.ConfigMap("seen", "looked-up"), "apply", "-n", namespace, "-f", "-")
	// The noise does not compress, and makes the archive larger than those of the largest public charts.
	var noise strings.Builder
	for noise.Len() < 2<<20 {
		noise.WriteString(rand.Text())
	}
	chart := agenttest.WriteChart(t, configMapOf(`list (lookup "v1" "ConfigMap" .Release.Namespace "seen").data.value `+
		`.Values.float .Values.integer (.Capabilities.APIVersions.Has "apps/v1/Deployment") (randAlphaNum 9) | join " "`)+
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: {{ .Values.password }} }}\n",
		"noise.txt", noise.String(), "templates/NOTES.txt", "Sign in with {{ .Values.password }}")
	args := []string{"apply", "--chart", chart, "--release", "shop", "-n", namespace, "-o", "json",
		"-f", writeFile(t, "values.yaml", "float: 1000000\npassword: hidden-password\n"), "--set", "integer=1000000"}
	token := []string{"LANDFALL_TOKEN=" + account.Token}

	first := landfall(t, token, append(args, "--agent", agent.URL, "--message", "from the pipeline")...)
	value := agenttest.ValueOf(t, cluster, namespace, "conf")
	if first.Code != 0 || !strings.HasPrefix(value, "looked-up 1e+06 1000000 true ") || !strings.Contains(first.Stdout, "Sign in with") {
		t.Fatalf("got %+v, and the value %q", first, value)
	}
	for _, way := range [][]string{{"--agent", agent.URL}, {"--kubeconfig", cluster.Kubeconfig()}} {
		if got := landfall(t, token, append(args, way...)...); got.Code != 0 || agenttest.ValueOf(t, cluster, namespace, "conf") != value {
			t.Errorf("%v rendered the chart again: %+v", way, got)
		}
	}

	caller := api{t, agent.URL, account.Token}
	shown := first.Stdout + first.Stderr + agent.Output() + caller.want(200, "GET", "/api/v1/releases/"+namespace+"/shop", nil)
	history := caller.want(200, "GET", "/api/v1/releases/"+namespace+"/shop/history", nil)
	for _, ended := range decode[struct{ Jobs []job.Job }](t, caller.want(200, "GET", "/api/v1/jobs", nil)).Jobs {
		shown += caller.want(200, "GET", "/api/v1/jobs/"+ended.ID+"/events", nil)
	}
	if strings.Contains(shown+history, "hidden-password") || strings.Contains(shown, `"archive"`) {
		t.Errorf("a value or the chart came back: %s", shown+history)
	}
	if !strings.Contains(history, account.User) || !strings.Contains(history, "from the pipeline") {
		t.Errorf("the history does not name the caller and their message: %s", history)
	}
}

func TestAChartInTheAgentIsConfined(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	home, away := cluster.Namespace(t), cluster.Namespace(t)
	token := []string{"LANDFALL_TOKEN=" + agenttest.NewAccount(t, cluster, home).Token}
	agent := agenttest.StartAgent(t, cluster, home, []string{"AGENTS_OWN=hidden-variable"}, "--state", t.TempDir())
	cluster.Kubectl(t, "", "create", "secret", "generic", "theirs", "-n", away, "--from-literal=key=hidden-secret")
	file := writeFile(t, "schema.json", `{"required": ["hidden-file"]}`)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a chart has reached an address") }))
	defer server.Close()
	apply := func(template string, more ...string) printed {
		return landfall(t, token, "apply", "--chart", agenttest.WriteChart(t, template, more...), "--release", "shop", "-n", home,
			"--set", "password=hidden-password", "--agent", agent.URL)
	}
	schema := func(address string) []string {
		return []string{"values.schema.json", fmt.Sprintf(`{"$ref": %q}`, address)}
	}

	for _, c := range []struct {
		template, want string
		more           []string
	}{
		{configMapOf(`lookup "v1" "Secret" "` + away + `" "theirs" | toJson`), "forbidden", nil},
		{configMapOf(`env "AGENTS_OWN"`), `all.yaml:5`, nil},
		{configMapOf(`expandenv "$AGENTS_OWN"`), `"expandenv" not defined`, nil},
		{configMapOf(`fail .Values.password`), `all.yaml:5`, nil},
		{configMapOf("1"), "values.schema.json", schema("file://" + file)},
		{configMapOf("1"), "values.schema.json", schema(server.URL)},
		{configMapOf(`repeat 4000000000 "x"`), "more than 512 MiB of memory", nil},
		{"# first\n" + agenttest.ConfigMap("conf", 1) + "immutible: true\n", "templates/all.yaml", nil},
		{"{apiVersion: v1, kind: ConfigMap, metadata: {name: planted, namespace: " + away + "}}", "forbidden", nil},
	} {
		got := apply(c.template, c.more...)
		if got.Code == 0 || !strings.Contains(got.Stderr, c.want) || strings.Contains(got.Stdout+got.Stderr, "hidden-") {
			t.Errorf("%s %v: got %+v, want %q", c.template, c.more, got, c.want)
		}
	}

	got := apply(configMapOf(`printf "[%s][%s]" (.Files.Get "` + file + `") (getHostByName "localhost")`))
	if value := agenttest.ValueOf(t, cluster, home, "conf"); got.Code != 0 || value != "[][]" {
		t.Errorf("got %+v, and the value %q", got, value)
	}
	if strings.Contains(agent.Output(), "hidden-") {
		t.Errorf("the log holds a secret: %s", agent.Output())
	}
}
