package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// widgetShell is a shell with a custom kind of its own, whose status says nothing that Landfall can read.
type widgetShell struct {
	shell
	group, kind string
}

func newWidgetShell(t *testing.T, subresources string) widgetShell {
	t.Parallel()
	s := widgetShell{shell: newShell(t)}
	s.group = s.namespace + ".example.com"
	s.kind = "Widget." + s.group
	t.Cleanup(func() {
		path := "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets." + s.group
		if err := s.sandbox.Client().Discovery().RESTClient().Delete().AbsPath(path).Do(context.Background()).Error(); err != nil {
			t.Error(err)
		}
	})
	s.expect(0, `\(1 created\)\n`, "apply -f", s.file(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: widgets.%[1]s}, spec: {group: %[1]s, scope: Namespaced, names: {plural: widgets, kind: Widget},
  versions: [{name: v1, served: true, storage: true, subresources: {%[2]s},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, s.group, subresources)))
	return s
}

func (s widgetShell) file(documents ...string) string {
	return s.fileIn(s.TempDir(), "input.yaml", strings.Join(documents, "\n---\n"))
}

func (s widgetShell) fileIn(dir, name, content string) string {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		s.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

func (s widgetShell) widget(name, mood string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s}, spec: {mood: %s}}", s.group, name, mood)
}

// rules returns a file with a rule for widgets, and others that it shares with other releases.
func (s widgetShell) rules(kind string, others ...string) string {
	rule := `{kind: ` + kind + `, healthy: "object.spec.mood == 'fine'", failed: "object.spec.mood == 'sad'",
  message: "'it is ' + object.spec.mood"}`
	return s.file("rules: [" + strings.Join(append(others, rule), ", ") + "]")
}

// lastLine checks the last line of standard output, of a command that succeeds.
func (s widgetShell) lastLine(want, words string, more ...string) {
	s.Helper()
	lines := strings.Split(strings.TrimSpace(s.expect(0, "", words, more...)), "\n")
	if last := lines[len(lines)-1]; !strings.HasSuffix(last, want) {
		s.Errorf("%s ends with %q, want %q", words, last, want)
	}
}

const applyShop = "apply --release shop --settle 0 --patience 0 --timeout 1m -f"

