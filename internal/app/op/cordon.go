package op

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// CordonChange is a [Cordon] or an [Uncordon].
type CordonChange interface {
	Request
	Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*CordonReport, error)
}

// Cordon keeps new pods off nodes. Each node's outcome is also an event of the progress.
type Cordon struct {
	Nodes []string
	// Reason is [drain.Manual] if it is empty.
	Reason string
	RunOptions
}

// Uncordon lifts one reason's cordon, or all. Without either it fails, if it leaves a node as cordoned as it was.
type Uncordon struct {
	Cordon
	AllReasons bool
}

// CordonReport is the result of a [Cordon] or an [Uncordon].
type CordonReport struct {
	Verdict rollout.Verdict       `json:"verdict"`
	DryRun  bool                  `json:"dryRun,omitempty"`
	Nodes   []*drain.CordonResult `json:"nodes"`
}

// Validate checks the options without a cluster.
func (r Cordon) Validate() error {
	_, err := r.Timeout.library("timeout", "--timeout cannot be negative")
	return err
}

// Validate checks the options without a cluster.
func (r Uncordon) Validate() error {
	if r.AllReasons && r.Reason != "" {
		return &OptionError{ForJSON: "allReasons cannot go with reason", ForFlags: "--all-reasons cannot go with --reason"}
	}
	return r.Cordon.Validate()
}

// Run calls [drain.Cordon] for each node.
func (r Cordon) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*CordonReport, error) {
	return r.each(ctx, cluster, progress, cordonSteps{
		write: func(ctx context.Context, node string) (*drain.CordonResult, error) {
			return drain.Cordon(ctx, cluster, node, r.Reason)
		},
		predict: func(reasons []string) []string {
			if slices.Contains(reasons, r.reason()) {
				return reasons
			}
			return append(reasons, r.reason())
		},
		describe: func(result *drain.CordonResult) (string, bool) {
			line := "cordoned (" + strings.Join(result.Reasons, ", ") + ")"
			if !result.Changed {
				line = "was already " + line
			}
			return line, true
		},
	})
}

// Run calls [drain.Uncordon] for each node.
func (r Uncordon) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*CordonReport, error) {
	return r.each(ctx, cluster, progress, cordonSteps{
		write: func(ctx context.Context, node string) (*drain.CordonResult, error) {
			result, err := drain.Uncordon(ctx, cluster, node, r.Reason)
			for r.AllReasons && err == nil && result.Cordoned {
				result, err = drain.Uncordon(ctx, cluster, node, result.Reasons[0])
			}
			return result, err
		},
		predict: func(reasons []string) []string {
			return slices.DeleteFunc(reasons, func(reason string) bool { return r.AllReasons || reason == r.reason() })
		},
		describe: r.describe,
	})
}

func (r Uncordon) describe(result *drain.CordonResult) (line string, done bool) {
	still := "is still cordoned (" + strings.Join(result.Reasons, ", ") + ")"
	switch {
	case !result.Cordoned && result.Changed:
		return "uncordoned", true
	case !result.Cordoned:
		return "was not cordoned", true
	case result.Changed || r.Reason != "":
		return still, true
	default: // a plain "uncordon", as in kubectl, is expected to leave the node schedulable
		return still + "; lift that with --reason or --all-reasons", false
	}
}

func (r Cordon) reason() string { return cmp.Or(strings.TrimSpace(r.Reason), drain.Manual) }

// cordonSteps is all that differs between a cordon and an uncordon.
type cordonSteps struct {
	write func(ctx context.Context, node string) (*drain.CordonResult, error)
	// predict returns the reasons that write would leave.
	predict func(reasons []string) []string
	// describe returns a line about a node, and whether the node is now as the user wanted it.
	describe func(*drain.CordonResult) (line string, done bool)
}

// each changes every node. After an error it goes on with the next one, as kubectl does.
func (r Cordon) each(ctx context.Context, cluster *kube.Cluster, progress Progress, change cordonSteps) (*CordonReport, error) {
	timeout, err := r.Timeout.Parse()
	if err != nil {
		return nil, err
	}
	// There is no default. A cordon waits for nothing, and each request has a limit of its own only if the context has no deadline.
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if r.DryRun {
		change.write = func(ctx context.Context, node string) (*drain.CordonResult, error) {
			return change.dryRun(ctx, cluster, node)
		}
	}
	report := &CordonReport{Verdict: rollout.Healthy, DryRun: r.DryRun, Nodes: []*drain.CordonResult{}}
	for _, name := range r.Nodes {
		result, nodeErr := change.write(ctx, name)
		if nodeErr != nil {
			report.Verdict = rollout.Failed
			err = errors.Join(err, nodeErr)
			if errors.Is(nodeErr, kube.ErrUnreachable) || ctx.Err() != nil {
				break
			}
			continue
		}
		report.Nodes = append(report.Nodes, result)
		line, done := change.describe(result)
		if !done {
			report.Verdict = rollout.Failed
		}
		if progress != nil {
			progress(rollout.Event{Time: time.Now(), Type: rollout.EventInfo, Object: manifest.ID{Kind: kinds.Node.Kind, Name: name}, Message: line})
		}
	}
	return report, err
}

// dryRun sends an empty patch, so that it fails for a caller who may not change the node.
func (c cordonSteps) dryRun(ctx context.Context, cluster *kube.Cluster, name string) (*drain.CordonResult, error) {
	node, err := kube.Patch[corev1.Node](ctx, cluster, "", name, types.MergePatchType, []byte("{}"), kube.WriteOptions{DryRun: true})
	if err != nil {
		return nil, err
	}
	held, err := drain.CordonReasons(node)
	reasons := []string{}
	for _, cordon := range held {
		reasons = append(reasons, cordon.Reason)
	}
	reasons = c.predict(reasons)
	return &drain.CordonResult{Name: name, Changed: len(reasons) != len(held), Cordoned: len(reasons) > 0, Reasons: reasons}, err
}
