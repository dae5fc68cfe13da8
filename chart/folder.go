package chart

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

func loadFolder(ctx context.Context, root string) (*helmchart.Chart, error) {
	scope := filescope.From(ctx)
	_, err := scope.Stat(filepath.Join(root, "Chart.yaml"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notAChart(scope, root)
	}
	var files []*archive.BufferedFile
	size := chartSize{scope: scope}
	take := func(name string, data []byte) error {
		files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(data, []byte("\uFEFF"))})
		return size.addContent(name, bytes.NewReader(data), 0)
	}
	err = chartfiles.Folder{Path: root, Admit: size.addFile, Take: take}.Walk(ctx)
	if err != nil {
		return nil, sourceError{err}
	}
	return assemble(files)
}

func notAChart(scope *filescope.Scope, root string) error {
	for _, pattern := range []string{"*/Chart.yaml", "*/*/Chart.yaml"} {
		if scope.IsConfined() {
			break
		}
		below, _ := fs.Glob(os.DirFS(root), pattern)
		if len(below) > 0 {
			return badSource("the folder has no Chart.yaml; did you mean %s?", filepath.Join(root, path.Dir(below[0])))
		}
	}
	return badSource("the folder has no Chart.yaml, so it is not a chart")
}
