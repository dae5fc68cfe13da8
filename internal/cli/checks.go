package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/rollout"
)

// checkFlags are --check and --checks.
type checkFlags struct {
	urls, paths []string
	// checks are kept once they are read, because a file may be a pipe, which can be read only once.
	checks []rollout.Check
}

// withChecks adds the flags for a command that leaves an application running, as delete and test do not.
func (f *followFlags) withChecks(cmd *cobra.Command) *followFlags {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.checks.urls, "check", nil,
		"ask this `URL` of each new pod behind its Service, as in http://web/healthz (repeatable)")
	flags.StringArrayVar(&f.checks.paths, "checks", nil, "run the HTTP and Prometheus checks in this `FILE` (repeatable)")
	flags.Var(&f.options.Bake, "bake", "keep judging, and running the checks, for this long after all is healthy")
	return f
}

// addCanaryFlag is for the commands that can try their change on copies first.
func addCanaryFlag(cmd *cobra.Command, options *op.FollowOptions) {
	cmd.Flags().Var(&options.Canary, "canary", "first try the change on these `PERCENTAGES` of new pods, in steps, as in 10,50")
}

func (f *checkFlags) read() ([]rollout.Check, error) {
	if f.checks != nil {
		return f.checks, nil
	}
	var all []rollout.Check
	for _, url := range f.urls {
		if url == "" {
			return nil, usageErrorf("--check is empty; give a URL such as http://web/healthz")
		}
		all = append(all, rollout.Check{HTTP: url})
	}
	for _, path := range f.paths {
		data, err := smallfile.Read(path)
		if err != nil {
			return nil, usageErrorf("--checks: %v", err)
		}
		specs, err := check.ParseFile(path, data)
		if err != nil {
			return nil, err
		}
		for _, spec := range specs {
			all = append(all, rollout.Check(spec))
		}
	}
	f.checks = all
	return all, nil
}
