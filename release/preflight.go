package release

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

func (r *run) preflights() bool { return !r.options.SkipPreflight || r.options.DryRun }

// preflight dry-runs every unchecked item that can be, whatever its stage, before the stage now is written.
func (r *run) preflight(ctx context.Context, now stage) error {
	if !r.preflights() {
		return nil
	}
	due := r.where(func(it *item) bool {
		return it.step == unchecked && it.checkFrom <= now && !r.awaitsNamespace(it) && (it.live == nil || it.live.DeletionTimestamp == nil)
	})
	pending, mayStartServers := map[*item]stage{}, r.mayStartServers()
	for _, it := range r.where((*item).pending) {
		pending[it] = it.stage
	}
	err := each(ctx, r, due, func(ctx context.Context, it *item) error {
		return r.explainOrRefuse(it, r.persist(ctx, it, func() error {
			err := r.check(ctx, it)
			if err == nil {
				return nil
			}
			if isWebhookDown(err) && mayStartServers && it.stage > stageFoundation && it.stage < stageLate {
				it.checkFrom, it.note = stageLate, "not checked: "+serverMessage(err)
				return nil
			}
			for _, needed := range r.prerequisites(it, err) {
				if written, ok := pending[needed]; ok && written < it.stage {
					it.checkFrom, it.note = written+1, "not checked: it needs "+needed.id.Short()+" to be written first"
					return nil
				}
			}
			return err
		}))
	})
	for _, it := range due { // only now, since the checks read each other's stages
		it.stage = max(it.stage, it.checkFrom)
	}
	return err
}

// check dry-runs one item, and settles it if the write would do nothing.
func (r *run) check(ctx context.Context, it *item) error {
	result, err := r.send(ctx, it, true)
	// The object moved on between our look at it and the dry run, so the two cannot be compared.
	for tries := 0; err == nil && it.live != nil && result.ResourceVersion != it.live.ResourceVersion && tries < 3; tries++ {
		if err = r.refresh(ctx, it); err == nil && it.live != nil && result.ResourceVersion != it.live.ResourceVersion {
			result, err = r.send(ctx, it, true)
		}
	}
	if it.takeover != nil && it.live != nil && r.checkHeadless(it) == nil && (err == nil && r.previews || apierrors.IsInvalid(err)) {
		result, err = r.rehearseTakeover(ctx, it)
	}
	if apierrors.IsInvalid(err) {
		result, err = r.resolveClash(ctx, it, err)
	}
	if r.mayRecreate(it, err) {
		if err = r.checkRecreate(ctx, it); err == nil {
			it.action, it.step, it.note = rollout.Recreated, checked, ""
		}
		return err
	}
	if err != nil {
		return err
	}
	if it.step, it.note = checked, ""; r.previews {
		it.preview = result
	}
	it.noteTemplateChange(result)
	if it.live == nil || it.takeover != nil || it.restores != nil {
		return nil
	}
	same, err := sameContent(it, it.live, result)
	if same {
		it.concludeUnchanged()
		if sameFields(it.live, result, r.owner.Manager()) {
			it.step, it.entry.Fields = settled, r.fingerprint(it, it.live)
		}
	}
	if r.previews && !same && it.is(configMapKind) {
		it.entry.Manifest = nil // it can be large, and the diff is made from the preview
	}
	if r.options.DryRun {
		r.reportTakenFields(it, result)
		r.reportUnusedTemplate(it)
	}
	return err
}

// concludeUnchanged leaves alone the Namespace that this run had to create before it could take the lock.
func (it *item) concludeUnchanged() {
	if it.action == rollout.Configured {
		it.action = rollout.Unchanged
	}
}

func sameContent(it *item, a, b *snapshot) (bool, error) {
	first, firstErr := a.content(it.gvk)
	second, secondErr := b.content(it.gvk)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return false, fmt.Errorf("%s: %w", it.id.Short(), err)
	}
	return reflect.DeepEqual(first.Object, second.Object), nil
}

func sameFields(a, b *snapshot, manager string) bool {
	first, second := ownership.Applied(a.ManagedFields, manager), ownership.Applied(b.ManagedFields, manager)
	if first == nil || second == nil {
		return first == second // an object with nothing but a name gets no entry
	}
	return ownership.Fields(*first).Equals(ownership.Fields(*second))
}

// noteUnchecked says, at the end of a dry run, which items the server could not look at.
func (r *run) noteUnchecked() {
	unseen := r.where(func(it *item) bool { return it.step <= unchecked })
	for _, it := range unseen {
		if it.step == unserved {
			it.action, it.note = rollout.Created, "not checked: the cluster does not serve its kind yet"
		} else if it.note == "" {
			it.note = "not checked: its namespace does not exist yet, or it is still being deleted"
		}
	}
	if len(unseen) > 0 {
		first := unseen[slices.IndexFunc(unseen, func(it *item) bool { return it.note != "" })]
		r.warn(first.id, "%s (%d in all were not checked by the server)", first.note, len(unseen))
	}
}

func (r *run) writeOptions(it *item, dryRun bool) kube.WriteOptions {
	return kube.WriteOptions{FieldManager: r.owner.Manager(), DryRun: dryRun, Warn: func(message string) { r.warn(it.id, "%s", message) }}
}
