package graph

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/conceal"
	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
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

// Drift is a field in which a live object differs from the release's manifest, or an object that is missing.
type Drift struct {
	Object manifest.ID `json:"object"`
	// Path is as in spec.template.spec.containers[name=app].image. It is empty for a missing object, whose Type is Removed.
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

// driftedField is a Drift whose values are yet to be redacted.
type driftedField struct {
	Drift
	wanted, live any
}

func (f driftedField) equal(other driftedField) bool { return reflect.DeepEqual(f, other) }

// addDrift compares each member with its live object. Package drift says what counts.
func (d *drawing) addDrift() {
	d.drift = []driftedField{}
	for _, n := range d.nodes {
		if n.member != nil && !n.member.leftover {
			fields := d.driftOf(n)
			n.Drifted = len(fields) > 0
			d.drift = append(d.drift, fields...)
		}
	}
}

func (d *drawing) driftOf(n *node) []driftedField {
	live := d.liveCopy(n)
	switch {
	case n.object == nil && n.Health == health.Missing:
		return []driftedField{{Drift: Drift{Object: n.ID, Type: Removed}}}
	case n.object == nil && (n.Health == health.Healthy || n.Health == health.Failed):
		return nil // It is a Job that has had its run, and is meant to be gone.
	case live == nil:
		d.unchecked = append(d.unchecked, n.ID)
		return nil
	}
	var fields []driftedField
	// A finalizer keeps a deleted object in place for a while. A run under way may be replacing it, and a Job's TTL deletes it.
	if deleted := live.GetDeletionTimestamp(); deleted != nil && !d.inventory.pending && n.ID.GroupKind() != kinds.Job {
		change := Drift{Object: n.ID, Path: "metadata.deletionTimestamp", Type: Added}
		fields = append(fields, driftedField{Drift: change, live: deleted.UTC().Format(time.RFC3339)})
	}
	for _, field := range drift.Compare(n.member.recorded().Object, objectfields.Of(live)) {
		if field.Path == "spec.replicas" && d.isAutoscaled(n, field) {
			continue
		}
		change := driftedField{Drift: Drift{Object: n.ID, Path: field.Path, By: field.By, At: field.At}}
		change.Type = changeType(field.Wanted != nil, field.Live != nil)
		if n.ID.GroupKind() != kinds.Secret {
			change.wanted, change.live = field.Wanted, field.Live
		}
		fields = append(fields, change)
	}
	return fields
}

// shownDrift redacts the values. It leaves them out if there was an error in reading the secrets that they may hold.
func (d *drawing) shownDrift(hide func() conceal.Concealer, secretsErr error) []Drift {
	shown := make([]Drift, len(d.drift))
	for i, field := range d.drift {
		shown[i] = field.Drift
		if secretsErr != nil {
			d.warnf("drifted values are withheld, since the Secrets that they may hold cannot be read: %v", secretsErr)
			continue
		}
		keys := drift.Keys(field.Path)
		shown[i].Manifest, shown[i].Live = encode(hide().Value(keys, field.wanted)), encode(hide().Value(keys, field.live))
	}
	return shown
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

func encode(value any) json.RawMessage {
	if value == nil {
		return nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // what was decoded from JSON encodes
	return bytes.TrimSpace(text.Bytes())
}
