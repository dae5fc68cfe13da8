package release

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// maxConflicts bounds the retries of a write that is pinned to what we last saw of the object.
const maxConflicts = 10

// converge takes the items into the cluster, stage by stage.
func (r *run) converge(ctx context.Context) error {
	var faults manifest.Errors
	if err := gather(&faults, r.plan(ctx, r.where(func(it *item) bool { return it.resource != nil }))); err != nil {
		return err
	}
	r.scheduleUnserved(ctx)
	for now := range stageCount {
		if len(faults) == 0 {
			if err := gather(&faults, r.admit(ctx, now)); err != nil {
				return err
			}
		}
		// Faults that took until the deadline to show are reported, though no time is left to look for more.
		if err := gather(&faults, r.preflight(ctx, now)); err != nil && (len(faults) == 0 || !errors.Is(err, context.DeadlineExceeded)) {
			return err
		}
		if len(faults) > 0 {
			return joinFaults(faults)
		}
		// Which pods are replaced shows in the dry runs, and without those only once all is written.
		if now == stageFoundation && r.preflights() {
			if err := r.warnOfStalePods(ctx); err != nil || r.options.DryRun {
				return err
			}
		}
		if err := r.writeStage(ctx, now); err != nil {
			return err
		}
	}
	if r.preflights() {
		return nil
	}
	return r.warnOfStalePods(ctx)
}

// scheduleUnserved decides when to wait for each kind that is not served yet. If nothing in the input could
// register it, that is before the first write.
func (r *run) scheduleUnserved(ctx context.Context) {
	mayStartServers := r.mayStartServers()
	for _, it := range r.where(func(it *item) bool { return it.resource == nil }) {
		switch {
		case r.definition(it) != nil:
			it.checkFrom = stageFoundation + 1
		case mayStartServers || r.undo != nil || r.isAPIBroken(ctx, it):
			it.stage, it.checkFrom = stageLate, stageLate
		}
	}
}

// admit brings in the items whose kinds should be served by now.
func (r *run) admit(ctx context.Context, now stage) error {
	due := r.where(func(it *item) bool { return it.step == unserved && it.checkFrom <= now })
	if len(due) == 0 {
		return nil
	}
	if r.options.DryRun {
		var faults manifest.Errors
		for _, it := range due {
			faults = append(faults, it.unknownKind()...)
		}
		return faults
	}
	if err := r.awaitKinds(ctx, due); err != nil {
		return err
	}
	due = slices.DeleteFunc(due, func(it *item) bool { return it.resource == nil })
	for _, it := range due {
		if err := r.correctScope(it); err != nil {
			return err
		}
	}
	r.ledger.intentStale()
	return r.plan(ctx, due)
}

func (r *run) writeStage(ctx context.Context, now stage) error {
	due := r.where(func(it *item) bool { return it.stage == now && it.pending() })
	// Objects that need no writing are followed from their stage on, as if they had been written in it.
	idle := r.where(func(it *item) bool { return it.stage == now && !it.pending() && it.refusal == nil })
	if len(due) > 0 {
		if err := r.recordIntent(ctx); err != nil {
			return err
		}
	}
	var ids []manifest.ID
	for _, it := range slices.Concat(due, idle) {
		if it.entry.Job == "" {
			ids = append(ids, it.id)
		}
	}
	if err := r.follower.Watch(ctx, ids...); err != nil {
		return err
	}
	for _, it := range idle {
		r.follow(it, it.live)
	}
	err := each(ctx, r, due, func(ctx context.Context, it *item) error {
		return r.explainOrRefuse(it, r.persist(ctx, it, func() error { return r.put(ctx, it) }))
	})
	if err != nil {
		return err
	}
	return r.recordStartedJobs(ctx, due)
}

func (r *run) follow(it *item, written *snapshot) {
	if it.entry.Job != "" {
		r.follower.Report(rollout.Event{Type: rollout.EventAction, Object: it.id, Action: it.action})
		return
	}
	r.follower.Add(rollout.Target{
		ID: it.id, APIVersion: it.entry.APIVersion, Action: it.action,
		UID: written.UID, Generation: written.Generation, ResourceVersion: written.ResourceVersion,
	})
}

