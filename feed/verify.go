package feed

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/landfall-dev/landfall/kube"
)

// manyLookups is where one list of all names becomes cheaper than a request for each.
const manyLookups = 20

// canLeave reports whether an object can stop matching the selector and still exist.
func (t *tracker) canLeave() bool {
	if t.Selector.Labels != "" {
		return true
	}
	return slices.ContainsFunc(fields.ParseSelectorOrDie(t.Selector.Fields).Requirements(), func(r fields.Requirement) bool {
		return r.Field != "metadata.name" && r.Field != "metadata.namespace"
	})
}

// existence returns a function that reports whether an object still exists. lookups is about how often it will be
// called. A watch reports an object that leaves its selector as deleted, so only a request tells the two apart.
// The request is a list, which needs no permission beyond the watch's own.
func (t *tracker) existence(ctx context.Context, lookups int) func(identity) (bool, error) {
	var all map[string]bool
	return func(id identity) (bool, error) {
		if all != nil {
			return all[id.uid], nil
		}
		namespace, selector := t.namespace, kube.Selector{}
		if lookups < manyLookups {
			namespace, selector.Fields = id.namespace, fields.OneTermEqualSelector("metadata.name", id.name).String()
		}
		objects, err := kube.List[metav1.PartialObjectMetadata](ctx, t.resource, namespace, selector)
		if err != nil && !errors.Is(err, kube.ErrNotFound) {
			return false, err
		}
		found := map[string]bool{}
		for _, object := range objects {
			found[string(object.UID)] = true
		}
		if lookups >= manyLookups {
			all = found
		}
		return found[id.uid], nil
	}
}

// clusterUID is empty if the caller may not know it.
func (t *tracker) clusterUID(ctx context.Context) (string, error) {
	namespaces, err := t.cluster.ResourceNamed(ctx, "namespaces.v1.")
	if err != nil {
		return "", err
	}
	system, err := kube.Get[metav1.PartialObjectMetadata](ctx, namespaces, "", metav1.NamespaceSystem)
	if errors.Is(err, kube.ErrForbidden) || errors.Is(err, kube.ErrNotFound) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return string(system.UID), nil
}

// isSameCluster reports whether the cluster is the one that the position comes from. A rebuilt cluster whose resource
// versions have overtaken the stored one would serve the watch without an error. A wrong "no" costs only a list.
func (t *tracker) isSameCluster(ctx context.Context) (bool, error) {
	if t.position.Cluster != "" {
		uid, err := t.clusterUID(ctx)
		return uid == t.position.Cluster, err
	}
	objects, err := kube.List[metav1.PartialObjectMetadata](ctx, t.resource, t.namespace, t.Selector)
	if err != nil {
		return false, err
	}
	// One known UID proves that the cluster is the same. If no objects are stored, it counts as the same unless it has
	// an object from before the stored version, which the watch would have seen.
	ours, _ := strconv.ParseUint(t.position.Version, 10, 64)
	same := len(t.objects) == 0
	for _, object := range objects {
		if last, err := t.last(object.Namespace + "/" + object.Name); err == nil && identify(last.object).uid == string(object.UID) {
			return true, nil
		}
		if theirs, _ := strconv.ParseUint(object.ResourceVersion, 10, 64); theirs <= ours && strings.HasPrefix(object.Name, t.Prefix) {
			same = false
		}
	}
	return same, nil
}
