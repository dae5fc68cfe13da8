package cli

import (
	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/base/smallfile"
	"github.com/landfall-dev/landfall/internal/k8s/rulefile"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
)

// ruleFilesFlag is --health-rules.
type ruleFilesFlag struct {
	paths []string
	// rules are kept once they are read, because a file may be a pipe, which can be read only once.
	rules []health.Rule
}

func addRuleFilesFlag(cmd *cobra.Command) *ruleFilesFlag {
	f := &ruleFilesFlag{}
	cmd.Flags().StringArrayVar(&f.paths, "health-rules", nil, "judge kinds by the CEL rules in this `FILE` (repeatable)")
	return f
}

// read returns the rules of the files. A later file's rule for a kind replaces an earlier one's.
func (f *ruleFilesFlag) read() ([]health.Rule, error) {
	if f.rules != nil {
		return f.rules, nil
	}
	var all []health.Rule
	for _, path := range f.paths {
		data, err := smallfile.Read(path)
		if err != nil {
			return nil, usageErrorf("--health-rules: %v", err)
		}
		rules, err := rulefile.Parse(path, data)
		if err != nil {
			return nil, err
		}
		all = ruleset.Overlay(all, rules)
	}
	f.rules = all
	return all, nil
}
