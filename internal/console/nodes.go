package console

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
)

type nodeView struct {
	Name, State, Version, CPU, Memory string
	Cordoned                          bool
	Roles, Pressures, Taints          []string
	Created                           time.Time
	// Cordons is empty for a cordoned node whose annotation cannot be read.
	Cordons []drain.CordonReason
}

type nodesView struct {
	Nodes []nodeView
	Stale string
	// MayCordon is set if the user may change every node.
	MayCordon bool
}

func nodesPage(v *visit) (*page, error) {
	view, err := v.watchNodes()
	if err == nil {
		view.MayCordon = v.seemsAllowed(cordonRight(""))
	}
	return &page{Title: "Nodes", Section: "nodes", template: "nodes", view: view}, err
}

func (v *visit) watchNodes() (nodesView, error) {
	if err := v.need(access.Right{Verb: "list", Resource: "nodes"}); err != nil {
		return nodesView{}, err
	}
	nodes, err := observe(v, "nodes", func(ctx context.Context, caller *access.Caller, publish func(nodesView)) error {
		kind, err := caller.Cluster.Resource(ctx, kinds.Node.WithVersion("v1"))
		if err != nil {
			return err
		}
		var known, listing map[string]nodeView
		return kind.Watch(ctx, kube.WatchOptions{}, func(event kube.WatchEvent) error {
			var node corev1.Node
			if event.Type != kube.Bookmark && len(event.Object) > 0 {
				if err := json.Unmarshal(event.Object, &node); err != nil {
					return err
				}
			}
			var view nodesView
			switch event.Type {
			case kube.ListBegan:
				listing = map[string]nodeView{}
				return nil
			case kube.Listed:
				listing[node.Name] = showNode(&node)
				return nil
			case kube.ListEnded:
				known = listing
			case kube.Added, kube.Modified:
				known[node.Name] = showNode(&node)
			case kube.Deleted:
				delete(known, node.Name)
			case kube.Interrupted:
				view.Stale = event.Err.Error()
				if known == nil {
					return event.Err
				}
			}
			view.Nodes = slices.SortedFunc(maps.Values(known), func(a, b nodeView) int { return strings.Compare(a.Name, b.Name) })
			publish(view)
			return nil
		})
	})
	v.markStale(nodes.Stale)
	return nodes, err
}

func showNode(node *corev1.Node) nodeView {
	view := nodeView{
		Name: node.Name, State: "not ready", Version: node.Status.NodeInfo.KubeletVersion, Cordoned: node.Spec.Unschedulable,
		Created: node.CreationTimestamp.Time, CPU: node.Status.Allocatable.Cpu().String(), Memory: gibibytes(node.Status.Allocatable.Memory()),
	}
	view.Cordons, _ = drain.CordonReasons(node) // a change to the cordon says what is wrong
	for _, condition := range node.Status.Conditions {
		if condition.Status != corev1.ConditionTrue {
			continue
		}
		if name := string(condition.Type); condition.Type == corev1.NodeReady {
			view.State = "ready"
		} else if strings.HasSuffix(name, "Pressure") || condition.Type == corev1.NodeNetworkUnavailable {
			view.Pressures = append(view.Pressures, name)
		}
	}
	for _, label := range slices.Sorted(maps.Keys(node.Labels)) {
		if role, isRole := strings.CutPrefix(label, "node-role.kubernetes.io/"); isRole {
			view.Roles = append(view.Roles, role)
		}
	}
	for _, taint := range node.Spec.Taints {
		if taint.Key != corev1.TaintNodeUnschedulable {
			view.Taints = append(view.Taints, taint.ToString())
		}
	}
	return view
}

func gibibytes(quantity *resource.Quantity) string {
	return fmt.Sprintf("%.1f GiB", quantity.AsApproximateFloat64()/(1<<30))
}
