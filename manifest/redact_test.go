package manifest_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/manifest"
)

func secretWith(field, value string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", field: map[string]any{"k": value}}}
}

func TestRedactObject(t *testing.T) {
	t.Parallel()
	const shape = secretHead + `  annotations: {team: a, kubectl.kubernetes.io/last-applied-configuration: "X",
    objectset.rio.cattle.io/applied: "X", openshift.io/token-secret.value: "X"}
type: Opaque
data: {a: "X"}
stringData: "X"
stringdata: {b: "X"}
`
	secret := parse(t, shape)[0].Unstructured
	want := parse(t, strings.ReplaceAll(shape, "X", manifest.Redacted))[0].Unstructured
	if diff := cmp.Diff(want, manifest.RedactObject(secret)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(parse(t, shape)[0].Unstructured, secret); diff != "" {
		t.Errorf("the original changed: %s", diff)
	}
	other := parse(t, configMap("a")+"data: {a: b}")[0].Unstructured
	if manifest.RedactObject(other) != other || manifest.RedactObject(nil) != nil {
		t.Error("what is no Secret did not come back as it was")
	}
}

func TestRedactorText(t *testing.T) {
	t.Parallel()
	var redactor manifest.Redactor
	for _, object := range parse(t, configMap("a")+"data: {a: public-value}\n---\n"+secretHead+`  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"stringData": {"a": "older-value"}}'
data: {a: aHVudGVyMgo=, b: not base64}
stringData:
  short: db
  pin: 12345678
  empty: ""
  left: abcdefgh
  right: efghijkl
  word: redacted
  mail: "smtp://me@example.com:it's-mine@host?name=a@b"
  url: "postgres://shop:p%40ss:w0rd@db.shop:5432/orders,amqp://:queue-pass@mq,https://example.com:8443/a@b"
  token: 0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ
  file: "{\n  first line\n  second line\n}\n"
`) {
		redactor.Add(object.Unstructured)
	}
	for text, want := range map[string]string{
		"public-value {}":                               "public-value {}",
		"login hunter2 failed: aHVudGVyMgo=":            "login X failed: X",
		"xhunter2x older-value not base64":              "xXx X X",
		`db: mongodb dbs "db" a\ndb`:                    `X: mongodb dbs "X" a\nX`,
		"Value:12345678 or 1.2345678e+07":               "Value:X or X",
		"shop:p%40ss:w0rd@10.0.0.1 password=p@ss:w0rd":  "shop:X@10.0.0.1 password=X",
		"queue-pass for orders on 8443":                 "X for orders on 8443",
		"no login with it's-mine":                       "no login with X",
		"<abcdefghijkl>":                                "<X>",
		"near 'second line'":                            "near 'X'",
		"[100 98] and [100 98 1]":                       "X and [100 98 1]",
		"0123456789abcdefghijklmnopqrstuvwxyzAB... cut": "X cut",
	} {
		want = strings.ReplaceAll(want, "X", manifest.Redacted)
		if got := redactor.Text(text); got != want || redactor.Text(got) != want {
			t.Errorf("Text(%q) = %q, and again %q; want %q", text, got, redactor.Text(got), want)
		}
	}
}

func TestRedactorRemovesEveryForm(t *testing.T) {
	t.Parallel()
	var redactor manifest.Redactor
	var group sync.WaitGroup
	for seed := range uint64(200) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			value := randomText(random) + "p" + randomText(random) + strings.Repeat(randomText(random), random.IntN(9))
			encoded := base64.StdEncoding.EncodeToString([]byte(value))
			redactor.Add(pick(random, secretWith("stringData", value), secretWith("data", encoded)))
			inJSON, _ := json.Marshal(value)
			for _, form := range []string{
				value, encoded, url.QueryEscape(value), fmt.Sprintf("%v", []byte(value)), fmt.Sprintf("%#v", []byte(value))[len("[]byte"):],
				strings.TrimSuffix(fmt.Sprintf("%q", value)[1:], `"`), string(inJSON[1 : len(inJSON)-1]),
			} {
				if got := redactor.Text("got '" + form + "'"); got != "got '"+manifest.Redacted+"'" {
					t.Errorf("seed %d: %q became %q", seed, form, got)
				}
			}
		})
	}
	group.Wait()
}
