package health

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// summary is "state (message); class: problem; ...", with the marks of a presumed and an undated status.
func summary(status Status) string {
	parts := []string{fmt.Sprintf("%s (%s)", status.State, status.Message)}
	for _, problem := range status.Problems() {
		parts = append(parts, classNames[problem.Class]+": "+problem.Message)
	}
	if status.Presumed {
		parts = append(parts, "presumed")
	}
	if status.Undated {
		parts = append(parts, "undated")
	}
	return strings.Join(parts, "; ")
}

func judgeWith(t *testing.T, object string, rules ...Rule) Status {
	t.Helper()
	compiled, err := CompileRules(rules)
	if err != nil {
		t.Fatal(err)
	}
	return Judge(Snapshot{Object: parse(t, object), Rules: compiled, Now: now})
}

func TestAUsersRule(t *testing.T) {
	t.Parallel()
	const kind = "Database.example.com"
	plain := Rule{Kind: kind, Healthy: "object.status.state == 'Online'"}
	full := Rule{
		Kind: kind, Healthy: plain.Healthy, Progressing: "object.status.busy", Failed: "object.status.error != ''", Message: "object.status.note",
	}
	byConditions := Rule{Kind: kind, Healthy: "object.isTrue('Up') && !object.isTrue('Bad')", Failed: "object.isFalse('Up')"}
	raw := Rule{Kind: kind, Healthy: "object.status.conditions[0].status == 'True'"}
	withMessage := func(rule Rule, message string) Rule { rule.Message = message; return rule }
	const oldUp = "status: {conditions: [{type: Up, status: 'True', observedGeneration: 1}]}"
	for _, test := range []struct {
		rule         Rule
		object, want string
	}{
		{plain, "", `progressing \(waiting for object.status.state == 'Online' \(no such key: status\)\)`},
		{plain, "status: {state: Starting}", `progressing \(waiting for object.status.state == 'Online'\)`},
		{plain, "status: {state: Online}", `healthy \(object.status.state == 'Online'\); undated`},
		{plain, "status: {state: Online, observedGeneration: 1}", `progressing \(waiting for its controller\)`},
		{plain, "spec: {suspend: true}, status: {state: Starting}", `progressing .*`},
		{plain, "status: {state: Online, observedGeneration: 2, conditions: [{type: Stalled, status: 'True'}]}", `healthy \(.*\)`},
		{raw, oldUp, `healthy .*; undated`},

		{full, "", `progressing \(waiting for .*no such key: status\)\); undated`},
		{full, "status: {state: Online, note: fine, observedGeneration: '2'}", `healthy \(fine\)`},
		{full, "status: {state: Online, error: x, note: disk full}",
			`failed \(its status shows a failure\); blocked: it has failed: disk full; undated`},
		{full, "status: {error: disk full}", `failed \(its status shows a failure\); blocked: it has failed: disk full; undated`},
		{full, "status: {error: x, busy: true, note: retrying}", `progressing \(progressing\); waiting: it is not ready: retrying; undated`},
		{full, "status: {error: x, observedGeneration: 1}", `progressing \(waiting for its controller\)`},
		{full, "status: {error: x, observedGeneration: 1, conditions: [{type: A, observedGeneration: 2}]}", `progressing .*`},
		{full, "status: {error: x, conditions: [{type: Stalled, status: 'True'}]}", `failed .*; certain: its condition Stalled is True.*`},
		{full, "spec: {paused: true}, status: {error: x}", `suspended \(spec.paused is set.*`},
		{full, "status: {state: Online, busy: 3}", `healthy .*; waiting: its rule's "progressing" cannot be evaluated: .* not int; undated`},
		{Rule{Kind: kind, Healthy: "false", Failed: "true"}, "", `failed .*: its rule says that it has failed: true; undated`},
		{Rule{Kind: kind, Healthy: "true", Suspended: "object.spec.off"}, "spec: {paused: true}", `healthy .*`},
		{Rule{Kind: kind, Healthy: "true", Suspended: "object.spec.idle"}, "spec: {idle: true}", `suspended \(paused\).*`},

		{byConditions, "status: {conditions: [{type: Up, status: true, observedGeneration: 2}]}", `healthy \(.*\)`},
		{byConditions, "status: {conditions: [{type: Up, status: 'False'}, {type: Up, status: 'True'}]}", `healthy .*`},
		{byConditions, "status: {conditions: [3, null, {type: [1]}]}", `progressing .*`},
		{byConditions, oldUp, `progressing \(waiting for its controller\)`},
		{byConditions, "status: {conditions: [{type: Up, status: 'False', observedGeneration: 1}]}", `progressing .*`},
		{byConditions, "status: {conditions: [{type: Up, status: true}, {type: Bad, status: true, observedGeneration: 1}]}", `progressing .*`},
		{byConditions, "status: {observedGeneration: 1, conditions: [{type: Up, status: 'False', observedGeneration: 2}]}", `failed .*`},
		{byConditions, "status: {observedGeneration: 1, conditions: [{type: Up, status: 'True', observedGeneration: 2}]}", `progressing .*`},
		{Rule{Kind: kind, Healthy: "object.isTrue('Up')"}, oldUp, `progressing .*`},
		{withMessage(raw, "''"), oldUp, `progressing .*`},
		{
			withMessage(byConditions, "[object.?status.note, '', [object.condition('None'), object.condition('Up')]]"),
			"status: {conditions: [{type: Up, status: 'False', reason: NoDisk, message: it is full}]}",
			`failed \(its status shows a failure\); blocked: its condition Up is False \(NoDisk\): it is full; undated`,
		},
		{withMessage(plain, "object.status.count"), "status: {state: Online, count: 3}", `healthy \(3\); undated`},
	} {
		object := "{apiVersion: example.com/v1, kind: Database, metadata: {generation: 2}, " + test.object + "}"
		if got := summary(judgeWith(t, object, test.rule)); !regexp.MustCompile("^" + test.want + "$").MatchString(got) {
			t.Errorf("%+v on %s:\ngot  %s\nwant %s", test.rule, test.object, got, test.want)
		}
	}
}

