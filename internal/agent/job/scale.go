package job

import (
	"context"

	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Replicas are the counts on either side of a scale.
type Replicas struct {
	From *int32 `json:"from,omitempty" doc:"As the job found it when it first started."`
	To   int32  `json:"to"`
}

// noteReplicas stores the count that a scale starts from, before it is lost. If that cannot be read, the scale will say why.
func (a *attempt) noteReplicas(ctx, storing context.Context, cluster *kube.Cluster, id manifest.ID) error {
	counts := a.status.Job.Replicas
	if counts == nil || counts.From != nil {
		return nil
	}
	resource, err := cluster.Resource(ctx, id.GroupKind().WithVersion(""))
	if err != nil {
		return nil
	}
	scale, err := kube.GetSubresource[autoscalingv1.Scale](ctx, resource, id.Namespace, id.Name, "scale")
	if err != nil {
		return nil
	}
	a.status.Job.Replicas = &Replicas{From: &scale.Spec.Replicas, To: counts.To} // The index shares the earlier value.
	return a.saveStatus(storing)
}
