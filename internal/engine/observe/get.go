package observe

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/plan"
	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Get reads a bundle's object whole. It returns nil if there is none.
func Get(ctx context.Context, s *session.Session, object *plan.Object) (*plan.Live, error) {
	live, err := kube.Get[plan.Live](ctx, object.Resource, object.ID.Namespace, object.ID.Name)
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return live, conceal(s, object.ID, live)
}

// conceal hides the values that a live Secret has now, which are as secret as those that it is about to get.
func conceal(s *session.Session, id manifest.ID, live *plan.Live) error {
	if live == nil || id.GroupKind() != kinds.Secret {
		return nil
	}
	content, err := live.Content(kinds.Secret.WithVersion("v1"))
	if err != nil {
		return fmt.Errorf("%s: %w", id.Short(), err)
	}
	s.Conceal(content)
	return nil
}

// ByID reads an object in the preferred version of its kind. A long-lived client may remember a version that is
// no longer served. That 404 says nothing of the object, so discovery is read again.
func ByID[T any](ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*kube.Resource, *T, error) {
	for discovered := false; ; discovered = true {
		resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
		if err != nil {
			return nil, nil, err
		}
		object, err := kube.Get[T](ctx, resource, id.Namespace, id.Name)
		if discovered || !apierror.IsVersionUnserved(err) {
			return resource, object, err
		}
		if _, err := cluster.Discover(ctx); err != nil && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, nil, err
		}
	}
}

// AwaitGone waits until a live object has left the cluster, or another has taken its name.
func AwaitGone(ctx context.Context, resource *kube.Resource, id manifest.ID, live *plan.Live) error {
	finalizers := live.Finalizers
	_, err := kube.Wait(ctx, resource, id.Namespace, id.Name, func(current *metav1.PartialObjectMetadata) bool {
		if current == nil || current.UID != live.UID {
			return true
		}
		finalizers = current.Finalizers
		return false
	})
	if err != nil {
		return fmt.Errorf("%s is still being deleted (finalizers: %v): %w", id.Short(), finalizers, err)
	}
	return nil
}
