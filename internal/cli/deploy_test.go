package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/landfall-dev/landfall/internal/cli"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// deployer runs the program in a folder with a landfall.yaml. The contexts paris and tokyo are one cluster, each with a
// namespace of its own.
type deployer struct {
	*testing.T
	sandbox               *sandboxtest.Cluster
	relay                 *sandboxtest.Relay
	dir, kubeconfig       string
	paris, tokyo, summary string
}

// judged gives a ConfigMap the health that its data names, so that a test needs no pods and decides when a release ends.
const judged = `x-judged: &judged
  chart: ./chart
  patience: 0
  healthRules: {kind: ConfigMap, healthy: "object.data.state == 'good'", failed: "object.data.state == 'bad'", message: object.data.state}
`

func newDeployer(t *testing.T) deployer {
	sandbox := sandboxtest.Shared(t)
	d := deployer{T: t, sandbox: sandbox, relay: sandbox.Relay(t), dir: t.TempDir(), paris: sandbox.Namespace(t), tokyo: sandbox.Namespace(t)}
	d.kubeconfig, d.summary = d.relay.Kubeconfig(), filepath.Join(t.TempDir(), "summary.md")
	config := sandboxtest.Must(clientcmd.LoadFromFile(d.kubeconfig))(t)
	for name, namespace := range map[string]string{"paris": d.paris, "tokyo": d.tokyo} {
		config.Contexts[name] = config.Contexts[config.CurrentContext].DeepCopy()
		config.Contexts[name].Namespace = namespace
	}
	config.CurrentContext = "paris"
	if err := clientcmd.WriteToFile(*config, d.kubeconfig); err != nil {
		t.Fatal(err)
	}
	d.write("chart/Chart.yaml", "{apiVersion: v2, name: small, version: 1.0.0}")
	d.write("chart/values.yaml", "state: good")
	d.write("chart/templates/a.yaml",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {state: {{ .Values.state }} }}")
	return d
}

func (d deployer) write(name, text string) {
	path := filepath.Join(d.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
		d.Fatalf("cannot write %s", path)
	}
}

// start returns a function that waits for the command, and then does as [shell.expect].
func (d deployer) start(words string) (*exec.Cmd, func(code int, pattern string) string) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(d.Context(), sandboxtest.Binary(d), strings.Fields(words)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, &stdout, &stderr
	cmd.Env = []string{"KUBECONFIG=" + d.kubeconfig, "GITHUB_STEP_SUMMARY=" + d.summary, "HOME=" + d.dir}
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	return cmd, func(code int, pattern string) string {
		d.Helper()
		err := cmd.Wait()
		d.Logf("%s\n%s%s", words, &stdout, &stderr)
		if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+pattern).MatchString(stdout.String()+stderr.String()) {
			d.Errorf("%s: %v; want exit %d and %q", words, err, code, pattern)
		}
		return stdout.String()
	}
}

func (d deployer) expect(code int, pattern, words string) string {
	d.Helper()
	_, wait := d.start(words)
	return wait(code, pattern)
}

// states returns "NAME=STATE" for each release's ConfigMap.
func (d deployer) states(namespace string) string {
	var states []string
	for _, c := range sandboxtest.Must(d.sandbox.Client().CoreV1().ConfigMaps(namespace).List(d.Context(), metav1.ListOptions{}))(d).Items {
		if c.Data["state"] != "" {
			states = append(states, c.Name+"="+c.Data["state"])
		}
	}
	return strings.Join(states, " ")
}

func (d deployer) expectStates(paris, tokyo string) {
	d.Helper()
	if got, want := d.states(d.paris)+"; "+d.states(d.tokyo), paris+"; "+tokyo; got != want {
		d.Errorf("the clusters have %q, want %q", got, want)
	}
}

