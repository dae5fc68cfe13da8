package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// ownerGraph holds the objects that some others name in their ownerReferences, directly or through further owners.
type ownerGraph map[types.UID]*ownerNode

type ownerNode struct {
	id     manifest.ID
	uid    types.UID
	owners []metav1.OwnerReference
	gone   bool
	// unreadable is the server's reason, if it would not say whether the owner exists and what owns it in turn.
	unreadable string
}

func kindOfOwner(ref metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
}

// traceOwners reads the owners of the objects, then their owners, and so on. It does not go past a known one.
func (r *run) traceOwners(ctx context.Context, objects []metav1.Object, known func(metav1.OwnerReference) bool) (ownerGraph, error) {
	graph := ownerGraph{}
	var unread []*ownerNode
	add := func(namespace string, refs []metav1.OwnerReference) {
		for _, ref := range refs {
			if graph[ref.UID] == nil && !known(ref) {
				id := manifest.ID{Group: kindOfOwner(ref).Group, Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
				graph[ref.UID] = &ownerNode{id: id, uid: ref.UID}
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
		if err := each(ctx, r, level, r.readOwner); err != nil {
			return nil, err
		}
		for _, node := range level {
			add(node.id.Namespace, node.owners)
		}
	}
	return graph, nil
}

func (r *run) readOwner(ctx context.Context, node *ownerNode) error {
	resource, live, err := getByID[metav1.PartialObjectMetadata](ctx, r.cluster, node.id)
	switch {
	// An owner that is being deleted will not keep anything alive.
	case err == nil && live.UID == node.uid && live.DeletionTimestamp == nil:
		node.id, node.owners = resource.ID(node.id.Namespace, node.id.Name), live.OwnerReferences
	case err == nil, apierrors.IsNotFound(err) && !isVersionUnserved(err):
		node.gone = true
	case isRefusal(err):
		node.unreadable = serverMessage(err)
	default:
		return err
	}
	return nil
}

// getByID reads an object in the preferred version of its kind. A long-lived client may remember a version that is
// no longer served, and that 404 says nothing of the object, so discovery is read again.
func getByID[T any](ctx context.Context, cluster *kube.Cluster, id manifest.ID) (*kube.Resource, *T, error) {
	for discovered := false; ; discovered = true {
		resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
		if err != nil {
			return nil, nil, err
		}
		object, err := kube.Get[T](ctx, resource, id.Namespace, id.Name)
		if discovered || !isVersionUnserved(err) {
			return resource, object, err
		}
		if _, err := cluster.Discover(ctx); err != nil && !errors.Is(err, kube.ErrBrokenAPI) {
			return nil, nil, err
		}
	}
}

// collection is what the garbage collector would do with one object if some others were deleted.
type collection struct {
	// takenBy lists the deleted objects that own it, at any depth. It is empty if the object would stay.
	takenBy []metav1.OwnerReference
	// doubt names an owner that cannot be read, and so may lead to any of the deleted objects.
	doubt string
}

// collect follows the garbage collector's rule: an object goes once all its owners have gone.
func (g ownerGraph) collect(owners []metav1.OwnerReference, deleted func(metav1.OwnerReference) bool, path ...types.UID) (result collection, goes bool) {
	for _, ref := range owners {
		switch node := g[ref.UID]; {
		case deleted(ref):
			result.takenBy = append(result.takenBy, ref)
		case node.gone:
		case node.unreadable != "":
			result.doubt = fmt.Sprintf("%s cannot be read (%s)", node.id.Short(), node.unreadable)
		case slices.Contains(path, ref.UID): // Objects that own each other keep each other alive.
			return collection{}, false
		default:
			above, ownerGoes := g.collect(node.owners, deleted, append(slices.Clip(path), ref.UID)...)
			if !ownerGoes {
				return collection{}, false
			}
			result.takenBy, result.doubt = append(result.takenBy, above.takenBy...), max(result.doubt, above.doubt)
		}
	}
	return result, len(owners) > 0
}
