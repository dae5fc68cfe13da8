// Package placement finds the pods that the scheduler could not place on any other node. It knows only some of the
// scheduler's rules, and counts whatever it cannot tell in a pod's favour. So it can miss such a pod, but names no other.
package placement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/landfall-dev/landfall/internal/base/filter"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
)

// mostRead is how many nodes have their pods listed, at a request each. Any further node is taken to be empty.
const mostRead = 50

// Cluster is the nodes as they would be once some are cordoned and emptied.
type Cluster struct {
	cluster *kube.Cluster
	nodes   []*corev1.Node
	emptied []string
	pods    map[string][]*corev1.Pod
}

// Read lists the nodes.
func Read(ctx context.Context, cluster *kube.Cluster, emptied []string) (*Cluster, error) {
	nodes, err := kube.List[corev1.Node](ctx, cluster, "", kube.Selector{})
	for _, node := range nodes {
		node.Spec.Unschedulable = node.Spec.Unschedulable || slices.Contains(emptied, node.Name)
	}
	return &Cluster{cluster: cluster, nodes: nodes, emptied: emptied, pods: map[string][]*corev1.Pod{}}, err
}

// Shortage is pods that each fit on another node, but not all together.
type Shortage struct {
	Pods     int
	Resource corev1.ResourceName
}

// Check says, for each of the pods whose replacement would fit nowhere, what the other nodes have against it.
func (c *Cluster) Check(ctx context.Context, pods []*corev1.Pod) (nowhere map[*corev1.Pod]string, _ []Shortage, _ error) {
	nowhere = map[*corev1.Pod]string{}
	// Pods that may use the same nodes compete for the room on them.
	rivals := map[string][]candidate{}
	for _, pod := range filter.Keep(pods, isScheduled) {
		p, err := c.newCandidate(ctx, pod)
		if err != nil {
			return nil, nil, err
		}
		fits, err := c.findRoom(ctx, p)
		if err != nil {
			return nil, nil, err
		}
		if !fits {
			nowhere[pod] = summarize(p.objections)
			continue
		}
		var key strings.Builder
		for _, node := range p.nodes {
			key.WriteString(node.Name + " ")
		}
		rivals[key.String()] = append(rivals[key.String()], p)
	}
	var shortages []Shortage
	for _, key := range slices.Sorted(maps.Keys(rivals)) {
		lacking, err := c.lacking(ctx, rivals[key], rivals[key][0].nodes)
		if err != nil {
			return nil, nil, err
		}
		if lacking != "" {
			shortages = append(shortages, Shortage{len(rivals[key]), lacking})
		}
	}
	return nowhere, shortages, nil
}

// findRoom reports whether the pod fits beside the pods of one of its nodes, and notes the objections of the others.
func (c *Cluster) findRoom(ctx context.Context, p candidate) (bool, error) {
	for _, node := range p.nodes {
		lacking, err := c.lacking(ctx, []candidate{p}, []*corev1.Node{node})
		switch {
		case err != nil:
			return false, err
		case lacking != "":
			p.objections["with too little room ("+string(lacking)+")"]++
		case slices.ContainsFunc(c.pods[node.Name], func(other *corev1.Pod) bool { return p.avoids(other, node) }):
			p.objections["ruled out by its pod anti-affinity"]++
		default:
			return true, nil
		}
	}
	return false, nil
}

// podsOn returns the pods that go on running on a node, as far as they are known.
func (c *Cluster) podsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	if pods, known := c.pods[node]; known || len(c.pods) >= mostRead || slices.Contains(c.emptied, node) {
		return pods, nil
	}
	pods, err := kube.List[corev1.Pod](ctx, c.cluster, "", kube.Selector{Fields: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil && !errors.Is(err, kube.ErrForbidden) {
		return nil, err
	}
	c.pods[node] = filter.Keep(pods, func(pod *corev1.Pod) bool { return !podspec.IsFinished(pod) && pod.DeletionTimestamp == nil })
	return c.pods[node], nil
}

// isScheduled is false for a pod that another scheduler places, and for one whose owner names its node.
func isScheduled(pod *corev1.Pod) bool {
	namesNode := func(entry metav1.ManagedFieldsEntry) bool {
		return entry.FieldsV1 != nil && gjson.Get(entry.FieldsV1.GetRawString(), "f:spec.f:nodeName").Exists()
	}
	return pod.Spec.SchedulerName == corev1.DefaultSchedulerName && !slices.ContainsFunc(pod.ManagedFields, namesNode)
}

func summarize(objections map[string]int) string {
	if len(objections) == 0 {
		return "there is no other node"
	}
	var parts []string
	for _, objection := range slices.Sorted(maps.Keys(objections)) {
		parts = append(parts, fmt.Sprint(objections[objection], " ", objection))
	}
	return "other nodes: " + strings.Join(parts, ", ")
}
