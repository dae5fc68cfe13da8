package release

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// The marker on a pod template is random, so it says nothing of any value. Once placed it is carried forward,
// with or without the option, since to remove it would restart the pods too.
const (
	restartAnnotation = "landfall.dev/config-revision"
	restartMarkerPath = `spec.template.metadata.annotations.landfall\.dev/config-revision`
)

func (it *item) rolls() bool {
	return it.is(deploymentKind) || it.is(statefulSetKind) || it.is(daemonSetKind)
}

// keepRestartMarker prefers the record's marker to the live one: a killed run may have changed the
// configuration and not yet the workload.
func (r *run) keepRestartMarker(it *item) error {
	// A rollback takes the marker of its target, unless it repeats one that may have placed its own.
	carriesOver := r.undo == nil || r.failed == nil && targetOf(r.ledger.latest.Head) == r.undo.target.Number
	if last := r.ledger.entry(it.id); carriesOver && it.restores == nil && it.rolls() && last != nil {
		return it.setRestartMarker(gjson.GetBytes(last.Manifest, restartMarkerPath).Str)
	}
	return nil
}

func (r *run) placeRestartMarkers(items []*item) error {
	changed := map[manifest.ID]bool{}
	for _, it := range items {
		if it.pending() && (it.is(configMapKind) || it.is(secretKind)) {
			it.changedKeys = r.findChangedKeys(it)
			changed[it.id] = r.options.RestartOnConfigChange && (len(it.changedKeys) > 0 || r.isNewConfig(it))
		}
	}
	// An automatic rollback brings back the earlier marker, and with it the pods that read the earlier values.
	if r.failed != nil {
		return nil
	}
	for _, it := range items {
		if !it.rolls() || it.live == nil || it.restores != nil {
			continue
		}
		marker := ""
		if last := r.ledger.entry(it.id); r.undo == nil && (last == nil || last.Manifest == nil) {
			marker = gjson.GetBytes(it.live.raw, restartMarkerPath).Str
		}
		if cause, ok := it.firstUseOf(changed); ok {
			r.info(it.id, "restarting, because %s changed", cause.Short())
			marker, it.step = strings.ToLower(rand.Text()[:12]), unchecked
		}
		if err := it.setRestartMarker(marker); err != nil {
			return err
		}
	}
	return nil
}

func (it *item) firstUseOf(changed map[manifest.ID]bool) (manifest.ID, bool) {
	var spec corev1.PodSpec
	if json.Unmarshal([]byte(it.get("spec.template.spec").Raw), &spec) != nil {
		return manifest.ID{}, false // the server will say what is wrong with it
	}
	for _, reference := range podspec.References(&spec) {
		if id := (manifest.ID{Kind: reference.Kind, Namespace: it.id.Namespace, Name: reference.Name}); changed[id] && reference.Use != podspec.Pull {
			return id, true
		}
	}
	return manifest.ID{}, false
}

// isNewConfig reports whether a ConfigMap or Secret is created, other than as a repair of one that someone deleted.
func (r *run) isNewConfig(it *item) bool {
	last := r.ledger.entry(it.id)
	return it.live == nil && (last == nil || !bytes.Equal(last.Manifest, it.entry.Manifest))
}

// findChangedKeys lists the keys of a live ConfigMap or Secret that the write adds, changes or removes.
func (r *run) findChangedKeys(it *item) (keys []string) {
	if it.live == nil {
		return nil
	}
	isPredecessor := r.predecessors(it)
	_, others := ownership.Partition(it.liveManagers(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == r.owner.Manager() || isPredecessor != nil && isPredecessor(entry)
	})
	reverted, _ := r.findEdits(it)
	theirs := ownership.Fields(others...).RecursiveDifference(ownership.Set(reverted...))
	for _, field := range []string{"data", "binaryData"} {
		wanted, live := it.get(field).Map(), gjson.GetBytes(it.live.raw, field).Map()
		for key, value := range wanted {
			text := value.Str
			if it.is(secretKind) || field == "binaryData" { // base64 may be wrapped in a file
				text = strings.Join(strings.Fields(text), "")
			}
			if current, ok := live[key]; !ok || current.Str != text {
				keys = append(keys, strings.Clone(key))
			}
		}
		for key := range live {
			if _, ok := wanted[key]; !ok && !theirs.Has(ownership.Path(field, key)) {
				keys = append(keys, strings.Clone(key))
			}
		}
	}
	slices.Sort(keys)
	return keys
}

func (it *item) setRestartMarker(marker string) (err error) {
	if marker == "" || !it.get("spec.template.metadata").IsObject() {
		return nil
	}
	if annotations := it.get("spec.template.metadata.annotations"); annotations.Type != gjson.Null && !annotations.IsObject() {
		return nil
	}
	it.entry.Manifest, err = edited(it.entry.Manifest, func(u *unstructured.Unstructured) error {
		if it.get("spec.template.metadata.annotations").Type == gjson.Null {
			unstructured.RemoveNestedField(u.Object, "spec", "template", "metadata", "annotations")
		}
		return unstructured.SetNestedField(u.Object, marker, "spec", "template", "metadata", "annotations", restartAnnotation)
	})
	return err
}
