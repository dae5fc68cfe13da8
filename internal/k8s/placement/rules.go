package placement

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/component-helpers/resource"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/landfall-dev/landfall/kube"
)

// candidate is a pod that needs a node.
type candidate struct {
	*corev1.Pod
	requests corev1.ResourceList
	// nodes would take the pod if they were empty. objections counts the other nodes by why they would not.
	nodes      []*corev1.Node
	objections map[string]int
}

func (c *Cluster) newCandidate(ctx context.Context, pod *corev1.Pod) (candidate, error) {
	p := candidate{Pod: pod, requests: requestsOf(pod), objections: map[string]int{}}
	volumes, err := c.volumeAffinities(ctx, pod)
	for _, node := range c.nodes {
		isOwn := node.Name == pod.Spec.NodeName
		if isOwn {
			p.dropUncounted(node)
		}
		if objection := objectionOf(node, pod, volumes); objection == "" {
			p.nodes = append(p.nodes, node)
		} else if !isOwn {
			p.objections[objection]++
		}
	}
	return p, err
}

// dropUncounted forgets the resources that the pod's own node does not list. Something other than the node provides those.
func (p candidate) dropUncounted(own *corev1.Node) {
	for name := range p.requests {
		if _, listed := own.Status.Allocatable[name]; !listed {
			delete(p.requests, name)
		}
	}
}

// objectionOf says why a node would not take a pod even if it were empty, or returns "".
func objectionOf(node *corev1.Node, pod *corev1.Pod, volumes []*corev1.NodeSelector) string {
	repels := func(taint corev1.Taint) bool {
		return taint.Effect != corev1.TaintEffectPreferNoSchedule &&
			!scheduling.TolerationsTolerateTaint(klog.Logger{}, pod.Spec.Tolerations, &taint, true)
	}
	isOutOfReach := func(volume *corev1.NodeSelector) bool {
		matches, err := scheduling.MatchNodeSelectorTerms(node, volume)
		return err == nil && !matches
	}
	isReady := func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	}
	// Kubernetes takes this taint off a moment after an uncordon.
	taints := slices.DeleteFunc(slices.Clone(node.Spec.Taints), func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable })
	matches, err := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	switch {
	case err == nil && !matches:
		return "not matching its node selector or affinity"
	case node.Spec.Unschedulable && repels(corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}):
		return "cordoned"
	case !slices.ContainsFunc(node.Status.Conditions, isReady):
		return "not ready"
	case slices.ContainsFunc(taints, repels):
		return "with a taint that it does not tolerate"
	case slices.ContainsFunc(volumes, isOutOfReach):
		return "out of reach of its volume"
	}
	return ""
}

// volumeAffinities returns where the pod's bound claims can be mounted. It leaves out those that cannot be read.
func (c *Cluster) volumeAffinities(ctx context.Context, pod *corev1.Pod) (selectors []*corev1.NodeSelector, _ error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		var bound *corev1.PersistentVolume
		claim, err := kube.Get[corev1.PersistentVolumeClaim](ctx, c.cluster, pod.Namespace, volume.PersistentVolumeClaim.ClaimName)
		if err == nil && claim.Spec.VolumeName != "" {
			bound, err = kube.Get[corev1.PersistentVolume](ctx, c.cluster, "", claim.Spec.VolumeName)
		}
		switch {
		case errors.Is(err, kube.ErrForbidden), errors.Is(err, kube.ErrNotFound):
		case err != nil:
			return nil, err
		case bound != nil && bound.Spec.NodeAffinity != nil && bound.Spec.NodeAffinity.Required != nil:
			selectors = append(selectors, bound.Spec.NodeAffinity.Required)
		}
	}
	return selectors, nil
}

// avoids reports whether the pod's anti-affinity keeps it from a node because of a pod on that very node.
func (p candidate) avoids(other *corev1.Pod, node *corev1.Node) bool {
	if p.Spec.Affinity == nil || p.Spec.Affinity.PodAntiAffinity == nil || p.mayPreempt(other) {
		return false
	}
	terms := p.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	return slices.ContainsFunc(terms, func(term corev1.PodAffinityTerm) bool {
		_, hasKey := node.Labels[term.TopologyKey]
		meansOwnNamespace := len(term.Namespaces) == 0 && term.NamespaceSelector == nil
		inScope := slices.Contains(term.Namespaces, other.Namespace) || meansOwnNamespace && other.Namespace == p.Namespace
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		return hasKey && inScope && err == nil && selector.Matches(labels.Set(other.Labels))
	})
}

func (p candidate) mayPreempt(other *corev1.Pod) bool {
	policy := p.Spec.PreemptionPolicy
	return (policy == nil || *policy != corev1.PreemptNever) && scheduling.PodPriority(other) < scheduling.PodPriority(p.Pod)
}

func requestsOf(pod *corev1.Pod) corev1.ResourceList {
	requests := resource.PodRequests(pod, resource.PodResourcesOptions{})
	requests[corev1.ResourcePods] = *apiresource.NewQuantity(1, apiresource.DecimalSI)
	return requests
}

// lacking names a resource of which the nodes together have less to spare than the pods together ask for, or returns "".
func (c *Cluster) lacking(ctx context.Context, pods []candidate, nodes []*corev1.Node) (corev1.ResourceName, error) {
	needed := corev1.ResourceList{}
	for _, p := range pods {
		for name, request := range p.requests {
			request = request.DeepCopy()
			request.Add(needed[name])
			needed[name] = request
		}
	}
	for _, node := range nodes {
		running, err := c.podsOn(ctx, node.Name)
		if err != nil {
			return "", err
		}
		var taken []corev1.ResourceList
		for _, other := range running {
			if !slices.ContainsFunc(pods, func(p candidate) bool { return p.mayPreempt(other) }) {
				taken = append(taken, requestsOf(other))
			}
		}
		for name, need := range needed {
			spare := node.Status.Allocatable[name].DeepCopy()
			for _, requests := range taken {
				spare.Sub(requests[name])
			}
			if spare.Sign() > 0 {
				need.Sub(spare)
			}
			needed[name] = need
		}
		maps.DeleteFunc(needed, func(_ corev1.ResourceName, need apiresource.Quantity) bool { return need.Sign() <= 0 })
		if len(needed) == 0 {
			return "", nil
		}
	}
	return slices.Min(slices.Collect(maps.Keys(needed))), nil
}
