package release

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// knownMinor is the Kubernetes release whose types manifest.Validate checks against.
const knownMinor = 37

// accept turns the input into items. It returns every fault that shows without looking at a live object.
func (r *run) accept(ctx context.Context, objects []manifest.Object) error {
	if len(objects) == 0 {
		return manifest.Errors{{Message: "the input holds no objects"}}
	}
	kinds, err := r.resolveKinds(ctx, objects)
	if err != nil {
		return err
	}
	faults := r.schemaFaults(ctx, objects, kinds)
	faulty := map[manifest.ID]bool{}
	for _, fault := range faults {
		faulty[fault.Object] = true
	}
	for _, object := range objects {
		served := kinds[object.GroupVersionKind()]
		if served.fault != "" && !faulty[object.ID()] {
			faults = append(faults, (&item{source: object}).fault(served.field, manifest.ReasonUnknownKind, "%s", served.fault)...)
		}
		if err := gather(&faults, r.addItem(object, served)); err != nil {
			return err
		}
	}
	return joinFaults(faults)
}

// schemaFaults leaves out the faults that this cluster may not count as such.
func (r *run) schemaFaults(ctx context.Context, objects []manifest.Object, kinds servedKinds) manifest.Errors {
	var faults manifest.Errors
	if !errors.As(interrupt.Do(ctx, func() error { return manifest.Validate(objects) }), &faults) {
		return nil
	}
	served := map[manifest.ID]bool{}
	for _, object := range objects {
		kind := kinds[object.GroupVersionKind()]
		served[object.ID()] = kind.resource != nil || kind.definedInInput
	}
	serverKnowsMore := r.serverIsNewer(ctx)
	return slices.DeleteFunc(faults, func(fault *manifest.Error) bool {
		if fault.Reason == manifest.ReasonUnknownField {
			return serverKnowsMore
		}
		return fault.Reason != "" && served[fault.Object]
	})
}

func (r *run) serverIsNewer(ctx context.Context) bool {
	var info version.Info
	body, err := r.cluster.REST().Get().AbsPath("/version").DoRaw(ctx)
	if err != nil || json.Unmarshal(body, &info) != nil {
		return false
	}
	server, err := utilversion.ParseGeneric(info.GitVersion)
	return err == nil && server.Minor() > knownMinor
}

func (r *run) addItem(object manifest.Object, served servedKind) error {
	desired := object.Clean().Unstructured
	r.follower.Conceal(desired)
	if served.namespaced {
		desired.SetNamespace(cmp.Or(desired.GetNamespace(), r.cluster.Namespace()))
	} else {
		desired.SetNamespace("")
	}
	it := &item{source: withoutContent(object), id: manifest.IDOf(desired), gvk: desired.GroupVersionKind(), resource: served.resource}
	if it.id.Kind == "" || it.id.Name == "" {
		return it.fault("metadata.name", "", "an object needs an apiVersion, a kind and a name")
	}
	if twin := r.byID[it.id]; twin != nil {
		return it.fault("", "", "the same object is also at %s:%d", twin.source.File, twin.source.Line)
	}
	if err := r.mark(desired); err != nil {
		return it.fault("metadata.annotations", "", "metadata.annotations must be a map")
	}
	for _, repeat := range podspec.Repeats(it.id.GroupKind(), desired.Object) {
		r.warn(it.id, "%s; it runs as it would after kubectl apply, where the last value of a variable wins", repeat)
	}
	if !it.hasFixedPods() { // The live one may have the repeats, and could not lose them.
		podspec.DropIdleRepeats(it.id.GroupKind(), desired.Object)
	}
	it.noteRepeats(desired)
	sent, err := json.Marshal(desired.Object)
	if err != nil {
		return it.fault("", "", "cannot be written as JSON")
	}
	it.entry = record.Entry{ID: it.id, APIVersion: desired.GetAPIVersion(), Manifest: sent}
	it.stage = it.firstStage()
	r.items, r.byID[it.id] = append(r.items, it), it
	return nil
}

// mark names the release on the object, in place of any mark that an exported file brought along.
func (r *run) mark(desired *unstructured.Unstructured) error {
	if r.owner.Name == "" {
		unstructured.RemoveNestedField(desired.Object, "metadata", "annotations", ownership.MarkAnnotation)
		return nil
	}
	if metadata, ok := desired.Object["metadata"].(map[string]any); ok && metadata["annotations"] == nil {
		delete(metadata, "annotations")
	}
	if err := unstructured.SetNestedField(desired.Object, r.owner.Mark(), "metadata", "annotations", ownership.MarkAnnotation); err != nil {
		return fmt.Errorf("mark the object: %w", err)
	}
	return nil
}
