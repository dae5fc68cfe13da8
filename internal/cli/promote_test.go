package cli_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/landfall-dev/landfall/test/env/gitserver"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// stages is a checkout, its Git server, and a kubeconfig whose contexts are namespaces of the one cluster.
type stages struct {
	*testing.T
	sandbox  *sandboxtest.Cluster
	server   *gitserver.Server
	checkout string
	config   *clientcmdapi.Config
	// ahead is added to the clock of the context staging, so that no test waits for a soak.
	ahead atomic.Int64
}

func newStages(t *testing.T) *stages {
	t.Parallel()
	s := &stages{T: t, sandbox: sandboxtest.Shared(t), checkout: t.TempDir(), config: clientcmdapi.NewConfig()}
	s.server = gitserver.Start(t, gitserver.Options{Username: "ci", Password: "token"})
	relay := s.sandbox.Relay(t)
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(datedWriter{w, time.Duration(s.ahead.Load())}, r)
	})
	s.addContext("staging", relay.Config(), s.sandbox.Namespace(t))
	s.addContext("paris", s.sandbox.Config(), s.sandbox.Namespace(t))
	s.git("init", "--initial-branch=main")
	s.git("remote", "add", "origin", s.server.URL)
	// This is how a checkout under GitHub Actions holds its credentials.
	s.git("config", "http."+s.server.URL+".extraheader", "Authorization: Basic "+base64.StdEncoding.EncodeToString([]byte("ci:token")))
	return s
}

type datedWriter struct {
	http.ResponseWriter
	ahead time.Duration
}

func (w datedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w datedWriter) WriteHeader(code int) {
	w.Header().Set("Date", time.Now().Add(w.ahead).UTC().Format(http.TimeFormat))
	w.ResponseWriter.WriteHeader(code)
}

func (s *stages) addContext(name string, config *rest.Config, namespace string) {
	saved := sandboxtest.Must(clientcmd.LoadFromFile(sandboxtest.WriteKubeconfig(s, config)))(s)
	current := saved.Contexts[saved.CurrentContext]
	s.config.Clusters[name], s.config.AuthInfos[name] = saved.Clusters[current.Cluster], saved.AuthInfos[current.AuthInfo]
	s.config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
}

func (s *stages) namespace(context string) string { return s.config.Contexts[context].Namespace }

