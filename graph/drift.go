package graph

import (
	"bytes"
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectdiff"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/manifest"
)

// ChangeType says how a field or an object differs from what it was.
type ChangeType string

// The types of change.
const (
	Changed ChangeType = "changed"
	Added   ChangeType = "added"
	Removed ChangeType = "removed"
)

func changeType(before, after bool) ChangeType {
	switch {
	case !before:
		return Added
	case !after:
		return Removed
	}
	return Changed
}

// Drift is a field in which a live object differs from the release's manifest.
type Drift struct {
	Object manifest.ID `json:"object"`
	// Path is as in spec.template.spec.containers[name=app].image.
	Path string     `json:"path"`
	Type ChangeType `json:"type"`
	// Manifest and Live are the two values. A Secret's are always left out.
	Manifest json.RawMessage `json:"manifest,omitempty"`
	Live     json.RawMessage `json:"live,omitempty"`
	// By is the field manager that wrote the live value, and At when it last wrote to the object.
	// Kubernetes does not record who removed a field.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at,omitzero"`
}

// addDrift compares each member with its live object. Package drift says what counts.
func (d *drawing) addDrift(redactor *manifest.Redactor) {
	d.drift = []Drift{}
	live := map[*node]mirror.Object{}
	for _, n := range d.nodes {
		if n.member != nil && !n.member.leftover {
			live[n] = d.liveCopy(n)
		}
	}
	for _, n := range d.nodes {
		if n.ID.GroupKind() == kinds.Secret && n.object != nil {
			d.concealLive(redactor, n.ID)
		}
	}
	for _, n := range d.nodes {
		if live[n] == nil {
			continue
		}
		for _, field := range drift.Compare(n.member.recorded().Object, objectfields.Of(live[n])) {
			if field.Path == "spec.replicas" && d.isAutoscaled(n, field) {
				continue
			}
			change := Drift{Object: n.ID, Path: field.Path, By: field.By, At: field.At}
			change.Type = changeType(field.Wanted != nil, field.Live != nil)
			if n.ID.GroupKind() != kinds.Secret {
				change.Manifest, change.Live = encode(redactor, field.Wanted), encode(redactor, field.Live)
			}
			n.Drifted = true
			d.drift = append(d.drift, change)
		}
	}
}

// whole returns a live object with all its fields, in the manifest's API version, since another may name them otherwise.
func (v *view) whole(id manifest.ID, apiVersion string) (mirror.Object, error) {
	source := sourceOf(id.GroupKind(), id.Namespace)
	source.MetadataOnly, source.KeepManagedFields = false, true
	source.Version = schema.FromAPIVersionAndKind(apiVersion, id.Kind).Version
	return v.need(mirrorName(apiVersion), source).Get(id)
}

// liveCopy returns the object to compare a member with, or nil if it is missing or cannot be compared.
func (d *drawing) liveCopy(n *node) mirror.Object {
	object, err := d.view.whole(n.ID, n.member.apiVersion)
	switch {
	case n.object == nil:
		return nil
	case err != nil:
		d.warnf("the drift of kind %s is not checked: %v", n.Kind, err)
	case n.member.content == nil:
		d.warnf("the drift of %s %s is not checked: its record there cannot be read", n.ID.Short(), where(n.Namespace))
		return nil
	}
	return object
}

func (d *drawing) concealLive(redactor *manifest.Redactor, id manifest.ID) {
	if secret, _ := d.view.whole(id, "v1"); secret != nil { // liveCopy and the node itself report what cannot be read
		redactor.Add(&unstructured.Unstructured{Object: objectfields.Of(secret)})
	}
}

// isAutoscaled reports whether an apply would leave a workload's replicas to an autoscaler: one in the manifest, or
// any in the cluster. Once the autoscaler is gone, the count that it left behind is drift.
func (d *drawing) isAutoscaled(n *node, replicas drift.Field) bool {
	scales := func(autoscaler map[string]any) bool { return autoscalerLinks(autoscaler, n.Namespace)[0].to == n.ID }
	for _, other := range d.nodes {
		inManifest := other.member != nil && other.ID.GroupKind() == kinds.HorizontalPodAutoscaler && other.Namespace == n.Namespace
		if inManifest && scales(other.fields()) {
			return true
		}
	}
	live, err := d.view.list(kinds.HorizontalPodAutoscaler, n.Namespace)
	if err != nil {
		// A user who may not list autoscalers has only the record and the field's manager to go by.
		return n.member.autoscaled || replicas.ByAutoscaler
	}
	return slices.ContainsFunc(live, func(autoscaler mirror.Object) bool { return scales(objectfields.Of(autoscaler)) })
}

func encode(redactor *manifest.Redactor, value any) json.RawMessage {
	if value == nil {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(objectdiff.Concealed(redactor.Text, value)) // what was decoded from JSON encodes
	return bytes.TrimSpace(text.Bytes())
}
