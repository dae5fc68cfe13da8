package chart

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/base/filescope"
	"github.com/landfall-dev/landfall/manifest"
)

// origin is a document of a values file, or one use of a flag such as --set, with the keys that it sets.
type origin struct {
	Name string `json:"name"`
	// Offset counts the lines of the file before the document.
	Offset int      `json:"offset,omitempty"`
	Root   *keyNode `json:"root"`
}

// keyNode is a key or an item of a list, without its value.
type keyNode struct {
	Line int `json:"line,omitempty"`
	// Anchored says that the value is, or contains, a YAML anchor.
	Anchored bool                `json:"anchored,omitempty"`
	Inner    map[string]*keyNode `json:"inner,omitempty"`
}

// keysOf returns the keys in a value. The syntax tree that it was read from gives their lines, and is nil for a flag.
func keysOf(value any, node *yaml.Node) *keyNode {
	keys := &keyNode{Anchored: node != nil && node.Anchor != ""}
	written := map[string]writtenKey{}
	addWrittenKeys(written, node)
	for name, inner := range innerValues(value) {
		// A flag that sets one item of a list leaves nil in the place of those before it.
		if _, isList := value.([]any); isList && inner == nil && node == nil {
			continue
		}
		if keys.Inner == nil {
			keys.Inner = map[string]*keyNode{}
		}
		child := keysOf(inner, written[name].value)
		child.Line = written[name].line
		keys.Inner[name] = child
		keys.Anchored = keys.Anchored || child.Anchored
	}
	return keys
}

type writtenKey struct {
	line  int
	value *yaml.Node
}

func addWrittenKeys(written map[string]writtenKey, node *yaml.Node) {
	if node == nil {
		return
	}
	addWrittenKeys(written, node.Alias)
	for i, child := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode:
			written[strconv.Itoa(i)] = writtenKey{child.Line, child}
		case i%2 == 1:
		case child.Tag != "!!merge":
			written[child.Value] = writtenKey{child.Line, node.Content[i+1]}
		case node.Content[i+1].Kind == yaml.SequenceNode:
			for _, source := range slices.Backward(node.Content[i+1].Content) {
				addWrittenKeys(written, source)
			}
		default:
			addWrittenKeys(written, node.Content[i+1])
		}
	}
}

// innerValues returns a map as it is, and the items of a list under their indexes.
func innerValues(value any) map[string]any {
	items, isList := value.([]any)
	if !isList {
		fields, _ := value.(map[string]any)
		return fields
	}
	byIndex := make(map[string]any, len(items))
	for i, item := range items {
		byIndex[strconv.Itoa(i)] = item
	}
	return byIndex
}

func valueAt(value any, path []string) (any, bool) {
	for _, name := range path {
		inner, found := innerValues(value)[name]
		if !found {
			return nil, false
		}
		value = inner
	}
	return value, true
}

// eachString visits the strings in a value, in the order of their keys. The visitor must not keep the path.
func eachString(value any, path []string, visit func(path []string, text string)) {
	if text, isText := value.(string); isText {
		visit(path, text)
	}
	inner := innerValues(value)
	for _, name := range slices.Sorted(maps.Keys(inner)) {
		eachString(inner[name], append(path, name), visit)
	}
}

// lastToSet returns the file and line of the last origin that sets a path.
func lastToSet(origins []origin, path []string) (file string, line int) {
	for _, o := range slices.Backward(origins) {
		key, line := o.Root, 0
		for i := 0; key != nil && i < len(path); i++ {
			key = key.Inner[path[i]]
			if key != nil && key.Line > 0 {
				line = o.Offset + key.Line
			}
		}
		if key != nil {
			return o.Name, line
		}
	}
	return "", 0
}

// errorAtValue returns an error about the value at a path, placed where the value or else its nearest parent was written.
func (r *rendering) errorAtValue(path []string, predicate string) *manifest.Error {
	field := keyName(r.values, path)
	failure := &manifest.Error{Field: field, Message: field + " " + predicate}
	if len(path) == 0 {
		failure.Message = "the top level of the values " + predicate
	}
	for end := len(path); end > 0 && failure.File == ""; end-- {
		failure.File, failure.Line = r.whereWritten(path[:end])
	}
	return failure
}

func (r *rendering) whereWritten(path []string) (file string, line int) {
	// A subchart's global may have been written for any chart above it, and the highest one wins.
	global := slices.Index(path, "global")
	for depth := range max(global, 0) {
		if file, line := r.whereWrittenExactly(slices.Concat(path[:depth], path[global:])); file != "" {
			return file, line
		}
	}
	return r.whereWrittenExactly(path)
}

func (r *rendering) whereWrittenExactly(path []string) (file string, line int) {
	given, isGiven := valueAt(r.given, path)
	if !isGiven {
		return whereDefault(r.tree, path)
	}
	own, isOwn := valueAt(r.source.values, path)
	if _, isMap := given.(map[string]any); isOwn && (isMap || reflect.DeepEqual(own, given)) {
		file, line = lastToSet(r.source.origins, path)
	}
	if file == "" {
		return "the release's earlier values", 0
	}
	return file, line
}

// whereDefault looks in a chart's values.yaml, and then in that of the subchart that the path leads into.
func whereDefault(c *helmchart.Chart, path []string) (file string, line int) {
	for _, raw := range c.Raw {
		if raw.Name == "values.yaml" {
			_, origins, _ := parseValues(&filescope.Scope{}, c.ChartFullPath()+"/"+raw.Name, string(raw.Data))
			file, line = lastToSet(origins, path)
		}
	}
	for _, subchart := range c.Dependencies() {
		if file == "" && len(path) > 1 && subchart.Name() == path[0] {
			return whereDefault(subchart, path[1:])
		}
	}
	return file, line
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// keyName writes a path such as ingress.hosts[0].annotations["a.b/c"]. The values tell an index from a key.
func keyName(value any, path []string) string {
	var name strings.Builder
	for i, key := range path {
		_, isList := value.([]any)
		value = innerValues(value)[key]
		// In {password:text}, which lacks a space, the key holds the value.
		if before, _, hasColon := strings.Cut(key, ":"); hasColon && value == nil {
			key = before + ":…"
		}
		switch {
		case isList:
			name.WriteString("[" + key + "]")
		case !plainKey.MatchString(key):
			name.WriteString("[" + strconv.Quote(key) + "]")
		case i > 0:
			name.WriteString("." + key)
		default:
			name.WriteString(key)
		}
	}
	return name.String()
}
