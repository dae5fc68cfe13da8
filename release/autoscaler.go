package release

import (
	"context"
	"slices"
	"sync"

	"github.com/tidwall/gjson"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

var replicasPath = ownership.Path("spec", "replicas")

// liveAutoscalers holds those of each namespace. A namespace where they may not be listed is absent.
type liveAutoscalers map[string][]*autoscalingv1.HorizontalPodAutoscaler

func (it *item) isScalable() bool {
	return it.id.Namespace != "" && it.resource.HasSubresource("scale")
}

// listAutoscalers looks in the namespaces of the items that can be scaled.
func (r *run) listAutoscalers(ctx context.Context, items []*item) (liveAutoscalers, error) {
	var namespaces []string
	for _, it := range items {
		if it.isScalable() {
			namespaces = append(namespaces, it.id.Namespace)
		}
	}
	slices.Sort(namespaces)
	var mu sync.Mutex
	found := liveAutoscalers{}
	err := each(ctx, r, slices.Compact(namespaces), func(ctx context.Context, namespace string) error {
		live, err := kube.List[autoscalingv1.HorizontalPodAutoscaler](ctx, r.cluster, namespace, kube.Selector{})
		if apierrors.IsForbidden(err) {
			return nil
		}
		mu.Lock()
		defer mu.Unlock()
		found[namespace] = live
		return err
	})
	return found, err
}

// noteAutoscalers notes which items an autoscaler targets, be it in the input or only in the cluster.
func (r *run) noteAutoscalers(items []*item, live liveAutoscalers) {
	targets := map[manifest.ID]bool{}
	target := func(namespace, apiVersion, kind, name string) {
		targets[manifest.ID{Group: schema.FromAPIVersionAndKind(apiVersion, kind).Group, Kind: kind, Namespace: namespace, Name: name}] = true
	}
	for _, it := range r.where(func(it *item) bool { return it.is(autoscalerKind) }) {
		ref := it.get("spec.scaleTargetRef")
		target(it.id.Namespace, ref.Get("apiVersion").Str, ref.Get("kind").Str, ref.Get("name").Str)
	}
	for namespace, autoscalers := range live {
		for _, autoscaler := range autoscalers {
			if ref := autoscaler.Spec.ScaleTargetRef; r.outlastsRun(autoscaler) {
				target(namespace, ref.APIVersion, ref.Kind, ref.Name)
			}
		}
	}
	for _, it := range items {
		if _, listed := live[it.id.Namespace]; it.isScalable() {
			it.entry.Autoscaled, it.autoscalersHidden = targets[it.id], !listed
		}
	}
}

// outlastsRun reports whether a live autoscaler is neither rewritten by this run nor about to be pruned. The release's
// mark does not tell: an operator such as KEDA copies it from its own resource to the autoscaler that it makes.
func (r *run) outlastsRun(autoscaler *autoscalingv1.HorizontalPodAutoscaler) bool {
	id := manifest.IDOf(autoscaler)
	if r.byID[id] != nil || autoscaler.DeletionTimestamp != nil {
		return false
	}
	entry := r.ledger.entry(id)
	if entry == nil {
		return true
	}
	left := &leftover{entry: *entry, live: &snapshot{ObjectMeta: autoscaler.ObjectMeta}}
	r.guard(left)
	return !left.undecided()
}

// wasScaledByAutoscaler is the evidence that is left to a caller who may not list autoscalers.
func wasScaledByAutoscaler(live *snapshot) bool {
	return slices.ContainsFunc(live.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Subresource == "scale" && entry.Manager == "kube-controller-manager" && ownership.Fields(entry).Has(replicasPath)
	})
}

// body is what to send for an item. To drop spec.replicas while the field is ours would reset it to one, so until the
// autoscaler first takes the field we send the count that is live; pinned, it is refused if the object has moved on.
func (r *run) body(it *item, pinned bool) ([]byte, error) {
	if it.live == nil || it.live.DeletionTimestamp != nil ||
		!it.entry.Autoscaled && (!it.autoscalersHidden || !wasScaledByAutoscaler(it.live)) {
		return it.entry.Manifest, nil
	}
	ours, _ := r.managers(it)
	count, isOurs := gjson.GetBytes(it.live.raw, "spec.replicas"), ownership.Fields(ours...).Has(replicasPath)
	// An autoscaler leaves a workload with no replicas alone, so it would never take over from a zero of ours.
	idle := count.Exists() && count.Int() == 0
	switch {
	case idle && isOurs:
		it.wasIdle = true
		return it.entry.Manifest, nil
	case r.failed != nil && r.failed.idle[it.id]:
		return it.entry.Manifest, nil
	case idle && it.get("spec.replicas").Int() > 0:
		r.warn(it.id, "it stays at 0 replicas, so no pod tests the change: its count is left to its autoscaler")
	}
	return edited(it.entry.Manifest, func(u *unstructured.Unstructured) error {
		if !count.Exists() || !isOurs {
			unstructured.RemoveNestedField(u.Object, "spec", "replicas")
			return nil
		}
		if pinned {
			u.SetResourceVersion(it.live.ResourceVersion)
		}
		return unstructured.SetNestedField(u.Object, count.Int(), "spec", "replicas")
	})
}
