package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

func newWait(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait (KIND/NAME... | -f FILE | -k DIR)",
		Short: "Wait until objects are healthy, exist, are gone, or meet a condition",
		Example: "  landfall wait deployment/web job/migrate\n  landfall wait -f k8s/ --for deleted\n" +
			"  landfall wait service/web --for 'cel=size(object.status.loadBalancer.ingress) > 0'",
	}
	var change op.ChangeOptions
	input := addInputFlags(cmd)
	follow := addFollowFlags(cmd, &change).withChecks(cmd)
	output := addOutputFlag(cmd)
	condition := cmd.Flags().String("for", string(rollout.ForHealthy), "what to wait for: healthy, exists, deleted, or cel=EXPR over object")
	_ = cmd.Flags().MarkHidden("wait")
	completeWith(cmd, "for", "healthy", "exists", "deleted", "cel=")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		options, err := parseCondition(*condition)
		if err != nil {
			return err
		}
		if err := follow.parse(); err != nil {
			return err
		}
		options.Policy, err = change.Policy(change.Timeout)
		if err != nil {
			return err
		}
		var loaded op.Input
		switch {
		case options.Policy.NoWait:
			return usageErrorf("wait cannot take --wait=false")
		case options.Policy.Bakes() && options.For != rollout.ForHealthy:
			return usageErrorf("--check, --checks and --bake go only with --for healthy")
		case input.given() == (len(args) > 0):
			return usageErrorf("name the objects to wait for, as in deployment/web, or give their files with -f, but not both")
		case input.given():
			loaded, err = a.load(ctx, input)
			if err != nil {
				return err
			}
		}
		options.Conceal = append(options.Conceal, helmvalues.Decrypted(loaded.Decrypted))
		for _, object := range loaded.Objects {
			options.Conceal = append(options.Conceal, object.Unstructured)
		}
		cluster, err := a.connect(ctx)
		if err != nil {
			return err
		}
		defer cluster.Close()
		var ids []manifest.ID
		if input.given() {
			ids, err = identify(ctx, cluster, loaded.Objects, options.For == rollout.ForDeleted)
		} else {
			ids, err = resolveNames(ctx, cluster, args)
		}
		if err != nil {
			return err
		}
		return a.runChange(output, func(progress op.Progress) (*rollout.Result, error) {
			options.Progress = progress
			return rollout.Wait(ctx, cluster, ids, options)
		})
	}
	return cmd
}

// parseCondition reads the value of --for. It also takes kubectl's "create" and "delete".
func parseCondition(text string) (rollout.WaitOptions, error) {
	if expression, ok := strings.CutPrefix(text, "cel="); ok && expression != "" {
		return rollout.WaitOptions{For: rollout.ForExpression, Expression: expression}, nil
	}
	switch text {
	case "healthy":
		return rollout.WaitOptions{For: rollout.ForHealthy}, nil
	case "exists", "create":
		return rollout.WaitOptions{For: rollout.ForExists}, nil
	case "deleted", "delete":
		return rollout.WaitOptions{For: rollout.ForDeleted}, nil
	}
	return rollout.WaitOptions{}, usageErrorf(
		"--for %q: want healthy, exists, deleted or cel=EXPR, as in cel=object.status.phase == 'Bound'", text)
}

// identify returns the IDs that the objects have in this cluster, which knows the scope of their kinds.
func identify(ctx context.Context, cluster *kube.Cluster, objects []manifest.Object, kindMayBeGone bool) ([]manifest.ID, error) {
	ids := make([]manifest.ID, len(objects))
	for i, object := range objects {
		ids[i] = manifest.IDOf(object)
		resource, err := cluster.Resource(ctx, ids[i].GroupKind().WithVersion(""))
		switch {
		case err == nil:
			ids[i] = resource.ID(object.GetNamespace(), object.GetName())
		case !errors.Is(err, kube.ErrUnknownKind):
			return nil, err
		case !kindMayBeGone:
			return nil, manifest.Errors{object.ErrorAt("kind", err.Error())}
		}
	}
	return ids, nil
}
