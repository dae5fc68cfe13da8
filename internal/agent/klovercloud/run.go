package klovercloud

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// run is the job.Runner for KloverCloud's jobs.
func run(
	ctx context.Context, cluster *kube.Cluster, payload json.RawMessage, accepted time.Time, progress op.Progress,
) (*rollout.Result, error) {
	progress(rollout.Event{Time: time.Now(), Type: rollout.EventInfo, Message: "the job has started"})
	w, err := readWork(payload)
	if err != nil {
		return nil, err
	}
	result := &rollout.Result{Verdict: rollout.Healthy}
	updated := w.Name == "" // a job that names no workload has none to update
	for _, object := range w.objects {
		w.label(object.Unstructured)
		id := object.ID()
		id.Namespace = cmp.Or(id.Namespace, w.Namespace)
		// If the workload is among the descriptors, it gets its new images there. Otherwise the apply would first roll out
		// the images that are to be replaced.
		if id == w.target {
			w.update(object.Unstructured, accepted, progress)
			updated = true
		}
	}
	if len(w.objects) > 0 {
		result, err = op.Apply{Input: op.Input{Objects: w.objects}}.Run(ctx, cluster, progress)
		if err != nil || result.Verdict != rollout.Healthy {
			return result, err
		}
	}
	if updated {
		return result, nil
	}
	last, err := w.updateLive(ctx, cluster, accepted, progress)
	if last == nil {
		result.Verdict = rollout.Failed
		return result, err
	}
	last.Objects = append(result.Objects, last.Objects...)
	last.Warnings = append(result.Warnings, last.Warnings...)
	return last, err
}

// updateLive patches the live workload's labels, images and restart time in one write, so that there is one rollout.
func (w *work) updateLive(ctx context.Context, cluster *kube.Cluster, accepted time.Time, progress op.Progress) (*rollout.Result, error) {
	resource, err := cluster.Resource(ctx, w.target.GroupKind().WithVersion(""))
	if err != nil {
		return nil, err
	}
	live, err := kube.Get[unstructured.Unstructured](ctx, resource, w.Namespace, w.Name)
	if err != nil {
		return nil, err
	}
	// The patch is strategic, and holds no more than what changes: containers are merged by name.
	patch := &unstructured.Unstructured{}
	patch.SetGroupVersionKind(live.GroupVersionKind())
	path := slices.Concat(templatePath(patch), []string{"spec", "containers"})
	containers, _, _ := unstructured.NestedSlice(live.Object, path...)
	for i, container := range containers {
		containers[i] = map[string]any{"name": container.(map[string]any)["name"]}
	}
	if err := unstructured.SetNestedSlice(patch.Object, containers, path...); err != nil {
		return nil, err
	}
	w.label(patch)
	w.update(patch, accepted, progress)
	body, err := patch.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return op.Patch{Edit: op.Edit{Object: w.target}, Type: types.StrategicMergePatchType, Patch: body}.Run(ctx, cluster, progress)
}

// templatePath returns the path of an object's pod template.
// It is empty for a kind whose pod template is left alone. A ReplicationController's selector
// defaults to its template's labels, so a label of ours would change it.
func templatePath(object *unstructured.Unstructured) []string {
	if object.GetKind() == kinds.ReplicationController.Kind {
		return nil
	}
	return podspec.TemplatePath(object.GroupVersionKind().GroupKind())
}

func (w *work) label(object *unstructured.Unstructured) {
	forTemplate, forObject := w.labels()
	addStrings(object, forObject, "metadata", "labels")
	if path := templatePath(object); path != nil {
		addStrings(object, forTemplate, append(path, "metadata", "labels")...)
	}
}

// update sets the job's images and restart time in an object.
func (w *work) update(object *unstructured.Unstructured, accepted time.Time, progress op.Progress) {
	warn := func(message string) {
		progress(rollout.Event{Time: time.Now(), Type: rollout.EventWarning, Object: w.target, Message: message})
	}
	path := templatePath(object)
	field, _, _ := unstructured.NestedFieldNoCopy(object.Object, slices.Concat(path, []string{"spec", "containers"})...)
	containers, _ := field.([]any)
	for i, image := range w.Images {
		if i >= len(containers) {
			warn(fmt.Sprintf("the image %s is left out, since there is no container %d", image, i+1))
		} else if container, ok := containers[i].(map[string]any); ok && image != "" {
			container["image"] = image
		}
	}
	if w.Restart && path == nil {
		warn("a bare pod cannot be restarted")
	} else if w.Restart {
		restart := map[string]string{"kubectl.kubernetes.io/restartedAt": accepted.Format(time.RFC3339Nano)}
		addStrings(object, restart, append(path, "metadata", "annotations")...)
	}
}

// addStrings adds values to the map at path, and keeps its other entries. If something other than a map is there, it is
// left as it is, and the apply will refuse the object.
func addStrings(object *unstructured.Unstructured, values map[string]string, path ...string) {
	for depth := range path {
		if value, found, _ := unstructured.NestedFieldNoCopy(object.Object, path[:depth+1]...); found && value == nil {
			unstructured.RemoveNestedField(object.Object, path[:depth+1]...)
		}
	}
	for key, value := range values {
		_ = unstructured.SetNestedField(object.Object, value, append(slices.Clip(path), key)...)
	}
}