// expectNoWrites lets a run take its locks, and ask who the user is.
func (d deployer) expectNoWrites() {
	d.Helper()
	for _, r := range d.relay.Requests() {
		if r.Method != http.MethodGet && !r.Query.Has("dryRun") && !strings.Contains(r.Path, "/leases") && !strings.HasSuffix(r.Path, "reviews") {
			d.Errorf("%s %s was sent", r.Method, r.Path)
		}
	}
}

func TestTheKeysOfAReleaseAreTheFlagsOfApply(t *testing.T) {
	apply, _, _ := cli.Commands().Find([]string{"apply"})
	perRun := regexp.MustCompile(`^(release|dry-run|force|commit|output|quiet|notify|agent.*|idempotency-key|help)$`)
	want := []string{"files", "namespace", "needs", "repair"}
	apply.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !perRun.MatchString(flag.Name) && flag.Name != "filename" {
			want = append(want, regexp.MustCompile(`-.`).ReplaceAllStringFunc(flag.Name, func(s string) string { return strings.ToUpper(s[1:]) }))
		}
	})
	var got []string
	schema := sandboxtest.Must(os.ReadFile("../app/project/schema.json"))(t)
	for key := range gjson.GetBytes(schema, "$defs.release.properties").Map() {
		got = append(got, key)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("the schema has\n%v, and apply\n%v", got, slices.Sorted(slices.Values(want)))
	}
}

func TestDeployStopsWhatFollowsAFailure(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	file := func(db, other string) {
		d.write("landfall.yaml", judged+fmt.Sprintf(`releases:
  web: {<<: *judged, needs: api}
  api: {<<: *judged, needs: db}
  db: {<<: *judged, set: state=%s}
  other: {<<: *judged, %s}
environments: {production: {contexts: [paris, tokyo]}}`, db, other))
	}
	const all = "api=good db=good other=good web=good"
	file("good", "")
	d.expect(0, `paris/db +\| configmap/db created.*paris/api .*paris/web .*tokyo/db .*✓ production: 8 healthy`, "deploy --commit aaaaaaa")
	d.expectStates(all, all)
	cluster := sandboxtest.Must(kube.Connect(d.sandbox.Config()))(t)
	defer cluster.Close()
	first := sandboxtest.Must(syncstate.Get(t.Context(), cluster, d.tokyo, "web"))(t)
	a := first.Applied
	if first.Environment != "production" || a == nil || a.Commit != "aaaaaaa" || a.Content == "" || len(first.Arrivals) != 1 {
		t.Fatalf("the state is %+v", first)
	}

	d.relay.Reset()
	d.expect(0, `^✓ production: 8 healthy after \S+\n$`, "deploy production --commit aaaaaaa --quiet")
	d.expectNoWrites()
	d.expect(0, `2 healthy`, "deploy --commit bbbbbbb --only web")
	second := sandboxtest.Must(syncstate.Get(t.Context(), cluster, d.tokyo, "web"))(t)
	if *second.Applied != *first.Applied || len(second.Arrivals) != 2 {
		t.Errorf("after a commit that changes nothing, the state is %+v", second)
	}

	messages := make(chan []byte, 1)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- body
	}))
	defer slack.Close()
	file("bad", "")
	d.expect(1, `paris/db +\| ✗ configmap/db failed[^\n]*bad\n.*history db -n \S+ --context paris\n.*↩ rolled db back to revision 1.*`+
		`db +\S+ +failed +2 [^\n]*bad; rolled back to revision 1\n[^\n]*it needs db, which failed\n[^\n]*it needs api, which was skipped\n`+
		`paris +other +\S+ +healthy.*tokyo[^\n]*db did not succeed on paris.*✗ production: 1 failed, 6 skipped, 1 healthy`,
		"deploy --commit ccccccc --notify slack="+slack.URL)
	select {
	case message := <-messages:
		if !strings.Contains(string(message), "configmap/db") || !strings.Contains(string(message), "ccccccc") {
			t.Errorf("the message lacks the cause or the commit: %s", message)
		}
	case <-time.After(time.Minute):
		t.Error("no message was sent")
	}
	d.expectStates(all, all)
	if summary := sandboxtest.Must(os.ReadFile(d.summary))(t); !strings.Contains(string(summary), "configmap/db") {
		t.Errorf("the job summary lacks the cause:\n%s", summary)
	}

	// The highest code wins, and a release that needs nothing is run whatever becomes of the others.
	file("bad", "set: {state: [1]}")
	document := d.expect(2, "", "deploy -o json")
	const want = `["failed",2,["failed","skipped","skipped","error","skipped","skipped","skipped","skipped"],"paris","healthy"]`
	got := gjson.Get(document, "[verdict,exitCode,releases.#.verdict,releases.0.context,releases.0.rollback.verdict]|@ugly").Raw
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}

	file("good", "")
	suspend := func(state *syncstate.State) { state.Suspension = &syncstate.Suspension{By: "ada"} }
	sandboxtest.Must(syncstate.Update(t.Context(), cluster, d.paris, "api", suspend))(t)
	d.sandbox.Kubectl(t, "", "-n", d.paris, "delete", "configmap", "api")
	d.expect(1, `api +\S+ +skipped[^\n]*suspended by ada; to go on, run: landfall resume api -n \S+ --context paris`, "deploy")
	d.expectStates("db=good other=good web=good", all)
}

