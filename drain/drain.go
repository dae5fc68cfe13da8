package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/ping"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// cleanupTimeout bounds the undoing of cordons and surges, which may come after the drain's own timeout.
const cleanupTimeout = 15 * time.Second

var errTimeout = fmt.Errorf("the drain timed out: %w", context.DeadlineExceeded)

type drainer struct {
	Options
	cluster     *kube.Cluster
	only, spare labels.Selector
	nodes       []*nodeDrain
	cordonedAt  time.Time
	// known is the cache of lookUp.
	known    sync.Map
	budgets  map[string]budgets
	warnings []string
}

// Nodes drains nodes. It cordons them all, so that no pod moves twice, and then empties one after the other.
//
// If a pod cannot go however long one waits, the verdict is Failed and nothing is changed. Once the drain has
// started, the nodes stay cordoned whatever the outcome, and an error comes with the Result so far.
func Nodes(ctx context.Context, cluster *kube.Cluster, names []string, options Options) (*Result, error) {
	d, err := newDrainer(cluster, names, options)
	if err != nil {
		return nil, err
	}
	pastDeadline, stop := ping.PastDeadline(ctx)
	defer stop()
	if options.Timeout >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, cmp.Or(options.Timeout, rollout.DefaultTimeout), errTimeout)
		defer cancel()
	}
	verdict := rollout.Healthy
	for _, node := range d.nodes {
		if err := node.preview(ctx); err != nil {
			return nil, err
		}
		node.recall(ctx)
		if slices.ContainsFunc(node.pods, func(p *trackedPod) bool { return p.final || d.DryRun && p.state == Blocked }) {
			node.verdict = rollout.Failed
			verdict = rollout.Failed
		} else if d.DryRun {
			node.verdict = rollout.Healthy
		}
	}
	if d.DryRun {
		if err := d.warnOfNowhere(ctx); err != nil {
			return nil, err
		}
	}
	if d.DryRun || verdict != rollout.Healthy {
		return d.result(verdict), nil
	}
	if err := d.cordonAll(ctx); err != nil {
		return nil, err
	}
	for _, node := range d.nodes {
		if err := node.empty(ctx, pastDeadline); err != nil || node.verdict != rollout.Healthy {
			return d.result(node.verdict), err
		}
	}
	return d.result(rollout.Healthy), nil
}

func newDrainer(cluster *kube.Cluster, names []string, options Options) (*drainer, error) {
	if len(names) == 0 {
		return nil, fmt.Errorf("%w: no node to drain", kube.ErrInvalid)
	}
	if options.GracePeriodSeconds != nil && *options.GracePeriodSeconds < 0 {
		options.GracePeriodSeconds = nil // As in kubectl, it means the pod's own. The server would make it one second.
	}
	d := &drainer{Options: options, cluster: cluster, spare: labels.Nothing(), budgets: map[string]budgets{}}
	var err error
	d.only, err = labels.Parse(options.PodSelector)
	if err != nil {
		return nil, fmt.Errorf("%w: the pod selector %q: %w", kube.ErrInvalid, options.PodSelector, err)
	}
	if strings.TrimSpace(options.Spare) != "" { // a blank selector would match every pod
		d.spare, err = labels.Parse(options.Spare)
		if err != nil {
			return nil, fmt.Errorf("%w: the selector of pods to spare, %q: %w", kube.ErrInvalid, options.Spare, err)
		}
	}
	for _, name := range names {
		if !d.drains(name) {
			d.nodes = append(d.nodes, &nodeDrain{drainer: d, name: name, verdict: rollout.Unknown})
		}
	}
	return d, nil
}

func (d *drainer) drains(name string) bool {
	return slices.ContainsFunc(d.nodes, func(n *nodeDrain) bool { return n.name == name })
}

// cordonAll cordons every node or none.
func (d *drainer) cordonAll(ctx context.Context) error {
	var changed []string
	for _, node := range d.nodes {
		cordon, err := Cordon(ctx, d.cluster, node.name, d.Reason)
		if err != nil {
			return errors.Join(err, d.uncordon(ctx, changed))
		}
		node.node.Spec.Unschedulable = true
		if cordon.Changed {
			changed = append(changed, node.name)
		}
		d.emit(rollout.Event{Type: rollout.EventInfo, Object: nodeID(node.name), Message: "cordoned (" + orManual(d.Reason) + ")"})
	}
	d.cordonedAt = time.Now()
	return nil
}

func (d *drainer) uncordon(ctx context.Context, names []string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	var errs []error
	for _, name := range names {
		if _, err := Uncordon(ctx, d.cluster, name, d.Reason); err != nil {
			errs = append(errs, fmt.Errorf("node %s stays cordoned: %w", name, err))
		}
	}
	return errors.Join(errs...)
}

func nodeID(name string) manifest.ID { return manifest.ID{Kind: kinds.Node.Kind, Name: name} }

func (d *drainer) emit(event rollout.Event) {
	if d.Progress != nil {
		event.Time = time.Now()
		d.Progress(event)
	}
}

func (d *drainer) warn(message string) {
	d.warnings = append(d.warnings, message)
	d.emit(rollout.Event{Type: rollout.EventWarning, Message: message})
}

func (d *drainer) result(verdict rollout.Verdict) *Result {
	result := &Result{Verdict: verdict, DryRun: d.DryRun, Warnings: d.warnings}
	for _, n := range d.nodes {
		node := NodeResult{Name: n.name, Verdict: n.verdict, Cordoned: n.node.Spec.Unschedulable, Message: n.message, Pods: []PodResult{}}
		for _, p := range n.pods {
			node.Pods = append(node.Pods, PodResult{
				Namespace: p.pod.Namespace, Name: p.pod.Name, UID: p.pod.UID,
				State: p.state, Reason: p.reason, Message: p.message, Budgets: p.budgets,
			})
		}
		result.Nodes = append(result.Nodes, node)
	}
	return result
}