func TestAFailureMayWaitForOtherObjects(t *testing.T) {
	t.Parallel()
	rule := Rule{Kind: "A.example.com", Healthy: "false", Failed: "true", Message: "{'reason': object.status.why}"}
	first := judgeWith(t, "{apiVersion: example.com/v1, kind: A, status: {why: One}}", rule).Findings[0]
	second := judgeWith(t, "{apiVersion: example.com/v1, kind: A, status: {why: Two}}", rule).Findings[0]
	if !first.Dependent || first.Reason != "One" || second.Reason != "Two" || first.Key != second.Key {
		t.Errorf("got %+v, and then %+v", first, second)
	}
}

func TestTheClosestRuleWins(t *testing.T) {
	t.Parallel()
	var rules []Rule
	for _, kind := range []string{"*.example.com", "*.db.example.com", "A.db.example.com", "*.cert-manager.io", "Deployment.apps"} {
		rules = append(rules, Rule{Kind: kind, Healthy: "true", Message: "'" + kind + "'"})
	}
	for kind, want := range map[string]string{
		"A.db.example.com": "A.db.example.com", "B.db.example.com": "*.db.example.com", "A.eu.db.example.com": "*.db.example.com",
		"A.example.com": "*.example.com", "Issuer.cert-manager.io": "*.cert-manager.io", "Deployment.apps": "Deployment.apps",
		"A.notexample.com": "",
	} {
		parsed := schema.ParseGroupKind(kind)
		got := judgeWith(t, fmt.Sprintf("{apiVersion: %s/v1, kind: %s}", parsed.Group, parsed.Kind), rules...).Message
		if got != want && (want != "" || strings.Contains(got, "example")) {
			t.Errorf("%s was judged by %q, want %q", kind, got, want)
		}
	}
}

func TestRulesThatDoNotCompile(t *testing.T) {
	t.Parallel()
	for want, rules := range map[string][]Rule{
		"a rule has no kind":                       {{Healthy: "true"}},
		"the rule for A.b: the expression is":      {{Kind: "A.b"}},
		"the rule for A.b: failed: 1:1: undeclare": {{Kind: "A.b", Healthy: "true", Failed: "status"}},
		"a * can only stand for the kind":          {{Kind: "A.*.b", Healthy: "true"}},
		"there are two rules for A.b":              {{Kind: "A.b", Healthy: "true"}, {Kind: "A.b", Healthy: "true"}},
	} {
		if _, err := CompileRules(rules); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARuleNeverShowsASecret(t *testing.T) {
	t.Parallel()
	const secret = `{apiVersion: v1, kind: Secret, data: {key: aHVudGVyMg==},
	  metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: aHVudGVyMg==}}}`
	const quoting = "object.data[object.data.key.lowerAscii()] == ''"
	for _, rule := range []Rule{
		{Healthy: quoting},
		{Healthy: "object.data.key.startsWith('[') || " + quoting},
		{Healthy: "object.data.key.matches(object.data.key + '(')"},
		{Healthy: "true", Failed: "object.data.key.matches(object.data.key + '(')"},
		{Healthy: "true", Message: "object.data.key.upperAscii()"},
		{Healthy: "false", Failed: "true", Message: "{'reason': object.data.key, 'message': '%s'.format([object])}"},
		{Healthy: "false", Suspended: "true", Message: "object.data.key"},
	} {
		rule.Kind = "Secret"
		if got := fmt.Sprintf("%+v", judgeWith(t, secret, rule)); strings.Contains(strings.ToLower(got), "ahvudgvymg") {
			t.Errorf("%+v shows the value: %s", rule, got)
		}
	}
	if got := judgeWith(t, secret, Rule{Kind: "Secret", Healthy: "object.data.key == 'aHVudGVyMg=='"}); got.State != Healthy {
		t.Errorf("the rule did not see the value: %+v", got)
	}
}
