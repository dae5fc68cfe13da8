package cli

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/cli/terminal"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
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

// load returns the chart or the objects.
func (a *app) load(ctx context.Context, input *inputFlags) (op.Input, error) {
	if !input.isChart() {
		objects, err := a.read(ctx, input)
		return op.Input{Objects: objects}, err
	}
	loaded, err := input.loadChart(ctx, a.in)
	if err != nil {
		return op.Input{}, err
	}
	return op.Input{Chart: loaded}, nil
}

// read returns the objects, or all the input errors in them. Input that parses is not checked against the built-in
// schemas here, because the cluster may know fields that they do not.
func (a *app) read(ctx context.Context, input *inputFlags) ([]manifest.Object, error) {
	var (
		objects []manifest.Object
		err     error
	)
	switch {
	case !input.given():
		return nil, usageErrorf("say what to read, with -f FILE or -k DIR")
	case input.kustomization != "":
		objects, err = interrupt.Run(ctx, func() ([]manifest.Object, error) { return kustomize.Build(input.kustomization) })
	default:
		objects, err = a.readFiles(ctx, input)
	}
	// The run is going to fail anyway, so the schema errors of the objects that did parse are reported with the rest.
	var inputErrors, more manifest.Errors
	if errors.As(err, &inputErrors) && len(objects) > 0 && errors.As(validate(ctx, objects), &more) {
		return nil, append(inputErrors, more...)
	}
	if err != nil {
		return nil, err
	}
	if input.anyNamespace {
		return objects, nil
	}
	return objects, interrupt.Do(ctx, func() error { return a.checkNamespace(objects) })
}

func (a *app) readFiles(ctx context.Context, input *inputFlags) ([]manifest.Object, error) {
	if err := refuseCharts(input.files); err != nil {
		return nil, err
	}
	warnings := 0
	reader := manifest.Reader{Recursive: input.recursive, Stdin: a.in, Warn: func(warning *manifest.Error) {
		warnings++
		if warnings <= manifest.MaxListed {
			a.err.Warning(warning.Error())
		}
	}}
	objects, err := reader.Read(ctx, input.files...)
	if warnings > manifest.MaxListed {
		a.err.Line("and " + terminal.Plural(warnings-manifest.MaxListed, "more warning"))
	}
	return objects, err
}

func validate(ctx context.Context, objects []manifest.Object) error {
	return interrupt.Do(ctx, func() error { return manifest.Validate(objects) })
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
	// A Kustomize build replaces http.DefaultTransport, which an authentication plugin could pick up meanwhile.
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

// checkNamespace refuses an object whose own namespace is not the one that -n names, as kubectl does.
func (a *app) checkNamespace(objects []manifest.Object) error {
	var inputErrors manifest.Errors
	for _, object := range objects {
		flag, own := a.namespaceFlag(), object.GetNamespace()
		if flag != "" && own != "" && own != flag {
			message := fmt.Sprintf("its namespace is %q, but -n says %q; to allow that, add --any-namespace", own, flag)
			inputErrors = append(inputErrors, object.ErrorAt("metadata.namespace", message))
		}
	}
	if len(inputErrors) > 0 {
		return inputErrors
	}
	return nil
}
