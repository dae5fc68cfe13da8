package plan

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// The restart marker is an annotation on a pod template, whose change rolls the pods. It is random, so it gives no
// Secret's value away. Once placed it is carried forward, with or without the option: to remove it would roll the pods too.
const (
	restartAnnotation = "landfall.dev/config-revision"
	restartMarkerPath = `spec.template.metadata.annotations.landfall\.dev/config-revision`
)

// keepRestartMarker carries over the record's marker, and not the live one: a killed run may have changed the
// configuration and not yet the workload.
func (p *planner) keepRestartMarker(w *Write) error {
	last := p.History.Entry(w.ID)
	if last == nil || w.Restores != nil || !kinds.RollsOut(w.ID.GroupKind()) {
		return nil
	}
	// A rollback takes its target's marker, which brings back the pods that read the earlier values.
	// The exception is a rollback that repeats one, since that may have placed a marker of its own.
	if p.isRollback() && !p.repeatsRollback() {
		return nil
	}
	return w.setRestartMarker(gjson.GetBytes(last.Manifest, restartMarkerPath).Str)
}

// repeatsRollback reports whether the latest revision went to the same target, and is not itself being undone.
func (p *planner) repeatsRollback() bool {
	latest := p.History.Latest
	isUndone := p.isAutomaticRollback() && latest.Number == p.checkpoint.Failed
	return latest.RollbackTarget() == p.Target.Revision.Number && !isUndone
}

// placeRestartMarkers finds the ConfigMaps and Secrets that change, and gives the workloads that use them a new marker.
func (p *planner) placeRestartMarkers(writes []*Write) error {
	changed := map[manifest.ID]bool{}
	for _, w := range writes {
		if w.IsPending() && (w.Is(kinds.ConfigMap) || w.Is(kinds.Secret)) {
			w.ChangedKeys = p.findChangedKeys(w)
			if p.Options.RestartOnConfigChange && (len(w.ChangedKeys) > 0 || p.isNewConfig(w)) {
				changed[w.ID] = true
			}
		}
	}
	for _, w := range writes {
		if !kinds.RollsOut(w.ID.GroupKind()) || w.Live == nil || w.Restores != nil {
			continue
		}
		if last := p.History.Entry(w.ID); !p.isRollback() && (last == nil || last.Manifest == nil) {
			if err := w.setRestartMarker(w.Live.Get(restartMarkerPath).Str); err != nil {
				return err
			}
		}
		if cause, ok := w.firstUseOf(changed); ok {
			p.infof(w.ID, "restarting, because %s changed", cause.Short())
			w.Status, w.WithoutRestart = Unchecked, w.Manifest
			if err := w.setRestartMarker(p.RestartMarker); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Write) firstUseOf(changed map[manifest.ID]bool) (manifest.ID, bool) {
	if len(changed) == 0 {
		return manifest.ID{}, false
	}
	for _, reference := range w.references() {
		id := manifest.ID{Kind: reference.Kind, Namespace: w.ID.Namespace, Name: reference.Name}
		if changed[id] && reference.Use != podspec.Pull {
			return id, true
		}
	}
	return manifest.ID{}, false
}

// isNewConfig reports whether a ConfigMap or Secret is created, other than as a repair of one that someone deleted.
func (p *planner) isNewConfig(w *Write) bool {
	last := p.History.Entry(w.ID)
	return w.Live == nil && (last == nil || last.UID == "" || !bytes.Equal(last.Manifest, w.Manifest))
}

// findChangedKeys lists the keys of a live ConfigMap or Secret that the write adds, changes or removes.
func (p *planner) findChangedKeys(w *Write) (keys []string) {
	if w.Live == nil {
		return nil
	}
	predecessors := p.predecessors(w)
	_, others := ownership.Partition(w.LiveManagers(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == w.Manager || predecessors.includes(entry, w.Manager)
	})
	reverted, _ := p.findEdits(w)
	theirs := ownership.Fields(others...).RecursiveDifference(ownership.Set(reverted...))
	for _, field := range []string{"data", "binaryData"} {
		wanted, live := w.Get(field).Map(), w.Live.Get(field).Map()
		for key, value := range wanted {
			text := value.Str
			if w.Is(kinds.Secret) || field == "binaryData" { // A file may wrap base64 over several lines.
				text = strings.Join(strings.Fields(text), "")
			}
			// The keys are cloned because each would otherwise keep the text of all the data in memory.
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

// setRestartMarker does nothing with an empty marker, or with a template that the server will reject anyway.
func (w *Write) setRestartMarker(marker string) (err error) {
	if marker == "" || !w.Get("spec.template.metadata").IsObject() {
		return nil
	}
	annotations := w.Get("spec.template.metadata.annotations")
	if annotations.Type != gjson.Null && !annotations.IsObject() {
		return nil
	}
	w.Manifest, err = Edited(w.Manifest, func(workload *unstructured.Unstructured) error {
		if annotations.Type == gjson.Null {
			unstructured.RemoveNestedField(workload.Object, "spec", "template", "metadata", "annotations")
		}
		return unstructured.SetNestedField(workload.Object, marker, "spec", "template", "metadata", "annotations", restartAnnotation)
	})
	return err
}
