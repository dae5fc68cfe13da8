package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
)

func newRender(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render (-f FILE | -k DIR | --chart CHART)",
		Short: "Print the YAML that an apply would take into the cluster",
		Long: `Render prints the objects of the input, with a chart's crds/ and hooks, and writes nothing. For a
chart it asks the cluster what apply would ask, unless --offline is given. The values of Secrets,
their copies, values that were encrypted, and those that look like credentials are hidden, unless
--show-secrets is given.`,
		Example: `  landfall render --chart ./chart --release shop -f prod.yaml
  landfall render --chart ./chart --offline
  landfall render -k overlays/prod`,
		Args: cobra.NoArgs,
	}
	var request op.Render
	input := addChartInputFlags(cmd)
	addReleaseNameFlag(cmd, &request.Release)
	addHooksFlag(cmd, &request.Hooks)
	flags := cmd.Flags()
	offline := flags.Bool("offline", false, "ask no cluster: render a chart as for a first install, in which lookup finds nothing")
	showSecrets := flags.Bool("show-secrets", false, "print the values of Secrets and credentials")
	flags.BoolVar(&request.ReuseValues, "reuse-values", false, "lay the given values over those of the release's last good revision")
	flags.BoolVar(&request.Adopt, "adopt", false, "render the chart as an upgrade of the Helm release of that name")
	flags.BoolVar(&request.Rerun, "force", false, "render the chart anew, although the input has not changed")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		err := cmp.Or(checkReleaseFlag(cmd, request.Release, "reuse-values", "adopt"), input.checkChartFlags(cmd, request.ReleaseOptions))
		if err != nil {
			return err
		}
		if *offline && (request.ReuseValues || request.Adopt) {
			return usageErrorf("--offline cannot go with --reuse-values or --adopt, which read the release from the cluster")
		}
		render := a.renderOffline
		if input.isChart() && !*offline {
			render = a.renderOnline
		}
		rendering, err := render(cmd.Context(), input, request)
		if err != nil {
			return err
		}
		if !*showSecrets {
			rendering.Conceal()
		}
		return terminal.PrintManifests(a.out, rendering.Objects)
	}
	return cmd
}

func addHooksFlag(cmd *cobra.Command, hooks *bool) {
	cmd.Flags().BoolVar(hooks, "hooks", false, "honour Helm's and Argo CD's hook and wave annotations in plain manifests")
}

// renderOnline loads the input, renders it with the cluster's help, and prints its warnings.
func (a *app) renderOnline(ctx context.Context, input *inputFlags, request op.Render) (*op.Rendering, error) {
	cluster, loaded, err := a.connectAndLoad(ctx, input)
	if op.Unreachable.Matches(err) {
		return nil, fmt.Errorf("%w\nto render without a cluster, add --offline", err)
	}
	if err != nil {
		return nil, err
	}
	request.Input = loaded
	return a.withWarnings(request.Run(ctx, cluster))
}

// renderOffline is renderOnline without a cluster.
func (a *app) renderOffline(ctx context.Context, input *inputFlags, request op.Render) (*op.Rendering, error) {
	loaded, err := a.load(ctx, input)
	if err != nil {
		return nil, err
	}
	request.Input = loaded
	namespace := cmp.Or(a.namespaceFlag(), metav1.NamespaceDefault)
	if input.isChart() && a.namespaceFlag() == "" {
		configured, _, err := a.connection.ToRawKubeConfigLoader().Namespace()
		if err != nil && !clientcmd.IsEmptyConfig(err) {
			return nil, fmt.Errorf("read kubeconfig for the chart's namespace, since -n gives none: %w", err)
		}
		namespace = cmp.Or(configured, namespace)
	}
	return a.withWarnings(request.RunOffline(ctx, namespace))
}

func (a *app) withWarnings(rendering *op.Rendering, err error) (*op.Rendering, error) {
	if err == nil {
		a.err.Warnings(rendering.Warnings)
	}
	return rendering, err
}
