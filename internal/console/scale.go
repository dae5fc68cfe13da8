package console

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// scaleView is what to know before a workload is scaled.
type scaleView struct {
	Current     int32
	Autoscalers []*autoscalingv1.HorizontalPodAutoscaler
	// AutoscalersHidden is set if the user may not list them.
	AutoscalersHidden bool
}

func (v *visit) previewScale(id manifest.ID) (*scaleView, error) {
	resource, err := v.resourceOf(id)
	if err != nil {
		return nil, err
	}
	scale, err := kube.GetSubresource[autoscalingv1.Scale](v.ctx, resource, id.Namespace, id.Name, "scale")
	if err != nil {
		return nil, err
	}
	view := &scaleView{Current: scale.Spec.Replicas}
	if id.Namespace == "" { // An autoscaler's target is in its own namespace.
		return view, nil
	}
	autoscalers, err := kube.List[autoscalingv1.HorizontalPodAutoscaler](v.ctx, v.caller.Cluster, id.Namespace, kube.Selector{})
	if errors.Is(err, kube.ErrForbidden) {
		view.AutoscalersHidden = true
		return view, nil
	}
	for _, autoscaler := range autoscalers {
		target := autoscaler.Spec.ScaleTargetRef
		if target.Name == id.Name && schema.FromAPIVersionAndKind(target.APIVersion, target.Kind).GroupKind() == id.GroupKind() {
			view.Autoscalers = append(view.Autoscalers, autoscaler)
		}
	}
	return view, err
}

func parseReplicas(text string) (*int32, error) {
	replicas, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return nil, fmt.Errorf("%w: %q is not a number of replicas", kube.ErrInvalid, text)
	}
	return new(int32(replicas)), nil
}
