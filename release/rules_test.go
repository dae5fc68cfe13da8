package release_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// storeRules writes rules into the latest revision, as anyone may who can write the namespace's Secrets.
func (f *fixture) storeRules(rules ...health.Rule) {
	f.Helper()
	latest := sandboxtest.Must(record.ReadHistory(f.Context(), f.admin, f.namespace, "shop"))(f).Latest
	latest.HealthRules = rules
	f.must(record.Save(f.Context(), f.admin, latest))
}

// wantStatus checks the release's verdict, and phrases in the JSON of its graph, which it returns.
func (f *fixture) wantStatus(verdict rollout.Verdict, phrases ...string) string {
	f.Helper()
	g := sandboxtest.Must(graph.Release(f.Context(), f.cluster, graph.Ref{Namespace: f.namespace, Name: "shop"}, graph.Options{}))(f)
	text := string(sandboxtest.Must(json.Marshal(g))(f))
	if g.Verdict != verdict {
		f.Errorf("the status is %s, want %s: %s", g.Verdict, verdict, text)
	}
	f.wantText(text, phrases...)
	return text
}

func TestAKeptRuleThatDoesNotCompileIsAWarning(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, configMap("conf", "a: one"))
	f.storeRules(health.Rule{Kind: "ConfigMap", Healthy: "1 +"})
	f.wantStatus(rollout.Healthy, "keeps for ConfigMap does not compile")
	f.apply(shop, configMap("conf", "a: two"))
	result := sandboxtest.Must(release.Rollback(f.Context(), f.cluster, 1, shop))(f)
	if result.Verdict != rollout.Healthy {
		t.Errorf("the rollback is %s", result.Verdict)
	}
	f.wantText(fmt.Sprint(result.Warnings), "the revision keeps is not used")
}

func TestAResumedRollbackRestoresItsTargetsRules(t *testing.T) {
	t.Parallel()
	for how, finish := range finishers {
		t.Run(how, func(t *testing.T) {
			f := newFixture(t)
			options := shop
			options.Policy.HealthRules = []health.Rule{{Kind: "ConfigMap", Healthy: "true", Message: "'it is ' + object.data.a"}}
			f.apply(options, configMap("conf", "a: one"))
			finish(f, f.failAndCutOff(cutOffAt["before the rollback"], configMap("conf", "a: two")))
			f.wantStatus(rollout.Healthy, `"revision":3`, "it is one")
		})
	}
}

func TestAKeptRuleShowsNoSecret(t *testing.T) {
	const password, encoded = "correct-horse-4711", "Y29ycmVjdC1ob3JzZS00NzEx"
	f := newFixture(t)
	other := f.sandbox.Namespace(t)
	f.apply(shop, secret("db", "password: "+password), configMap("copy", "a: "+password), in(other, secret("far", "password: far-away-0815")))
	copied := health.Rule{Kind: "ConfigMap", Healthy: "object.data.a == '" + password + "'", Message: "'has ' + object.data.a"}
	const half = "object.data.password.substring(0, 12)"
	for verdict, rule := range map[rollout.Verdict]health.Rule{
		rollout.Healthy:     {Kind: "Secret", Healthy: "has(object.data.password)", Message: half},
		rollout.Progressing: {Kind: "Secret", Healthy: "object.data[" + half + "] == ''"},
		rollout.Failed:      {Kind: "Secret", Healthy: "false", Failed: "true", Message: half},
	} {
		f.storeRules(copied, rule)
		text := f.wantStatus(verdict, "has [redacted]", string(verdict)+" by its rule", "not used for those in namespace "+other)
		if strings.Contains(text, password) || strings.Contains(text, encoded[:12]) {
			t.Errorf("the status shows the Secret: %s", text)
		}
	}
}

func TestKeptRulesHaveAnAllowanceOfTime(t *testing.T) {
	sandboxtest.Slow(t)
	f := newFixture(t)
	var documents []string
	for i := range 150 {
		documents = append(documents, configMap(fmt.Sprint("conf-", i), ""))
	}
	f.apply(shop, documents...)
	list := "[" + strings.Join(slices.Repeat([]string{"1"}, 100), ",") + "]"
	costly := fmt.Sprintf("%[1]s.all(a, %[1]s.all(b, %[1]s.all(c, a == c)))", list)
	f.storeRules(health.Rule{Kind: "ConfigMap", Healthy: costly})
	listing := sandboxtest.Must(graph.List(f.Context(), f.cluster, f.namespace))(f)
	if listing.Releases[0].Verdict == rollout.Healthy {
		t.Error("a release whose rules were not run is healthy")
	}
	f.wantText(fmt.Sprint(listing.Warnings), "take too long to run")
}
