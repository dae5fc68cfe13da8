package release

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
)

// mostListed is how many fields or images one message names.
const mostListed = 5

func listSome(names []string, what string) string {
	if len(names) > mostListed {
		names = append(names[:mostListed:mostListed], fmt.Sprintf("%d more %s", len(names)-mostListed, what))
	}
	return strings.Join(names, ", ")
}

// announceTarget says what a rollback is going back to, before anything is written.
func (r *run) announceTarget() {
	target := r.undo.target
	for _, it := range r.items {
		if path := podspec.SpecPath(it.id.GroupKind()); path != nil {
			if images := podspec.Images(it.get(strings.Join(path, ".")).Raw); len(images) > 0 {
				r.info(it.id, "revision %d has %s", target.Number, listSome(images, "images"))
			}
		}
	}
	if rollback, ok := rolledAwayBy(r.ledger.heads, target.Number); ok && r.failed == nil {
		r.warn(manifest.ID{}, "revision %d was itself rolled away from, by revision %d (%s); --to chooses another", target.Number, rollback.Number, rollback.Description)
	}
}

// warnOfHandChanges lists what someone has changed since the latest revision, and a rollback is about to overwrite.
func (r *run) warnOfHandChanges(it *item) error {
	last := r.ledger.entry(it.id)
	if r.undo == nil || it.restores != nil || it.live == nil || it.live.raw == nil {
		return nil
	}
	live, err := decode(it.live.raw)
	if err != nil {
		return err
	}
	live.SetGroupVersionKind(it.gvk)
	wanted, err := decode(it.entry.Manifest)
	if err != nil {
		return err
	}
	// Kubernetes records no manager for a field that was removed or a list that was reordered.
	byNobody := map[string]bool{}
	if last != nil && last.Fields != "" && last.Manifest != nil && last.APIVersion == it.entry.APIVersion {
		applied, err := decode(last.Manifest)
		if err != nil {
			return err
		}
		for _, field := range drift.Compare(applied.Object, live.Object) {
			byNobody[field.Path] = field.By == ""
		}
	}
	for _, field := range drift.Compare(wanted.Object, live.Object) {
		switch {
		case field.Wanted == nil && field.ByOutsider && it.takesOverFrom(field.By):
			r.warn(it.id, "the rollback removes %s, which %q added", field.Path, field.By)
		case field.Wanted == nil, field.Path == "spec.replicas" && (it.entry.Autoscaled || field.ByAutoscaler):
		case field.ByOutsider:
			it.warnedOfFields = true
			r.warn(it.id, "the rollback overwrites %s, which %q changed%s", field.Path, field.By, fromTo(field))
		case byNobody[field.Path] && field.Live == nil:
			r.warn(it.id, "the rollback restores %s, which someone removed", field.Path)
		case byNobody[field.Path]:
			r.warn(it.id, "the rollback overwrites %s, which someone changed%s", field.Path, fromTo(field))
		}
	}
	return nil
}

func (it *item) takesOverFrom(manager string) bool {
	return it.takeover != nil && slices.ContainsFunc(it.live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager && it.takeover(entry)
	})
}

// fromTo shows both values of a number or an image. Any other text may be a password that someone pasted in.
func fromTo(field drift.Field) string {
	if _, isNumber := field.Live.(int64); isNumber {
		return fmt.Sprintf(": %v becomes %v", field.Live, field.Wanted)
	}
	if strings.HasSuffix(field.Path, "].image") {
		return fmt.Sprintf(": %q becomes %q", field.Live, field.Wanted)
	}
	return ""
}

// warnOfGitOps names the controller that will fight over an object that Landfall is about to write for the first time.
func (r *run) warnOfGitOps(it *item) {
	if slices.ContainsFunc(it.live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == r.owner.Manager() }) {
		return
	}
	if controller := ownership.GitOpsOwner(it.live); controller != "" {
		r.warn(it.id, "it is managed by %s, which may undo this change or delete the object; take it out of that first", controller)
	}
}
