package rollout

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
)

func FuzzPatch(f *testing.F) {
	seeds := []string{`{"spec":{"replicas":2}}`, "metadata: {resourceVersion: '6'}", "metadata: null", `[{"op":"remove","path":"/a"}]`}
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	live := &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"resourceVersion": "4711"}}}
	f.Fuzz(func(t *testing.T, patch []byte) {
		for _, patchType := range []types.PatchType{types.JSONPatchType, types.MergePatchType} {
			bind, err := readPatch(patchType, patch)
			if err != nil {
				if !errors.Is(err, kube.ErrInvalid) {
					t.Errorf("%s: got %v", patchType, err)
				}
				continue
			}
			if body, err := bind(live); err == nil && (!json.Valid(body) || !bytes.Contains(body, []byte(`"4711"`))) {
				t.Errorf("%s is not bound to the version that was read", body)
			}
		}
	})
}
