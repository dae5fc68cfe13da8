package agent_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestHealthRulesGoThroughTheAgent(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	token := agenttest.NewAccount(t, cluster, namespace).Token
	a := api{t, agenttest.StartAgent(t, cluster, namespace, nil, "--state", t.TempDir()).URL, token}

	rules := writeFile(t, "rules.yaml", `rules: [{kind: ConfigMap, healthy: "false", failed: "true", message: "'it is sad'"}]`)
	got := landfall(t, []string{"LANDFALL_TOKEN=" + token}, "apply", "--agent", a.url, "-n", namespace, "--release", "shop", "--patience=0",
		"-f", writeFile(t, "conf.yaml", agenttest.ConfigMap("conf", 1)), "--health-rules", rules)
	if got.Code != 1 || !strings.Contains(got.Stdout, "it is sad") {
		t.Errorf("the rule did not fail the job: %+v", got)
	}
	status := a.want(http.StatusOK, "GET", "/api/v1/releases/"+namespace+"/shop", nil)
	if !strings.HasPrefix(status, `{"verdict":"failed"`) {
		t.Errorf("the release is not judged by its rule: %s", status)
	}

	spec := applying(namespace, "shop", agenttest.ConfigMap("conf", 1))
	spec.HealthRules = []health.Rule{{Kind: "ConfigMap", Healthy: "1 +"}}
	code, answer := a.call("POST", "/api/v1/jobs", spec)
	if code/100 != 4 || !strings.Contains(answer, "healthRules: the rule for ConfigMap") {
		t.Errorf("a rule that does not compile got %d: %s", code, answer)
	}
}
