package health

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A file in testdata/rules holds the cases of the file of that name in rules. A line "= VERSION KIND.GROUP..." names the
// kinds of the cases below it. A case is "WANT | FIELDS" or "WANT | FIELDS | TEXT", and goes on over indented lines.
// WANT is a state, with "blocked" and "certain" for a failure, and "presumed". TEXT must be part of the report.
// Among the fields, <Ready=False Reason the message> is a condition, and <Ready=True@1> is one of generation 1.
type ruleCase struct {
	place, want, text string
	object            *unstructured.Unstructured
}

var shortCondition = regexp.MustCompile(`<([\w./]+)=(\w+)(?:@(\d))? ?(\w*) ?([^>]*)>`)

func expandCondition(short string) string {
	parts := shortCondition.FindStringSubmatch(short)
	fields := fmt.Sprintf("type: %s, status: %q, reason: %q, message: %q", parts[1], parts[2], parts[4], parts[5])
	if parts[3] != "" {
		fields += ", observedGeneration: " + parts[3]
	}
	return "{" + fields + "}"
}

// readRuleCases gives each object the generation 2, and an age of one second.
func readRuleCases(t *testing.T) []ruleCase {
	t.Helper()
	var cases []ruleCase
	paths, _ := filepath.Glob("testdata/rules/*.txt")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var heading []string
		for line := range strings.Lines(strings.ReplaceAll(string(data), "\n  ", " ")) {
			parts := strings.Split(strings.TrimSpace(line)+" | ", " | ")
			if names, isHeading := strings.CutPrefix(line, "= "); isHeading {
				heading = strings.Fields(names)
			}
			if len(parts) < 3 {
				continue
			}
			for _, name := range heading[1:] {
				object := parse(t, "{"+shortCondition.ReplaceAllStringFunc(parts[1], expandCondition)+"}")
				object.SetGroupVersionKind(schema.ParseGroupKind(name).WithVersion(heading[0]))
				object.SetNamespace("shop")
				object.SetGeneration(2)
				object.SetCreationTimestamp(parse(t, "{metadata: {creationTimestamp: T-1}}").GetCreationTimestamp())
				cases = append(cases, ruleCase{name + ": " + parts[1], strings.TrimSpace(parts[0]), parts[2], object})
			}
		}
	}
	return cases
}

func outcome(status Status) string {
	switch {
	case status.State == Failed:
		return classNames[status.Problems()[0].Class]
	case status.Presumed:
		return "presumed"
	}
	return string(status.State)
}

func TestBuiltInRules(t *testing.T) {
	t.Parallel()
	tested := map[*compiledRule]bool{}
	for _, test := range readRuleCases(t) {
		tested[builtInRule(test.object.GroupVersionKind().GroupKind())] = true
		status := Judge(Snapshot{Object: test.object, Now: now})
		if outcome(status) != test.want || !strings.Contains(summary(status), test.text) {
			t.Errorf("%s\ngot  %s\nwant %s %s", test.place, summary(status), test.want, test.text)
		}
	}
	for kind, compile := range builtInRules() {
		if !tested[compile()] {
			t.Errorf("the rule for %s has no case", kind)
		}
	}
}

// Each case with a verdict is made stale twice: by its status, and by the conditions that name a generation.
func TestAnEarlierGenerationDecidesNothing(t *testing.T) {
	t.Parallel()
	for _, test := range readRuleCases(t) {
		reported, _ := test.object.Object["status"].(map[string]any)
		if test.want == "suspended" || newRuleView(test.object).blank {
			continue
		}
		test.object.SetGeneration(3)
		byConditions := Judge(Snapshot{Object: test.object, Now: now})
		if strings.Contains(test.place, "@2") && byConditions.State != Progressing {
			t.Errorf("%s\nwith old conditions is %s", test.place, summary(byConditions))
		}
		reported["observedGeneration"] = int64(2)
		if status := Judge(Snapshot{Object: test.object, Now: now}); status.State != Progressing {
			t.Errorf("%s\nwith an old status is %s", test.place, summary(status))
		}
	}
}

func TestAKindWhoseControllerIsAbsent(t *testing.T) {
	t.Parallel()
	const certificate = "{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {generation: 1, creationTimestamp: %s}}"
	for age, want := range map[string]string{
		"T-119": "progressing (waiting for its controller); undated",
		"T-120": "healthy (); waiting: no controller has given it a status; presumed; undated",
		"null":  "progressing (waiting for its controller); undated",
	} {
		if got := summary(judgeWith(t, fmt.Sprintf(certificate, age))); got != want {
			t.Errorf("created at %s: got %s, want %s", age, got, want)
		}
	}
	own := Rule{Kind: "Certificate.cert-manager.io", Healthy: "object.isTrue('Ready')"}
	if got := judgeWith(t, fmt.Sprintf(certificate, "T-999"), own); got.State != Progressing {
		t.Errorf("a user's rule gave up waiting: %s", summary(got))
	}
}

func BenchmarkBuiltInRule(b *testing.B) {
	conditions := []any{map[string]any{"type": "Accepted", "status": "True"}, map[string]any{"type": "ResolvedRefs", "status": "True"}}
	parent := map[string]any{"name": "edge"}
	route := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "gateway.networking.k8s.io/v1", "kind": "HTTPRoute", "metadata": map[string]any{"namespace": "shop"},
		"spec":   map[string]any{"parentRefs": []any{parent}},
		"status": map[string]any{"parents": []any{map[string]any{"parentRef": parent, "conditions": conditions}}},
	}}
	for b.Loop() {
		if status := Judge(Snapshot{Object: route}); status.State != Healthy {
			b.Fatal(summary(status))
		}
	}
}
