package bundle

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/record"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// FromRevision returns the objects and hooks of a stored revision.
func FromRevision(ctx context.Context, s *session.Session, revision *record.Revision) (Bundle, error) {
	ConcealValues(s, revision.Details)
	objects, err := fromEntries(ctx, s, revision.Number, slices.Concat(revision.Objects, revision.Unserved))
	if err != nil {
		return Bundle{}, err
	}
	hooks, err := fromEntries(ctx, s, revision.Number, revision.Hooks)
	return Bundle{Objects: objects, Hooks: hooks}, err
}

// HooksOf returns the hooks that a stored revision has for some events.
func HooksOf(ctx context.Context, s *session.Session, revision *record.Revision, events ...record.HookEvent) ([]plan.Object, error) {
	due := filter.Keep(revision.Hooks, func(entry record.Entry) bool { return slices.ContainsFunc(events, entry.Hook.RunsAt) })
	if len(due) == 0 {
		return nil, nil
	}
	// A hook's log may quote any Secret of the release.
	ConcealValues(s, revision.Details)
	for _, entry := range slices.Concat(revision.Objects, revision.Hooks) {
		if entry.ID.GroupKind() != kinds.Secret || entry.Manifest == nil {
			continue
		}
		content, err := plan.Decode(entry.Manifest)
		if err != nil {
			return nil, err
		}
		s.Conceal(content)
	}
	return fromEntries(ctx, s, revision.Number, due)
}

// ConcealValues hides what was decrypted, and a chart's values that look like credentials, since those may stand anywhere.
func ConcealValues(s *session.Session, details record.Details) {
	s.Conceal(helmvalues.Decrypted(details.Concealed()))
	if values, err := helmvalues.Decode(details.Values); err == nil && len(values) > 0 {
		s.Conceal(helmvalues.Credentials(values))
	}
}

func fromEntries(ctx context.Context, s *session.Session, revision int, entries []record.Entry) ([]plan.Object, error) {
	file := fmt.Sprintf("revision %d", revision)
	var objects []plan.Object
	for _, entry := range entries {
		if entry.Manifest == nil {
			const format = "%w: the values that %s had in %s are gone from namespace %s"
			return nil, fmt.Errorf(format, record.ErrDamaged, entry.ID.Short(), file, entry.ID.Namespace)
		}
		content, err := plan.Decode(entry.Manifest)
		if err != nil {
			return nil, err
		}
		s.Conceal(content)
		resource, err := s.Cluster.Resource(ctx, content.GroupVersionKind())
		if err != nil && !apierror.IsKindUnserved(err) {
			return nil, err
		}
		object := plan.Object{
			Entry:      entry.AsInput(),
			GVK:        content.GroupVersionKind(),
			Source:     withoutContent(manifest.Object{Unstructured: content, File: file}),
			Resource:   resource,
			HasRepeats: hasRepeats(content),
		}
		if resource != nil {
			object, err = WithCorrectScope(object)
			if err != nil {
				return nil, err
			}
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// Restorations returns an object for each leftover that is to be put back as it was before the release adopted it.
// The leftovers must have been looked up.
func Restorations(s *session.Session, leftovers []plan.Leftover) ([]plan.Object, error) {
	var objects []plan.Object
	for _, left := range leftovers {
		if !left.NeedsRestoring(s.Owner) {
			continue
		}
		object, err := restoration(s, left)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// restoration is the whole earlier object, to be applied as ours. That undoes our changes and removes our additions.
// It keeps the release's mark until the write hands it back, so that a run after a crash knows to finish the job.
func restoration(s *session.Session, left plan.Leftover) (plan.Object, error) {
	before, err := plan.Decode(left.Before)
	if err != nil {
		return plan.Object{}, err
	}
	s.Conceal(before)
	source := manifest.Object{Unstructured: before}
	if live := left.Lookup.Live; live == nil || live.UID != before.GetUID() {
		source = source.Clean()
	}
	source.SetUID("")
	source.SetManagedFields(nil)
	if ownership.Marked(source) == (ownership.Owner{}) {
		if err := mark(source.Unstructured, s.Owner); err != nil {
			return plan.Object{}, err
		}
	}
	text, err := json.Marshal(source.Object)
	return plan.Object{
		Entry:      record.Entry{ID: left.ID, APIVersion: source.GetAPIVersion(), Manifest: text},
		GVK:        source.GroupVersionKind(),
		Source:     source,
		Resource:   exactly(source.GroupVersionKind(), s.Cluster.Resources()),
		HasRepeats: hasRepeats(source.Unstructured),
		Restores:   left.Before,
	}, err
}
