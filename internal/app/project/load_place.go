package project

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
	"github.com/landfall-dev/landfall/manifest"
)

// place turns the paths of an input into those of its scope, which are also its files' names in messages.
type place struct {
	*filescope.Scope
	// dir is empty if the paths are to be taken as they are.
	dir string
}

// open returns the input's place, which the caller closes.
func (in Input) open() (place, error) {
	if in.Root == "" {
		return place{Scope: &filescope.Scope{}, dir: in.Dir}, nil
	}
	dir, err := filepath.Rel(in.Root, in.Dir)
	if err != nil || !filepath.IsLocal(dir) {
		return place{}, errors.New("the folder of " + FileName + " is outside the repository")
	}
	if slices.ContainsFunc(in.plainPaths(), textfile.IsURL) || kustomize.IsRemote(in.Kustomize) && strings.Contains(in.Kustomize, ":") {
		// The URL is not repeated, since it can hold a password or a token.
		return place{}, manifest.Errors{{Message: "a sync fetches no URL but a chart's; copy the files into the repository"}}
	}
	scope, err := filescope.Confined(in.Root)
	return place{Scope: scope, dir: dir}, err
}

// plainPaths are all but those of the chart and the kustomization.
func (in Input) plainPaths() []string {
	paths := slices.Concat(in.Files, in.Values)
	for _, argument := range in.SetFile {
		paths = append(paths, chartfiles.OfSetFile(argument)...)
	}
	return paths
}

func (p place) path(given string) string {
	if p.dir == "" || filepath.IsAbs(given) || textfile.IsURL(given) {
		return given
	}
	path := filepath.Join(p.dir, given)
	if path == "-" {
		return "./-" // Only a flag can name standard input.
	}
	return path
}

func (p place) paths(given []string) []string {
	paths := make([]string, len(given))
	for i, path := range given {
		paths[i] = p.path(path)
	}
	return paths
}

func (p place) exists(given string) bool {
	_, err := p.Stat(p.path(given))
	return err == nil
}

func (p place) isRemoteKustomization(given string) bool {
	return !p.IsConfined() && kustomize.IsRemote(given) && !p.exists(given)
}

func (p place) kustomization(given string) string {
	if p.isRemoteKustomization(given) {
		return given
	}
	if path := p.path(given); p.dir == "" || !kustomize.IsRemote(path) {
		return path
	}
	return "./" + p.path(given)
}

// chart returns what to load, and whether that is a path. A name that is not on disk may be REPO/NAME.
func (p place) chart(in Input) (reference string, isLocal bool) {
	if in.Repo != "" || strings.Contains(in.Chart, "://") {
		return in.Chart, false
	}
	if p.IsConfined() || chartfiles.IsPath(in.Chart) || p.exists(in.Chart) {
		return p.path(in.Chart), true
	}
	return in.Chart, false
}
