package project

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/source/confined"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/internal/source/sops"
	"github.com/landfall-dev/landfall/manifest"
)

// Loader reads the inputs of releases. It is safe for concurrent use.
type Loader struct {
	Keys sops.Keys
	// Charts renders the charts of an input that has a Root.
	Charts *confined.Pool
	// Warn is told of what is legal but suspect in manifests, such as a repeated key. It may be nil.
	Warn func(*manifest.Error)
}

// Load returns the release's chart or objects.
func (l Loader) Load(ctx context.Context, release Release) (op.Input, error) {
	in := release.Input
	switch {
	case in.Chart != "":
		reference := in.Chart
		if in.Repo == "" {
			reference = in.paths(in.Chart)[0]
		}
		loaded, err := chart.Load(ctx, reference, chart.Options{
			Source: chart.Source{Repo: in.Repo, Version: in.Version, PlainHTTP: in.PlainHTTP},
			Values: chart.Values{
				Files: in.paths(in.Values...), Set: in.Set, SetString: in.SetString, SetJSON: in.SetJSON, SetFile: in.SetFile, SetLiteral: in.SetLiteral,
			},
		})
		if err != nil {
			return op.Input{}, err
		}
		return op.Input{Chart: loaded}, nil
	case in.Kustomize != "":
		objects, err := kustomize.Build(in.paths(in.Kustomize)[0])
		return op.Input{Objects: objects}, err
	}
	objects, err := manifest.Reader{Recursive: in.Recursive, Warn: l.Warn}.Read(ctx, in.paths(in.Files...)...)
	return op.Input{Objects: objects}, err
}

func (in Input) paths(given ...string) (paths []string) {
	for _, path := range given {
		if !strings.Contains(path, "://") && !filepath.IsAbs(path) {
			path = filepath.Join(in.Dir, path)
		}
		paths = append(paths, path)
	}
	return paths
}
