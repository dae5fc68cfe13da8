package release

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// The server has no code for "immutable", only these words. They are matched at the end of a message or the start
// of a refusal, where no value from the file can stand.
var immutableWords = regexp.MustCompile(`(?i)(immutable( when .immutable. is set| after creation)?|cannot change roleRef|may not change once set|` +
	`(may not|cannot|can not) be changed( in an update| once set)?)\.?$|` +
	`^Forbidden: (updates to .* are forbidden|pod updates may not change fields|spec is immutable after creation)`)

func isImmutable(cause metav1.StatusCause) bool { return immutableWords.MatchString(cause.Message) }

// mayRecreate reports whether err is about a field that cannot change, and the run is allowed to go round that.
// Any other fault of the object is left for checkRecreate to find.
func (r *run) mayRecreate(it *item, err error) bool {
	return r.allowsRecreate(it) && it.live != nil && slices.ContainsFunc(causes(err), isImmutable)
}

// Unasked, only an automatic rollback recreates, and only where nothing that ran before the failure goes with it.
func (r *run) allowsRecreate(it *item) bool {
	if it.restores != nil && r.undo == nil { // nor does a prune, to put an adopted object back
		return false
	}
	return r.options.Recreate || r.failed != nil && (it.is(configMapKind) || it.is(secretKind) || r.failed.created[it.id])
}

// checkRecreate makes sure that the live object may go, and that the server would take the new one.
func (r *run) checkRecreate(ctx context.Context, it *item) error {
	const refused = "a field that cannot change has changed, and "
	switch {
	case holdsData(it.id.GroupKind()):
		return it.fault("spec", ReasonImmutable, refused+"a %s is never recreated, since its data would go with it", it.id.Kind)
	case deletesClaims(it.id.GroupKind() == statefulSetKind, it.live):
		return it.fault("spec", ReasonImmutable, refused+"to recreate it would delete its claims; first set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain")
	case ownership.IsKept(it.live):
		return it.fault("spec", ReasonImmutable, refused+"it is marked %s, so it is not recreated", ownership.KeepMark(it.live))
	}
	doomed := &leftover{entry: it.entry, live: it.live}
	losses, err := r.findLosses(ctx, []*leftover{doomed}, true)
	if err != nil {
		return err
	}
	if loss, ok := losses[doomed]; ok {
		return it.fault("spec", ReasonImmutable, refused+"it is not recreated: %s", loss.reason)
	}
	// The server validates and admits an object before it looks for the name.
	if _, err := kube.Create(ctx, it.resource, new(json.RawMessage(it.entry.Manifest)), r.writeOptions(it, true)); !apierrors.IsAlreadyExists(err) && err != nil {
		return err
	}
	return kube.Delete[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, kube.DeleteOptions{UID: it.live.UID, DryRun: true})
}

func (r *run) recreate(ctx context.Context, it *item) (*snapshot, error) {
	if it.live != nil {
		if err := r.checkRecreate(ctx, it); err != nil {
			return nil, err
		}
		it.action = rollout.Recreated
		r.info(it.id, "deleting it, to create it again")
		err := r.write(ctx, func(ctx context.Context) error {
			r.wrote.Store(true)
			// Its pods go first, or the new object could take them for its own.
			options := kube.DeleteOptions{UID: it.live.UID}
			if it.firstStage() == stageWorkloads {
				options.Propagation = metav1.DeletePropagationForeground
			}
			return kube.Delete[snapshot](ctx, it.resource, it.id.Namespace, it.id.Name, options)
		})
		if err == nil {
			err = it.awaitGone(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	return r.apply(ctx, it)
}
