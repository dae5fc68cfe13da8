package chart

import (
	"errors"
	"io"
	"log"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/landfall-dev/landfall/manifest"
)

// coalesce drops the disabled subcharts from the tree, and lays the given values over the defaults.
func (r *rendering) coalesce() error {
	var err error
	lines := withLogCaptured(func() {
		err = chartutil.ProcessDependencies(r.tree, r.given)
		if err == nil {
			r.values, err = util.CoalesceValues(r.tree, r.given)
		}
	})
	for _, line := range lines {
		r.warn(reworded(line))
	}
	if err == nil {
		return nil
	}
	// Helm's error quotes the value.
	if path := r.subchartWithoutMap(r.tree, nil); path != nil {
		return manifest.Errors{r.errorAtValue(path, "must be a map, since it holds the values of a subchart")}
	}
	if rest, found := strings.CutPrefix(err.Error(), "type mismatch on "); found {
		name, _, _ := strings.Cut(rest, ":")
		return manifest.Errors{{File: r.tree.Name(), Message: "the values of the subchart " + name + " must be a map"}}
	}
	return errors.New("the chart's values cannot be merged with the given ones")
}

func (r *rendering) subchartWithoutMap(c *helmchart.Chart, prefix []string) []string {
	for _, subchart := range c.Dependencies() {
		path := append(slices.Clone(prefix), subchart.Name())
		value, isGiven := valueAt(r.given, path)
		if _, isMap := value.(map[string]any); isGiven && !isMap {
			return path
		}
		if inner := r.subchartWithoutMap(subchart, path); inner != nil {
			return inner
		}
	}
	return nil
}

// copyOfChart copies what Helm or a template can change. The files and the default values are only ever read.
func copyOfChart(c *helmchart.Chart) *helmchart.Chart {
	copied, metadata := *c, *c.Metadata
	copied.Metadata = &metadata
	metadata.Keywords, metadata.Sources = slices.Clone(metadata.Keywords), slices.Clone(metadata.Sources)
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
		metadata.Dependencies[i].Tags = slices.Clone(dependency.Tags)
	}
	copied.SetDependencies()
	for _, subchart := range c.Dependencies() {
		copied.AddDependency(copyOfChart(subchart))
	}
	return &copied
}

// helmWarnings give our words for Helm's, which can quote a value. What matches none of them is dropped.
var helmWarnings = sync.OnceValue(func() map[*regexp.Regexp]string {
	return map[*regexp.Regexp]string{
		regexp.MustCompile(`skipped value for [^.]+\.(\S+): Not a table`):       "$1 is given as a map, but its default is not one",
		regexp.MustCompile(`destination for [^.]+\.(\S+) is a table`):           "$1 is given as a map, but its default is not one",
		regexp.MustCompile(`overwrite table with non table for [^.]+\.(\S+) `):  "$1 is not given as a map, but its default is one",
		regexp.MustCompile(`skipping globals because`):                          "global is not a map, so no subchart gets it",
		regexp.MustCompile(`map onto non-map for "(\S+)"|key (\S+) is table\.`): "global.$1$2 is a map in only one of a chart and its subchart",
		regexp.MustCompile(`non-bool value path=(\S+) chart=(\S+)`):             "$1 is not true or false, so the subchart $2 ignores it",
		regexp.MustCompile(`non-bool value tag=(\S+) chart=(\S+)`):              "tags.$1 is not true or false, so the subchart $2 ignores it",
		regexp.MustCompile(`ImportValues missing table`):                        "import-values names a map that the subchart lacks",
	}
})

func reworded(line string) string {
	// A value is quoted last, so the earliest match is Helm's own text.
	warning, earliest := "", len(line)
	for pattern, words := range helmWarnings() {
		if match := pattern.FindStringSubmatchIndex(line); match != nil && match[0] < earliest {
			warning, earliest = string(pattern.ExpandString(nil, words, line, match)), match[0]
		}
	}
	return warning
}

var capturingLog sync.Mutex

// withLogCaptured returns what work writes to the standard logger, which is the only one that Helm's SDK can be given.
func withLogCaptured(work func()) []string {
	capturingLog.Lock()
	defer capturingLog.Unlock()
	capture := &logCapture{others: log.Writer()}
	log.SetOutput(capture)
	defer func() {
		if log.Writer() == capture {
			log.SetOutput(capture.others)
		}
	}()
	work()
	return capture.lines
}

// logCapture passes on what the rest of the program logs meanwhile.
type logCapture struct {
	others io.Writer
	lines  []string
}

func (c *logCapture) Write(line []byte) (int, error) {
	callers := make([]uintptr, 64)
	for runtime.Callers(0, callers) == len(callers) {
		callers = make([]uintptr, 2*len(callers))
	}
	frames := runtime.CallersFrames(callers[:slices.Index(callers, 0)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasSuffix(frame.Function, "/chart.withLogCaptured") {
			c.lines = append(c.lines, string(line))
			return len(line), nil
		}
	}
	return c.others.Write(line)
}
