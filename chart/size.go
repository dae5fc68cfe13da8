package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// The limits on a chart with all of its subcharts, which docs/limits.md states.
const (
	maxChartBytes   = 100 << 20
	maxChartFiles   = 20_000
	maxPathBytes    = 1024
	maxArchiveDepth = 10
)

var errChartTooLarge = badSource("the chart is larger than the limit of %d MiB", maxChartBytes>>20)

// chartSize holds a chart to the limits before Helm loads it. Helm counts neither files nor their headers, and gives each
// archive within an archive a new allowance.
type chartSize struct {
	bytes int64
	files int
	// scope may have lower limits. It is nil if only sizes are added up.
	scope *filescope.Scope
}

func (s *chartSize) addFile(name string, size int64) error {
	s.files++
	switch {
	case size > maxChartBytes-s.bytes:
		return errChartTooLarge
	case s.files > maxChartFiles:
		return badSource("the chart has more than the limit of %d files", maxChartFiles)
	case len(name) > maxPathBytes:
		return badSource("the chart has a path that is longer than the limit of %d bytes", maxPathBytes)
	}
	s.bytes += size
	return nil
}

// addArchive counts an archive's files. It leaves it to Helm to report one that is damaged.
func (s *chartSize) addArchive(packed io.Reader, depth int) error {
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil
	}
	if depth > maxArchiveDepth {
		return badSource("the chart nests archives deeper than the limit of %d", maxArchiveDepth)
	}
	// The tar reader passes over extended headers by itself, so only a limit beneath it can end an endless run of them.
	stream := &io.LimitedReader{R: unzipped, N: 2 * maxChartBytes}
	reader := tar.NewReader(stream)
	for {
		before := stream.N
		header, err := reader.Next()
		if stream.N == 0 {
			return errChartTooLarge
		}
		if err != nil {
			s.bytes += before - stream.N
			return nil
		}
		err = s.addFile(header.Name, min(header.Size, maxChartBytes)+before-stream.N)
		if err == nil {
			err = asSourceError(s.scope.Count(header.Size))
		}
		if err == nil {
			err = s.addContent(header.Name, reader, depth+1)
		}
		if err != nil {
			return err
		}
		_, _ = io.Copy(io.Discard, reader)
	}
}

// parsedFiles are the YAML that Helm decodes as it loads a chart.
var parsedFiles = []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"}

// addContent counts what is in a file, if Helm may unpack or parse it.
func (s *chartSize) addContent(name string, content io.Reader, depth int) error {
	// Helm cleans a name, and takes a backslash for a separator.
	base := path.Base(path.Clean(strings.ReplaceAll(name, `\`, "/")))
	if s.scope.IsConfined() && slices.Contains(parsedFiles, base) {
		text, _ := io.ReadAll(content)
		if err := s.scope.WeighStrictly(string(chartfiles.WithoutMark(text))); err != nil {
			return badSource("%s: %w", name, err)
		}
		content = bytes.NewReader(text)
	}
	if !strings.Contains(name, "charts") || !strings.Contains(name, ".tgz") {
		return nil
	}
	return s.addArchive(content, depth)
}

func asSourceError(err error) error {
	if err == nil {
		return nil
	}
	return sourceError{err}
}
