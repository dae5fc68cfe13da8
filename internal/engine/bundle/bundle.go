// Package bundle makes the objects that a plan is about: from the user's manifests, from a stored revision, or from
// what an adopted object was before. It resolves their kinds, and conceals their Secrets for the session.
package bundle

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/inputerror"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// FromManifests validates the user's objects and marks them as the release's.
// It returns every input error that shows without looking at a live object.
func FromManifests(ctx context.Context, s *session.Session, sources []manifest.Object) ([]plan.Object, error) {
	if len(sources) == 0 {
		return nil, manifest.Errors{{Message: "the input holds no objects"}}
	}
	served, err := resolveKinds(ctx, s.Cluster, sources)
	if err != nil {
		return nil, err
	}
	inputErrors := validate(ctx, s.Cluster, sources, served)
	invalid := map[manifest.ID]bool{}
	for _, inputError := range inputErrors {
		invalid[inputError.Object] = true
	}
	objects := make([]plan.Object, 0, len(sources))
	seen := map[manifest.ID]manifest.Object{}
	for _, source := range sources {
		kind := served[source.GroupVersionKind()]
		if kind.mistake != "" && !invalid[source.ID()] {
			at := plan.Object{Source: source}
			inputErrors = append(inputErrors, at.Errorf(kind.mistakeAt, manifest.ReasonUnknownKind, "%s", kind.mistake)...)
		}
		object, rejected := fromManifest(s, source, kind, seen)
		if rejected != nil {
			inputErrors = append(inputErrors, rejected...)
			continue
		}
		objects = append(objects, object)
		seen[object.ID] = object.Source
	}
	return objects, inputerror.Join(inputErrors)
}

func fromManifest(
	s *session.Session, source manifest.Object, kind servedKind, seen map[manifest.ID]manifest.Object,
) (plan.Object, manifest.Errors) {
	wanted := source.Clean().Unstructured
	s.Conceal(wanted)
	if kind.namespaced {
		wanted.SetNamespace(cmp.Or(wanted.GetNamespace(), s.Cluster.Namespace()))
	} else {
		wanted.SetNamespace("")
	}
	o := plan.Object{
		Entry:    record.Entry{ID: manifest.IDOf(wanted), APIVersion: wanted.GetAPIVersion()},
		GVK:      wanted.GroupVersionKind(),
		Source:   withoutContent(source),
		Resource: kind.resource,
		APIDown:  kind.apiDown,
	}
	if o.ID.Kind == "" || o.ID.Name == "" {
		return o, o.Errorf("metadata.name", "", "an object needs an apiVersion, a kind and a name")
	}
	if twin, ok := seen[o.ID]; ok {
		return o, o.Errorf("", "", "the same object is also at %s:%d", twin.File, twin.Line)
	}
	if err := mark(wanted, s.Owner); err != nil {
		return o, o.Errorf("metadata.annotations", "", "metadata.annotations must be a map")
	}
	for _, repeat := range podspec.Repeats(o.ID.GroupKind(), wanted.Object) {
		s.Warnf(o.ID, "%s; it runs as it would after kubectl apply, where the last value of a variable wins", repeat)
	}
	// A live Job or Pod may have the repeats, and its pod spec could not lose them.
	if !o.HasFixedPods() {
		podspec.DropIdleRepeats(o.ID.GroupKind(), wanted.Object)
	}
	o.HasRepeats = hasRepeats(wanted)
	var err error
	o.Manifest, err = json.Marshal(wanted.Object)
	if err != nil {
		return o, o.Errorf("", "", "cannot be written as JSON")
	}
	return o, nil
}

func hasRepeats(object *unstructured.Unstructured) bool {
	return len(podspec.Repeats(object.GroupVersionKind().GroupKind(), object.Object)) > 0
}

// mark names the release on the object, in place of any mark that an exported file brought along.
func mark(object *unstructured.Unstructured, owner ownership.Owner) error {
	if owner.Name == "" {
		unstructured.RemoveNestedField(object.Object, "metadata", "annotations", ownership.MarkAnnotation)
		return nil
	}
	if metadata, ok := object.Object["metadata"].(map[string]any); ok && metadata["annotations"] == nil {
		delete(metadata, "annotations")
	}
	if err := unstructured.SetNestedField(object.Object, owner.Mark(), "metadata", "annotations", ownership.MarkAnnotation); err != nil {
		return fmt.Errorf("mark the object: %w", err)
	}
	return nil
}

// withoutContent keeps only what gives an error its place, to save memory.
// A Secret stays whole, so that an automatic rollback can conceal its values too.
func withoutContent(source manifest.Object) manifest.Object {
	if id := source.ID(); id.GroupKind() != kinds.Secret {
		source.Unstructured = &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": source.GetAPIVersion(),
			"kind":       id.Kind,
			"metadata":   map[string]any{"name": id.Name, "namespace": id.Namespace},
		}}
	}
	return source
}

// WithCorrectScope takes an object whose kind has come to be served, and corrects the guess that the kind is namespaced.
func WithCorrectScope(object plan.Object) (_ plan.Object, err error) {
	if object.Resource.Namespaced || object.ID.Namespace == "" {
		return object, nil
	}
	object.ID.Namespace = ""
	object.Manifest, err = plan.Edited(object.Manifest, func(content *unstructured.Unstructured) error {
		content.SetNamespace("")
		return nil
	})
	return object, err
}
