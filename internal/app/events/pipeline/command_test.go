package pipeline_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func finish(t *testing.T, kubeconfig string, want int, args ...string) string {
	t.Helper()
	p := start(t, kubeconfig, args...)
	if code := p.wait(); code != want {
		t.Fatalf("landfall %v: exit %d, want %d:\n%s", args, code, want, &p.err)
	}
	return p.out.String() + p.err.String()
}

func holds(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %s in:\n%s", pattern, text)
	}
}

func TestTableAndMetrics(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	first, second := cluster.Namespace(t), cluster.Namespace(t)
	put(t, cluster, first, "x1", "a")
	p := start(t, cluster.Kubeconfig(), "watch", "cm,configmaps", "-n", first+","+second, "--prefix", "x", "--metrics", "127.0.0.1:0")
	p.out.await(t, "configmap/x1")
	put(t, cluster, second, "x2", "")
	put(t, cluster, first, "x1", "\u009b2J")
	p.out.await(t, "UPDATE")
	p.out.await(t, "configmap/x2")
	response, err := http.Get(regexp.MustCompile(`http://\S+`).FindString(p.err.String()))
	check(t, err)
	metrics, err := io.ReadAll(response.Body)
	check(t, err)
	check(t, response.Body.Close())
	p.interrupt(t)
	holds(t, string(metrics), `landfall_feed_gaps_total\{watch="cm"\} 0`)
	holds(t, p.out.String(), `^TIME +TYPE +NAMESPACE +OBJECT +CHANGES\n(.*\n){3}$`)
	holds(t, p.out.String(), `UPDATE +`+first+` +configmap/x1 +/data/value: "a" → "\x{FFFD}2J"`)
}

func TestAnEventSourceGivesArgosEvents(t *testing.T) {
	t.Parallel()
	cluster, path := sandboxtest.Shared(t), filepath.Join(t.TempDir(), "source.yaml")
	namespace := cluster.Namespace(t)
	check(t, os.WriteFile(path, fmt.Appendf(nil, `
apiVersion: argoproj.io/v1alpha1
kind: EventSource
metadata: {name: maps}
spec:
  template: {serviceAccountName: argo}
  resource:
    example:
      namespace: %s
      group: ""
      version: v1
      resource: configmaps
      eventTypes: [ADD, UPDATE]
      metadata: {team: web}
      filter:
        fields: [{key: data.value, value: "^[ab]$"}]
`, namespace), 0o600))
	put(t, cluster, namespace, "x1", "a")
	p := start(t, cluster.Kubeconfig(), "watch", "-f", path)
	p.out.await(t, "ADD")
	put(t, cluster, namespace, "x2", "c")
	put(t, cluster, namespace, "x1", "b")
	p.out.await(t, "UPDATE")
	p.interrupt(t)
	const query = `..#.[type,source,subject,data.@keys,data.type,data.body.data.value,data.oldBody.data.value,` +
		`data.group,data.version,data.resource,data.metadata]`
	const head = `["resource","maps","example",["type","body","oldBody","group","version","resource","metadata"],`
	const tail = `"","v1","configmaps",{"team":"web"}]`
	if got, want := gjson.Get(p.out.String(), query).Raw, "["+head+`"ADD","a",`+tail+","+head+`"UPDATE","b","a",`+tail+"]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	holds(t, p.out.String(), `"oldBody":null`)
}

