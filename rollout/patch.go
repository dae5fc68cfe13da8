package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Patch applies a strategic, merge or JSON patch, written in JSON or YAML, to an object of any kind, and follows
// the change to its verdict. A JSON patch whose reply is lost is not sent again: that is [kube.ErrUnreachable].
func Patch(
	ctx context.Context, cluster *kube.Cluster, id manifest.ID, patchType types.PatchType, patch []byte, options Options,
) (*Result, error) {
	bind, err := readPatch(patchType, patch)
	if err != nil {
		return nil, err
	}
	result, err := mutation{id: id, patch: func(_ context.Context, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
		bound, err := bind(live)
		return patchType, bound, err
	}}.run(ctx, cluster, options)
	if apierrors.IsUnsupportedMediaType(err) {
		err = fmt.Errorf("%w: a custom resource such as %s takes no strategic patch; use the type merge or json", kube.ErrInvalid, id.Short())
	}
	return result, err
}

// readPatch returns a function that binds the patch to an object's resourceVersion.
// Its errors never quote the patch, which may be a Secret's.
func readPatch(patchType types.PatchType, patch []byte) (func(*unstructured.Unstructured) ([]byte, error), error) {
	switch patchType {
	case types.JSONPatchType:
		var operations []map[string]any
		if yaml.Unmarshal(patch, &operations) != nil || len(operations) == 0 {
			const example = `[{"op":"replace","path":"/spec/replicas","value":2}]`
			return nil, fmt.Errorf("%w: a JSON patch is a list of operations, as in %s", kube.ErrInvalid, example)
		}
		return func(live *unstructured.Unstructured) ([]byte, error) {
			bind := map[string]any{"op": "replace", "path": "/metadata/resourceVersion", "value": live.GetResourceVersion()}
			return json.Marshal(append(slices.Clip(operations), bind))
		}, nil
	case types.StrategicMergePatchType, types.MergePatchType:
		var fields map[string]any
		if yaml.Unmarshal(patch, &fields) != nil || fields == nil {
			const example = `{"spec":{"replicas":2}}`
			return nil, fmt.Errorf("%w: the patch is not a JSON or YAML object, as in %s; a list of operations needs the type json",
				kube.ErrInvalid, example)
		}
		expected, _, _ := unstructured.NestedString(fields, "metadata", "resourceVersion")
		return func(live *unstructured.Unstructured) ([]byte, error) {
			if expected != "" && expected != live.GetResourceVersion() {
				return nil, fmt.Errorf("%w: the patch is for resourceVersion %s, and the object has changed since", kube.ErrInvalid, expected)
			}
			return boundTo(live, fields)
		}, nil
	default:
		return nil, fmt.Errorf("%w: the patch type %q is not strategic, merge or JSON", kube.ErrInvalid, patchType)
	}
}
