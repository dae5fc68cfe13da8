package chart

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/manifest"
)

// authorError is the message that a chart gives to required or fail. With Helm's own two functions, the error would
// name only the outermost template.
type authorError string

func (e authorError) Error() string { return "stopped by the chart" }

func fail(message string) (string, error) { return "", authorError(message) }

func required(message string, value any) (any, error) {
	if text, isText := value.(string); value == nil || isText && text == "" {
		return value, authorError(message)
	}
	return value, nil
}

// tplName is the template's name in an error from the text that tpl runs.
const tplName = "gotpl"

type errorPatterns struct{ parse, frame, tpl *regexp.Regexp }

// Helm gives a template's error only as text, in Go's form or broken into lines.
var templatePatterns = sync.OnceValue(func() errorPatterns {
	const quoted = `"(?:[^"\\]|\\.)*"`
	return errorPatterns{
		parse: regexp.MustCompile(`(?s)^parse error at \((.+?):(\d+)(?::\d+)?\): (.*)`),
		frame: regexp.MustCompile(`(?m)(?:template: |^)([^\n:]+):(\d+):\d+(?:: |\n  )executing ` + quoted + ` at <(.*?)>:\s+`),
		tpl:   regexp.MustCompile(`(error during tpl function execution for|cannot parse template) (` + quoted + `): `),
	}
})

// templateError places an error at the innermost template that was running.
func (r *rendering) templateError(err error) error {
	patterns := templatePatterns()
	if match := patterns.parse.FindStringSubmatch(err.Error()); match != nil {
		line, _ := strconv.Atoi(match[2])
		return manifest.Errors{{File: match[1], Line: line, Message: "the template does not parse: " + match[3]}}
	}
	text := patterns.tpl.ReplaceAllString(err.Error(), "")
	failure := &manifest.Error{File: r.tree.Name(), Message: text}
	var outermost, expression string
	for _, at := range patterns.frame.FindAllStringSubmatchIndex(text, -1) {
		failure.Message, expression = text[at[1]:], ""
		if file := text[at[2]:at[3]]; file != tplName {
			failure.File, expression = file, text[at[6]:at[7]]+": "
			failure.Line, _ = strconv.Atoi(text[at[4]:at[5]])
		}
		if outermost == "" {
			outermost = failure.File + ":" + strconv.Itoa(failure.Line)
		}
	}
	place := failure.File + ":" + strconv.Itoa(failure.Line)
	if refusal, ok := errors.AsType[lookupError](err); ok {
		return fmt.Errorf("%s: lookup: %w", place, refusal.error)
	}
	if message, ok := errors.AsType[authorError](err); ok {
		failure.Message, expression = string(message), ""
	}
	failure.Message = expression + r.withoutValues(strings.TrimSpace(failure.Message))
	if calls := patterns.tpl.FindAllStringSubmatch(err.Error(), -1); calls != nil {
		last := calls[len(calls)-1]
		if last[1] == "cannot parse template" {
			failure.Message = "not a valid template" // The parser would quote a part of the value.
		}
		failure.Message = "tpl" + r.whichValue(last[2]) + ": " + failure.Message
	}
	if outermost != "" && outermost != place {
		failure.Message += " (included from " + outermost + ")"
	}
	return manifest.Errors{failure}
}

// whichValue names the key that holds a quoted text, if one does.
func (r *rendering) whichValue(quoted string) string {
	wanted, _ := strconv.Unquote(quoted)
	which := ""
	eachString(r.values, nil, func(path []string, text string) {
		if which == "" && text == wanted {
			at := r.errorAtValue(path, "")
			which = " of " + at.Field
			if at.File != "" {
				which += " (" + strings.TrimSuffix(at.File+":"+strconv.Itoa(at.Line), ":0") + ")"
			}
		}
	})
	return which
}

// withoutValues removes the given values, and those of the Secrets that lookup has read, from a template's message.
// A value that the templates themselves spell out is one of the chart's choices, and a message that lists those keeps it.
func (r *rendering) withoutValues(message string) string {
	var templates []*common.File
	eachChart(r.tree, func(c *helmchart.Chart) { templates = append(templates, c.Templates...) })
	all := helmvalues.All(r.given)
	given, _ := all.Object["stringData"].([]any)
	all.Object["stringData"] = slices.DeleteFunc(given, func(value any) bool {
		text := []byte(fmt.Sprint(value))
		return slices.ContainsFunc(templates, func(file *common.File) bool { return bytes.Contains(file.Data, text) })
	})
	var redactor manifest.Redactor
	redactor.Add(all)
	redactor.Add(helmvalues.Credentials(r.given))
	for _, found := range r.lookups.objects() {
		redactor.Add(found)
	}
	return redactor.Text(message)
}
