package plan

import (
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// noteAutoscalers notes which objects an autoscaler targets, whether that is in the bundle or only in the cluster.
func (p *planner) noteAutoscalers(writes []*Write) {
	targets := map[manifest.ID]bool{}
	target := func(namespace, apiVersion, kind, name string) {
		group := schema.FromAPIVersionAndKind(apiVersion, kind).Group
		targets[manifest.ID{Group: group, Kind: kind, Namespace: namespace, Name: name}] = true
	}
	for i := range p.Bundle {
		if object := &p.Bundle[i]; object.Is(kinds.HorizontalPodAutoscaler) {
			ref := object.Get("spec.scaleTargetRef")
			target(object.ID.Namespace, ref.Get("apiVersion").Str, ref.Get("kind").Str, ref.Get("name").Str)
		}
	}
	for namespace, autoscalers := range p.Live.Autoscalers {
		for _, autoscaler := range autoscalers {
			if ref := autoscaler.Spec.ScaleTargetRef; p.outlastsRun(autoscaler) {
				target(namespace, ref.APIVersion, ref.Kind, ref.Name)
			}
		}
	}
	for _, w := range writes {
		if w.IsScalable() {
			_, listed := p.Live.Autoscalers[w.ID.Namespace]
			w.Autoscaled = targets[w.ID]
			w.AutoscalersHidden = !listed
		}
	}
}

// outlastsRun reports whether a live autoscaler is neither rewritten by this run nor about to be pruned. The release's
// mark does not tell: an operator such as KEDA copies it from its own resource to the autoscaler that it makes.
func (p *planner) outlastsRun(autoscaler *autoscalingv1.HorizontalPodAutoscaler) bool {
	id := manifest.IDOf(autoscaler)
	if p.inBundle[id] || autoscaler.DeletionTimestamp != nil {
		return false
	}
	entry := p.History.Entry(id)
	if entry == nil {
		return true
	}
	return !p.leftover(*entry).Guard(p.Owner, &Live{ObjectMeta: autoscaler.ObjectMeta}).MayDelete()
}
