package chart

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// pack writes a chart as an archive, with the dependencies that were fetched for it.
func pack(c *helmchart.Chart) ([]byte, error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	writer := tar.NewWriter(zipper)
	files := contentOf(c, "chart/")
	// The lock is no part of the digest, but a warning about a stale subchart comes from it.
	for _, file := range c.Raw {
		if file.Name == "Chart.lock" {
			files = append(files, common.File{Name: "chart/" + file.Name, Data: file.Data})
		}
	}
	for _, file := range files {
		err := writer.WriteHeader(&tar.Header{Name: file.Name, Mode: 0o644, Size: int64(len(file.Data))})
		if err != nil {
			return nil, err
		}
		_, err = writer.Write(file.Data)
		if err != nil {
			return nil, err
		}
	}
	err := cmp.Or(writer.Close(), zipper.Close())
	return packed.Bytes(), err
}

// unpack loads a chart from an archive. It reads nothing else, and so fetches no dependency.
func unpack(packed []byte) (*helmchart.Chart, error) { return unpackIn(&filescope.Scope{}, packed) }

// unpackIn also holds the archive to the limits of a scope.
func unpackIn(scope *filescope.Scope, packed []byte) (*helmchart.Chart, error) {
	if !bytes.HasPrefix(packed, []byte("\x1f\x8b")) {
		return nil, badSource("this is not a chart's archive, which is a gzipped tar file")
	}
	err := (&chartSize{scope: scope}).addArchive(bytes.NewReader(packed), 0)
	if err != nil {
		return nil, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(packed))
	if err != nil {
		return nil, badSource("the archive cannot be read: %w", err)
	}
	return assemble(files)
}

// assemble makes a chart of its files.
func assemble(files []*archive.BufferedFile) (*helmchart.Chart, error) {
	for _, file := range files {
		if isChartText(file.Name) {
			file.Data = chartfiles.WithoutMark(file.Data)
		}
	}
	c, err := loader.LoadFiles(files)
	if err != nil {
		return nil, badSource("%w", err)
	}
	if !slices.Contains([]string{helmchart.APIVersionV1, helmchart.APIVersionV2}, c.Metadata.APIVersion) {
		return nil, badSource("Chart.yaml has apiVersion %q, and only v1 and v2 are supported", c.Metadata.APIVersion)
	}
	sortSubcharts(c)
	return c, nil
}

// isChartText tells the files that Helm parses from those that a template may copy byte for byte.
func isChartText(name string) bool {
	for strings.HasPrefix(name, "charts/") {
		_, name, _ = strings.Cut(strings.TrimPrefix(name, "charts/"), "/")
	}
	top, _, _ := strings.Cut(path.Dir(name), "/")
	return slices.Contains(parsedFiles, name) || name == "values.schema.json" || top == "templates" || top == "crds"
}

// sortSubcharts gives them a fixed order, since Helm loads them in a random one. A dependency gets the first
// subchart in its range, so the newest comes first.
func sortSubcharts(c *helmchart.Chart) {
	for _, subchart := range c.Dependencies() {
		sortSubcharts(subchart)
	}
	slices.SortStableFunc(c.Dependencies(), func(a, b *helmchart.Chart) int {
		// Helm's loader has checked the versions.
		newestFirst := semver.MustParse(b.Metadata.Version).Compare(semver.MustParse(a.Metadata.Version))
		order := cmp.Or(cmp.Compare(a.Name(), b.Name()), newestFirst)
		if order != 0 {
			return order
		}
		return cmp.Compare(digestOf(a), digestOf(b))
	})
}
