package observe

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/apierror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Owners holds the objects that some others name in their ownerReferences, directly or through further owners.
type Owners map[types.UID]*Owner

// Owner is one object in [Owners].
type Owner struct {
	ID     manifest.ID
	UID    types.UID
	Owners []metav1.OwnerReference
	Gone   bool
	// Unreadable is the server's reason, if it would not say whether the owner exists and what owns it in turn.
	Unreadable string
}

// KindOfOwner returns the kind that an ownerReference names.
func KindOfOwner(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// TraceOwners reads the owners of the objects, then their owners, and so on. It does not read those that skip accepts.
func TraceOwners(ctx context.Context, s *session.Session, objects []metav1.Object, skip func(metav1.OwnerReference) bool) (Owners, error) {
	graph := Owners{}
	var unread []*Owner
	add := func(namespace string, refs []metav1.OwnerReference) {
		for _, ref := range refs {
			if graph[ref.UID] == nil && !skip(ref) {
				id := manifest.ID{Group: KindOfOwner(ref).Group, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
				graph[ref.UID] = &Owner{ID: id, UID: ref.UID}
				unread = append(unread, graph[ref.UID])
			}
		}
	}
	for _, object := range objects {
		add(object.GetNamespace(), object.GetOwnerReferences())
	}
	for len(unread) > 0 {
		level := unread
		unread = nil
		if err := session.Each(ctx, s, level, func(ctx context.Context, owner *Owner) error { return owner.read(ctx, s.Cluster) }); err != nil {
			return nil, err
		}
		for _, owner := range level {
			add(owner.ID.Namespace, owner.Owners)
		}
	}
	return graph, nil
}

func (o *Owner) read(ctx context.Context, cluster *kube.Cluster) error {
	resource, live, err := ByID[metav1.PartialObjectMetadata](ctx, cluster, o.ID)
	switch {
	// An owner that is being deleted counts as gone, since it will not keep anything alive.
	case err == nil && live.UID == o.UID && live.DeletionTimestamp == nil:
		o.ID = resource.ID(o.ID.Namespace, o.ID.Name)
		o.Owners = live.OwnerReferences
	case err == nil, apierrors.IsNotFound(err) && !apierror.IsVersionUnserved(err):
		o.Gone = true
	case apierror.IsRefusal(err):
		o.Unreadable = apierror.Message(err)
	default:
		return err
	}
	return nil
}
