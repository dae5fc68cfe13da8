package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
)

func newResume(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RELEASE",
		Short: "Let a sync go on with a release that is suspended, held or waiting to prune",
		Long: "Let a sync go on with a release. That lifts a suspension, tries a held commit again, and allows a large prune.\n" +
			"The sync then returns the release to its source, and so undoes what was changed by hand.",
		Example: "  landfall resume shop -n shop\n  landfall resume shop --forget-sync",
		Args:    cobra.ExactArgs(1),
	}
	output := addOutputFlag(cmd)
	forget := cmd.Flags().Bool("forget-sync", false, "remove all that the sync has stored about the release, if that sync is gone for good")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.changeState(cmd.Context(), output, func(ctx context.Context, cluster *kube.Cluster) (stateChange, error) {
			if *forget {
				before, err := engine.ForgetSync(ctx, cluster, args[0])
				return stateChange{
					Release: args[0], Namespace: cluster.Namespace(), Changed: true, Was: before.Phase(),
					Message: args[0] + " no longer belongs to a sync; one that is still running and lists it would take it again",
				}, err
			}
			before, after, err := engine.Resume(ctx, cluster, args[0])
			change := describeChange(before.State, after)
			change.Message, change.Changed = resumedInWords(before.State)
			return change, err
		})
	}
	return cmd
}

// resumedInWords says what a resume does to a release with this state, and whether that is anything.
func resumedInWords(state syncstate.State) (message string, changes bool) {
	var attempt syncstate.Attempt
	if state.Attempt != nil {
		attempt = *state.Attempt
	}
	commit := strings.TrimSpace("commit " + phrase.Digest(phrase.Commit(attempt.Commit)))
	next := ""
	switch {
	case state.Dropped != "":
		next = fmt.Sprintf("it has left landfall.yaml, and 'landfall delete --release %s -n %s' removes it", state.Release, state.Namespace)
	case attempt.Phase == syncstate.Held, attempt.Phase == syncstate.Retrying:
		return fmt.Sprintf("%s is resumed; its sync tries %s again now", state.Release, commit), true
	case attempt.Phase == syncstate.PruneHeld && state.Suspension != nil:
		next = fmt.Sprintf("%s still waits, since %s; another resume allows that", commit, attempt.Cause)
	case attempt.Phase == syncstate.PruneHeld:
		return fmt.Sprintf("%s is resumed; its sync deploys %s although %s", state.Release, commit, attempt.Cause), true
	case attempt.Phase == syncstate.Waiting:
		next = commit + " still waits: " + attempt.Cause
	case state.Suspension != nil:
		next = "its sync returns it to the source, and undoes changes made by hand"
	default:
		next = "there is nothing to resume"
	}
	if state.Suspension == nil {
		return state.Release + " is neither suspended nor held; " + next, false
	}
	return state.Release + " is resumed; " + next, true
}
