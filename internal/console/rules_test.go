package console

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestAReleaseIsJudgedByItsRulesWhichShowNoSecret(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.kubectl("", "create", "secret", "generic", "outside", "--from-literal=password="+password)
	input := f.file("app.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: conf}, data: {a: "+password+"}}")
	rules := f.file("rules.yaml", `rules: [{kind: ConfigMap, healthy: "false", failed: "true", message: "'it holds ' + object.data.a"}]`)
	f.run(sandboxtest.Binary(f), "apply", "--release", "shop", "--wait=false", "-f", input, "--health-rules", rules)
	s := f.agent(f.cluster.Kubeconfig())
	text := s.signedIn(f.token(f.user("get list watch", "*"))).await(s.release("shop"), "it holds")
	if strings.Contains(text, password) || !strings.Contains(text, "1 health rule") {
		t.Errorf("want the page to count the rule, and hide the Secret:\n%s", text)
	}
}
