package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/helm"
)

// releaseFlags choose between releases that have the same name.
type releaseFlags struct{ tool, driver string }

func addReleaseFlags(cmd *cobra.Command) *releaseFlags {
	r := &releaseFlags{}
	cmd.Flags().StringVar(&r.tool, "tool", "", "which release is meant if both tools have one of this name: helm or landfall")
	cmd.Flags().StringVar(&r.driver, "helm-driver", "",
		"which Helm release is meant if both drivers have one of this name: secret or configmap")
	completeWith(cmd, "tool", "helm", "landfall")
	completeWith(cmd, "helm-driver", "secret", "configmap")
	return r
}

func (r *releaseFlags) ref(name string) graph.Ref {
	return graph.Ref{Name: name, Tool: graph.Tool(r.tool), Driver: helm.Driver(r.driver)}
}

// withChoices adds the flags that would choose one release, if the error is that several have the name.
func withChoices(err error) error {
	ambiguous, ok := errors.AsType[*graph.AmbiguousError](err)
	if !ok {
		return err
	}
	counts := map[graph.Tool]int{}
	for _, choice := range ambiguous.Choices {
		counts[choice.Tool]++
	}
	flags := make([]string, len(ambiguous.Choices))
	for i, choice := range ambiguous.Choices {
		flags[i] = "--tool " + string(choice.Tool)
		if counts[choice.Tool] > 1 {
			flags[i] = "--helm-driver " + string(choice.Driver)
		}
	}
	return usageErrorf("%w; choose with %s", err, strings.Join(flags, " or "))
}
