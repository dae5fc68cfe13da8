package write

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/kube"
)

// retryOnConflict repeats a write that is pinned to the object's version, and reads the object again before each repeat.
func (t *Task) retryOnConflict(ctx context.Context, live *plan.Live, write func(*plan.Live) (*plan.Live, error)) (*plan.Live, error) {
	for tries := 1; ; tries++ {
		result, err := write(live)
		if !apierrors.IsConflict(err) || tries == MaxConflicts {
			return result, err
		}
		live, err = kube.Get[plan.Live](ctx, t.Resource, t.ID.Namespace, t.ID.Name)
		if err != nil {
			return nil, err
		}
	}
}

// marks are annotations and labels to set, or with nil to remove.
type marks struct {
	Annotations map[string]*string `json:"annotations,omitempty"`
	Labels      map[string]*string `json:"labels,omitempty"`
}

// metadataPatch replaces an object's field managers, and changes its marks. It is pinned to the live version.
func metadataPatch(live *plan.Live, managers []metav1.ManagedFieldsEntry, changed marks) ([]byte, error) {
	if len(managers) == 0 {
		managers = []metav1.ManagedFieldsEntry{{}} // The server reads an empty list as "leave them".
	}
	type metadata struct {
		ResourceVersion string                      `json:"resourceVersion"`
		ManagedFields   []metav1.ManagedFieldsEntry `json:"managedFields"`
		marks
	}
	return json.Marshal(map[string]metadata{"metadata": {live.ResourceVersion, managers, changed}})
}

// replace updates a whole object by a JSON patch, which needs no more permissions than an apply.
func (w *Writer) replace(ctx context.Context, t *Task, current *plan.Live, object []byte, dryRun bool) (*plan.Live, error) {
	type operation struct {
		Op    string          `json:"op"`
		Path  string          `json:"path"`
		From  string          `json:"from,omitempty"`
		Value json.RawMessage `json:"value,omitempty"`
	}
	var wanted, live map[string]json.RawMessage
	if err := json.Unmarshal(object, &wanted); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(current.Raw, &live); err != nil {
		return nil, err
	}
	var patch []operation
	for field := range live {
		if _, stays := wanted[field]; !stays && field != "status" {
			patch = append(patch, operation{Op: "remove", Path: "/" + field})
		}
	}
	for field, value := range wanted {
		patch = append(patch, operation{Op: "add", Path: "/" + field, Value: value})
	}
	// A dry run has nothing to lose if the object has changed meanwhile, but many kinds take no update without a
	// resourceVersion. So the server's own is set aside while the metadata is replaced.
	if dryRun {
		const version, aside = "/metadata/resourceVersion", "/resourceVersion"
		patch = slices.Insert(patch, 0, operation{Op: "move", From: version, Path: aside})
		patch = append(patch, operation{Op: "move", From: aside, Path: version})
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	return t.patch(ctx, types.JSONPatchType, body, w.options(t, dryRun))
}
