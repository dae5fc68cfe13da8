package console

import (
	"encoding/base64"
	"fmt"
	"net/http"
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
	f.kubectl(fmt.Sprintf("{apiVersion: v1, kind: Event, metadata: {name: told}, reason: Told, message: 'it is %s', "+
		"involvedObject: {kind: Deployment, name: web, namespace: %s}}", password, f.namespace),
		"create", "-f", "-")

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
		for _, value := range []string{
			password, former, base64.StdEncoding.EncodeToString([]byte(password)), base64.StdEncoding.EncodeToString([]byte(former)), gzipInBase64,
		} {
			if strings.Contains(text, value) {
				t.Errorf("%s shows %s", path, value)
			}
		}
	}

	blind := s.signedIn(f.token(f.user("get list watch", "deployments replicasets pods pods/log events")))
	web := object("apps/Deployment", "web")
	if text := blind.await("/object?tab=logs&id="+web+"&object="+web, "The log is withheld"); strings.Contains(text, password) {
		t.Error("a user who may not read the Secret sees it in the log")
	}
	if text := blind.send("/changes", nil).text; strings.Contains(text, "configmap/copy") {
		t.Error("a user sees changes to what they may not list")
	}
}

func TestAJobsProgressWithholdsALogThatCannotBeCleared(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cluster.NeedKubelet(t)
	f.kubectl(app("v1", 0), "create", "-f", "-")
	f.kubectl("", "set", "env", "deployment/web", "BREAK=$(password)")
	blind := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("*", "deployments deployments/scale replicasets pods pods/log events")))
	scale := "/actions/scale?id=apps/Deployment/" + f.namespace + "/web"
	form := blind.formOf(scale)
	form.Set("replicas", "1")
	job := blind.wantStatus(blind.send(scale, form), http.StatusSeeOther).Header.Get("Location")
	text := blind.await(job, "(exit ")
	if strings.Contains(text, password) || !strings.Contains(text, "uses it is withheld") || !strings.Contains(text, `id="step-1"`) {
		t.Errorf("want the job's steps, without the Secret:\n%s", text)
	}
}

func TestAnOperatorsMessageIsConcealed(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	group := f.namespace + ".example.com"
	f.kubectl(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: stores.%s}, spec: {
  group: %[1]s, scope: Namespaced, names: {plural: stores, kind: Store},
  versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group), "create", "-f", "-")
	t.Cleanup(func() { f.kubectl("", "delete", "crd", "stores."+group, "--wait=false") })
	f.kubectl("", "create", "secret", "generic", "db", "--from-literal=password="+password)
	f.apply("shop", "apiVersion: "+group+"/v1\nkind: Store\nmetadata: {name: db}") // it waits for the kind to be served
	f.kubectl("", "patch", "stores."+group, "db", "--type=merge", "-p",
		`{"status": {"conditions": [{"type": "Stalled", "status": "True", "reason": "Refused", "message": "no login with `+password+`"}]}}`)
	c, id := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "*"))), group+"/Store/"+f.namespace+"/db"
	if text := c.await("/object?id="+id+"&object="+id, "no login with"); strings.Contains(text, password) {
		t.Errorf("the page shows the Secret:\n%s", text)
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
		got := showField(concealer{}, manifest.ID{Kind: c.kind},
			feed.FieldChange{Path: c.path, New: []byte(c.value)})
		if got.New != c.want || got.Old != "" {
			t.Errorf("%s %s: got %+v, want %s", c.kind, c.path, got, c.want)
		}
	}
}
