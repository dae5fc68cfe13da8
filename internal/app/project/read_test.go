package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/manifest"
)

// exampleFolder has all that the examples name.
func exampleFolder(t testing.TB) string {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"k8s/a.yaml": "", "chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n", "overlay/kustomization.yaml": "",
		"a.yaml": "", "b.yaml": "", "db.yaml": "", "db.sops.yaml": "", "db-large.yaml": "", "a,b.txt": "text",
		"checks.yaml": "checks:\n- http: http://api/\n", "bad-checks.yaml": "checks:\n- htp: x\n",
		"rules.yaml": "rules:\n- {kind: A.example.com, healthy: 'false'}\n- {kind: B.example.com, healthy: 'false'}\n",
	} {
		putFile(t, filepath.Join(dir, name), text)
	}
	return dir
}

func putFile(t testing.TB, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func parseIn(dir, text string) (*Project, error) {
	return parse(folder{}, filepath.Join(dir, FileName), []byte(text))
}

func mustParse(t *testing.T, text string) *Project {
	t.Helper()
	p, err := parseIn(exampleFolder(t), text)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestACanaryIsAListOrTheTextOfTheFlag(t *testing.T) {
	for text, want := range map[string]string{"[10, 50]": "10,50", "[10%, 50%]": "10,50", "10,50": "10,50", "25": "25", "[]": "", "null": ""} {
		p := mustParse(t, "releases: {web: {files: k8s, canary: [5]}}\nenvironments:\n prod:\n  releases:\n   web:\n    canary: "+text)
		prod, err := p.Environment("prod")
		if err != nil {
			t.Fatal(err)
		}
		if got := prod.Releases[0].Canary.String(); got != want {
			t.Errorf("%s reads as %q, want %q", text, got, want)
		}
	}
}

func TestAnEnvironmentReplacesKeysAndAddsValues(t *testing.T) {
	p := mustParse(t, strings.ReplaceAll("\ufeff"+`x-a: &a {history: 3, adopt: true}
x-b: &b {<<: *a, timeout: 90s}
releases:
  web:
    <<: [*b, {history: 9, settle: 0}]
    chart: ./chart
    version: 1.10
    values: a.yaml
    set: [a=1]
    bake: 1m
    needs: [db, db]
  db: {files: k8s, recursive: true}
environments:
  plain:
  changed:
    contexts: [paris, tokyo]
    after: plain
    soak: 1h
    releases:
      web: {adopt: false, rollbackOnFailure: false, repair: false, values: [b.yaml], set: [b=2], bake: null, needs: [], namespace: other}
      db: {kustomize: overlay, needs: web}
`, "\n", "\r\n"))
	describe := func(e Environment) (lines []string) {
		for _, r := range e.Releases {
			in := r.Input
			lines = append(lines, fmt.Sprintln(r.Name, r.Namespace, r.Needs, in.Files, in.Recursive, in.Kustomize, in.Version, in.Values, in.Set,
				r.History, r.Timeout, r.Settle, r.Bake, r.Adopt, r.RollbackOnFailure, r.Repair, r.CreateNamespace && r.Hooks))
			lines[len(lines)-1] = strings.Join(strings.Fields(lines[len(lines)-1]), " ")
		}
		return lines
	}
	want := []string{
		"db [] [k8s] true [] [] 0 false true true true",
		"web [db] [] false 1.10 [a.yaml] [a=1] 3 1m30s 0s 1m0s true true true true",
		"web other [] [] false 1.10 [a.yaml b.yaml] [b=2] 3 1m30s 0s false false false true",
		"db [web] [] false overlay [] [] 0 false true true true",
	}
	changed := p.Environments[1]
	if diff := cmp.Diff(want, slices.Concat(describe(p.Environments[0]), describe(changed))); diff != "" {
		t.Error(diff)
	}
	if !slices.Equal(changed.Contexts, []string{"paris", "tokyo"}) || changed.After != "plain" || changed.Soak != time.Hour {
		t.Errorf("got %+v", changed)
	}
	for name, want := range map[string]string{"": "name one of the environments", "plan": `did you mean "plain"?`} {
		if _, err := p.Environment(name); !op.Invalid.Matches(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("environment %q: %v, want %q", name, err, want)
		}
	}
}

func TestSetAsPeopleWriteIt(t *testing.T) {
	p := mustParse(t, `releases:
  web:
    chart: ./chart
    set:
      - image.tag: 1.10
        replicas: 1000000
        debug: "true"
        on: true
        none: ""
        gone: null
        list: [a, 1, {b: 2026-01-01}]
        text: a,b={c}\d
        braces: "{x}"
        annotations: {prometheus.io/scrape: "true"}
      - {name: helmfile, value: 2}
      - x=1,y=2
    setString: {number: 007}
    setJson: {json: '{"a":1}', yaml: [1]}
    setFile: {file: "a,b.txt"}
    setLiteral: {literal: 'a,b\c'}
`)
	loaded, err := Loader{}.Load(t.Context(), p.Environments[0].Releases[0])
	if err != nil {
		t.Fatal(err)
	}
	type values = map[string]any
	want := values{
		"image": values{"tag": "1.10"}, "replicas": int64(1000000), "debug": "true", "on": true, "none": "", "gone": nil,
		"list": []any{"a", 1.0, values{"b": "2026-01-01"}}, "text": `a,b={c}\d`, "braces": "{x}",
		"annotations": values{"prometheus.io/scrape": "true"}, "helmfile": int64(2), "x": int64(1), "y": int64(2),
		"number": "007", "json": values{"a": 1.0}, "yaml": []any{1.0}, "file": "text", "literal": `a,b\c`,
	}
	if diff := cmp.Diff(want, loaded.Chart.Values()); diff != "" {
		t.Error(diff)
	}
}

func TestChecksAndRulesAreWrittenInPlaceOrInFiles(t *testing.T) {
	p := mustParse(t, `releases:
  web:
    files: k8s
    check: http://first/
    checks: [checks.yaml, {prometheus: "http://p:9090", query: up, min: 1}, http://last/]
    healthRules: [rules.yaml, {kind: B.example.com, healthy: True}]
    healthyWhen: {Pod.: "true"}
`)
	r := p.Environments[0].Releases[0]
	var got []string
	for _, c := range r.Checks {
		got = append(got, c.HTTP+c.Query)
	}
	for _, rule := range r.HealthRules {
		got = append(got, rule.Kind+"="+rule.Healthy)
	}
	want := []string{"http://first/", "http://api/", "up", "http://last/", "A.example.com=false", "B.example.com=true"}
	if !slices.Equal(got, want) || r.HealthyWhen["Pod"] != "true" || len(p.ListFiles) != 2 {
		t.Errorf("got %q, %v and the files %q", got, r.HealthyWhen, p.ListFiles)
	}
}

// mistakes has files, and all the errors of each as "LINE: the start of the message".
var mistakes = map[string][]string{
	"":                           {"0: the file is empty"},
	"releases: {}":               {"1: the file has no releases"},
	"release: {a: {files: k8s}}": {`1: unknown key "release"; did you mean "releases"?`},
	"releases:\n- name: a":       {"2: releases must be a map with"},
	"releases:\n\ta: {}":         {"2: found character that cannot start any token; indent with spaces"},
	"```yaml\nreleases: {}\n```": {"0: found character that cannot start any token; remove the Markdown code fence"},
	"releases:\n a:\n  files:\u00a0k8s\n  needs: b": {"4: mapping values are not allowed in this context; replace the no-break space"},
	"releases: {a: {}, a: {}}":                      {`1: mapping key "a" already defined`},
	"releases: {a: {<<: 1}}":                        {"1: << must merge a map"},
	"releases: &a {a: *a}":                          {"1: the anchored value contains itself"},
	"releases: {}\n---\nreleases: {}":               {"3: the file may have only one YAML document"},
	"releases:\n Web: {files: k8s}":                 {`2: "Web" cannot name a release`},
	"releases:\n a:\n b: {}":                        {"2: release a needs files", "3: release b needs files"},
	"releases:\n a:\n  flies: k8s\n  create-namespace: true\n  dependsOn: b\n  replicas: 1\n  dryRun: true": {
		`3: unknown key "flies" in release a; did you mean "files"?`,
		`4: unknown key "create-namespace" in release a; did you mean "createNamespace"?`,
		`5: unknown key "dependsOn" in release a; did you mean "needs"?`, `6: unknown key "replicas"`,
		`7: unknown key "dryRun" in release a; use`,
	},
	"releases:\n a:\n  files: k8s\n  canary: [10,\n   half]": {`5: canary: "half" is not a step`},
	"releases:\n a:\n  files: k8s\n  canary: [50, 10]":       {"4: release a: canary: each step must be larger than the one before"},
	"releases:\n a:\n  files: [k8s,\n   gone, chart, '-']\n  namespace:\n  timeout: 300\n  history: 1.5\n  adopt: maybe": {
		"4: files: gone: no such file", "4: files takes manifests, and chart is a Helm chart", "4: files: standard input",
		"5: namespace has no value", "6: timeout must be a duration", "7: history must be a whole number", "8: adopt must be true or false",
	},
	"releases:\n a: {chart: ./gone}\n b: {chart: k8s/gone}\n c: {chart: bitnami/redis}\n d: {kustomize: a.yaml}\n e: {chart: x, repo: y}": {
		"2: chart: ./gone: no such", "3: chart: k8s/gone: no such", "5: kustomize: a.yaml is a file", "6: repo must be the URL",
	},
	"releases:\n a:\n  chart: chart\n  values: [k8s, {a: 1}]\n  set: [a]\n  setFile: [\"a=a.yaml,b=gone\"]\n  recursive: true": {
		"4: values: k8s is a folder", "4: values names files", "5: set: write KEY=VALUE", "6: setFile: gone: no such", "7: recursive needs files",
	},
	"releases:\n a: {files: k8s,\n  chart: chart}\n b: {files: k8s,\n  values: a.yaml}\n c: {files: k8s, wait: false,\n  bake: 1m}": {
		"3: release a has files and chart", "5: values needs chart", "7: release c: checks and bake need a verdict",
	},
	"releases:\n a:\n  files: k8s\n  checks:\n  - http: http://a\n    mxa: 1\n  - http: ftp://a\n  - bad-checks.yaml": {
		`6: unknown key "mxa"; did you mean "max"?`, `7: "ftp://a" is not the URL`, `2: unknown key "htp"`,
	},
	"releases:\n a:\n  files: k8s\n  healthRules:\n  - kind: A\n    healthy: a ==\n  healthyWhen:\n   B: ! object.failed": {
		"6: healthy: ", `8: healthyWhen starts with "!"`,
	},
	"releases:\n a: {files: k8s, needs: [b]}\n b: {files: k8s, needs: [a,\n  bb]}\nenvironments: {x: {}, y: {}}": {
		"3: needs makes a cycle: a -> b -> a", `4: needs: there is no release "bb"; did you mean "b"?`,
	},
	"releases:\n a: {files: k8s}\nenvironments:\n x: {after: y}\n y: {after: x}\n z: {after: nowhere}\n w: {soak: 1h}": {
		"5: after makes a cycle: x -> y -> x", `6: after: there is no environment "nowhere"`, "7: soak needs after",
	},
	"releases:\n a: {files: k8s}\n" +
		"environments:\n x:\n  context: a\n  contexts: [a, a]\n  branch: a..b\n  releases:\n   b: {}\n   a: {needs: a}": {
		`5: unknown key "context" in environment x; did you mean "contexts"?`, "6: contexts names a context twice", "7: branch: ",
		`9: there is no release "b"`, "10: needs makes a cycle: a -> a",
	},
	"releases:\n a: {files: k8s}\nnotify:\n- {format: slack}\n- {uri: x}": {"4: notify: the receiver has no url", "5: unknown key notify.uri"},
}

func TestEveryMistakeIsReportedOnceWithItsLine(t *testing.T) {
	dir := exampleFolder(t)
	for text, want := range mistakes {
		_, err := parseIn(dir, text)
		got, _ := errors.AsType[manifest.Errors](err)
		starts := func(e *manifest.Error, start string) bool {
			return strings.HasPrefix(fmt.Sprintf("%d: %s", e.Line, e.Message), start)
		}
		if !slices.EqualFunc(got, want, starts) {
			t.Errorf("%q:\n%v\nwant %q", text, err, want)
		}
	}
}

func TestAConfinedFileLearnsNothingOfTheMachine(t *testing.T) {
	outside, root := exampleFolder(t), exampleFolder(t)
	if err := os.Symlink(outside, filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	sibling := "../../" + filepath.Base(outside)
	for _, form := range []string{
		"files: %s", "kustomize: %s", "chart: %s", "chart: ../chart, values: %s", "chart: ../chart, setFile: a=%s",
		"chart: ../chart, setFile: {a: %s}", "files: ../k8s, checks: %s", "files: ../k8s, healthRules: %s",
	} {
		for _, dir := range []string{outside, sibling, "../link", "file://" + outside} {
			var messages []string
			for _, name := range []string{"checks.yaml", "k8s", "missing"} {
				putFile(t, filepath.Join(root, "app", FileName), "releases:\n  a: {"+fmt.Sprintf(form, dir+"/"+name)+"}")
				_, err := ReadConfined(root, "app")
				if err == nil || !strings.HasPrefix(err.Error(), filepath.Join("app", FileName)+":2: ") || strings.Contains(err.Error(), root) {
					t.Fatalf("%s with %s/%s: %v", form, dir, name, err)
				}
				messages = append(messages, strings.ReplaceAll(err.Error(), dir+"/"+name, "PATH"))
			}
			if len(slices.Compact(messages)) != 1 {
				t.Errorf("%s: the errors tell which files there are: %q", form, messages)
			}
		}
	}
	for _, form := range []string{
		"files: 'https://example.com/a'", "chart: chart, values: 'https://example.com/a'", "chart: bitnami/redis",
		"chart: chart, setFile: 'a" + strings.Repeat("[65535]", 4) + "=a.yaml'",
		"chart: chart, set: {'a" + strings.Repeat("[65535]", 4) + "': 1}",
	} {
		putFile(t, filepath.Join(root, FileName), "releases:\n  a: {"+form+"}")
		if _, err := ReadConfined(root, FileName); err == nil {
			t.Errorf("%s was accepted", form)
		}
	}
	putFile(t, filepath.Join(outside, FileName), "releases: {a: {files: k8s}}")
	for _, path := range []string{outside, "../" + filepath.Base(outside), "link"} {
		if _, err := ReadConfined(root, path); err == nil {
			t.Errorf("%s was read", path)
		}
	}
	putFile(t, filepath.Join(root, "app", FileName), "releases: {a: {files: ../k8s, checks: ../checks.yaml}}")
	p, err := ReadConfined(root, "app/"+FileName)
	if err != nil {
		t.Fatal(err)
	}
	if in := p.Environments[0].Releases[0].Input; in.Root != root || in.Dir != filepath.Join(root, "app") {
		t.Errorf("got %+v", in)
	}
}

func manyReleases(count, environments int) string {
	var text strings.Builder
	text.WriteString("x-all: &all {namespace: shop, chart: ./chart, values: [a.yaml], healthRules: rules.yaml}\nreleases:\n")
	for i := range count {
		fmt.Fprintf(&text, "  app-%d:\n    <<: *all\n    set: {image.tag: v%[1]d}\n    checks:\n    - http: http://app-%[1]d/healthz\n", i)
		if i > 0 {
			fmt.Fprintf(&text, "    needs: [app-%d]\n", i-1)
		}
	}
	text.WriteString("environments:\n")
	for i := range environments {
		fmt.Fprintf(&text, "  e%d: {releases: {app-0: {bake: 1m}}}\n", i)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	dir := exampleFolder(t)
	if p, err := parseIn(dir, manyReleases(1000, 3)); err != nil || len(p.Environments[2].Releases) != 1000 {
		t.Errorf("1,000 releases: %v", err)
	}
	bomb := "x-0: &a0 [x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for want, text := range map[string]string{
		"limit of 1 MiB":            strings.Repeat("# comment\n", 110_000),
		"limit of 100 environments": manyReleases(1, 101),
		"limit of 500000":           bomb,
		"limit of 16 MiB":           "x-a: &a " + strings.Repeat("x", 500_000) + "\nx-b: [" + strings.Repeat("*a,", 100) + "]",
	} {
		if _, err := parseIn(dir, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200v, want %q", err, want)
		}
	}
}

func BenchmarkRead1000Releases(b *testing.B) {
	dir, text := exampleFolder(b), manyReleases(1000, 2)
	for b.Loop() {
		if _, err := parseIn(dir, text); err != nil {
			b.Fatal(err)
		}
	}
}
