// Package helmrecord sets the record of a Helm release aside when Landfall has adopted the release, and gives it back.
//
// Helm finds a release's revisions by the label owner=helm. With another value there, the record is whole and Helm does not
// see it, so "helm uninstall" deletes nothing. It keeps its names, so "helm install" cannot reuse them by mistake.
package helmrecord

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

const (
	ownedByHelm = "helm"
	setAside    = "landfall-adopted"
)

// Record is the Secrets or ConfigMaps that hold a Helm release's revisions.
type Record []revision

type revision struct {
	resource *kube.Resource
	*metav1.PartialObjectMetadata
}

// SetAside hides the record of the session's release from Helm.
func SetAside(ctx context.Context, s *session.Session) error {
	record, err := find(ctx, s, ownedByHelm)
	if err != nil {
		return err
	}
	return record.relabel(ctx, s, setAside)
}

// FindSetAside returns what [SetAside] hid. It is empty if the release was not adopted from Helm.
func FindSetAside(ctx context.Context, s *session.Session) (Record, error) {
	return find(ctx, s, setAside)
}

// Restore shows a record that was set aside to Helm again.
func (r Record) Restore(ctx context.Context, s *session.Session) error {
	return r.relabel(ctx, s, ownedByHelm)
}

// Delete removes a record that was set aside.
func (r Record) Delete(ctx context.Context, s *session.Session) error {
	return r.each(ctx, s, func(ctx context.Context, one revision) error {
		return kube.Delete[metav1.PartialObjectMetadata](ctx, one.resource, one.Namespace, one.Name, kube.DeleteOptions{UID: one.UID})
	})
}

func (r Record) relabel(ctx context.Context, s *session.Session, owner string) error {
	patch := fmt.Appendf(nil, `{"metadata": {"labels": {"owner": %q}}}`, owner)
	return r.each(ctx, s, func(ctx context.Context, one revision) error {
		options := kube.WriteOptions{FieldManager: ownership.PlainManager}
		_, err := kube.Patch[metav1.PartialObjectMetadata](ctx, one.resource, one.Namespace, one.Name, types.MergePatchType, patch, options)
		return err
	})
}

func (r Record) each(ctx context.Context, s *session.Session, change func(context.Context, revision) error) error {
	return session.Each(ctx, s, r, func(ctx context.Context, one revision) error {
		return s.WhileLocked(ctx, func(ctx context.Context) error { return change(ctx, one) })
	})
}

// find looks under both of Helm's drivers. A caller who may not list ConfigMaps has no record there.
func find(ctx context.Context, s *session.Session, owner string) (Record, error) {
	var record Record
	for _, kind := range []schema.GroupKind{kinds.Secret, kinds.ConfigMap} {
		resource, err := s.Cluster.Resource(ctx, kind.WithVersion("v1"))
		if err != nil {
			return nil, err
		}
		selector := kube.Selector{Labels: "owner=" + owner + ",name=" + s.Owner.Name}
		found, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, s.Owner.Namespace, selector)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("find Helm's record of %s: %w", s.Owner.Name, err)
		}
		for _, object := range found {
			if strings.HasPrefix(object.Name, "sh.helm.release.v1."+s.Owner.Name+".v") {
				record = append(record, revision{resource, object})
			}
		}
	}
	return record, nil
}