func TestDeadLettersAreShownAndSentAgain(t *testing.T) {
	t.Parallel()
	cluster, picky, easy, state := sandboxtest.Shared(t), newConsumer(t), newConsumer(t), t.TempDir()
	namespace, kubeconfig := cluster.Namespace(t), cluster.Kubeconfig()
	picky.answerWith(func(event cloudEvent, _ int) (int, bool) {
		if event.String() == "ADD x1" {
			return http.StatusUnprocessableEntity, false
		}
		return http.StatusOK, true
	})
	put(t, cluster, namespace, "x1", "")
	put(t, cluster, namespace, "x2", "")
	args := []string{
		"watch", "cm", "-n", namespace, "--prefix", "x", "--state", state,
		"--sink", picky.URL + "/hunter2hunter2", "--sink", easy.URL,
	}
	p := start(t, kubeconfig, args...)
	picky.expect(t, "ADD x2")
	holds(t, finish(t, kubeconfig, 4, args...), "another landfall process is using it")
	p.interrupt(t)

	listed := finish(t, kubeconfig, 0, "dead-letters", "--state", state)
	holds(t, listed, `\n1 .* webhook-127.0.0.1-\w+ +change.add +/ConfigMap/\S+/x1 +422 Unprocessable Entity\n$`)
	if strings.Contains(listed+p.err.String(), "hunter2") {
		t.Errorf("the webhook's path is shown:\n%s%s", listed, &p.err)
	}
	id := gjson.Get(finish(t, kubeconfig, 0, "dead-letters", "--state", state, "-o", "json"), "deadLetters.0.event.id").Str
	holds(t, finish(t, kubeconfig, 1, "dead-letters", "resend", "7", "--state", state), "no dead letter 7")
	holds(t, finish(t, kubeconfig, 0, "dead-letters", "resend", "1", "--state", state), "queued 1 dead letter")
	holds(t, finish(t, kubeconfig, 0, "dead-letters", "--state", state), "no dead letters")

	picky.answerWith(nil)
	put(t, cluster, namespace, "x3", "")
	start(t, kubeconfig, args...)
	easy.expect(t, "ADD x1", "ADD x2", "ADD x3")
	if again := picky.expect(t, "ADD x2", "ADD x1", "ADD x3")[1]; again.ID != id {
		t.Errorf("sent again as %s, but listed as %s", again.ID, id)
	}
}

func TestBadUsageNeedsNoCluster(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"watch":                                  "name the kinds",
		"watch pods --where object.==":           "--where: 1:8: ",
		"watch pods -f x.yaml":                   "not both",
		"watch -f x.yaml -l a=b":                 "--selector does not go with -f",
		"watch pods --sink kafka://u:hunter2@h/": `^error: --sink number 1: the URL must end in a topic, as in \S+\n$`,
		"dead-letters --state nowhere":           "not a state folder",
	} {
		holds(t, finish(t, os.DevNull, 2, strings.Fields(args)...), want)
	}
}

func TestAFullDiskIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	if exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", state).Run() != nil {
		t.Skip("a small disk needs a mount namespace, which needs Linux and unshare")
	}
	cluster, hook := sandboxtest.Shared(t), newConsumer(t)
	namespace := cluster.Namespace(t)
	// A remount would repeat an ordinary user's uid option, which means nothing inside the namespace.
	const script = `mount -t tmpfs -o size=2m tmpfs "$0" && "$@"; echo "exit $?"; "$@"; echo "again $?"; read go; ` +
		`mount --options-mode ignore -o remount,size=64m "$0" && exec "$@"`
	cmd := exec.Command("unshare", "-rm", "sh", "-c", script, state, sandboxtest.Binary(t),
		"watch", "cm", "-n", namespace, "--prefix", "x", "--state", state, "--sink", hook.URL)
	proceed, err := cmd.StdinPipe()
	check(t, err)
	for i := range 6 {
		put(t, cluster, namespace, fmt.Sprint("x", i), noise(i, 300<<10))
	}
	p := launch(t, cmd, cluster.Kubeconfig())
	p.out.await(t, "again")
	holds(t, p.out.String(), "exit 4\nagain 4")
	holds(t, p.err.String(), `(?s)error: state folder \S+: the disk is full.*error: .*state folder \S+: the disk is full`)

	check(t, proceed.Close())
	sandboxtest.Eventually(t, "every object", func() bool { return len(replay(t, hook.received())) == 6 })
}
