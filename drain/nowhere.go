package drain

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/internal/k8s/placement"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/kube"
)

// warnOfNowhere tells a dry run which pods' replacements no node would take. That changes no verdict: the drain would
// succeed, and a cluster autoscaler may add a node for them.
func (d *drainer) warnOfNowhere(ctx context.Context) error {
	var (
		names  []string
		moving []*corev1.Pod
	)
	for _, node := range d.nodes {
		names = append(names, node.name)
		for _, tracked := range node.pods {
			if (tracked.state == Pending || tracked.state == Blocked) && ownerOf(tracked.pod) != "" && !podspec.IsFinished(tracked.pod) {
				moving = append(moving, tracked.pod)
			}
		}
	}
	if len(moving) == 0 {
		return nil
	}
	cluster, err := placement.Read(ctx, d.cluster, names)
	if errors.Is(err, kube.ErrForbidden) {
		return nil
	} else if err != nil {
		return err
	}
	nowhere, shortages, err := cluster.Check(ctx, moving)
	for _, node := range d.nodes {
		node.markNowhere(nowhere)
	}
	for _, shortage := range shortages {
		const format = "some of %d pods have nowhere to go: each fits on another node, but there is too little room (%s) for them all"
		d.warn(fmt.Sprintf(format, shortage.Pods, shortage.Resource))
	}
	return err
}

func (n *nodeDrain) markNowhere(nowhere map[*corev1.Pod]string) {
	count := 0
	for _, tracked := range n.pods {
		if why, found := nowhere[tracked.pod]; found {
			count++
			tracked.message = strings.TrimPrefix(tracked.message+". Also, it has nowhere to go ("+why+")", ". Also, ")
		}
	}
	const advice = "Pending until a node is added or freed"
	if count == 1 {
		n.warn(fmt.Sprintf("1 pod on %s has nowhere to go: its replacement would stay %s", n.name, advice))
	} else if count > 1 {
		n.warn(fmt.Sprintf("%d pods on %s have nowhere to go: their replacements would stay %s", count, n.name, advice))
	}
}
