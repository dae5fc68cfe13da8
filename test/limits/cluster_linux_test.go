package limits

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/agent/job"
	"github.com/landfall-dev/landfall/test/env/agenttest"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// gzipped unpacks to a text, so many times over: streams that are joined read as one.
func gzipped(t *testing.T, text string, times int) []byte {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	sandboxtest.Must(io.WriteString(zipper, text))(t)
	check(t, zipper.Close())
	return bytes.Repeat(packed.Bytes(), times)
}

func gzipBomb(t *testing.T, mebibytes int) []byte {
	return gzipped(t, strings.Repeat(" ", 1<<20), mebibytes)
}

func TestHelmRecord(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	for want, packed := range map[string][]byte{
		"unpacks to more than the limit of 64 MiB": gzipBomb(t, 700),
		"more values than the limit of 1000000": slices.Concat(
			gzipped(t, `{"hooks":[`, 1), gzipped(t, strings.Repeat("{},", 1<<18), 40), gzipped(t, "{}]}", 1),
		),
	} {
		namespace := cluster.Namespace(t)
		sandboxtest.Must(cluster.Client().CoreV1().Secrets(namespace).Create(t.Context(), &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{
				Name: "sh.helm.release.v1.shop.v1", Labels: map[string]string{"owner": "helm", "name": "shop", "status": "deployed"},
			},
			Data: map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, packed)},
		}, metav1.CreateOptions{}))(t)
		ends(t, "", nil, 4, want, "status", "-n", namespace, "shop")
	}
}

func TestLandfallRecord(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	apply := []string{"apply", "-n", namespace, "--release", "shop", "-f", "-"}
	ends(t, "", strings.NewReader(configMap), 0, "created", apply...)
	secrets := cluster.Client().CoreV1().Secrets(namespace)
	head := sandboxtest.Must(secrets.Get(t.Context(), "landfall.shop.v1", metav1.GetOptions{}))(t)
	head.Data["record"] = gzipBomb(t, 900)
	sandboxtest.Must(secrets.Update(t.Context(), head, metav1.UpdateOptions{}))(t)
	ends(t, "", strings.NewReader(configMap), 4, "unpacks to more than the limit of 512 MiB", apply...)
}

func TestCostlyExpressions(t *testing.T) {
	t.Parallel()
	namespace := sandboxtest.Shared(t).Namespace(t)
	// Each but the first would make 1.6 GB in one call, which CEL charges for only afterwards.
	text, hundreds := "'"+strings.Repeat("a", 40_000)+"'", "["+strings.Repeat("0,", 200)+"]"
	for name, expression := range map[string]string{
		"loops":   fmt.Sprintf("%s.all(a, %[1]s.all(b, %[1]s.all(c, %[1]s.all(d, a == d))))", hundreds),
		"replace": fmt.Sprintf("%s.replace('a', %[1]s) == ''", text),
		"join":    fmt.Sprintf("%s.split('').join(%[1]s) == ''", text),
		"format":  fmt.Sprintf("'%%s'.format([%s.map(a, %[1]s.map(b, %s))]) == ''", hundreds, text),
	} {
		t.Run(name, func(t *testing.T) {
			watch := start(t, "watch", "-n", namespace, "serviceaccounts", "--where", expression)
			watch.Await(t, "cost limit exceeded")
			stop(t, watch)
		})
	}
}

func TestJobs(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	namespace := cluster.Namespace(t)
	account := agenttest.NewAccount(t, cluster, namespace)
	agent := &agenttest.Agent{Process: start(t, "agent", "-n", namespace, "--listen", "127.0.0.1:0", "--state", t.TempDir())}
	defer stop(t, agent.Process)
	url := agent.LoggedURL(t, "listening")

	apply := func(times int, content string) io.Reader {
		spec := job.Spec{Type: job.Apply, Namespace: namespace, Manifests: slices.Repeat([]job.Manifest{{Content: content}}, times)}
		return bytes.NewReader(sandboxtest.Must(json.Marshal(spec))(t))
	}
	for name, test := range map[string]struct {
		body   io.Reader
		status int
		want   string
	}{
		"size":              {long("", " ", job.MostBytes, "{}"), 413, "too large"},
		"objects":           {apply(job.MostObjects+1, configMap), 413, "more than 5000 objects"},
		"values":            {apply(1, "a: ["+strings.Repeat("1,", 7<<20)+"]"), 422, "more values than the limit"},
		"aliases":           {apply(1, configMap+aliasBomb(60)), 422, "aliases expand"},
		"aliases, in parts": {apply(job.MostObjects, configMap+aliasBomb(16)), 413, "expand to more than 128 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			request := sandboxtest.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/api/v1/jobs", test.body))(t)
			request.Header = http.Header{"Authorization": {"Bearer " + account.Token}, "Content-Type": {"application/json"}}
			response := sandboxtest.Must(http.DefaultClient.Do(request))(t)
			defer func() { _ = response.Body.Close() }()
			answer := sandboxtest.Must(io.ReadAll(response.Body))(t)
			if response.StatusCode != test.status || !bytes.Contains(answer, []byte(test.want)) {
				t.Errorf("got %s, want %d and %q, in %.600s", response.Status, test.status, test.want, answer)
			}
		})
	}
}
