package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/commit"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
)

// findCommit starts to look for the default of --commit, and returns a function that waits for the commit to record.
// Call that once.
func findCommit(cmd *cobra.Command, request op.Apply, input *inputFlags) func() string {
	if request.Release == "" || request.DryRun || cmd.Flags().Changed("commit") {
		return func() string { return request.Commit }
	}
	found := make(chan string, 1)
	go func() { found <- commit.Of(cmd.Context(), input.paths()) }()
	return func() string { return <-found }
}

// paths returns all that the flags name as input. Some may be URLs.
func (input *inputFlags) paths() []string {
	if input.kustomization != "" {
		return kustomize.Folders(input.kustomization)
	}
	// An empty or a remote reference is no path, and is passed over.
	paths := append([]string{input.chart.reference}, input.files...)
	if input.chart.options.Repo != "" {
		paths = paths[1:] // The chart's name could be that of a folder too.
	}
	for _, settings := range input.chart.options.SetFile {
		for setting := range strings.SplitSeq(settings, ",") {
			_, file, _ := strings.Cut(setting, "=")
			paths = append(paths, file)
		}
	}
	return paths
}
