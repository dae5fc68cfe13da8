package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/k8s/ruleset"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
)

type statusFlags struct {
	choice            *releaseFlags
	output            *outputFlag
	ruleFiles         *ruleFilesFlag
	watch, drift, all bool
	// rules are those of the files, once the cluster has resolved their kinds.
	rules *health.Rules
}

func newStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (RELEASE | KIND/NAME)",
		Short: "Show what a release or an object is made of, and what is wrong with it",
		Example: "  landfall status shop -n shop\n  landfall status shop --drift\n" +
			"  landfall status deployment/web --watch\n  landfall status shop -o mermaid",
		Args: cobra.RangeArgs(1, 2),
	}
	flags := &statusFlags{choice: addReleaseFlags(cmd), output: addOutputFlag(cmd, "mermaid"), ruleFiles: addRuleFilesFlag(cmd)}
	cmd.Flags().BoolVarP(&flags.watch, "watch", "w", false, "keep showing it as it changes")
	cmd.Flags().BoolVar(&flags.drift, "drift", false, "show where live objects differ from the release's manifest, and who changed them")
	cmd.Flags().BoolVar(&flags.all, "all", false, "show every object, and fold nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		isObject := len(args) == 2 || strings.Contains(args[0], "/")
		switch {
		case flags.watch && flags.output.format == "mermaid":
			return usageErrorf("--watch prints text or json, not mermaid")
		case isObject && (flags.drift || *flags.choice != releaseFlags{}):
			return usageErrorf("--drift, --tool and --helm-driver are for a release, and %s is an object", strings.Join(args, " "))
		case len(args) == 2 && strings.Contains(args[0], "/"):
			return usageErrorf("status shows one release or one object")
		}
		rules, err := flags.ruleFiles.read()
		if err != nil {
			return err
		}
		cluster, err := a.connect(cmd.Context())
		if err != nil {
			return err
		}
		defer cluster.Close()
		flags.rules, err = health.CompileRules(ruleset.Resolve(cmd.Context(), cluster, rules))
		if err != nil {
			return usageErrorf("--health-rules: %v", err)
		}
		return withChoices(a.runStatus(cmd.Context(), cluster, args, isObject, flags))
	}
	return cmd
}

func (a *app) runStatus(ctx context.Context, cluster *kube.Cluster, args []string, isObject bool, flags *statusFlags) error {
	if !isObject {
		ref := flags.choice.ref(args[0])
		options := graph.Options{Drift: flags.drift, Rules: flags.rules}
		if flags.watch {
			return graph.WatchRelease(ctx, cluster, ref, options, terminal.FollowStatus(a.out, a.err, flags.output.isJSON(), flags.all))
		}
		g, err := graph.Release(ctx, cluster, ref, options)
		if err != nil {
			return err
		}
		return a.printStatus(g, flags)
	}
	id, _, err := resolveName(ctx, cluster, args)
	if err != nil {
		return err
	}
	if flags.watch {
		return graph.WatchObjectWithRules(ctx, cluster, id, flags.rules, terminal.FollowStatus(a.out, a.err, flags.output.isJSON(), flags.all))
	}
	g, err := graph.ObjectWithRules(ctx, cluster, id, flags.rules)
	if err != nil {
		return err
	}
	return a.printStatus(g, flags)
}

func (a *app) printStatus(g *graph.Graph, flags *statusFlags) error {
	switch flags.output.format {
	case "json":
		if err := a.out.JSON(g); err != nil {
			return err
		}
	case "mermaid":
		a.out.Printf("%s", terminal.Mermaid(g, flags.all))
		a.err.Warnings(g.Warnings)
	default:
		a.out.Printf("%s\n", strings.Join(terminal.StatusLines(a.out, g, flags.all, false), "\n"))
		a.err.Warnings(g.Warnings)
	}
	if g.Verdict == rollout.Unknown {
		return exitStatus(exitCouldNotAsk)
	}
	return verdictStatus(g.Verdict)
}
