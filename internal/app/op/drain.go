package op

import (
	"context"
	"time"

	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/kube"
)

// Drain cordons nodes and moves their pods off. A Timeout of "0s" means no limit.
type Drain struct {
	Nodes []string
	RunOptions
	DrainOptions

	// Only the CLI offers these three, which it takes over from kubectl. A job cannot set them.
	RefuseDaemonSets  bool
	DisableEviction   bool
	SkipWaitForDelete time.Duration
}

// DrainOptions are the options of a drain that both the CLI and a job can set. Add fields at the end, as in
// [ReleaseOptions]. A job that cordons or uncordons takes the reason too.
type DrainOptions struct {
	Reason             string `json:"reason,omitempty"`
	Surge              bool   `json:"surge,omitempty" for:"drain"`
	Force              bool   `json:"force,omitempty" for:"drain"`
	DeleteEmptyDirData bool   `json:"deleteEmptyDirData,omitempty" for:"drain"`
	PodSelector        string `json:"podSelector,omitempty" for:"drain"`
	Spare              string `json:"spare,omitempty" for:"drain"`
	GracePeriod        *int64 `json:"gracePeriod,omitempty" for:"drain" doc:"In seconds."`
}

// DrainFlags returns the flags of the options, except --reason, which drain shares with cordon and uncordon.
func (o *DrainOptions) DrainFlags() *pflag.FlagSet {
	flags := newFlagSet()
	flags.BoolVar(&o.Surge, "surge", false, "have a replacement ready before evicting a Deployment's only pod")
	flags.BoolVar(&o.Force, "force", false, "evict pods that no controller will replace")
	flags.BoolVar(&o.DeleteEmptyDirData, "delete-emptydir-data", false, "evict pods with emptyDir volumes, and lose their data")
	flags.StringVar(&o.PodSelector, "pod-selector", "", "evict only the pods with these labels")
	flags.StringVar(&o.Spare, "spare", "", "leave the pods with these labels running")
	o.GracePeriod = flags.Int64("grace-period", -1, "`seconds` for each pod to shut down; -1 for its own")
	return flags
}

// Validate checks the options without a cluster.
func (r Drain) Validate() error {
	_, err := r.library(nil)
	return err
}

// Run calls [drain.Nodes].
func (r Drain) Run(ctx context.Context, cluster *kube.Cluster, progress Progress) (*drain.Result, error) {
	options, err := r.library(progress)
	if err != nil {
		return nil, err
	}
	return drain.Nodes(ctx, cluster, r.Nodes, options)
}

func (r Drain) library(progress Progress) (drain.Options, error) {
	timeout, err := r.Timeout.library("timeout", "--timeout cannot be negative")
	return drain.Options{
		Reason:             r.Reason,
		DryRun:             r.DryRun,
		Surge:              r.Surge,
		PodSelector:        r.PodSelector,
		Spare:              r.Spare,
		Force:              r.Force,
		DeleteEmptyDirData: r.DeleteEmptyDirData,
		RefuseDaemonSets:   r.RefuseDaemonSets,
		DisableEviction:    r.DisableEviction,
		GracePeriodSeconds: r.GracePeriod,
		SkipWaitForDelete:  r.SkipWaitForDelete,
		Timeout:            timeout,
		Progress:           progress,
	}, err
}
