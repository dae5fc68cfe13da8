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
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

const statusUnreadable = "unreadable"

// subject is what a graph is drawn from: a revision of a release, or one object.
type subject struct {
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
	// doubtful is set if the newest record cannot be read, so that the members may be out of date.
	doubtful bool
	// incomplete is set if a document was left out that may have decided the verdict.
	incomplete bool
	// tooLarge is set if some members were left without their content.
	tooLarge bool
	warnings []string
}

// member is one object of a subject.
type member struct {
	id         manifest.ID
	apiVersion string
	// content is nil if the record has none.
	content *unstructured.Unstructured
	// incidental objects are shown only while they exist, and have no drift.
	incidental            bool
	autoscaled, completed bool
}

// loader reads records. It is safe for concurrent use.
type loader struct {
	cluster *kube.Cluster
	// withValues also fetches the Secrets that a Landfall release has in other namespaces.
	withValues bool
	// forVerdict leaves out what has no bearing on the verdict, such as megabytes of CRDs.
	forVerdict bool
	// scopes spares a new discovery for each object of an unknown kind.
	scopes sync.Map
	// listed is the budget that the records of a listing share.
	listed contentBudget
}

// isUnreadable tells a fault of one record from a fault of the connection. A record can be pruned as it is read.
func isUnreadable(err error) bool {
	return slices.ContainsFunc([]error{helm.ErrDamaged, record.ErrDamaged, record.ErrNewer, kube.ErrNotFound}, func(target error) bool { return errors.Is(err, target) })
}

// current reads a release as it stands: its newest revision, or the newest that can be read.
func (r *loader) current(ctx context.Context, l *ledger) (*subject, error) {
	var faults []string
	s := &subject{}
	for i, h := range slices.Backward(l.heads) {
		loaded, err := r.revision(ctx, l, h)
		if err == nil {
			s = loaded
			if err := r.addUnfinished(ctx, s, l, l.heads[:i]); err != nil {
				return nil, err
			}
			break
		}
		if !isUnreadable(err) {
			return nil, err
		}
		faults = append(faults, fmt.Sprintf("revision %d cannot be read: %v", h.Number, err))
	}
	if len(faults) > 0 {
		if s.Number > 0 {
			faults = append(faults, fmt.Sprintf("the objects are those of revision %d", s.Number))
		}
		s.Info, s.doubtful, s.warnings = l.info(l.newest().Revision), true, append(faults, s.warnings...)
		s.Status = statusUnreadable
	}
	return s, nil
}

func (r *loader) revision(ctx context.Context, l *ledger, h head) (*subject, error) {
	if l.Tool == Helm {
		return r.helmRevision(ctx, l, h.helm)
	}
	return r.landfallRevision(ctx, l, h.landfall)
}

func (r *loader) landfallRevision(ctx context.Context, l *ledger, h record.Head) (*subject, error) {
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
	s := &subject{
		Info:    l.info(Revision{Number: revision.Number, Status: string(status), Updated: revision.Updated, Description: revision.Description}),
		pending: status == record.Pending, failed: !status.Good() && status != record.Pending,
	}
	s.members = make([]member, 0, len(revision.Objects)+len(revision.Leftovers))
	for i, entries := range [][]record.Entry{revision.Objects, revision.Leftovers} {
		for _, entry := range entries {
			s.members = append(s.members, member{
				id: entry.ID, apiVersion: entry.APIVersion, incidental: i > 0,
				autoscaled: entry.Autoscaled, completed: entry.Job == record.JobCompleted,
			})
		}
	}
	r.addContent(s, revision.Objects)
	return s, nil
}

// addContent decodes the Secrets first, since their values must be known to be hidden.
func (r *loader) addContent(s *subject, objects []record.Entry) {
	decoder := contentDecoder{shared: &contentBudget{}}
	if r.forVerdict {
		decoder.shared = &r.listed
	}
	for _, ofSecrets := range []bool{true, false} {
		for i, entry := range objects {
			if (entry.ID.GroupKind() == secrets) == ofSecrets {
				s.members[i].content = decoder.decode(entry.Manifest)
			}
		}
	}
	if s.tooLarge = decoder.skipped > 0; s.tooLarge {
		s.warnings = append(s.warnings, fmt.Sprintf("revision %d is too large to decode whole: %d of its objects are judged without their manifests", s.Number, decoder.skipped))
	}
}
