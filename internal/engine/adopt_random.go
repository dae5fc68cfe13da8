package engine

import (
	"context"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// keepHelmsRandomValues gives each field that the chart draws at random the value that Helm drew, if the chart's version and
// the values are Helm's. A new password or checksum would restart pods, or lock the application out of its database.
func (r *run) keepHelmsRandomValues(ctx context.Context, input chartInput, rendered *helm.Rendered) error {
	release := r.fromHelm
	if release == nil || r.in.Options.Force || release.Chart != input.chart.Metadata() {
		return nil
	}
	if digestOf(input.chart, helmvalues.Merge(nil, release.Values())) != r.in.Origin.Digest {
		return nil
	}
	again, err := input.chart.Render(ctx, r.Cluster, input.options)
	if err != nil {
		return err
	}
	// A document of Helm's that cannot be read only leaves its object as the chart renders it now.
	objects, _ := release.Objects()
	hooks, _ := release.HookObjects()
	second, helms := contentByID(again.Objects), contentByID(slices.Concat(hooks, objects))
	for _, object := range rendered.Objects {
		id := object.ID()
		if second[id] != nil && helms[id] != nil {
			keepDrawn(object.Object, second[id], helms[id])
		}
	}
	current := contentByID(rendered.Objects)
	for _, object := range rendered.Objects {
		keepChecksums(object, current, helms)
	}
	return nil
}

var checksum = regexp.MustCompile(`^[0-9a-f]{32,128}$`)

// keepChecksums gives a pod template the checksums that Helm's has, if the ConfigMaps and Secrets that its pods use are
// Helm's too. At an install, many charts draw one password for the Secret and another for its checksum. The first upgrade
// finds the Secret by lookup, so its checksum differs although nothing has changed.
func keepChecksums(workload manifest.Object, current, helms map[manifest.ID]map[string]any) {
	id := workload.ID()
	if !kinds.RollsOut(id.GroupKind()) {
		return
	}
	var spec corev1.PodSpec
	content, _, _ := unstructured.NestedMap(workload.Object, podspec.SpecPath(id.GroupKind())...)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(content, &spec) != nil {
		return // The server will say what is wrong with it.
	}
	for _, reference := range podspec.References(&spec) {
		// A chart may name the namespace on some of its objects and not on others.
		for other := range current {
			if other.Kind == reference.Kind && other.Name == reference.Name && !reflect.DeepEqual(current[other], helms[other]) {
				return
			}
		}
	}
	path := podspec.TemplatePath(id.GroupKind(), "metadata", "annotations")
	annotations, _, _ := unstructured.NestedMap(workload.Object, path...)
	earlier, _, _ := unstructured.NestedMap(helms[id], path...)
	for key, value := range annotations {
		if checksum.MatchString(fmt.Sprint(value)) && checksum.MatchString(fmt.Sprint(earlier[key])) {
			_ = unstructured.SetNestedField(workload.Object, earlier[key], append(path, key)...) // The map was just read there.
		}
	}
}

// contentByID leaves out the names that several objects share, since it could not be told which is which.
func contentByID(objects []manifest.Object) map[manifest.ID]map[string]any {
	contents := make(map[manifest.ID]map[string]any, len(objects))
	for _, object := range objects {
		if _, seen := contents[object.ID()]; seen {
			contents[object.ID()] = nil
		} else {
			contents[object.ID()] = object.Object
		}
	}
	return contents
}

// keepDrawn returns first with earlier's value in each place where first and second differ. It changes first.
func keepDrawn(first, second, earlier any) any {
	switch first := first.(type) {
	case map[string]any:
		second, _ := second.(map[string]any)
		earlier, _ := earlier.(map[string]any)
		for key := range first {
			if second[key] != nil && earlier[key] != nil {
				first[key] = keepDrawn(first[key], second[key], earlier[key])
			}
		}
		return first
	case []any:
		second, _ := second.([]any)
		earlier, _ := earlier.([]any)
		if len(second) == len(first) && len(earlier) == len(first) {
			for i := range first {
				first[i] = keepDrawn(first[i], second[i], earlier[i])
			}
		}
		return first
	}
	if reflect.DeepEqual(first, second) {
		return first
	}
	return earlier
}
