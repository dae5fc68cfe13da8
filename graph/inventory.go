package graph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const statusUnreadable = "unreadable"

// inventory is what a graph starts from: a revision of a release, or one object. Its Info is zero for one object.
type inventory struct {
	Info
	members []member
	hooks   []helm.Hook
	crds    []manifest.ID
	// hookObjects are read for the Secrets among them, and for the hooks that failed.
	hookObjects []member
	// concealValues is set for Helm's releases.
	concealValues func(*manifest.Redactor)
	// target is the namespace that Helm marks the objects with.
	target          string
	installed       time.Time
	pending, failed bool
	// newestUnreadable is set if the newest record cannot be read, so that the members may be out of date.
	newestUnreadable bool
	// incomplete is set if a document was left out that may have decided the verdict.
	incomplete bool
	// tooLarge is set if some members were left without their content.
	tooLarge bool
	warnings []string
}

// member is one object of an inventory.
type member struct {
	id         manifest.ID
	apiVersion string
	// content is nil if the record has none.
	content *unstructured.Unstructured
	// leftover marks an object that is not in this revision's manifest, such as one that is yet to be pruned.
	// It is shown only while it exists, and has no drift.
	leftover bool
	// autoscaled is set if the apply left the replicas to an autoscaler.
	autoscaled bool
	// completed is set for a Job that the apply saw complete.
	completed bool
}

// loader reads records. It is safe for concurrent use.
type loader struct {
	cluster *kube.Cluster
	// withValues also fetches the Secrets that a Landfall release has in other namespaces.
	withValues bool
	// forVerdict leaves out what has no bearing on the verdict, such as megabytes of CRDs.
	forVerdict bool
	// scopes caches whether each kind is namespaced. Without it, each object of an unknown kind would cost a discovery.
	scopes sync.Map
	// listed is the budget that the records of a listing share.
	listed contentBudget
}

// isUnreadable reports whether an error concerns one record, and not the connection. A record that is not found was
// pruned after it was listed.
func isUnreadable(err error) bool {
	ofRecord := []error{helm.ErrDamaged, record.ErrDamaged, record.ErrNewer, kube.ErrNotFound}
	return slices.ContainsFunc(ofRecord, func(target error) bool { return errors.Is(err, target) })
}

// current reads a release as it stands: its newest revision, or the newest that can be read.
func (r *loader) current(ctx context.Context, l *listedRelease) (*inventory, error) {
	var causes []string
	inv := &inventory{}
	for i, h := range slices.Backward(l.heads) {
		loaded, err := r.revision(ctx, l, h)
		if err == nil {
			inv = loaded
			if err := r.addUnfinished(ctx, inv, l, l.heads[:i]); err != nil {
				return nil, err
			}
			break
		}
		if !isUnreadable(err) {
			return nil, err
		}
		causes = append(causes, fmt.Sprintf("revision %d cannot be read: %v", h.Number, err))
	}
	if len(causes) > 0 {
		if inv.Number > 0 {
			causes = append(causes, fmt.Sprintf("the objects are those of revision %d", inv.Number))
		}
		inv.Info = l.info(l.newest().Revision)
		inv.Status, inv.newestUnreadable = statusUnreadable, true
		inv.warnings = append(causes, inv.warnings...)
	}
	return inv, nil
}

func (r *loader) revision(ctx context.Context, l *listedRelease, h head) (*inventory, error) {
	if l.Tool == Helm {
		return r.helmRevision(ctx, l, h.helm)
	}
	return r.landfallRevision(ctx, l, h.landfall)
}

func (r *loader) landfallRevision(ctx context.Context, l *listedRelease, h record.Head) (*inventory, error) {
	var revision *record.Revision
	var err error
	if r.withValues {
		revision, err = record.LoadWithValues(ctx, r.cluster, h)
	}
	if !r.withValues || errors.Is(err, kube.ErrForbidden) {
		revision, err = record.Load(ctx, r.cluster, h)
	}
	if err != nil {
		return nil, err
	}
	status := revision.Status
	inv := &inventory{
		Info: l.info(Revision{
			Number: revision.Number, Status: string(status), Updated: revision.Updated, Description: revision.Description,
		}),
		pending: status == record.Pending,
		failed:  !status.Good() && status != record.Pending,
	}
	inv.members = make([]member, 0, len(revision.Objects)+len(revision.Leftovers))
	for i, entries := range [][]record.Entry{revision.Objects, revision.Leftovers} {
		for _, entry := range entries {
			inv.members = append(inv.members, member{
				id: entry.ID, apiVersion: entry.APIVersion, leftover: i > 0,
				autoscaled: entry.Autoscaled, completed: entry.Job == record.JobCompleted,
			})
		}
	}
	r.addContent(inv, revision.Objects)
	return inv, nil
}

// addContent decodes the Secrets first, since their values must be known to be hidden.
func (r *loader) addContent(inv *inventory, objects []record.Entry) {
	decoder := contentDecoder{shared: &contentBudget{}}
	if r.forVerdict {
		decoder.shared = &r.listed
	}
	for _, ofSecrets := range []bool{true, false} {
		for i, entry := range objects {
			if (entry.ID.GroupKind() == kinds.Secret) == ofSecrets {
				inv.members[i].content = decoder.decode(entry.Manifest)
			}
		}
	}
	inv.tooLarge = decoder.skipped > 0
	if inv.tooLarge {
		inv.warnings = append(inv.warnings, fmt.Sprintf(
			"revision %d is too large to decode whole: %d of its objects are judged without their manifests", inv.Number, decoder.skipped))
	}
}