func TestDeployRunsReleasesAtOnceAndCanBeInterrupted(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	d.write("landfall.yaml", judged+`releases:
  a: {<<: *judged, set: state=waiting}
  b: {<<: *judged, set: state=waiting}
  c: {<<: *judged, needs: a, set: state=waiting}
  d: {<<: *judged, needs: b}`)
	cmd, wait := d.start("deploy")
	sandboxtest.Eventually(t, "a and b to wait together", func() bool { return d.states(d.paris) == "a=waiting b=waiting" })
	d.sandbox.Kubectl(t, "", "-n", d.paris, "patch", "configmap", "a", "-p", `{"data":{"state":"good"}}`)
	sandboxtest.Eventually(t, "c to start while b waits", func() bool { return d.states(d.paris) == "a=good b=waiting c=waiting" })
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Skipf("cannot interrupt: %v", err)
	}
	wait(130, `a +\S+ +healthy.*b +\S+ +interrupted.*d +\S+ +skipped.*\ninterrupted\n$`)
	d.write("landfall.yaml", judged+"releases: {b: *judged, d: *judged}")
	d.expect(0, "2 healthy", "deploy")
}

func TestDeployChecksEverythingBeforeItWrites(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	d.expect(2, `^landfall.yaml: cannot be read: no such file`, "deploy")
	d.write("broken.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: [")
	d.write("landfall.yaml", `releases:
  first: {chart: ./chart}
  last: {chart: ./chart, needs: first}
environments:
  typo: {contexts: [paris, tokio]}
  broken: {releases: {last: {files: broken.yaml}}}
  old: {releases: {last: {version: 2.0.0}}}
  staging: {contexts: paris}
  production: {contexts: tokyo, after: staging}`)
	for words, pattern := range map[string]string{
		"deploy":                         `name one of the environments of landfall.yaml: typo, broken`,
		"deploy stagign":                 `did you mean "staging"`,
		"deploy typo":                    `^landfall.yaml:5: the kubeconfig has no context "tokio"; did you mean "tokyo"\?\nnothing was`,
		"deploy broken":                  `^broken.yaml:\d: .*nothing was applied`,
		"deploy old":                     `^landfall.yaml:3: release last: .*2.0.0`,
		"deploy staging --only lsat":     `no release "lsat"; did you mean "last"`,
		"deploy staging --only=":         `--only is empty`,
		"deploy staging --context tokyo": `must reach context "paris"`,
		"diff --env staging --release a": `do not go with --release`,
		"diff -f landfall.yaml":          `use --env ENV or --file FILE`,
		"diff -f chart -o markdown":      `needs --env`,
	} {
		d.expect(2, pattern, words)
	}
	d.expect(1, `staging.*add --force`, "deploy production --commit aaaaaaa")
	d.expect(1, `2 would change; nothing was written.*staging`, "deploy production --commit aaaaaaa --dry-run")
	d.expectNoWrites()
	d.expect(0, `2 healthy.*--force lifts the gate`, "deploy production --commit aaaaaaa --force")
	d.expect(0, `first +\S+ +healthy +1 `, "deploy production --commit aaaaaaa --force")
	d.expectStates("", "first=good last=good")
}

