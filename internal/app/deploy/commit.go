package deploy

import (
	"path/filepath"
	"slices"

	"github.com/landfall-dev/landfall/internal/app/project"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
	"github.com/landfall-dev/landfall/internal/source/kustomize"
)

// Paths returns the file, and then all that it names in any environment, for finding the commit that they are at.
// Every environment counts, since a commit that has proved itself in one stands for the files of the next.
func Paths(p *project.Project) []string {
	var paths, kustomizations []string
	for _, environment := range p.Environments {
		for _, release := range environment.Releases {
			in := release.Input
			named := slices.Concat(in.Files, in.Values)
			if in.Chart != "" && in.Repo == "" {
				named = append(named, in.Chart)
			}
			for _, settings := range in.SetFile {
				named = append(named, chartfiles.OfSetFile(settings)...)
			}
			for _, path := range named {
				paths = append(paths, beside(in.Dir, path))
			}
			if in.Kustomize != "" {
				kustomizations = append(kustomizations, beside(in.Dir, in.Kustomize))
			}
		}
	}
	for _, dir := range distinct(kustomizations) {
		paths = append(paths, kustomize.Folders(dir)...)
	}
	return slices.Concat([]string{p.File}, distinct(slices.Concat(paths, p.ListFiles)))
}

func beside(dir, path string) string {
	if filepath.IsAbs(path) || path == "" {
		return path
	}
	return filepath.Join(dir, path)
}

func distinct(paths []string) []string { return slices.Compact(slices.Sorted(slices.Values(paths))) }
