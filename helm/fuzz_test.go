package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

func FuzzRecord(f *testing.F) {
	const whole = `{"namespace":"shop","info":{"status":"failed","description":"no",
"first_deployed":"","last_deployed":"2026-01-02T03:04:05Z"},
"chart":{"metadata":{"name":"shop"},"files":[{"name":"crds/a.yaml","data":"YTogYg=="}]},"config":{"env":[{"name":"TOKEN","value":12345}]},
"manifest":"apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {k: v}\n---\n[",
"hooks":[{"name":"h","manifest":"{}","last_run":{}}]}`
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, _ = zipper.Write([]byte(whole))
	_ = zipper.Close()
	f.Add([]byte(whole))
	f.Add(packed.Bytes())
	f.Add(packed.Bytes()[:40])
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := decode(base64.StdEncoding.AppendEncode(nil, data))
		if err != nil {
			return
		}
		release := newRelease(Head{Namespace: "shop"}, r)
		if release.Status == "" || release.TargetNamespace == "" {
			t.Errorf("got %+v", release)
		}
		for _, read := range []func() ([]manifest.Object, error){release.Objects, release.HookObjects, release.CRDs} {
			objects, _ := read()
			for _, object := range objects {
				if id := object.ID(); id.Kind == "" || id.Name == "" {
					t.Errorf("%v has no identity", object)
				}
			}
		}
	})
}

func FuzzValuesStayHidden(f *testing.F) {
	f.Add("password", "", "Upgrade failed: ")
	f.Add("name", "\"\n<", "Rollback to 1")
	f.Fuzz(func(t *testing.T, key, value, description string) {
		const secret = "s3cret"
		if strings.Contains(value+description, secret) {
			return
		}
		value = string([]rune(value)) + secret
		data, _ := json.Marshal(map[string]any{
			"info":   map[string]string{"status": "failed", "description": fmt.Sprintf("%s %s %q", description, value, value)},
			"config": map[string]any{"list": []any{map[string]string{key: value}}},
		})
		r, err := decode(base64.StdEncoding.AppendEncode(nil, data))
		if err != nil {
			t.Fatal(err)
		}
		if got := newRelease(Head{}, r).Description; strings.Contains(got, secret) {
			t.Errorf("got %q", got)
		}
	})
}
