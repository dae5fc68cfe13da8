package project

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/interrupt"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/manifest"
)

// Login is a user of a registry or of a chart repository.
type Login = chartfiles.Login

// Loader reads the inputs of releases. It is safe for concurrent use.
type Loader struct {
	Keys sops.Keys
	// Charts renders the charts and kustomizations of an input that has a Root. If it is nil, one pool serves all loaders.
	Charts *confined.Pool
	// Logins are for remote charts, by host in lower case, with the port if the chart's address has one. An input that has
	// a Root gets no other credentials.
	Logins map[string]Login
	// Share bounds the memory of this load together with others. It may be nil, and serves one load.
	Share *filescope.Share
	// Warn is told of what is legal but suspect in manifests, such as a repeated key. It may be nil.
	Warn func(*manifest.Error)
	// Stdin is what the path "-" reads. It is os.Stdin if nil.
	Stdin io.Reader
}

var sharedPool = confined.NewPool(0)

// Load returns the release's chart or objects, or all the input errors in them.
func (l Loader) Load(ctx context.Context, release Release) (op.Input, error) {
	return loading{Loader: l, in: release.Input, namespace: release.Namespace}.run(ctx)
}

// LoadFlags is Load for an input that flags give. The namespace is that of -n.
func (l Loader) LoadFlags(ctx context.Context, in Input, namespace string) (op.Input, error) {
	return loading{Loader: l, in: in, namespace: namespace, fromFlags: true}.run(ctx)
}

// loading is one call of Load.
type loading struct {
	Loader
	in        Input
	namespace string
	fromFlags bool
	place     place
	warnings  manifest.Errors
}

func (l loading) run(ctx context.Context) (loaded op.Input, err error) {
	l.place, err = l.in.open()
	if err != nil {
		return op.Input{}, err
	}
	defer l.place.Close()
	l.place.DrawOn(ctx, l.Share)
	if l.Charts == nil {
		l.Charts = sharedPool
	}
	decrypter := &sops.Decrypter{Keys: l.Keys}
	l.place.Decrypter = decrypter
	ctx = filescope.With(ctx, l.place.Scope)
	if l.in.Chart != "" {
		loaded.Chart, err = l.chart(ctx)
	} else {
		loaded.Objects, err = l.objects(ctx)
	}
	loaded.Decrypted = decrypter.Secrets()
	helmvalues.ConcealIn(l.warnings, loaded.Decrypted)
	for i := 0; l.Warn != nil && i < len(l.warnings); i++ {
		l.Warn(l.warnings[i])
	}
	if err != nil && l.Share != nil && ctx.Err() != nil {
		// A reader may have taken the end of its wait for a mistake in a file.
		return op.Input{}, context.Cause(ctx)
	}
	if err != nil {
		helmvalues.ConcealIn(err, loaded.Decrypted)
		return op.Input{}, decrypter.Explain(err)
	}
	return loaded, nil
}

// objects does not check input that parses against the built-in schemas, because the cluster may know fields that they
// do not.
func (l *loading) objects(ctx context.Context) ([]manifest.Object, error) {
	objects, err := l.read(ctx)
	// The run is going to fail anyway, so the schema errors of the objects that did parse are reported with the rest.
	var inputErrors, more manifest.Errors
	validate := func() error { return manifest.Validate(objects) }
	if errors.As(err, &inputErrors) && len(objects) > 0 && errors.As(interrupt.Do(ctx, validate), &more) {
		return nil, append(inputErrors, more...)
	}
	if err != nil || l.in.AnyNamespace || l.namespace == "" {
		return objects, err
	}
	return objects, interrupt.Do(ctx, func() error { return l.checkNamespace(objects) })
}

func (l *loading) read(ctx context.Context) ([]manifest.Object, error) {
	if l.in.Kustomize == "" {
		reader := manifest.Reader{Recursive: l.in.Recursive, Stdin: l.Stdin, Warn: func(warning *manifest.Error) {
			l.warnings = append(l.warnings, warning)
		}}
		return reader.Read(ctx, l.place.paths(l.in.Files)...)
	}
	dir := l.place.kustomization(l.in.Kustomize)
	if l.place.IsConfined() {
		return l.Charts.Build(ctx, l.in.Root, l.place.Scope, dir)
	}
	return interrupt.Run(ctx, func() ([]manifest.Object, error) { return kustomize.BuildIn(l.place.Scope, dir) })
}

// checkNamespace refuses an object whose own namespace is not the release's, as kubectl does with -n.
func (l *loading) checkNamespace(objects []manifest.Object) error {
	format := "its namespace is %q, but the release's is %q; to allow that, add \"anyNamespace: true\""
	if l.fromFlags {
		format = "its namespace is %q, but -n says %q; to allow that, add --any-namespace"
	}
	var inputErrors manifest.Errors
	for _, object := range objects {
		if own := object.GetNamespace(); own != "" && own != l.namespace {
			inputErrors = append(inputErrors, object.ErrorAt("metadata.namespace", fmt.Sprintf(format, own, l.namespace)))
		}
	}
	if len(inputErrors) > 0 {
		return inputErrors
	}
	return nil
}
