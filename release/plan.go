package release

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// plan looks at the live objects of items whose kinds are served, settles those that the record proves unchanged,
// and prepares the rest for writing.
func (r *run) plan(ctx context.Context, items []*item) error {
	r.options.Concurrency = fittingAtOnce(r.items, r.options.Concurrency)
	groups := groupsOf(items)
	looking, lookCtx := errgroup.WithContext(ctx)
	looking.Go(func() error { return r.observe(lookCtx, groups) })
	var autoscalers liveAutoscalers
	looking.Go(func() (err error) {
		autoscalers, err = r.listAutoscalers(lookCtx, items)
		return err
	})
	looking.Go(func() error { return r.ledger.load(lookCtx) })
	if err := looking.Wait(); err != nil {
		return err
	}
	r.noteAutoscalers(items, autoscalers)
	if err := r.learnJobEnds(ctx, items); err != nil {
		return err
	}
	for _, it := range items {
		if r.goesWithItsContainer(it) {
			it.live, it.checkFrom = nil, max(it.checkFrom, stageFoundation+1)
		}
		it.step, it.existed = unchecked, it.live != nil
		if err := r.keepRestartMarker(it); err != nil {
			return err
		}
		r.settleIfProven(it)
	}
	if err := r.fetchDoubtful(ctx, groups); err != nil {
		return err
	}
	if err := r.placeRestartMarkers(items); err != nil {
		return err
	}
	if err := r.fetchDoubtful(ctx, groups); err != nil {
		return err
	}
	var faults manifest.Errors
	for _, it := range items {
		if !it.pending() {
			continue
		}
		if err := gather(&faults, r.explainOrRefuse(it, r.prepare(it))); err != nil {
			return err
		}
	}
	return joinFaults(faults)
}

// prepare readies an item that may need writing, and warns of what the write would overwrite.
func (r *run) prepare(it *item) error {
	if err := r.claim(it); err != nil {
		return err
	}
	if err := r.keepNewerCRD(it); err != nil || !it.pending() {
		return err
	}
	r.revertEdits(it)
	return r.warnOfHandChanges(it)
}

// fingerprint changes whenever anyone may have changed what the release applied. Field managers alone miss two things:
// a list whose items were only reordered, and a Secret's data that was written as stringData. The generation shows
// those, or without one the resource version, unless the kind has a status that would keep changing it.
func (r *run) fingerprint(it *item, live *snapshot) string {
	version := strconv.FormatInt(live.Generation, 10)
	if live.Generation == 0 && (!it.resource.HasSubresource("status") || it.is(serviceKind)) {
		version = live.ResourceVersion
	}
	return ownership.Fingerprint(live.ManagedFields, r.owner.Manager(), version)
}

// settleIfProven settles an item that was applied just as it is now, if nobody has touched its fields since.
func (r *run) settleIfProven(it *item) {
	if it.restores != nil || r.settleIfJobEnded(it) {
		return
	}
	last, live := r.ledger.entry(it.id), it.live
	if last == nil || live == nil || live.DeletionTimestamp != nil || live.UID != last.UID || last.Fields == "" ||
		last.Autoscaled != it.entry.Autoscaled || !bytes.Equal(last.Manifest, it.entry.Manifest) ||
		last.Fields != r.fingerprint(it, live) || ownership.Of(live) != r.owner {
		return
	}
	// These two options remove fields of other managers, which the fingerprint does not cover.
	if added, _ := r.findEdits(it); len(added) > 0 || r.options.Adopt && r.predecessors(it) != nil {
		return
	}
	it.entry, it.step, it.action = *last, settled, rollout.Unchanged
}