func TestTheLastLineCountsWhatWasOnlyPresumedHealthy(t *testing.T) {
	for name, subresources := range map[string]string{"with a status subresource": "status: {}", "without": ""} {
		t.Run(name, func(t *testing.T) {
			s := newWidgetShell(t, subresources)
			presumed := " only presumed healthy (cannot read the status of " + s.kind + "): give a rule with --health-rules"
			two, one := "2"+presumed+" or --healthy-when", "1"+presumed+" or --healthy-when"
			input := s.file(s.widget("a", "fine"), s.widget("b", "fine"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}")
			s.lastLine("(3 created); "+two, applyShop, input)
			s.lastLine(two, applyShop, input, "--quiet")
			if out := s.expect(0, "", applyShop, input, "-o", "json"); strings.Count(out, `"presumed": true`) != 2 {
				t.Errorf("want two presumed objects:\n%s", out)
			}
			s.lastLine(one, "wait --settle 0 "+s.kind+"/a")
			s.lastLine(one, "patch --settle 0 --type merge "+s.kind+"/a -p", `{"spec": {"size": 1}}`)
			s.lastLine("2"+presumed, "status shop")
			s.expect(0, "widget/a  presumed healthy\n", "status shop")
			s.lastLine("(3 unchanged)", applyShop, input, "--health-rules", s.rules(s.kind))

			chart := s.TempDir()
			s.fileIn(chart, "Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
			s.fileIn(chart, "templates/widget.yaml", s.widget("c", "fine"))
			s.fileIn(chart, "templates/NOTES.txt", "Thank you.")
			s.lastLine("! "+one, "apply --release app --settle 0 --chart", chart)
			s.lastLine("(1 unchanged)", "apply --release app --settle 0 --chart", chart, "--health-rules", s.rules(s.kind), "--quiet")
			s.expect(0, "revision 2.*health rules kept for "+s.kind+".*it is fine", "status app")
		})
	}
}

func TestARevisionKeepsItsHealthRules(t *testing.T) {
	s := newWidgetShell(t, "")
	fine, sad := s.file(s.widget("w", "fine")), s.file(s.widget("w", "sad"))
	rules := s.rules("widgets." + s.group)
	s.expect(0, "revision 1 healthy", applyShop, fine, "--health-rules", rules)
	s.expect(0, "revision 1 healthy", applyShop, fine, "--health-rules", rules)
	s.expect(0, `"healthRules": \[\s*\{\s*"kind": "`+s.kind+`"`, "status shop -o json")

	// A rule for another release's kind is stored, and is neither a revision nor a warning.
	shared := s.rules(s.kind, `{kind: Certificate.absent.example.com, healthy: "true"}`, `{kind: Deployment.apps, healthy: "true"}`)
	if out := s.expect(0, `"revision": 1,`, applyShop, fine, "--health-rules", shared, "-o", "json"); strings.Contains(out, "warnings") {
		t.Errorf("want no warning:\n%s", out)
	}
	s.expect(0, "kept for Certificate.absent.example.com, Deployment.apps, Widget", "status shop")

	s.expect(1, "failed after .*it is sad", applyShop, sad, "--health-rules", rules)
	s.expect(1, "shop: failed now.*it is sad", "status shop")
	s.expect(1, "it is sad", "status "+s.kind+"/w")
	s.expect(0, `"verdict": "failed"`, "list -o json")
	lenient := s.file(`rules: [{kind: widgets.` + s.group + `, healthy: "true"}]`)
	s.expect(0, "shop: healthy now", "status shop --health-rules", lenient)
	s.expect(0, "widget/w: healthy", "status "+s.kind+"/w --health-rules", lenient)

	s.expect(0, "revision 3 healthy", applyShop, sad, "--health-rules", rules, "--healthy-when", "widgets."+s.group+"=has(object.spec.mood)")
	s.expect(0, `shop: healthy now.*has\(object.spec.mood\)`, "status shop")
	s.expect(0, `"revision": 4,.*"presumed": true.*revision 3 had a health rule for Widget`, applyShop, sad, "-o", "json")
	if out := s.expect(0, `"presumed": true`, "status shop -o json"); strings.Contains(out, "healthRules") {
		t.Errorf("an apply without rules has kept some:\n%s", out)
	}

	s.expect(0, `"message": "it is fine"`, "rollback shop --to 1 --settle 0 -o json")
	s.expect(0, "revision 5.*it is fine", "status shop")
	s.expect(0, "revision 6 healthy", "rollback shop --to 1 --settle 0 --healthy-when", s.kind+"=object.spec.mood != ''")
	s.expect(0, "kept for Certificate.*mood != ''", "status shop")
}

func TestAnAutomaticRollbackRestoresTheRules(t *testing.T) {
	s := newWidgetShell(t, "")
	fine := s.widget("w", "fine")
	s.expect(0, "revision 1 healthy", applyShop, s.file(fine), "--health-rules", s.rules(s.kind))
	// The failed command's rule for widgets would fail the rollback as well.
	never := s.file(`rules: [{kind: ConfigMap, healthy: "false", failed: "true"}, {kind: ` + s.kind + `, healthy: "false", failed: "true"}]`)
	s.expect(1, `"rollback": \{\s*"revision": 1,\s*"verdict": "healthy".*"message": "it is fine"`, applyShop,
		s.file(s.widget("w", "odd"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}}"),
		"--rollback-on-failure", "--health-rules", never, "-o", "json")
	s.expect(0, "revision 3.*it is fine", "status shop")

	strict := s.file(`rules: [{kind: ` + s.kind + `, healthy: "false", failed: "true"}]`)
	s.expect(1, "nothing to roll back", applyShop, s.file(fine), "--rollback-on-failure", "--health-rules", strict)
	s.expect(1, "shop: failed now.*revision 4", "status shop")
}

func TestRulesHoldBetweenWaves(t *testing.T) {
	s := newWidgetShell(t, "")
	const later = "{apiVersion: v1, kind: ConfigMap, metadata: {name: later, annotations: {landfall.dev/wave: '1'}}}"
	input := s.file(s.widget("w", "sad"), later)
	for _, wait := range []string{"--wait=true", "--wait=false"} {
		s.expect(1, "it is sad.*configmap/later not written", applyShop, input, wait, "--health-rules", s.rules("widgets."+s.group))
	}
}

func TestMistakesInRulesAreNamed(t *testing.T) {
	s := newWidgetShell(t, "")
	input := s.file(s.widget("w", "sad"))
	for _, kind := range []string{"Wigdet." + s.group, "Widget." + s.namespace + ".exmaple.com", "Widget.example.com"} {
		s.expect(0, "no kind "+kind+", so its rule is not used; did you mean "+s.kind, applyShop, input, "--health-rules", s.rules(kind))
	}
	broken := s.file("rules:\n- kind: A.example.com\n  healthy: 1 +\n")
	s.expect(2, "input.yaml:3: healthy", applyShop, input, "--health-rules", broken)
	s.expect(2, "input.yaml:3: healthy", "status shop --health-rules", broken)
	s.expect(2, "--health-rules: open absent.yaml", applyShop, input, "--health-rules", "absent.yaml")
	s.expect(2, "two rules for "+s.kind, applyShop, input, "--health-rules", s.rules(s.kind, "{kind: widgets."+s.group+`, healthy: "true"}`))
}
