package cli

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/kube"
)

// revisionFlags make diff compare two stored revisions, in place of an input and the cluster.
type revisionFlags struct {
	from, to int
	choice   *releaseFlags
}

var revisionFlagNames = []string{"from", "to", "tool", "helm-driver"}

func addRevisionFlags(cmd *cobra.Command) *revisionFlags {
	r := &revisionFlags{choice: addReleaseFlags(cmd)}
	cmd.Flags().IntVar(&r.from, "from", 0, "read no input, and compare the release's revision `NUMBER` with the one of --to")
	cmd.Flags().IntVar(&r.to, "to", 0, "the revision `NUMBER` to compare --from with; by default the latest")
	return r
}

func (*revisionFlags) given(cmd *cobra.Command) bool {
	return slices.ContainsFunc(revisionFlagNames, cmd.Flags().Changed)
}

func (*revisionFlags) check(cmd *cobra.Command, release string) error {
	if !cmd.Flags().Changed("from") {
		return usageErrorf("--to, --tool and --helm-driver need --from REVISION")
	}
	if release == "" {
		return usageErrorf("--from needs --release NAME")
	}
	err := checkRevisionFlags(cmd, "from", "to")
	allowed := append([]string{"release", "output", "timeout"}, revisionFlagNames...)
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains(allowed, flag.Name) {
			err = usageErrorf("--from compares two stored revisions, so it does not go with --%s", flag.Name)
		}
	})
	return err
}

func (a *app) diffRevisions(cmd *cobra.Command, flags *revisionFlags, release string, output *outputFlag) error {
	if err := flags.check(cmd, release); err != nil {
		return err
	}
	cluster, err := a.connect(cmd.Context())
	if err != nil {
		return err
	}
	defer cluster.Close()
	comparison, err := graph.Compare(cmd.Context(), cluster, flags.choice.ref(release), flags.from, flags.to)
	switch {
	case errors.Is(err, kube.ErrNotFound):
		return codedError{err, exitBadInput} // Its usual code would say that the revisions differ.
	case err != nil:
		return withChoices(err)
	case output.isJSON():
		err = a.out.JSON(comparison)
	default:
		terminal.PrintComparison(a.out, comparison)
		a.err.Warnings(comparison.Warnings)
	}
	if err == nil && comparison.Differs() {
		return exitStatus(exitNo)
	}
	return err
}
