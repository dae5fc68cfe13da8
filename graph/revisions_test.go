package graph_test

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// landfall runs the command, checks its exit code, and returns its two streams.
func (f *fixture) landfall(code int, args ...string) (stdout, stderr string) {
	f.Helper()
	var out, errOut strings.Builder
	cmd := f.command(sandboxtest.Binary(f), args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		f.must(err)
	}
	if cmd.ProcessState.ExitCode() != code {
		f.Fatalf("%v: exit %d, want %d:\n%s%s", args, cmd.ProcessState.ExitCode(), code, &out, &errOut)
	}
	return out.String(), errOut.String()
}

// shows checks that a command prints each text, and no secret.
func (f *fixture) shows(code int, args string, texts ...string) {
	f.Helper()
	stdout, stderr := f.landfall(code, strings.Fields(args)...)
	f.Logf("%s\n%s%s", args, stdout, stderr)
	f.keepsSecret(stdout + stderr)
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			f.Errorf("%s lacks %q", args, text)
		}
	}
}

func (f *fixture) write(dir, name, text string) string {
	path := filepath.Join(dir, name)
	f.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// secretive renders one credential into a Secret and one only outside, and has a hook with a secret of its own.
const secretive = `
apiVersion: v1
kind: Secret
metadata: {name: db}
stringData: {key: {{ .Values.db.key }}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: conf}
data: {url: "db://{{ .Values.db.key }}", token: {{ .Values.apiToken }}, copy: hook-sentinel, size: "{{ .Values.size }}"}
---
apiVersion: v1
kind: Secret
metadata: {name: once, annotations: {helm.sh/hook: "pre-install,pre-upgrade", size: "{{ .Values.size }}"}}
stringData: {key: hook-sentinel}
`

func TestGetAndDiffReadTheRecord(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{"landfall", "helm"} {
		t.Run(tool, func(t *testing.T) {
			f := newFixture(t)
			chart := f.chart(secretive)
			f.write(chart, "templates/NOTES.txt", "Sign in with {{ .Values.db.key }} or {{ .Values.apiToken }}.")
			deploy := func(values string) {
				if tool == "helm" {
					f.helm("helm4", "upgrade", "--install", "shop", chart, "--set", values)
				} else {
					f.landfall(0, "apply", "--release", "shop", "--chart", chart, "--set", values)
				}
			}
			deploy("db.key=" + password + ",apiToken=first-sentinel,size=2,old=private-sentinel")
			f.write(chart, "Chart.yaml", "{apiVersion: v2, name: small, version: 0.2.0}")
			deploy("db.key=" + password + `,apiToken=second-sentinel,size=3,labels.a\.b=on,none=null`)

			f.shows(0, "get values shop", "db:\n  key: '[redacted]'", "size: '[redacted]'", "--show-secrets prints them")
			f.shows(0, "get values shop --revision 1 -o json", `"old": "[redacted]"`)
			f.shows(0, "get notes shop", "Sign in with [redacted] or [redacted].", "--show-secrets")
			f.shows(0, "get manifest shop", "url: db://[redacted]", "token: '[redacted]'", "copy: '[redacted]'", `size: "3"`, "name: once")
			f.shows(0, "get manifest shop -o json", `"kind": "List"`)
			f.shows(1, "get notes shop --revision 9", "has no revision 9")
			f.shows(2, "get values shop --revision 0", "count from 1")
			f.shows(2, "get hooks shop", "values, manifest or notes")
			notes, _ := f.landfall(0, "get", "notes", "shop", "--revision", "1", "--show-secrets")
			f.same("notes", notes, "Sign in with "+password+" or first-sentinel.\n")

			f.shows(1, "diff --release shop --from 1", "small-0.1.0 → small-0.2.0", "  apiToken changed\n  labels.a\\.b added\n",
				"  old removed\n  size changed\n", `+  size: "3"`, "hook secret/once", "differ in the chart, 5 values, 1 object, 1 hook")
			f.shows(1, "diff --release shop --from 2 --to 1 -o json", `"key": "old",`+"\n      "+`"type": "added"`)
			f.shows(0, "diff --release shop --from 2", "no differences between revisions 2 and 2")
			f.shows(2, "diff --release shop --from 7", "has no revision 7")
			f.shows(2, "diff --release shop --from 1 -f x.yaml", "does not go with --filename")
			f.shows(2, "diff --release shop --to 1", "need --from")
			f.shows(2, "diff --from 1", "needs --release")

			f.checkRoundTrips(tool, chart)

			f.kubectl("", "patch", "configmap", "conf", "-p", `{"data": {"token": "x", "copy": "y"}}`)
			f.shows(0, "status shop --drift", `data.token: "[redacted]" → "x"`, "✓ secret/once (pre-install, pre-upgrade): succeeded")
		})
	}
}

func (f *fixture) checkRoundTrips(tool, chart string) {
	f.Helper()
	objects, _ := f.landfall(0, "get", "manifest", "shop", "--show-secrets")
	path := f.write(f.TempDir(), "manifest.yaml", objects)
	f.landfall(0, "apply", "--release", "shop", "--hooks", "--adopt", "--dry-run", "-f", path)
	if tool == "landfall" {
		values, _ := f.landfall(0, "get", "values", "shop", "--show-secrets")
		f.landfall(0, "apply", "--release", "shop", "--chart", chart, "-f", f.write(f.TempDir(), "values.yaml", values))
		f.same("the revision after the same values", f.status(graph.Options{}).Number, 2)
	}
}

func TestAFailedDeployOutlivesItsRollback(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	dir := t.TempDir()
	git := func(args ...string) string {
		args = append([]string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"}, args...)
		return strings.TrimSpace(string(sandboxtest.Must(exec.CommandContext(t.Context(), "git", args...).Output())(t)))
	}
	good := deployment("web", "0", sleeps, "")
	f.write(dir, "app.yaml", good)
	git("init")
	git("add", ".")
	git("commit", "-m", "First")
	commit := git("rev-parse", "HEAD")
	f.landfall(0, "apply", "--release", "shop", "-f", dir, "--message", "first \x1b[2Jone")
	f.write(dir, "app.yaml", good+`---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v2", `+crashes+`}]}}
`)
	f.landfall(1, "apply", "--release", "shop", "-f", dir, "--message", "add a column", "--rollback-on-failure")

	const sentence = "the last deploy (revision 2) failed and was rolled back to revision 1: job/migrate"
	f.shows(0, "history shop", sentence, "no way", "apply: first \uFFFD[2Jone", "apply: add a column", commit[:7]+"-dirty", "app:v2 +1")
	f.shows(0, "history shop -o wide", commit+" ", "lab/app:v2", "INPUT")
	f.shows(0, "list", sentence, "LAST DEPLOY", "failed, rolled back", "HEALTH NOW", commit[:7])
	f.shows(0, "status shop", sentence, "no way", "healthy now (Landfall release in "+f.namespace+"; revision 3 was healthy when deployed)",
		"message: add a column", "images: lab/app:v1\n")

	stdout, _ := f.landfall(0, "history", "shop", "-o", "json")
	var history struct{ Revisions []graph.HistoryEntry }
	f.must(json.Unmarshal([]byte(stdout), &history))
	first, failed, restored := history.Revisions[0], history.Revisions[1], history.Revisions[2]
	f.same("commits", first.Commit+" "+failed.Commit+" "+restored.Commit, commit+" "+commit+"-dirty "+commit)
	if first.User == "" || first.Digest != restored.Digest || first.Digest == failed.Digest {
		t.Errorf("the users or the digests are wrong: %s", stdout)
	}
	failure := f.status(graph.Options{}).LastFailure
	f.same("rollback", failure.Rollback, &graph.Rollback{Number: 3, To: 1, Status: "healthy"})
	f.same("log", failure.Problems[0].Logs, []string{"no way"})

	f.kubectl("", "delete", "deployment", "web")
	f.shows(1, "status shop", "failed now (", "revision 3 was healthy when deployed")
	f.landfall(0, "apply", "--release", "shop", "-f", f.write(dir, "app.yaml", configMap("other")), "--commit", "given")
	g := f.status(graph.Options{})
	f.same("after a good deploy", []any{g.Commit, g.LastFailure == nil}, []any{"given", true})
	f.shows(0, "history shop", "revision 2 failed when deployed: job/migrate", "no way")
}

func TestAFailedHookIsTheDeploysResultAndNotThePresentHealth(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	chart := f.chart(configMap("conf") + `---
apiVersion: v1
kind: Pod
metadata: {generateName: migrate-, annotations: {helm.sh/hook: post-install}}
spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v1", command: [sh, -c, "echo not {{ .Values.password }}; exit 3"]}]}
`)
	f.landfall(1, "apply", "--release", "shop", "--chart", chart, "--set", "password="+password)
	f.shows(0, "status shop", "healthy now", "revision 1 failed when deployed", "post-install hook pod/migrate-",
		"(post-install): failed", "not [redacted]")
	f.shows(0, "get manifest shop", "generateName: migrate-")

	f.landfall(0, "delete", "--release", "shop")
	f.landfall(1, "apply", "--release", "shop", "--chart", chart, "--set", "password="+password, "--rollback-on-failure")
	f.shows(1, "status shop", "was removed", "failed and was rolled back: post-install hook pod/migrate-")
	f.shows(0, "history shop", "rolled back to before the release", "not [redacted]")
}
