package console

import (
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/manifest"
)

func TestAContainersOutputIsWithheldFromWhoeverMayNotReadItsSecrets(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.cluster.NeedKubelet(t)
	f.kubectl("", "create", "secret", "generic", "db", "--from-literal=password="+password)
	f.kubectl(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {restartPolicy: Never, containers: [{
  name: app, image: "lab/app:v1", envFrom: [{secretRef: {name: db}}],
  command: [sh, -c, 'until [ -e /tmp/probed ]; do sleep 1; done; sleep 2; echo $password >/dev/termination-log; exit 5'],
  readinessProbe: {exec: {command: [sh, -c, 'echo $password; touch /tmp/probed; exit 1']}, periodSeconds: 1}}]}}`, "create", "-f", "-")
	blind := f.agent(f.cluster.Kubeconfig()).signedIn(f.token(f.user("get list watch", "pods pods/log events")))
	web := "/Pod/" + f.namespace + "/web"
	for tab, proof := range map[string]string{"yaml": "exitCode: </i>5", "events": "Started"} {
		blind.await("/object?tab="+tab+"&id="+web+"&object="+web, "exit 5")
		text := blind.await("/object?tab="+tab+"&id="+web+"&object="+web, proof)
		if strings.Contains(text, password) || !strings.Contains(text, "[withheld]") {
			t.Errorf("want the tab %s without the container's output:\n%s", tab, text)
		}
	}
}

func TestChangedFieldsWithholdAContainersOutput(t *testing.T) {
	for _, c := range []struct{ kind, path, value, want string }{
		{"Pod", "/status/containerStatuses/0/state/terminated/message", `"value"`, `"[withheld]"`},
		{
			"Pod", "/status/containerStatuses/0/lastState", `{"terminated": {"exitCode": 1, "message": "value"}}`,
			`{"terminated":{"exitCode":1,"message":"[withheld]"}}`,
		},
		{"Pod", "/status/conditions/0/message", `"value"`, `"value"`},
		{"Event", "/message", `"value"`, `"[withheld]"`},
		{"Event", "/note", `"value"`, `"[withheld]"`},
	} {
		got := showField(concealer{blind: true}, manifest.ID{Kind: c.kind},
			feed.FieldChange{Path: c.path, New: []byte(c.value)})
		if got.New != c.want {
			t.Errorf("%s %s: got %s, want %s", c.kind, c.path, got.New, c.want)
		}
	}
}
