package chart

import (
	"errors"
	"io"
	"iter"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/internal/k8s/helmvalues"
	"github.com/landfall-dev/landfall/manifest"
)

// parseValues reads a values file. Each of its documents is laid over the one before, and is an origin of its own.
func parseValues(scope *filescope.Scope, name, raw string) (map[string]any, []origin, *manifest.Error) {
	text, damaged, err := scope.Documents(name, raw)
	if err != nil {
		return nil, nil, unusable(name, err)
	}
	merged := map[string]any{}
	var origins []origin
	for offset, document := range yamlDocuments(text) {
		values, keys, failure := parseValuesDocument(document, damaged)
		if failure != nil {
			failure.File, failure.Line = name, offset+max(failure.Line, 1)
			return nil, nil, failure
		}
		if len(values) > 0 {
			merged = helmvalues.Merge(merged, values)
			origins = append(origins, origin{Name: name, Offset: offset, Root: keys})
		}
	}
	return merged, origins, nil
}

// yamlDocuments cuts a text at each "---" that starts a line, as Helm does, and gives the number of lines before each part.
func yamlDocuments(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		rest, offset := strings.TrimPrefix(text, "---"), 0
		for rest != "" {
			document := rest
			if end := strings.Index(rest, "\n---"); end >= 0 {
				document, rest = rest[:end+1], rest[end+len("\n---"):]
			} else {
				rest = ""
			}
			if !yield(offset, document) {
				return
			}
			offset += strings.Count(document, "\n")
		}
	}
}

// parseValuesDocument takes the values from Helm's loader, so that their types are Helm's, and the lines from a syntax tree.
func parseValuesDocument(document string, damaged bool) (map[string]any, *keyNode, *manifest.Error) {
	decoder := yaml.NewDecoder(strings.NewReader(document))
	var tree, surplus yaml.Node
	err := decoder.Decode(&tree)
	if errors.Is(err, io.EOF) {
		return nil, nil, nil
	}
	// Helm would drop the text after a document's end unread, and with it values that the user means to give.
	if err != nil || !errors.Is(decoder.Decode(&surplus), io.EOF) {
		return nil, nil, whyNotYAML(document)
	}
	root := tree.Content[0]
	if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
		return nil, nil, &manifest.Error{Line: root.Line, Message: "values must be a map, written as key: value"}
	}
	if damaged && lineOfDamage(root) > 0 {
		return nil, nil, &manifest.Error{Line: lineOfDamage(root), Message: "holds bytes that are not valid text; save the file as UTF-8"}
	}
	values, err := loader.LoadValues(strings.NewReader(document))
	if err != nil {
		return nil, nil, whyNotYAML(document)
	}
	return values, keysOf(values, root), nil
}

// whyNotYAML asks the reader of manifests, whose errors give the right line and, unlike the parser's, never quote the text.
func whyNotYAML(document string) *manifest.Error {
	_, err := manifest.Parse("", []byte(document))
	first, found := errors.AsType[*manifest.Error](err)
	// That values are no Kubernetes object is not what is wrong with them.
	if !found || strings.Contains(first.Message, "Kubernetes object") || strings.HasSuffix(first.Message, " is missing") {
		return &manifest.Error{Message: "cannot be read as values; its aliases may expand too far"}
	}
	return &manifest.Error{Line: first.Line, Field: first.Field, Message: first.Message}
}

func lineOfDamage(node *yaml.Node) int {
	if strings.Contains(node.Value, textfile.LostCharacter) {
		return node.Line
	}
	for _, child := range node.Content {
		if line := lineOfDamage(child); line > 0 {
			return line
		}
	}
	return 0
}
