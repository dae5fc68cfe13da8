// Package bundle makes the objects that a plan is about: from the user's manifests, from a stored revision, or from
// what an adopted object was before. It resolves their kinds, and conceals their Secrets for the session.
package bundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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

// Manifests are the user's objects, as files or a chart gave them.
type Manifests struct {
	Objects []manifest.Object
	// CRDs are those of a chart's crds/ folder. Their annotations make no hooks.
	CRDs []manifest.Object
	// Foreign makes Helm's and Argo CD's annotations count.
	Foreign bool
}

// Bundle is the objects that should exist after a run, and the hooks that it may run.
type Bundle struct {
	Objects, Hooks []plan.Object
	// Digest identifies the manifests, whatever their order. It is empty for a stored revision.
	Digest string
}

// FromManifests validates the user's objects and marks them as the release's.
// It returns every input error that shows without looking at a live object.
func FromManifests(ctx context.Context, s *session.Session, manifests Manifests) (Bundle, error) {
	sources, roles, inputErrors := manifests.withRoles(s)
	if len(sources) == 0 && len(inputErrors) == 0 {
		return Bundle{}, manifest.Errors{{Message: "the input holds no objects"}}
	}
	served, err := resolveKinds(ctx, s.Cluster, sources)
	if err != nil {
		return Bundle{}, err
	}
	inputErrors = append(inputErrors, validate(ctx, s.Cluster, sources, served)...)
	invalid := map[manifest.ID]bool{}
	for _, inputError := range inputErrors {
		invalid[inputError.Object] = true
	}
	b := builder{Session: s, seen: map[manifest.ID]manifest.Object{}}
	b.Objects = make([]plan.Object, 0, len(sources))
	for i, source := range sources {
		kind := served[source.GroupVersionKind()]
		if kind.mistake != "" && !invalid[source.ID()] {
			at := plan.Object{Source: source}
			inputErrors = append(inputErrors, at.Errorf(kind.mistakeAt, manifest.ReasonUnknownKind, "%s", kind.mistake)...)
		}
		inputErrors = append(inputErrors, b.add(source, kind, roles[i])...)
	}
	slices.Sort(b.digests)
	b.Digest = Digest(b.digests...)
	return b.Bundle, inputerror.Join(inputErrors)
}

// Digest hashes the parts of an input.
func Digest(parts ...string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))
}

// withRoles returns the objects that are not skipped, and the role of each.
func (m Manifests) withRoles(s *session.Session) (sources []manifest.Object, roles []role, inputErrors manifest.Errors) {
	// Subcharts often bring the same CRD, and a chart may have it among its templates too.
	seen := map[manifest.ID]bool{}
	for _, source := range m.Objects {
		seen[source.ID()] = true
	}
	for _, source := range m.CRDs {
		if !seen[source.ID()] {
			seen[source.ID()] = true
			sources = append(sources, source)
			roles = append(roles, role{Keep: record.ChartCRD})
		}
	}
	for _, source := range m.Objects {
		found, warnings, rejected := readRole(source, m.Foreign)
		inputErrors = append(inputErrors, rejected...)
		for _, warning := range warnings {
			s.Warnf(source.ID(), "%s", warning)
		}
		if !found.Skip {
			sources = append(sources, source)
			roles = append(roles, found)
		}
	}
	if !m.Foreign {
		warnOfForeignAnnotations(s, m.Objects)
	}
	return sources, roles, inputErrors
}

func warnOfForeignAnnotations(s *session.Session, sources []manifest.Object) {
	var names []string
	first := ""
	for _, source := range sources {
		if key, found := foreignAnnotation(source); found {
			names = append(names, source.ID().Short())
			first = cmp.Or(first, key)
		}
	}
	if len(names) > 0 {
		const format = "annotations such as %s count in plain manifests only with --hooks, so these are applied like any other object: %s"
		s.Warnf(manifest.ID{}, format, first, plan.ListSome(names, "objects"))
	}
}

// builder makes a bundle, one manifest at a time.
type builder struct {
	*session.Session
	Bundle
	seen    map[manifest.ID]manifest.Object
	digests []string
}

func (b *builder) add(source manifest.Object, kind servedKind, role role) manifest.Errors {
	wanted := source.Clean().Unstructured
	b.Conceal(wanted)
	// The hash comes before the namespace, which is only a guess until the cluster serves the kind.
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	encodeErr := cmp.Or(encoder.Encode(role), encoder.Encode(wanted.Object))
	if kind.namespaced {
		wanted.SetNamespace(cmp.Or(wanted.GetNamespace(), b.Cluster.Namespace()))
	} else {
		wanted.SetNamespace("")
	}
	o := plan.Object{
		Entry:    record.Entry{ID: manifest.IDOf(wanted), APIVersion: wanted.GetAPIVersion(), Wave: role.Wave, Keep: role.Keep, Hook: role.Hook},
		GVK:      wanted.GroupVersionKind(),
		Source:   withoutContent(source),
		Resource: kind.resource,
		APIDown:  kind.apiDown,
	}
	if o.Hook != nil && o.Hook.GeneratesName {
		o.ID.Name = wanted.GetGenerateName()
	}
	if o.ID.Kind == "" || o.ID.Name == "" {
		return o.Errorf("metadata.name", "", "an object needs an apiVersion, a kind and a name")
	}
	if twin, ok := b.seen[o.ID]; ok && o.Hook == nil {
		return o.Errorf("", "", "the same object is also at %s:%d", twin.File, twin.Line)
	}
	if err := mark(wanted, b.Owner); err != nil {
		return o.Errorf("metadata.annotations", "", "metadata.annotations must be a map")
	}
	for _, repeat := range podspec.Repeats(o.ID.GroupKind(), wanted.Object) {
		b.Warnf(o.ID, "%s; it runs as it would after kubectl apply, where the last value of a variable wins", repeat)
	}
	// A live Job or Pod may have the repeats, and its pod spec could not lose them.
	if !o.HasFixedPods() {
		podspec.DropIdleRepeats(o.ID.GroupKind(), wanted.Object)
	}
	o.HasRepeats = hasRepeats(wanted)
	var err error
	o.Manifest, err = json.Marshal(wanted.Object)
	if cmp.Or(encodeErr, err) != nil {
		return o.Errorf("", "", "cannot be written as JSON")
	}
	b.digests = append(b.digests, hex.EncodeToString(hash.Sum(nil)))
	if o.Hook != nil {
		b.Hooks = append(b.Hooks, o)
		return nil
	}
	b.Objects = append(b.Objects, o)
	b.seen[o.ID] = o.Source
	return nil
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
