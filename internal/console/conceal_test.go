package console

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/manifest"
)

func TestNoSecretReachesTheBrowser(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cluster.NeedKubelet(t)
	const former = "battery-staple-0815"
	copied := func(value string) string {
		return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: copy}\ndata: {url: 'db://" + value + "'}\n"
	}
	config := f.file("feed.yaml", fmt.Sprintf(`
watches:
- {name: secrets, kind: secrets, namespaces: [%s], revealSecrets: true}
- {name: configmaps, kind: configmaps, namespaces: [%[1]s]}
`, f.namespace))
	s := f.agent(f.cluster.Kubeconfig(), "--config", config)
	c := s.signedIn(f.token(f.user("*", "*")))
	f.helmInstall("other", "apiVersion: v1\nkind: Secret\nmetadata: {name: other}\nstringData: {key: "+former+"}", "HELM_DRIVER=configmap")
	f.apply("shop", strings.ReplaceAll(app("v1", 0), password, former)+copied(former))
	c.await("/changes?name=cop", "configmap/copy")
	// While a page is open, the console remembers the values that a Secret had.
	c.stream(s.release("shop") + "?object=/ConfigMap/" + f.namespace + "/copy")("db://[redacted]")
	f.apply("shop", app("v1", 1)+copied(password))
	f.kubectl(copied(password+"/drifted"), "apply", "-f", "-")
	f.kubectl(fmt.Sprintf("{apiVersion: v1, kind: Event, metadata: {name: told}, reason: Told, message: 'it is %s', involvedObject: {kind: Deployment, name: web, namespace: %s}}", password, f.namespace), "create", "-f", "-")

	object := func(kind, name string) string { return kind + "/" + f.namespace + "/" + name }
	page, record := s.release("shop"), object("/ConfigMap", "sh.helm.release.v1.other.v1")
	for path, proof := range map[string]string{
		page + "?object=" + object("/Secret", "db"):                     "password: </i>'[redacted]'",
		page + "?object=" + object("/ConfigMap", "copy"):                "last-applied-configuration: </i>'[redacted]'",
		page + "?tab=logs&object=" + object("apps/Deployment", "web"):   "password is [redacted]",
		page + "?tab=events&object=" + object("apps/Deployment", "web"): "it is [redacted]",
		"/object?id=" + record + "&object=" + record:                    "release: </i>'[redacted]'",
		page + "/history": "(new value)",
		page + "/drift":   "db://[redacted]/drifted",
		"/actions/rollback?release=shop&revision=1&namespace=" + f.namespace: "(old value)",
		"/changes?kind=secret":    "data.password",
		"/changes?kind=configmap": "db://[redacted]/drifted",
	} {
		text := c.await(path, proof)
		for _, value := range []string{password, former, base64.StdEncoding.EncodeToString([]byte(password)), base64.StdEncoding.EncodeToString([]byte(former)), gzipInBase64} {
			if strings.Contains(text, value) {
				t.Errorf("%s shows %s", path, value)
			}
		}
	}

	blind, web := s.signedIn(f.token(f.user("get list watch", "deployments replicasets pods pods/log events"))), object("apps/Deployment", "web")
	if text := blind.await("/object?tab=logs&id="+web+"&object="+web, "The log is withheld"); strings.Contains(text, password) {
		t.Error("a user who may not read the Secret sees it in the log")
	}
	if text := blind.send("/changes", nil).text; strings.Contains(text, "configmap/copy") {
		t.Error("a user sees changes to what they may not list")
	}
}

// No Secret is known here, as after one was deleted.
func TestChangedFieldsAreConcealedByTheirPlace(t *testing.T) {
	const applied = `{"kubectl.kubernetes.io/last-applied-configuration": "value"}`
	for _, c := range []struct{ kind, path, value, want string }{
		{"Secret", "/data/key", `"value"`, `"[redacted]"`},
		{"Secret", "/data", `{"key": "value"}`, `{"key":"[redacted]"}`},
		{"Secret", "/metadata/labels/a", `"value"`, `"value"`},
		{"Pod", "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration", `"value"`, `"[redacted]"`},
		{"Pod", "/metadata/annotations", applied, `{"kubectl.kubernetes.io/last-applied-configuration":"[redacted]"}`},
		{"ConfigMap", "/data/release", `"H4sIAAAA"`, `"[redacted]"`},
		{"ConfigMap", "/data/release", `"1.2"`, `"1.2"`},
		{"Pod", "/spec/containers/0/ports", `[{"port": 9007199254740993}]`, `[{"port":9007199254740993}]`},
	} {
		got := showField(concealer{Redactor: &manifest.Redactor{}}, manifest.ID{Kind: c.kind}, feed.FieldChange{Path: c.path, New: []byte(c.value)})
		if got.New != c.want || got.Old != "" {
			t.Errorf("%s %s: got %+v, want %s", c.kind, c.path, got, c.want)
		}
	}
}
