package write

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/rollout"
)

// DryRun has the server check a task's write. The task becomes Checked, or Done if the write would do nothing.
// The result is the object as it would be. It is nil unless it could be compared with a live one.
func (w *Writer) DryRun(ctx context.Context, t *Task) (*plan.Live, error) {
	result, err := w.dryRunAgainstLive(ctx, t)
	mayDiffer := err == nil && w.Previews || apierrors.IsInvalid(err)
	if mayDiffer && t.Takeover.IsNeeded() && t.Live != nil && t.checkHeadless() == nil {
		result, err = w.dryRunTakeover(ctx, t)
	}
	if apierrors.IsInvalid(err) {
		result, err = w.resolveClash(ctx, t, err)
	}
	recreates := t.needsRecreating(err)
	if recreates {
		err = w.checkRecreate(ctx, t)
	}
	if err != nil {
		return nil, err
	}
	t.Status = plan.Checked
	t.Note = ""
	if recreates {
		t.Action = rollout.Recreated
		return nil, nil
	}
	if w.Previews {
		t.Preview = result
	}
	t.noteTemplateChange(result)
	// A takeover or a restoration has to be written even if no value changes.
	if t.Live == nil || t.Takeover.IsNeeded() || t.Restores != nil {
		return nil, nil
	}
	same, err := t.compare(result)
	if same && sameFields(t.Live, result, t.Manager) {
		t.Status = plan.Done
		t.Fields = t.Fingerprint(t.Live, t.Manager)
	}
	return result, err
}

// dryRunAgainstLive tries to get a dry run and a live object of the same version, since only those can be compared.
func (w *Writer) dryRunAgainstLive(ctx context.Context, t *Task) (*plan.Live, error) {
	const mostTries = 3
	result, err := w.send(ctx, t, true)
	movedOn := func() bool { return err == nil && t.Live != nil && result.ResourceVersion != t.Live.ResourceVersion }
	for tries := 0; tries < mostTries && movedOn(); tries++ {
		err = w.refresh(ctx, t)
		if movedOn() {
			result, err = w.send(ctx, t, true)
		}
	}
	return result, err
}

func sameFields(a, b *plan.Live, manager string) bool {
	first, second := ownership.Applied(a.ManagedFields, manager), ownership.Applied(b.ManagedFields, manager)
	if first == nil || second == nil {
		return first == second // An object with nothing but a name gets no managedFields entry.
	}
	return ownership.Fields(*first).Equals(ownership.Fields(*second))
}
