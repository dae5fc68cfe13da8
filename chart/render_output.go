package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// parsed is what one text gave.
type parsed struct {
	objects          []manifest.Object
	errors, warnings manifest.Errors
}

// parseObjects accepts a text without objects, which is what a template gives when it is switched off.
func parseObjects(name string, text []byte) parsed {
	var result parsed
	reader := manifest.Reader{Warn: func(warning *manifest.Error) { result.warnings = append(result.warnings, warning) }}
	objects, err := reader.Parse(name, text)
	errs, _ := errors.AsType[manifest.Errors](err)
	result.objects = objects
	result.errors = slices.DeleteFunc(errs, func(e *manifest.Error) bool { return e.Message == "no objects found" })
	return result
}

// parseEach runs count parsers on all cores, and returns their results in order.
func parseEach(ctx context.Context, count int, parse func(i int) parsed) []parsed {
	results := make([]parsed, count)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), count) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				results[i] = parse(i)
			}
		})
	}
	workers.Wait()
	return results
}

// outputDocument is one YAML document that a template wrote.
type outputDocument struct {
	template string
	// offset counts the lines of the output before the text.
	offset int
	text   string
	source *templateLines
}

// readOutputs takes the notes and the objects out of what the templates wrote. Each document is parsed alone, since
// hooks may share a name.
func (r *rendering) readOutputs(ctx context.Context, outputs map[string]string, namespace string) error {
	sources := map[string][]byte{}
	eachChart(r.tree, func(c *helmchart.Chart) {
		for _, file := range c.Templates {
			sources[c.ChartFullPath()+"/"+file.Name] = file.Data
		}
	})
	var documents []outputDocument
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			documents = append(documents, splitOutput(name, outputs[name], linesOfTemplate(string(sources[name])))...)
		}
	}
	var errs manifest.Errors
	for _, result := range parseEach(ctx, len(documents), func(i int) parsed { return documents[i].parse() }) {
		r.result.Objects = append(r.result.Objects, result.objects...)
		errs = append(errs, result.errors...)
		for _, warning := range result.warnings {
			r.warn(warning.Error())
		}
	}
	if len(errs) > 0 {
		return errs
	}
	r.dropRepeats(namespace)
	r.result.Notes = r.withoutOthersSecrets(outputs[r.tree.Name()+"/templates/NOTES.txt"], namespace)
	return nil
}

// idIn returns an object's ID, with the release's namespace if it names none.
func idIn(namespace string, object manifest.Identifiable) manifest.ID {
	id := manifest.IDOf(object)
	id.Namespace = cmp.Or(id.Namespace, namespace)
	return id
}

// dropRepeats keeps the last of the objects with one name, since Helm applies each in turn. Hooks may share a name.
func (r *rendering) dropRepeats(namespace string) {
	seen := map[manifest.ID]bool{}
	var kept []manifest.Object
	for _, object := range slices.Backward(r.result.Objects) {
		id := idIn(namespace, object)
		switch {
		case ownership.IsHook(object):
		case seen[id]:
			r.warn(object.ErrorAt("", "the chart renders it again later, and only the last one is used").Error())
			continue
		default:
			seen[id] = true
		}
		kept = append(kept, object)
	}
	slices.Reverse(kept)
	r.result.Objects = kept
}

// withoutOthersSecrets takes out of the notes what lookup has read from Secrets that the chart does not itself make.
// Whoever shows the notes later knows only the chart's own.
func (r *rendering) withoutOthersSecrets(notes, namespace string) string {
	redactor := manifest.Redactor{SpareWords: true}
	for _, found := range r.lookups.objects() {
		isOwn := func(object manifest.Object) bool { return idIn(namespace, object) == manifest.IDOf(found) }
		if found.GetKind() == kinds.Secret.Kind && !slices.ContainsFunc(r.result.Objects, isOwn) {
			redactor.Add(found)
		}
	}
	return redactor.Text(notes)
}

func splitOutput(template, output string, source *templateLines) []outputDocument {
	if strings.HasPrefix(strings.TrimSpace(output), "---") {
		output = unindentFirstLine(output)
	}
	var documents []outputDocument
	for offset, text := range yamlDocuments(output) {
		if strings.TrimSpace(text) != "" {
			documents = append(documents, outputDocument{template: template, offset: offset, text: text, source: source})
		}
	}
	return documents
}

// unindentFirstLine keeps the blank lines before it, so that every line keeps its number.
func unindentFirstLine(text string) string {
	rest := strings.TrimLeftFunc(text, unicode.IsSpace)
	return strings.Repeat("\n", strings.Count(text[:len(text)-len(rest)], "\n")) + rest
}

// parse never leaves a line of the output in Line, where it would be taken for one of the template.
func (d outputDocument) parse() parsed {
	result := parseObjects(d.template, []byte(d.text))
	// Most versions of Helm drop the space before a document, so charts exist whose first line is indented by accident.
	if len(result.errors) > 0 {
		if again := parseObjects(d.template, []byte(unindentFirstLine(d.text))); len(again.errors) == 0 {
			result = again
		}
	}
	lines := sync.OnceValue(func() []int { return d.source.align(d.text) })
	for i, object := range result.objects {
		result.objects[i] = object.Relocated(func(line int) int { return lines()[min(line, len(lines()))-1] })
	}
	for _, problem := range slices.Concat(result.errors, result.warnings) {
		problem.Message = strings.TrimSuffix(problem.Message, "; is this a template that has not been rendered?")
		if problem.Line > 0 {
			problem.Message += fmt.Sprintf(" (line %d of the template's output)", d.offset+problem.Line)
		}
		problem.Line = 0
	}
	return result
}

// crdCache keeps the parsed files of crds/, which can hold megabytes and are the same in every rendering.
type crdCache struct{ files sync.Map }

func (c *crdCache) parse(name string, file *common.File) parsed {
	once, _ := c.files.LoadOrStore(file, sync.OnceValue(func() parsed { return parseObjects(name, file.Data) }))
	result := once.(func() parsed)()
	result.objects = slices.Clone(result.objects)
	for i, object := range result.objects {
		result.objects[i].Unstructured = object.DeepCopy()
	}
	return result
}

// readCRDs keeps the first of two objects with one name, as when a subchart is used under two aliases. So does Helm.
func (r *rendering) readCRDs(ctx context.Context) error {
	files := r.tree.CRDObjects()
	parse := func(i int) parsed { return r.source.crds.parse(filepath.ToSlash(files[i].Filename), files[i].File) }
	var errs manifest.Errors
	seen := map[manifest.ID]bool{}
	for _, result := range parseEach(ctx, len(files), parse) {
		errs = append(errs, result.errors...)
		for _, warning := range result.warnings {
			r.warn(warning.Error())
		}
		for _, object := range result.objects {
			if !seen[object.ID()] {
				seen[object.ID()] = true
				r.result.CRDs = append(r.result.CRDs, object)
			}
		}
	}
	if len(errs) > 0 {
		return errs
	}
	return nil
}
