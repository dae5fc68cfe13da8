package chart

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/landfall-dev/landfall/internal/base/smallfile"
)

// loadFolder reads a chart's folder by Helm's rules. Helm's own walk is not used, because it logs each symbolic link,
// cannot be interrupted, and reads all of a wrong folder before it misses Chart.yaml.
func loadFolder(ctx context.Context, root string) (*helmchart.Chart, error) {
	_, err := os.Stat(filepath.Join(root, "Chart.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notAChart(root)
	}
	rules, err := ignoreRules(root)
	if err != nil {
		return nil, badSource("%s: %w", ignore.HelmIgnore, err)
	}
	walk := folderWalk{root: root, rules: rules}
	err = walk.visit(ctx, ".", nil)
	if err != nil {
		return nil, err
	}
	return assemble(walk.files)
}

func notAChart(root string) error {
	for _, pattern := range []string{"*/Chart.yaml", "*/*/Chart.yaml"} {
		below, _ := fs.Glob(os.DirFS(root), pattern)
		if len(below) > 0 {
			return badSource("the folder has no Chart.yaml; did you mean %s?", filepath.Join(root, path.Dir(below[0])))
		}
	}
	return badSource("the folder has no Chart.yaml, so it is not a chart")
}

func ignoreRules(root string) (*ignore.Rules, error) {
	text, err := smallfile.Read(filepath.Join(root, ignore.HelmIgnore))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	rules, err := ignore.Parse(bytes.NewReader(withoutMark(text)))
	if err != nil {
		return nil, err
	}
	rules.AddDefaults()
	return rules, nil
}

type folderWalk struct {
	root  string
	rules *ignore.Rules
	size  chartSize
	files []*archive.BufferedFile
}

// visit reads a file, or all that is in a folder. It follows symbolic links, so it needs the parents to notice a circle.
func (w *folderWalk) visit(ctx context.Context, name string, parents []fs.FileInfo) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	location := filepath.Join(w.root, filepath.FromSlash(name))
	info, err := os.Stat(location)
	if err != nil {
		link, linkErr := os.Lstat(location)
		if linkErr == nil && w.rules.Ignore(name, link) {
			return nil
		}
		return badSource("cannot read %s: %w", name, errors.Unwrap(err))
	}
	switch {
	case w.rules.Ignore(name, info):
		return nil
	case info.Mode().IsRegular():
		return w.read(name, location, info.Size())
	case !info.IsDir():
		return badSource("%s is not a regular file; list it in .helmignore", name)
	case slices.ContainsFunc(parents, func(parent fs.FileInfo) bool { return os.SameFile(parent, info) }):
		return badSource("%s is a link to a folder that contains it", name)
	}
	err = w.size.addFile(name, 0)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(location)
	if err != nil {
		return badSource("cannot read %s: %w", name, errors.Unwrap(err))
	}
	for _, entry := range entries {
		err = w.visit(ctx, path.Join(name, entry.Name()), append(parents, info))
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *folderWalk) read(name, location string, size int64) error {
	err := w.size.addFile(name, size)
	if err != nil {
		return err
	}
	data, err := os.ReadFile(location)
	if err != nil {
		return badSource("cannot read %s: %w", name, errors.Unwrap(err))
	}
	w.files = append(w.files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
	return w.size.addSubchart(name, bytes.NewReader(data), 0)
}