func (s *stages) git(args ...string) string {
	s.Helper()
	cmd := exec.CommandContext(s.Context(), "git", args...)
	cmd.Dir, cmd.Env = s.checkout, append(os.Environ(), gitserver.Environment()...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

// commit adds to the server's main, and brings the checkout there.
func (s *stages) commit(files map[string]string) string {
	s.Helper()
	id := s.server.Commit(files)
	s.git("pull", "--quiet", "--ff-only", s.server.URL, "main")
	return id
}

// expect runs the program in the checkout, and returns its standard output.
func (s *stages) expect(code int, pattern, words string) string {
	s.Helper()
	kubeconfig := filepath.Join(s.TempDir(), "kubeconfig")
	if err := clientcmd.WriteToFile(*s.config, kubeconfig); err != nil {
		s.Fatal(err)
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(s.Context(), sandboxtest.Binary(s), append(strings.Fields(words), "--kubeconfig", kubeconfig)...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.checkout, append(os.Environ(), gitserver.Environment()...), &stdout, &stderr
	cmd.Env = append(cmd.Env, "GITHUB_STEP_SUMMARY=")
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?s)"+pattern).MatchString(stdout.String()+stderr.String()) {
		s.Fatalf("%s: %v; want exit %d and %q\n%s%s", words, err, code, pattern, &stdout, &stderr)
	}
	return stdout.String()
}

func (s *stages) expectProductionAt(commit string) {
	s.Helper()
	if got := s.server.Head("production"); got != commit {
		s.Fatalf("production is at %q, want %q", got, commit)
	}
}

const twoStages = `
releases:
  web: {files: [web.yaml]}
environments:
  staging: {contexts: [staging], branch: main}
  production: {contexts: [paris], branch: production, after: staging, soak: 1h}
`

func settings(mode string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {mode: %s}}", mode)
}

func TestPromoteFromSyncToSync(t *testing.T) {
	s := newStages(t)
	source := strings.Replace(s.server.URL, "://", "://ci:token@", 1)
	syncStaging := "sync --once --context staging --env staging " + source
	first := s.commit(map[string]string{"landfall.yaml": twoStages, "web.yaml": settings("one")})
	s.expect(1, "context staging: release .*/web: it has not been deployed", "promote production")
	s.expect(0, "", syncStaging)
	s.expect(1, "context staging: .* of the soak of 1h is left", "promote production")

	// A commit that changes no release soaks by itself, and one that is held stops nothing.
	s.ahead.Add(int64(2 * time.Hour))
	second := s.commit(map[string]string{"README": "words"})
	s.expect(0, "", syncStaging)
	s.expect(0, "would promote "+first[:7]+".*commit "+second[:7]+" has not passed.*soak", "promote production --dry-run")
	s.expectProductionAt("")
	held := s.commit(map[string]string{"web.yaml": settings("[not, text]")})
	s.expect(2, "", syncStaging)
	s.expect(0, "promoted "+first[:7]+".*commit "+held[:7]+" failed and is held", "promote production")
	s.expectProductionAt(first)
	s.expect(0, "already at "+first[:7], "promote production")

	s.expect(0, "", "sync --once --context paris --env production "+source)
	s.expect(0, `NAME +staging +paris\nweb +\S+ held healthy +`+first[:7]+" synced healthy.*! staging: .* is held",
		"list --contexts staging,paris")

	s.ahead.Add(int64(2 * time.Hour))
	s.server.Git("branch", "--force", "production", held)
	s.expect(0, "ahead, at "+held[:7], "promote production")
	s.expectProductionAt(held)
	s.server.Git("branch", "--force", "production", first)
	hotfix := s.server.CommitTo("production", "Fix at night", map[string]string{"fix": "x"})
	s.expect(1, "has diverged", "promote production")
	s.expectProductionAt(hotfix)
	s.server.Git("branch", "--force", "production", first)

	s.sandbox.Kubectl(t, "", "-n", s.namespace("staging"), "patch", "configmap/web", "-p", `{"data": {"mode": "edited"}}`)
	s.expect(1, "configmap/web has drifted: data.mode", "promote production")
	s.sandbox.Kubectl(t, "", "-n", s.namespace("staging"), "patch", "configmap/web", "-p", `{"data": {"mode": "one"}}`)
	var result struct{ Outcome, From, Commit string }
	err := json.Unmarshal([]byte(s.expect(0, "", "promote production -o json")), &result)
	if err != nil || result.Outcome != "promoted" || result.From != first || result.Commit != second {
		t.Errorf("got %+v, %v", result, err)
	}
	s.expectProductionAt(second)
}

func TestDeployKeepsTheGate(t *testing.T) {
	s := newStages(t)
	// Neither a remote nor a branch for staging is needed.
	s.git("remote", "remove", "origin")
	first := s.commit(map[string]string{"landfall.yaml": strings.Replace(twoStages, ", branch: main", "", 1), "web.yaml": settings("one")})
	s.expect(1, "context staging: .*has not been deployed", "deploy production")
	s.expect(0, "", "deploy staging")
	s.expect(1, "of the soak of 1h is left", "deploy production")
	s.expect(0, "no releases", "list --context paris")
	s.ahead.Add(int64(2 * time.Hour))
	s.expect(0, "paris +web .* healthy .*1 created", "deploy production")
	s.expect(0, "1 unchanged", "deploy production --context paris")
	s.expect(0, "promoted "+first[:7], "promote production")
	if got := s.git("rev-parse", "production"); got != first {
		t.Errorf("the checkout's own branch is at %s, want %s", got, first)
	}

	if err := os.WriteFile(filepath.Join(s.checkout, "web.yaml"), []byte(settings("untried")), 0o600); err != nil {
		t.Fatal(err)
	}
	s.expect(1, "it runs other files or options", "deploy production")
	s.expect(0, "", "deploy production --force")
	s.expect(0, "it runs other files or options", "history web --context paris")
}

func TestPromoteSaysNoToWhatItCannotRead(t *testing.T) {
	s := newStages(t)
	many := strings.Replace(twoStages, "[staging]", "[staging, away, mute, closed, unknown]", 1)
	s.commit(map[string]string{"landfall.yaml": many, "web.yaml": settings("one")})
	away, mute := s.sandbox.Relay(t), s.sandbox.Relay(t)
	s.addContext("away", away.Config(), "")
	s.addContext("closed", s.sandbox.User(t, s.namespace("staging")), s.namespace("staging"))
	s.addContext("mute", mute.Config(), "")
	away.Cut()
	mute.Stall()
	s.expect(1, "context mute: its health cannot be read: .*within 1s", "promote production --timeout 1s")
	s.expect(1, "context mute: its health cannot be read: .*within 1s", "deploy production --timeout 1s")
	mute.Cut()
	s.expect(1, `context away: .*cannot be reached.*context closed: .*forbidden.*context unknown: .*does not exist`, "promote production")
	s.expectProductionAt("")

	s.expect(2, `--server chooses one cluster`, "promote production --server "+away.Config().Host)
	s.expect(2, `has no "after"`, "promote staging")
	s.expect(2, `no remote named "upstream"`, "promote production --remote upstream")
}

func TestPromoteAsksTheChecksAgain(t *testing.T) {
	s := newStages(t)
	s.sandbox.NeedKubelet(t)
	file := strings.NewReplacer("[web.yaml]", `[web.yaml], settle: 0s, checks: [{http: "http://web/"}]`, ", soak: 1h", "").Replace(twoStages)
	first := s.commit(map[string]string{"landfall.yaml": file, "web.yaml": `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 8080}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {
  metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "lab/web:v1",
  readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 1, failureThreshold: 60}}]}}}}`})
	s.expect(0, "", "deploy staging")
	s.expect(0, "would promote "+first[:7], "promote production --dry-run")
	pod := s.sandbox.Kubectl(t, "", "-n", s.namespace("staging"), "get", "pods", "-o", "jsonpath={.items[0].metadata.name}")
	s.sandbox.SetWeb(t, s.namespace("staging"), pod, "ERROR_RATE=1", "ERROR_BODY=private")
	if output := s.expect(1, "context staging: .*check .* answered 500", "promote production"); strings.Contains(output, "private") {
		t.Errorf("the reason quotes the answer: %s", output)
	}
	s.expectProductionAt("")
}
