package write

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// helmManager is the field manager of the helm command.
const helmManager = "helm"

// Disown takes the release's mark off a live object, and changes nothing that a controller would act on. With toHelm, the
// object gets the marks of the Helm release of the same name, and Helm gets the release's fields, so that its next upgrade
// meets no conflict.
func (w *Writer) Disown(ctx context.Context, id manifest.ID, lookup *plan.Lookup, toHelm bool) error {
	t := NewTask(plan.Write{Object: plan.Object{Entry: record.Entry{ID: id}, Resource: lookup.Resource}, Manager: w.Owner.Manager()})
	changed := marks{Annotations: map[string]*string{}}
	options := kube.WriteOptions{FieldManager: restoreManager}
	if toHelm {
		changed = marks{Annotations: w.Owner.HelmMarks(), Labels: map[string]*string{"app.kubernetes.io/managed-by": new("Helm")}}
		options.FieldManager = helmManager
	}
	changed.Annotations[ownership.MarkAnnotation] = nil
	_, err := t.retryOnConflict(ctx, lookup.Live, func(live *plan.Live) (*plan.Live, error) {
		if ownership.Marked(live) != w.Owner {
			return live, nil
		}
		managers := slices.Clone(live.ManagedFields)
		if i := slices.IndexFunc(managers, t.isOurs); i >= 0 && toHelm {
			managers[i].Manager = helmManager
		}
		patch, err := metadataPatch(live, managers, changed)
		if err != nil {
			return nil, err
		}
		return live, w.WriteObject(ctx, func(ctx context.Context) error {
			_, err := t.patchForMetadata(ctx, types.MergePatchType, patch, options)
			return err
		})
	})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
