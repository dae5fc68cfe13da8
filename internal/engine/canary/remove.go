package canary

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// removeTime bounds a removal, which often comes after the run's own time has ended.
const removeTime = 20 * time.Second

// Remove deletes a canary's copies, even if the context has ended, and waits until their pods have been told to stop.
// It never deletes a pod or a ReplicaSet itself: those go with the copy that owns them. What fails is reported as a warning.
func Remove(ctx context.Context, cluster *kube.Cluster, ref canarycopy.Ref, report func(rollout.Event)) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removeTime)
	defer cancel()
	selector := kube.Selector{Labels: canarycopy.Label + "=" + ref.ID}
	warn := func(format string, args ...any) {
		report(rollout.Event{Time: time.Now(), Type: rollout.EventWarning, Message: fmt.Sprintf(format, args...)})
	}
	fail := func(kind schema.GroupKind, namespace string, err error) {
		const format = "the canary's copies may still be there; the next run removes them, or: kubectl delete %s -n %s -l %s (%v)"
		warn(format, strings.ToLower(kind.Kind), namespace, selector.Labels, err)
	}
	// All are listed first, since the garbage collector starts on the others as soon as their Deployments are gone.
	var copies []found
	for _, kind := range []schema.GroupKind{kinds.Deployment, kinds.ConfigMap, kinds.Secret} {
		for _, namespace := range ref.Namespaces {
			listed, err := listCopies(ctx, cluster, kind, namespace, selector)
			copies = append(copies, listed...)
			// Whoever may not list a kind has made no copy of it, and another user's copy goes with its Deployment.
			if err != nil && (kind == kinds.Deployment || !errors.Is(err, kube.ErrForbidden)) {
				fail(kind, namespace, err)
			}
		}
	}
	stopping := map[string]bool{}
	for _, copied := range copies {
		id := copied.id
		err := kube.Delete[metav1.PartialObjectMetadata](ctx, copied.resource, id.Namespace, id.Name, kube.DeleteOptions{UID: copied.uid})
		if err != nil {
			fail(id.GroupKind(), id.Namespace, err)
			continue
		}
		report(rollout.Event{Time: time.Now(), Type: rollout.EventAction, Object: id, Action: rollout.Deleted, Health: health.Missing})
		if id.GroupKind() == kinds.Deployment {
			stopping[id.Namespace] = true
		}
	}
	for namespace := range stopping {
		if !awaitPodsStopping(ctx, cluster, namespace, selector) {
			warn("the canary's copies are deleted, but the cluster has not stopped their pods in namespace %s yet", namespace)
		}
	}
}

// found is a live copy.
type found struct {
	canarycopy.Marks
	resource *kube.Resource
	id       manifest.ID
	uid      types.UID
}

func listCopies(
	ctx context.Context, cluster *kube.Cluster, kind schema.GroupKind, namespace string, selector kube.Selector,
) (copies []found, _ error) {
	resource, err := cluster.Resource(ctx, kind.WithVersion(""))
	if err != nil {
		return nil, err
	}
	labelled, err := kube.List[metav1.PartialObjectMetadata](ctx, resource, namespace, selector)
	for _, object := range labelled {
		if marks, isCopy := canarycopy.MarksOf(object); isCopy && object.DeletionTimestamp == nil {
			copies = append(copies, found{marks, resource, resource.ID(namespace, object.Name), object.UID})
		}
	}
	return copies, err
}

// awaitPodsStopping reports whether the pods are terminating, which is when Services drop them. It does not wait out
// their grace period.
func awaitPodsStopping(ctx context.Context, cluster *kube.Cluster, namespace string, selector kube.Selector) bool {
	for backoff := delay.Backoff(25*time.Millisecond, 500*time.Millisecond); ; {
		pods, err := kube.List[corev1.Pod](ctx, cluster, namespace, selector)
		if errors.Is(err, kube.ErrForbidden) || err == nil && !slices.ContainsFunc(pods, podspec.IsActive) {
			return true
		}
		if !delay.For(ctx, backoff.Step()) {
			return false
		}
	}
}
