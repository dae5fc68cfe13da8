package cli

import (
	"context"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// inputFlags say where manifests come from.
type inputFlags struct {
	files         []string
	recursive     bool
	kustomization string
	anyNamespace  bool
	// chart is zero for a command that takes no chart.
	chart chartFlags
}

func addInputFlags(cmd *cobra.Command) *inputFlags {
	input := &inputFlags{}
	flags := cmd.Flags()
	flags.StringSliceVarP(&input.files, "filename", "f", nil, "a file, directory or URL to read, or - for standard input (repeatable)")
	flags.BoolVarP(&input.recursive, "recursive", "R", false, "read directories recursively")
	flags.StringVarP(&input.kustomization, "kustomize", "k", "", "a Kustomize directory to build")
	flags.BoolVar(&input.anyNamespace, "any-namespace", false, "accept manifests that name another namespace than -n does")
	cmd.MarkFlagsMutuallyExclusive("filename", "kustomize")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	_ = cmd.MarkFlagDirname("kustomize")
	return input
}

func (input *inputFlags) given() bool { return len(input.files) > 0 || input.kustomization != "" }

// forLoader returns the input as landfall.yaml would have it.
func (input *inputFlags) forLoader() project.Input {
	in := project.Input{Recursive: input.recursive, Kustomize: input.kustomization, AnyNamespace: input.anyNamespace}
	if !input.isChart() {
		in.Files = input.files
		return in
	}
	options := input.chart.options
	in.Chart, in.Repo, in.Version, in.PlainHTTP = input.chart.reference, options.Repo, options.Version, options.PlainHTTP
	in.Values, in.Set, in.SetString = input.files, options.Set, options.SetString
	in.SetJSON, in.SetFile, in.SetLiteral = options.SetJSON, options.SetFile, options.SetLiteral
	return in
}

// load returns the chart or the objects, or all the input errors in them.
func (a *app) load(ctx context.Context, input *inputFlags) (op.Input, error) {
	in := input.forLoader()
	if !input.isChart() && !input.given() {
		return op.Input{}, usageErrorf("say what to read, with -f FILE or -k DIR")
	}
	if err := refuseCharts(in.Files); err != nil {
		return op.Input{}, err
	}
	warnings := 0
	loader := project.Loader{Keys: sops.KeysFromEnvironment(), Stdin: a.in, Warn: func(warning *manifest.Error) {
		warnings++
		if warnings <= manifest.MaxListed {
			a.err.Warning(warning.Error())
		}
	}}
	loaded, err := loader.LoadFlags(ctx, in, a.namespaceFlag())
	if warnings > manifest.MaxListed {
		a.err.Line("and " + terminal.Plural(warnings-manifest.MaxListed, "more warning"))
	}
	return loaded, err
}

// read is load for a command that takes no chart.
func (a *app) read(ctx context.Context, input *inputFlags) ([]manifest.Object, error) {
	loaded, err := a.load(ctx, input)
	return loaded.Objects, err
}

// connectAndLoad connects while it loads. Bad input is reported first, and without waiting for the cluster.
func (a *app) connectAndLoad(ctx context.Context, input *inputFlags) (*kube.Cluster, op.Input, error) {
	connectCtx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		cluster    *kube.Cluster
		connecting errgroup.Group
	)
	connect := sync.OnceFunc(func() {
		connecting.Go(func() (err error) {
			cluster, err = a.connect(connectCtx)
			return err
		})
	})
	// A Kustomize build may replace http.DefaultTransport, which an authentication plugin could pick up meanwhile.
	if input.kustomization == "" {
		connect()
	}
	loaded, err := a.load(ctx, input)
	if err != nil {
		return nil, op.Input{}, err
	}
	connect()
	if err := connecting.Wait(); err != nil {
		return nil, op.Input{}, err
	}
	return cluster, loaded, nil
}
