package job

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"testing"

	"github.com/landfall-dev/landfall/kube"
)

func FuzzSeal(f *testing.F) {
	sealer, err := newSealer(make([]byte, KeySize), "cluster")
	if err != nil {
		f.Fatal(err)
	}
	f.Add([]byte("manifests"), "input", uint(0), byte(1))
	f.Add([]byte{sealVersion}, "", uint(30), byte(0x80))
	f.Fuzz(func(t *testing.T, value []byte, place string, at uint, flip byte) {
		var got []byte
		sealed := sealer.seal(value, "id", place)
		if err := sealer.open(sealed, &got, "id", place); err != nil || !bytes.Equal(got, value) {
			t.Fatalf("%q came back as %q, %v", value, got, err)
		}
		at %= uint(len(sealed))
		altered := bytes.Clone(sealed)
		altered[at] ^= max(flip, 1)
		for what, err := range map[string]error{
			"unsealed": sealer.open(value, &got, "id", place), "cut": sealer.open(sealed[:at], &got, "id", place),
			"altered": sealer.open(altered, &got, "id", place), "moved": sealer.open(sealed, &got, "other", place),
		} {
			if !errors.Is(err, errBadSeal) {
				t.Errorf("%s: got %v", what, err)
			}
		}
	})
}

func FuzzSpec(f *testing.F) {
	f.Add([]byte(`{"type":"apply","release":"shop","timeout":"1m","settle":"0s","maxRestarts":0,"healthyWhen":{"A.b.c":"true"},
"manifests":[{"line":-1,"content":"{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"}]}`))
	f.Add([]byte(`{"type":"scale","target":"deployment/web","replicas":2,"wait":false,"patience":"1.5h"}`))
	f.Add([]byte(`{"type":"drain","nodes":["a"],"gracePeriod":-1}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		var spec Spec
		if json.Unmarshal(body, &spec) != nil {
			return
		}
		if err := spec.check(); err != nil {
			if !errors.Is(err, kube.ErrInvalid) {
				t.Errorf("the caller is not told that the job is invalid: %v", err)
			}
			return
		}
		policy, err := spec.Policy(spec.Timeout)
		if err != nil || policy.Timeout < 0 || policy.Timeout > LongestTimeout {
			t.Errorf("%+v has the policy %+v, %v", spec, policy, err)
		}
		request := spec.request(resolved{})
		again, err := SpecOf(request)
		if err != nil || !reflect.DeepEqual(again.request(resolved{}), request) {
			t.Errorf("%+v came back as %+v, %v", spec, again, err)
		}
		if objects, err := spec.objects(); err == nil && len(objects) < len(spec.Manifests) {
			t.Errorf("%d manifests gave %d objects and no error", len(spec.Manifests), len(objects))
		}
	})
}
