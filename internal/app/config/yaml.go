package config

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/k8s/listfile"
	"github.com/landfall-dev/landfall/manifest"
)

// reader builds a Config from a file, and collects all of the file's input errors.
type reader struct {
	path, dir string
	stdout    sink.Sink
	config    *Config
	errs      manifest.Errors
	values    int
}

func (r *reader) fail(node *yaml.Node, format string, args ...any) {
	r.errs = append(r.errs, &manifest.Error{File: r.path, Line: node.Line, Message: fmt.Sprintf(format, args...)})
}

// decode checks the node against the target's type first: the library's own errors name Go types and quote values.
func (r *reader) decode(node *yaml.Node, target any, path string) bool {
	var plain any
	if err := node.Decode(&plain); err != nil {
		r.errs = append(r.errs, listfile.SyntaxError(r.path, err))
		return false
	}
	errorsBefore := len(r.errs)
	r.check(node, reflect.TypeOf(target).Elem(), path)
	if len(r.errs) > errorsBefore {
		return false
	}
	if err := node.Decode(target); err != nil {
		r.errs = append(r.errs, listfile.SyntaxError(r.path, err))
	}
	return len(r.errs) == errorsBefore
}

var wanted = map[reflect.Type]string{
	reflect.TypeFor[string]():        "text",
	reflect.TypeFor[bool]():          "true or false",
	reflect.TypeFor[int]():           "a whole number",
	reflect.TypeFor[time.Time]():     "a time, such as 2026-01-31T12:00:00Z",
	reflect.TypeFor[time.Duration](): "a duration, such as 30s",
}

func (r *reader) check(node *yaml.Node, t reflect.Type, path string) {
	node = cmp.Or(node.Alias, node)
	custom, isCustom := reflect.New(t).Interface().(yaml.Unmarshaler)
	switch {
	case node.Tag == "!!null":
	case isCustom:
		if err := custom.UnmarshalYAML(node); err != nil {
			r.fail(node, "%s %v", path, err)
		}
	case wanted[t] != "":
		if node.Kind != yaml.ScalarNode || node.Decode(reflect.New(t).Interface()) != nil {
			r.fail(node, "%s must be %s", path, wanted[t])
		}
	case t.Kind() == reflect.Pointer:
		r.check(node, t.Elem(), path)
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			if item.Tag == "!!null" {
				r.fail(item, "%s[%d] is empty", path, i)
			}
			r.check(item, t.Elem(), fmt.Sprintf("%s[%d]", path, i))
		}
	case t.Kind() == reflect.Slice:
		r.fail(node, "%s must be a list", path)
	case node.Kind != yaml.MappingNode:
		r.fail(node, "%s must be a map", cmp.Or(path, "the file"))
	default:
		r.checkMap(node, t, path)
	}
}

func (r *reader) checkMap(node *yaml.Node, t reflect.Type, path string) {
	for key, value := range pairs(node) {
		inner := strings.TrimPrefix(path+"."+key.Value, ".")
		if t.Kind() == reflect.Map {
			r.check(value, t.Elem(), inner)
		} else if known := keysOf(t); known[key.Value] != nil {
			r.check(value, known[key.Value], inner)
		} else {
			r.fail(key, "unknown key %s; the keys here are %s", inner, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
}

func keysOf(t reflect.Type) map[string]reflect.Type {
	keys := map[string]reflect.Type{}
	for field := range t.Fields() {
		keys[field.Tag.Get("yaml")] = field.Type
	}
	return keys
}

// pairs yields the keys and values of a map, and then those that << merges into it.
func pairs(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		seen := map[*yaml.Node]bool{nil: true}
		for queue := []*yaml.Node{node}; len(queue) > 0; queue = queue[1:] {
			if seen[queue[0]] {
				continue
			}
			seen[queue[0]] = true
			next := cmp.Or(queue[0].Alias, queue[0])
			for i := 0; next.Kind == yaml.MappingNode && i < len(next.Content); i += 2 {
				switch key, value := next.Content[i], next.Content[i+1]; {
				case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
					queue = append(queue, value.Content...)
				case key.Tag == "!!merge":
					queue = append(queue, value)
				case !yield(key, cmp.Or(value.Alias, value)):
					return
				}
			}
		}
	}
}

// child returns the value of a key or the item at an index, or nil.
func child(node *yaml.Node, step string) *yaml.Node {
	if i, err := strconv.Atoi(step); err == nil && node != nil && node.Kind == yaml.SequenceNode && i < len(node.Content) {
		return node.Content[i]
	}
	for key, value := range pairs(node) {
		if key.Value == step {
			return value
		}
	}
	return nil
}

// descend follows a path as far as it goes, to find the best line for an error.
func descend(node *yaml.Node, path ...string) *yaml.Node {
	for _, step := range path {
		next := child(node, step)
		if next == nil {
			break
		}
		node = next
	}
	return node
}
