package conceal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/manifest"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	objects, err := manifest.Parse("test", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return objects[0].Unstructured
}

// concealers returns one for an object of the release shop, and one for any other object in its namespace.
func concealers(t *testing.T) (own, other Concealer) {
	secrets := NewSecrets("ns")
	secrets.AddLive(parse(t, `{apiVersion: v1, kind: Secret, metadata: {name: unrelated, namespace: ns}, stringData: {
  password: "1", user: "app\n", engine: postgres, token: t0ken-of-another, long: web-and-m0re, phrase: two words and 3,
  file: "kind: Config\nreplicas: 1\nlevel: warning\n"}}`))
	secrets.AddLive(parse(t, `{apiVersion: v1, kind: Secret, stringData: {user: web, pin: "42", account: "12345678"},
  metadata: {name: db, namespace: ns, annotations: {landfall.dev/release: ns/shop}}}`))
	shop := ownership.Owner{Namespace: "ns", Name: "shop"}
	secrets.add(helmvalues.Decrypted([]string{"teal"}), holder{release: shop, decrypted: true})
	return secrets.Nearby().With(secrets.OfRelease(shop)), secrets.Nearby()
}

func marked(text string) string { return strings.ReplaceAll(text, "X", manifest.Redacted) }

func TestText(t *testing.T) {
	own, other := concealers(t)
	for text, want := range map[string][2]string{
		"app has 1 warning":            {"app has 1 warning", "app has 1 warning"},
		"web has pin 42 and is teal":   {"X has pin X and is X", "web has pin 42 and is teal"},
		"postgres t0ken-of-another":    {"X X", "X X"},
		"web-and-m0re is hidden whole": {"X is hidden whole", "X is hidden whole"},
	} {
		if got := [2]string{own.Text(text), other.Text(text)}; got != [2]string{marked(want[0]), marked(want[1])} {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if got := own.Message(`container "postgres" said t0ken-of-another 42`); got != marked(`container "postgres" said X X`) {
		t.Errorf("a message became %s", got)
	}
}

// An object and the text of its diff must come out alike.
func TestObjects(t *testing.T) {
	const shape = `
apiVersion: example.com/v1
kind: ConfigStore
metadata:
  name: web
  labels: {app: web, engine: postgres, colour: %s, token: %s}
  annotations: {name: %s, note: "it is long enough to be folded, in the middle of what must be hidden: %s and so on"}
data: {name: %[3]s, web: app}
spec:
  replicas: 1
  port: 42
  containers:
  - {name: web, image: "postgres:1", args: [%[3]s, app], envFrom: [{secretRef: {name: web}}], env: [{name: web, value: %[3]s}]}
`
	own, _ := concealers(t)
	object := parse(t, fmt.Sprintf(shape, "teal", "t0ken-of-another", "web", "two words and 3"))
	const hidden = `"` + manifest.Redacted + `"`
	want := parse(t, fmt.Sprintf(shape, hidden, hidden, hidden, manifest.Redacted))
	if diff := cmp.Diff(want, own.Copies(object)); diff != "" {
		t.Error(diff)
	}

	if got := own.Value([]string{"spec", "account"}, int64(12345678)); got != manifest.Redacted {
		t.Errorf("a long number became %v", got)
	}
}
