package observe

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/internal/engine/session"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// Pod is a pod that has not ended.
type Pod struct {
	*corev1.Pod
	// Lineage is the pod and its controllers, nearest first, as in pod, ReplicaSet, Deployment.
	Lineage []manifest.ID
	// Partial is set if the last of those cannot be read, so that it may have a controller too.
	Partial bool
}

// Pods returns the pods of a namespace that matches accepts.
func Pods(ctx context.Context, s *session.Session, namespace string, matches func(*corev1.Pod) bool) ([]Pod, error) {
	all, err := kube.List[corev1.Pod](ctx, s.Cluster, namespace, kube.Selector{Fields: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return nil, err
	}
	var (
		pods    []Pod
		objects []metav1.Object
	)
	for _, pod := range all {
		if matches(pod) {
			pods = append(pods, Pod{Pod: pod})
			objects = append(objects, pod)
		}
	}
	graph, err := TraceOwners(ctx, s, objects, func(ref metav1.OwnerReference) bool { return !isController(ref) })
	if err != nil {
		return nil, err
	}
	for i := range pods {
		pods[i].trace(graph)
	}
	return pods, nil
}

func isController(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }

func (p *Pod) trace(graph Owners) {
	p.Lineage = []manifest.ID{{Kind: kinds.Pod.Kind, Namespace: p.Namespace, Name: p.Name}}
	for refs := p.OwnerReferences; slices.ContainsFunc(refs, isController); {
		controller := graph[refs[slices.IndexFunc(refs, isController)].UID]
		if controller.Gone || slices.Contains(p.Lineage, controller.ID) {
			return
		}
		p.Lineage = append(p.Lineage, controller.ID)
		p.Partial = controller.Unreadable != ""
		refs = controller.Owners
	}
}