// claim decides whether the release may have the object, and notes how it came by it.
func (r *run) claim(it *item) error {
	it.entry.UID, it.entry.Fields, it.entry.Job, it.entry.Running = "", "", "", false
	it.entry.Since, it.entry.Adopted, it.entry.Before = r.ledger.nextNumber(), false, nil
	last, live := r.ledger.entry(it.id), it.live
	if it.restores != nil {
		it.takeover = func(entry metav1.ManagedFieldsEntry) bool { return isRemoval(entry) || r.isOwnUpdate(entry) }
		return nil
	}
	if live == nil || live.DeletionTimestamp != nil {
		it.action = rollout.Created
		it.inherit(last)
		return nil
	}
	it.action, it.entry.UID = rollout.Configured, live.UID
	it.entry.Running = last != nil && last.Running && last.UID == live.UID && bytes.Equal(last.Manifest, it.entry.Manifest)
	owner := ownership.Of(live)
	if foreign := owner != r.owner && owner != (ownership.Owner{}); foreign {
		if !r.options.Adopt || r.failed != nil {
			return it.fault("", ReasonOwned, "belongs to %s; --adopt would take it over", owner)
		}
		if owner.Helm {
			r.warn(it.id, "taken from %s; 'helm uninstall' would still delete it, and 'helm upgrade' change it", owner)
		} else {
			r.warn(it.id, "taken from %s", owner)
		}
	}
	r.warnOfGitOps(it)
	it.takeover = r.predecessors(it)

	// A run that was killed between the takeover and the apply has left its entry and no mark.
	touched := owner == r.owner || owner == (ownership.Owner{}) && ownership.Applied(live.ManagedFields, r.owner.Manager()) != nil
	switch {
	case r.ledger == nil:
	case touched && last != nil:
		it.inherit(last)
	case touched && it.id == r.ledger.createdNamespace:
		it.action = rollout.Created
	default:
		return it.adopt()
	}
	return nil
}

func (it *item) inherit(last *record.Entry) {
	if last != nil {
		it.entry.Since, it.entry.Adopted, it.entry.Before = last.Since, last.Adopted, last.Before
	}
}

// adopt keeps the live object as it is now, with its field managers, for a rollback to put back.
func (it *item) adopt() error {
	before, err := it.live.content(it.gvk)
	if err != nil {
		return fmt.Errorf("%s: %w", it.id.Short(), err)
	}
	before.SetUID(it.live.UID)
	before.SetManagedFields(it.live.ManagedFields)
	unstructured.RemoveNestedField(before.Object, "metadata", "annotations", "deployment.kubernetes.io/revision")
	unstructured.RemoveNestedField(before.Object, "metadata", "annotations", "deprecated.daemonset.template.generation")
	it.entry.Adopted = true
	it.entry.Before, err = json.Marshal(before.Object)
	return err
}

// predecessors picks the managers whose fields are to become ours, so that a field that the file lacks leaves the
// cluster. It returns nil if the object has none.
func (r *run) predecessors(it *item) func(metav1.ManagedFieldsEntry) bool {
	owner := ownership.Of(it.live)
	_, clientSide := it.live.Annotations[corev1.LastAppliedConfigAnnotation]
	isPredecessor := func(entry metav1.ManagedFieldsEntry) bool {
		switch {
		case entry.Subresource != "" || entry.Manager == r.owner.Manager() && ownership.IsLandfall(entry):
			return false
		case ownership.IsLandfall(entry), r.isOwnUpdate(entry), entry.Manager == "kubectl-client-side-apply":
			return true
		case entry.Operation == metav1.ManagedFieldsOperationUpdate && clientSide &&
			ownership.Fields(entry).Has(ownership.Path("metadata", "annotations", corev1.LastAppliedConfigAnnotation)):
			return true // client-side apply under another name, or kubectl create --save-config
		}
		// People remove Helm's label and annotations by hand before they move an object, which leaves its fields.
		return (owner.Helm || r.options.Adopt) && ownership.IsHelm(entry)
	}
	if !slices.ContainsFunc(it.managedFields(), isPredecessor) {
		return nil
	}
	return isPredecessor
}

// isOwnUpdate recognises the entry that is left if a run is killed while it writes an object with repeated keys.
func (r *run) isOwnUpdate(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == r.owner.Manager() && entry.Operation == metav1.ManagedFieldsOperationUpdate
}