func TestTwoReleasesCannotShareAnObject(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	const shared = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
	d.write("shared.yaml", shared)
	d.write("landfall.yaml", "releases: {a: {files: shared.yaml}, b: {files: shared.yaml}}")
	d.expect(2, `^shared.yaml:1: ConfigMap a: it is in the releases a and b.*nothing was applied`, "deploy")
	d.write("landfall.yaml", "releases: {a: {chart: ./chart}, b: {files: shared.yaml, needs: a}}")
	d.expect(2, `configmap/a is also in the release a`, "deploy --dry-run")
	d.expect(2, `configmap/a is also in the release a`, "diff --file landfall.yaml")
	d.expectNoWrites()
	d.write("landfall.yaml", fmt.Sprintf("releases: {a: {files: shared.yaml}, b: {files: shared.yaml, namespace: %s}}", d.tokyo))
	d.expect(0, "2 healthy", "deploy")
}

func TestAFirstInstallIsPreviewed(t *testing.T) {
	t.Parallel()
	d := newDeployer(t)
	group, missing := d.paris+".example.com", d.paris+"-new"
	d.write("base.yaml", fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: v1, kind: Namespace, metadata: {name: %s}}
---
{apiVersion: v1, kind: Service, metadata: {name: api}, spec: {ports: [{port: 80}]}}`, group, missing))
	d.write("app.yaml", fmt.Sprintf(`{apiVersion: %s/v1, kind: Widget, metadata: {name: w}}
---
{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: %s}, stringData: {password: hunter2-hunter2}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {text: "`+"```"+`\n@everyone <b>"}}`, group, missing))
	const releases = `releases:
  base: {files: base.yaml}
  middle: {chart: ./chart, needs: base, namespace: %s-other}
  app: {files: app.yaml, %s}`
	d.write("landfall.yaml", fmt.Sprintf(releases, d.paris, "needs: middle, check: 'http://api/'"))
	d.expect(0, `app +\S+ +would change +1 [^\n]*3 created.*nothing was written`, "deploy --dry-run")
	text := d.expect(1, `== release app in \S+\n.*widget\S*/w in \S+ would be created.*3 would change.*not checked`, "diff --file .")
	document := d.expect(1, "", "diff --file landfall.yaml -o json")
	if got := gjson.Get(document, "releases.#.changes.#|@ugly").Raw; got != "[3,1,3]" {
		t.Errorf("the releases have %s changes", got)
	}
	comment := d.expect(1, "^### Landfall: 3 would change\n\n\\| Release .*\n````diff\n[^`]*```\n[^`]*@everyone[^`]*\n````\n",
		"diff --file . -o markdown")
	if all := text + document + comment; strings.Contains(all, "hunter2") || strings.Contains(all, "aHVudGVy") {
		t.Error("a Secret's value is shown")
	}

	// Without the need, nothing says that the kind will be there.
	d.write("landfall.yaml", fmt.Sprintf(releases, d.paris, ""))
	d.expect(2, `no kind Widget.*2 would change, 1 error`, "diff --file .")
	d.expectNoWrites()
	d.expect(0, "1 healthy", "deploy --only middle -n "+d.paris)
	d.expect(0, "no differences", "diff --only middle")
	d.sandbox.Kubectl(t, "", "delete", "namespace", d.paris+"-other", "--wait=false")
}
