package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/manifest"
)

// Records that Helm itself wrote are read in the tests of package graph.

func packed(data []byte) []byte {
	var out bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return out.Bytes()
}

func stored(data []byte) []byte { return base64.StdEncoding.AppendEncode(nil, data) }

func releaseOf(t *testing.T, description, config, text string) *Release {
	t.Helper()
	quoted, _ := json.Marshal(text)
	r, err := decode(stored(fmt.Appendf(nil, `{"namespace": "target", "config": %s, "manifest": %s,
"info": {"status": "failed", "description": %q, "first_deployed": "",
"last_deployed": "2026-01-02T03:04:05.6+01:00", "notes": "note-sentinel"}}`,
		config, quoted, description)))
	if err != nil {
		t.Fatal(err)
	}
	return newRelease(Head{Namespace: "records"}, r)
}

func TestDamageIsNamedAndNeverQuoted(t *testing.T) {
	whole := packed([]byte(`{"info": {"status": "deployed"}, "manifest": "sentinel"}`))
	if _, err := decode(stored(whole)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		stored []byte
		want   string
	}{
		{nil, "missing or empty"},
		{[]byte("sentinel!"), "not base64"},
		{stored(whole[:len(whole)-9]), "cut short"},
		{stored([]byte(`{"manifest": sentinel}`)), "not the JSON"},
		{stored([]byte(`null`)), "not the JSON"},
		{stored(packed(make([]byte, maxRecordBytes+1))), "limit of 64 MiB"},
	} {
		if _, err := decode(c.stored); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "sentinel") {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestReadsHelm3sTimesAndTheTargetNamespace(t *testing.T) {
	r := releaseOf(t, "", "null", "")
	if !r.Installed.IsZero() || r.Updated.UTC().Hour() != 2 ||
		r.TargetNamespace != "target" || r.Namespace != "records" || r.Status != Failed {
		t.Errorf("got %+v", r)
	}
	if objects, err := r.Objects(); len(objects) > 0 || err != nil {
		t.Errorf("an empty manifest gave %v and %v", objects, err)
	}
}

func TestDocumentThatCannotBeReadLeavesTheRest(t *testing.T) {
	objects, err := releaseOf(t, "", `{"kind": "value-sentinel"}`, `---# Source: glued.yaml
{apiVersion: v1, kind: ConfigMap, metadata: {name: flow}}
---
apiVersion: v1
kind: *value-sentinel
---apiVersion: v1
kind: ConfigMap
metadata: {name: glued}
`).Objects()
	var names []string
	for _, object := range objects {
		names = append(names, object.GetName())
	}
	if diff := cmp.Diff([]string{"flow", "glued"}, names); diff != "" {
		t.Error(diff)
	}
	if err == nil || !strings.HasPrefix(err.Error(), "manifest:") || strings.Contains(err.Error(), "sentinel") {
		t.Errorf("got %v, want the place and no value", err)
	}
}

func TestDescriptionHoldsNoValue(t *testing.T) {
	r := releaseOf(t, "3 errors: true: invalid value value-sentinel, 12345678 and c2VjcmV0LXNlbnRpbmVs",
		`{"a": [{"b": "value-sentinel"}], "pin": 12345678, "replicas": 3, "on": true}`,
		"{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: secret-sentinel}}")
	if want := "3 errors: true: invalid value [redacted], [redacted] and [redacted]"; r.Description != want {
		t.Errorf("got %q, want %q", r.Description, want)
	}
	if printed := fmt.Sprintf("%+v %#v", r, r); strings.Contains(printed, "sentinel") {
		t.Errorf("printing a release shows its record: %s", printed)
	}
}

func TestConcealTakesOnlyCredentials(t *testing.T) {
	var redactor manifest.Redactor
	releaseOf(t, "", `{"image": {"tag": "plain-tag"}, "existingSecret": "plain-secret", "secretName": "plain-name",
"db": {"rootPassword": "hidden-1"},
"secrets": {"stripe": {"live": "hidden-4"}, "name": "plain-name"}, "extraSecretEnv": [{"name": "SALT", "value": "hidden-5"}],
"api_key": "hidden-2", "url": "amqp://u:hidden@mq", "env": [{"name": "GH_TOKEN", "value": "hidden-3"}]}`, "").Conceal(&redactor)
	got := redactor.Text("plain-tag plain-secret plain-name GH_TOKEN hidden-1 hidden-2 hidden-3 hidden-4 hidden-5 amqp://u:hidden@mq")
	if want := "plain-tag plain-secret plain-name GH_TOKEN" + strings.Repeat(" [redacted]", 6); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyARecordsOwnNameCounts(t *testing.T) {
	for name, want := range map[string]int{
		"sh.helm.release.v1.web.v2.v12": 12, "sh.helm.release.v1.web.v2.v12-backup": 0, "sh.helm.release.v1.other.v1": 0, "x": 0,
	} {
		head, ok := headOf(&metav1.ObjectMeta{Name: name, Labels: map[string]string{"name": "web.v2"}}, Secrets)
		if ok != (want > 0) || ok && head.Revision != want {
			t.Errorf("%s: got revision %d and %v, want %d", name, head.Revision, ok, want)
		}
	}
}
