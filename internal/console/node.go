package console

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/agent/access"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/delay"
	"github.com/landfall-dev/landfall/internal/k8s/podwatch"
	"github.com/landfall-dev/landfall/kube"
)

// previewEvery is long, since a preview costs a request for each pod. A pod that comes or goes brings the next one forward.
const previewEvery = 30 * time.Second

type previewView struct {
	nodeView
	Options   op.DrainOptions
	Preview   *drain.Result
	ErrorText string
	MayCordon bool
	// DrainURL is empty if the user may not drain the node.
	DrainURL string
}

func nodeURL(name string) string { return "/nodes/" + url.PathEscape(name) }

func nodePage(v *visit) (*page, error) {
	name := v.request.PathValue("name")
	nodes, err := v.watchNodes()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(nodes.Nodes, func(node nodeView) bool { return node.Name == name })
	if i < 0 {
		return nil, fmt.Errorf("%w: there is no node %q", kube.ErrNotFound, name)
	}
	view := previewView{nodeView: nodes.Nodes[i], Options: v.drainOptions(), MayCordon: v.seemsAllowed(cordonRight(name))}
	view.Preview, err = observe(v, fmt.Sprint("preview ", name, view.Options, view.Cordoned), followDrainPreview(name, view.Options))
	if err != nil {
		view.ErrorText = err.Error()
	}
	// The dry run has tried every right that a drain needs in the pods' namespaces.
	if view.MayCordon && !errors.Is(err, kube.ErrForbidden) {
		view.DrainURL = withQuery("/actions/drain", v.request.URL.Query(), []string{"node", name})
	}
	return &page{Title: name, Section: "nodes", template: "node", view: view}, nil
}

// cordonRight takes "" for every node.
func cordonRight(node string) access.Right {
	return access.Right{Verb: "patch", Resource: "nodes", Name: node}
}

// nodeToChange reads a node for a confirmation, if the user may change it.
func (v *visit) nodeToChange(name string) (*nodeView, error) {
	if err := v.need(cordonRight(name)); err != nil {
		return nil, err
	}
	node, err := kube.Get[corev1.Node](v.ctx, v.caller.Cluster, "", name)
	if err != nil {
		return nil, err
	}
	_, err = drain.CordonReasons(node)
	return new(showNode(node)), err
}

func (v *visit) drainOptions() op.DrainOptions {
	return op.DrainOptions{Surge: v.query.Has("surge"), Force: v.query.Has("force"), DeleteEmptyDirData: v.query.Has("emptydir")}
}

func dryDrain(ctx context.Context, cluster *kube.Cluster, node string, options op.DrainOptions) (*drain.Result, error) {
	run := op.RunOptions{DryRun: true, Timeout: op.DurationOf(longestPoll)}
	return op.Drain{Nodes: []string{node}, RunOptions: run, DrainOptions: options}.Run(ctx, cluster, nil)
}

// followDrainPreview repeats a dry run whenever a pod of the node comes, begins to go, or has gone.
func followDrainPreview(node string, options op.DrainOptions) source[*drain.Result] {
	return func(ctx context.Context, caller *access.Caller, publish func(*drain.Result)) error {
		watch, err := podwatch.Start(ctx, caller.Cluster, "", kube.Selector{Fields: fields.OneTermEqualSelector("spec.nodeName", node).String()})
		if err != nil {
			return err
		}
		defer watch.Stop()
		for {
			began, seen := time.Now(), deletionsOf(watch)
			preview, err := dryDrain(ctx, caller.Cluster, node, options)
			if err != nil {
				return err
			}
			publish(preview)
			// A drain changes many pods in a row, and a slow answer is asked for less often.
			for pause := max(time.Second, 3*time.Since(began)); ; pause = time.Second {
				if !delay.For(ctx, pause) {
					return nil
				}
				if time.Since(began) >= previewEvery || !maps.Equal(seen, deletionsOf(watch)) {
					break
				}
			}
		}
	}
}

// deletionsOf says of each pod whether it is being deleted. It is empty for a user who may not watch pods.
func deletionsOf(watch *podwatch.Watch) map[types.UID]bool {
	pods, _ := watch.Pods()
	deleted := map[types.UID]bool{}
	for _, pod := range pods {
		deleted[pod.UID] = pod.DeletionTimestamp != nil
	}
	return deleted
}