// put writes one item, and hands it to the follower.
func (r *run) put(ctx context.Context, it *item) error {
	if err := r.awaitDeletion(ctx, it); err != nil {
		return err
	}
	var result *snapshot
	var err error
	if it.action != rollout.Recreated {
		result, err = r.apply(ctx, it)
	}
	if apierrors.IsInvalid(err) {
		if _, err = r.resolveClash(ctx, it, err); err == nil {
			result, err = r.apply(ctx, it)
		}
	}
	if it.action == rollout.Recreated || r.mayRecreate(it, err) {
		result, err = r.recreate(ctx, it)
	}
	if err == nil && it.restores != nil {
		result, err = r.handBack(ctx, it, result)
	}
	if err != nil {
		return err
	}
	if it.live != nil {
		r.reportTakenFields(it, result)
		it.noteTemplateChange(result)
		r.reportUnusedTemplate(it)
		if it.step == unchecked && it.live.raw != nil && result.raw != nil {
			if same, err := sameContent(it, it.live, result); err == nil && same {
				it.concludeUnchanged()
			}
		}
	}
	it.entry.UID, it.entry.Fields = result.UID, r.fingerprint(it, result)
	it.entry.Running = it.is(jobKind)
	it.step, it.writtenAt = settled, time.Now()
	r.follow(it, result)
	return nil
}

func (r *run) apply(ctx context.Context, it *item) (result *snapshot, err error) {
	for range maxConflicts {
		err = r.write(ctx, func(ctx context.Context) (err error) {
			r.wrote.Store(true)
			if err = r.takeOver(ctx, it); err == nil {
				result, err = r.send(ctx, it, false)
			}
			return err
		})
		if !apierrors.IsConflict(err) {
			break
		}
		if err := r.refresh(ctx, it); err != nil {
			return nil, err
		}
	}
	return result, err
}

// send makes one server-side apply. It asks for the whole result only if that will be looked at.
func (r *run) send(ctx context.Context, it *item, dryRun bool) (*snapshot, error) {
	body, err := r.body(it, !dryRun)
	if err != nil {
		return nil, it.fault("spec", "", "spec must be a map")
	}
	if err := r.checkHeadless(it); err != nil {
		return nil, err
	}
	if it.hasRepeats {
		return r.sendWithRepeats(ctx, it, body, dryRun)
	}
	options := r.writeOptions(it, dryRun)
	if r.previews || it.live != nil && it.step == unchecked {
		return kube.Patch[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, types.ApplyYAMLPatchType, body, options)
	}
	return patchMetadata(ctx, it, types.ApplyYAMLPatchType, body, options)
}

func patchMetadata(ctx context.Context, it *item, patchType types.PatchType, patch json.RawMessage, options kube.WriteOptions) (*snapshot, error) {
	result, err := kube.Patch[metav1.PartialObjectMetadata](ctx, it.resource, it.id.Namespace, it.id.Name, patchType, patch, options)
	if err != nil {
		return nil, err
	}
	return &snapshot{ObjectMeta: result.ObjectMeta}, nil
}

// awaitDeletion waits out an object that is being deleted: a write to it would succeed and then vanish with it.
func (r *run) awaitDeletion(ctx context.Context, it *item) error {
	if it.live == nil || it.live.DeletionTimestamp == nil {
		return nil
	}
	r.info(it.id, "waiting for its deletion to finish")
	return it.awaitGone(ctx)
}

func (it *item) awaitGone(ctx context.Context) error {
	err := awaitGone(ctx, it.resource, it.id, it.live)
	if err == nil {
		it.live, it.takeover, it.seized = nil, nil, nil
	}
	return err
}

func (r *run) reportTakenFields(it *item, result *snapshot) {
	if it.restores != nil || it.warnedOfFields || it.live.UID != result.UID {
		return
	}
	taken := ownership.Taken(it.live.ManagedFields, result.ManagedFields, r.owner.Manager())
	if it.is(secretKind) {
		r.addTakenStringData(it, taken)
	}
	for _, manager := range slices.Sorted(maps.Keys(taken)) {
		if len(taken[manager]) > 0 {
			r.warn(it.id, "the file takes %s from %q", listSome(taken[manager], "fields"), manager)
		}
	}
}

// addTakenStringData adds the changed keys that others wrote as stringData, for which the server notes no conflict.
func (r *run) addTakenStringData(it *item, taken map[string][]string) {
	for _, entry := range it.liveManagers() {
		if entry.Manager == r.owner.Manager() {
			continue
		}
		theirs := ownership.Fields(entry)
		for _, key := range it.changedKeys {
			if path := ownership.Path("data", key); theirs.Has(path) && !slices.Contains(taken[entry.Manager], path.String()) {
				taken[entry.Manager] = append(taken[entry.Manager], path.String())
			}
		}
	}
}

func (it *item) noteTemplateChange(result *snapshot) {
	if it.live != nil && it.live.UID == result.UID && it.live.raw != nil && result.raw != nil {
		it.changesTemplate = gjson.GetBytes(it.live.raw, "spec.template").Raw != gjson.GetBytes(result.raw, "spec.template").Raw
	}
}

func (r *run) reportUnusedTemplate(it *item) {
	if it.changesTemplate && (it.is(replicaSetKind) || it.is(replicationControllerKind)) {
		r.warn(it.id, "its running pods keep the old template, so the verdict does not test the new one")
	}
}
