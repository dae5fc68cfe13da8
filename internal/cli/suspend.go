package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/app/phrase"
	"github.com/landfall-dev/landfall/internal/engine"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

// stateChange is what suspend and resume print as JSON.
type stateChange struct {
	Release   string `json:"release"`
	Namespace string `json:"namespace"`
	Changed   bool   `json:"changed"`
	// Was and State are the release's state in its sync before and after. State is empty once the sync is forgotten.
	Was        syncstate.Phase       `json:"was"`
	State      syncstate.Phase       `json:"state,omitempty"`
	Suspension *syncstate.Suspension `json:"suspension,omitempty"`
	Message    string                `json:"message"`
}

func newSuspend(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend RELEASE",
		Short: "Stop a sync from writing to a release",
		Long: "Stop a sync from writing to a release: it deploys no commit and repairs no drift until 'landfall resume'.\n" +
			"The command returns once no run of the sync can still write. A hook that has started is left to end.",
		Example: "  landfall suspend shop -n shop --reason \"incident 4711\"",
		Args:    cobra.ExactArgs(1),
	}
	output := addOutputFlag(cmd)
	reason := cmd.Flags().String("reason", "", "a `TEXT` that list and status show")
	cmd.Flags().Duration("timeout", rollout.DefaultTimeout, "how long to wait for a run that is under way")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if a.timeout <= 0 {
			return usageErrorf("--timeout must be more than 0")
		}
		return a.changeState(cmd.Context(), output, func(ctx context.Context, cluster *kube.Cluster) (stateChange, error) {
			ctx, cancel := context.WithTimeout(ctx, a.timeout)
			defer cancel()
			before, after, err := engine.Suspend(ctx, cluster, args[0], *reason, func(holder string) {
				a.err.Line("waiting for the run of " + holder + " to stop")
			})
			change := describeChange(before.State, after)
			change.Changed = !before.IsSuspended() || *reason != "" && *reason != before.Suspension.Reason
			change.Message = fmt.Sprintf("%s is suspended; to follow the source again, run 'landfall resume %[1]s -n %s'", args[0], after.Namespace)
			if !change.Changed {
				change.Message = args[0] + " was already " + suspendedInWords(before.Suspension, cluster.Now())
			}
			return change, err
		})
	}
	return cmd
}

func describeChange(before, after syncstate.State) stateChange {
	return stateChange{
		Release: before.Release, Namespace: before.Namespace, Was: before.Phase(), State: after.Phase(), Suspension: after.Suspension,
	}
}

func suspendedInWords(suspension *syncstate.Suspension, now time.Time) string {
	return phrase.Suspended((*graph.Suspension)(suspension), now)
}

func (a *app) changeState(ctx context.Context, output *outputFlag, act func(context.Context, *kube.Cluster) (stateChange, error)) error {
	cluster, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer cluster.Close()
	change, err := act(ctx, cluster)
	switch {
	case err != nil:
		return err
	case output.isJSON():
		return a.out.JSON(change)
	}
	a.out.Success(change.Message)
	return nil
}
