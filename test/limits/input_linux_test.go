package limits

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"

// aliasBomb doubles at each level.
func aliasBomb(levels int) string {
	text := "a0: &a0 [x]\n"
	for i := range levels {
		text += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	return text
}

func TestFilesAndStreams(t *testing.T) {
	sandboxtest.Slow(t)
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/loop" {
			http.Redirect(w, request, "/loop", http.StatusFound)
			return
		}
		_, _ = io.Copy(w, endless("# more\n")) // until the program hangs up
	}))
	defer server.Close()
	const (
		list      = `{"apiVersion":"v1","kind":"List","items":[`
		item      = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}},`
		resource  = "resources: [a.yaml]\n"
		inputSize = "the input is larger than the limit of 128 MiB"
		values    = "more values than the limit of 2000000"
		fileSize  = "larger than the limit of 4 MiB"
	)
	transformer := fmt.Sprintf("apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npatch: %q\n", configMap+aliasBomb(60))
	for name, test := range map[string]struct {
		args  string
		stdin io.Reader
		files map[string]string
		want  string
	}{
		"huge file":     {args: "apply -f huge", want: inputSize},
		"endless stdin": {args: "apply -f -", stdin: endless("# more\n"), want: inputSize},
		"endless URL":   {args: "diff -f " + server.URL, want: inputSize},
		"redirects":     {args: "validate -f " + server.URL + "/loop", want: "redirected ten times"},
		"document": {
			args: "validate -f -", stdin: long("a: ", "x", 64<<20, "\n"), want: "the document is larger than the limit of 64 MiB",
		},
		"documents": {
			args: "validate -f -", stdin: long("", configMap+"---\n", 500_000, ""), want: "more objects than the limit of 100000",
		},
		"items of a list": {args: "validate -f -", stdin: long(list, item, 500_000, "{}]}"), want: values},
		"values":          {args: "validate -f -", stdin: long("a: [", "1,", 8<<20, "]"), want: values},
		"YAML depth":      {args: "validate -f -", stdin: long("", "- ", 1<<20, "a"), want: "limit of 200 levels"},
		"JSON depth":      {args: "validate -f -", stdin: long("", `{"a":`, 500_000, ""), want: "limit of 200 levels"},
		"aliases": {
			args: "validate -f -", stdin: strings.NewReader(configMap + aliasBomb(60)), want: "aliases expand to more than the limit of 128 MiB",
		},

		"kustomize resource": {args: "validate -k .", files: map[string]string{"kustomization.yaml": "resources: [huge]"}, want: inputSize},
		"kustomize generator": {
			args: "validate -k .", files: map[string]string{"kustomization.yaml": "configMapGenerator: [{name: a, files: [huge]}]"}, want: inputSize,
		},
		"kustomize aliases": {
			args: "validate -k .", files: map[string]string{"kustomization.yaml": resource, "a.yaml": configMap + aliasBomb(60)},
			want: "a.yaml: aliases expand",
		},
		"kustomize inline patch": {args: "validate -k .", want: "kustomization.yaml: aliases expand", files: map[string]string{
			"kustomization.yaml": fmt.Sprintf("%s\npatches: [{patch: %q}]", resource, configMap+aliasBomb(60)), "a.yaml": configMap}},
		"kustomize transformer": {args: "validate -k .", want: "t.yaml: aliases expand", files: map[string]string{
			"kustomization.yaml": resource + "\ntransformers: [t.yaml]", "t.yaml": transformer, "a.yaml": configMap}},
		"kustomize inline transformer": {args: "validate -k .", want: "kustomization.yaml: aliases expand", files: map[string]string{
			"kustomization.yaml": fmt.Sprintf("%s\ntransformers: [%q]", resource, transformer), "a.yaml": configMap}},
		"kustomize loop": {
			args: "validate -k .", files: map[string]string{"kustomization.yaml": resource, "a.yaml": configMap + "a: &a [*a]"},
			want: "a.yaml: aliases expand",
		},

		"config":           {args: "watch -f huge", want: fileSize},
		"endless config":   {args: "watch -f -", stdin: endless("# more\n"), want: fileSize},
		"agent's config":   {args: "agent --listen 127.0.0.1:0 --state state --config huge", want: fileSize},
		"config's aliases": {args: "watch -f -", stdin: strings.NewReader(aliasBomb(60)), want: "more values than the limit of 100000"},
		"config's loop": {
			args: "watch -f -", stdin: strings.NewReader("&a {apiVersion: v1, kind: List, items: [*a]}"), want: "contains itself",
		},
		"config's repeats":  {args: "watch -f -", stdin: long("", "a: b\n", 20_000, ""), want: `"a" already defined`},
		"sink's credential": {args: "watch -f -", stdin: strings.NewReader("sinks: [{url: {file: huge}}]"), want: fileSize},
		"sink's authority": {
			args: "watch -f -", stdin: strings.NewReader("sinks: [{url: '" + server.URL + "', tls: {ca: huge}}]"), want: fileSize,
		},
		"landfall.yaml":           {args: "deploy --file huge", want: fileSize},
		"landfall.yaml's aliases": {args: "deploy", files: map[string]string{"landfall.yaml": aliasBomb(60)}, want: "limit of 500000"},
		"landfall.yaml's values": {
			args: "deploy", files: map[string]string{"landfall.yaml": "a: [" + strings.Repeat("a,", 520_000) + "]"}, want: "limit of 500000",
		},

		"patch": {args: "patch deployment/web --patch-file huge", want: fileSize},
	} {
		t.Run(name, func(t *testing.T) {
			ends(t, folder(t, test.files), test.stdin, 2, test.want, strings.Fields(test.args)...)
		})
	}
}
