// Package yamlfile reads a YAML file of settings into typed values, and reports each mistake with its line.
package yamlfile

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/k8s/listfile"
	"github.com/landfall-dev/landfall/manifest"
)

// Reader collects all of a file's input errors.
type Reader struct {
	Path   string
	Errors manifest.Errors
	// MostValues is the limit of [Reader.Admit]. Zero stands for that of a config file.
	MostValues int
	// values and bytes are the sizes of what has been admitted.
	values, bytes int
}

// Beside returns a path that the file names, which is relative to the file's folder.
func (r *Reader) Beside(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(r.Path), path)
}

// Fail adds an error at a node's line.
func (r *Reader) Fail(node *yaml.Node, format string, args ...any) {
	r.Errors = append(r.Errors, &manifest.Error{File: r.Path, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

// Decode checks the node against the target's type first: the library's own errors name Go types and quote values.
func (r *Reader) Decode(node *yaml.Node, target any, path string) bool {
	var plain any
	if err := node.Decode(&plain); err != nil {
		r.Errors = append(r.Errors, listfile.SyntaxError(r.Path, err))
		return false
	}
	errorsBefore := len(r.Errors)
	r.check(node, reflect.TypeOf(target).Elem(), path)
	if len(r.Errors) > errorsBefore {
		return false
	}
	if err := node.Decode(target); err != nil {
		r.Errors = append(r.Errors, listfile.SyntaxError(r.Path, err))
	}
	return len(r.Errors) == errorsBefore
}

var wanted = map[reflect.Type]string{
	reflect.TypeFor[string]():        "text",
	reflect.TypeFor[bool]():          "true or false",
	reflect.TypeFor[int]():           "a whole number",
	reflect.TypeFor[time.Time]():     "a time, such as 2026-01-31T12:00:00Z",
	reflect.TypeFor[time.Duration](): "a duration, such as 30s",
}

func (r *Reader) check(node *yaml.Node, t reflect.Type, path string) {
	node = cmp.Or(node.Alias, node)
	custom, isCustom := reflect.New(t).Interface().(yaml.Unmarshaler)
	switch {
	case node.Tag == "!!null":
	case isCustom:
		if err := custom.UnmarshalYAML(node); err != nil {
			r.Fail(node, "%s %v", path, err)
		}
	case wanted[t] != "":
		if node.Kind != yaml.ScalarNode || node.Decode(reflect.New(t).Interface()) != nil {
			r.Fail(node, "%s must be %s", path, wanted[t])
		}
	case t.Kind() == reflect.Pointer:
		r.check(node, t.Elem(), path)
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			if item.Tag == "!!null" {
				r.Fail(item, "%s[%d] is empty", path, i)
			}
			r.check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case t.Kind() == reflect.Slice:
		r.Fail(node, "%s must be a list", path)
	case node.Kind != yaml.MappingNode:
		r.Fail(node, "%s must be a map", cmp.Or(path, "the file"))
	default:
		r.checkMap(node, t, path)
	}
}

func (r *Reader) checkMap(node *yaml.Node, t reflect.Type, path string) {
	for key, value := range Pairs(node) {
		inner := strings.TrimPrefix(path+"."+key.Value, ".")
		if t.Kind() == reflect.Map {
			r.check(value, t.Elem(), inner)
		} else if known := KeysOf(t); known[key.Value] != nil {
			r.check(value, known[key.Value], inner)
		} else {
			r.Fail(key, "unknown key %s; the keys here are %s", inner, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
}

// KeysOf returns the type of each key of a struct.
func KeysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		keys[field.Tag.Get("yaml")] = field.Type
	}
	return keys
}

// Pairs yields the keys and values of a map, and then those that << merges into it.
func Pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		yieldPairs(node, map[*yaml.Node]bool{}, yield)
	}
}

// yieldPairs goes depth first, since all that one merged map has comes before the next one's keys.
func yieldPairs(node *yaml.Node, seen map[*yaml.Node]bool, yield func(key, value *yaml.Node) bool) bool {
	if node == nil || seen[node] {
		return true
	}
	seen[node] = true
	node = cmp.Or(node.Alias, node)
	var merged []*yaml.Node
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		switch key, value := node.Content[i], node.Content[i+1]; {
		case key.Tag == "!!merge":
			merged = append(merged, mergedBy(value)...)
		case !yield(key, cmp.Or(value.Alias, value)):
			return false
		}
	}
	return !slices.ContainsFunc(merged, func(next *yaml.Node) bool { return !yieldPairs(next, seen, yield) })
}

// mergedBy returns the maps that the value of a << names.
func mergedBy(value *yaml.Node) []*yaml.Node {
	if value.Kind == yaml.SequenceNode {
		return value.Content
	}
	return []*yaml.Node{value}
}

// Child returns the value of a key or the item at an index, or nil.
func Child(node *yaml.Node, step string) *yaml.Node {
	if i, err := strconv.Atoi(step); err == nil && node != nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	for key, value := range Pairs(node) {
		if key.Value == step {
			return value
		}
	}
	return nil
}

// Descend follows a path as far as it goes, to find the best line for an error.
func Descend(node *yaml.Node, path ...string) *yaml.Node {
	for _, step := range path {
		next := Child(node, step)
		if next == nil {
			break
		}
		node = next
	}
	return node
}
