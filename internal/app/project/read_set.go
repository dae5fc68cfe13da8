package project

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/internal/source/chartfiles"
)

// These escape what Helm's parser of --set would take for syntax.
var (
	escapeKey   = strings.NewReplacer(`\`, `\\`, ".", `\.`, ",", `\,`, "=", `\=`, "[", `\[`)
	escapeValue = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)
)

// settings reads "set" or one of its kin. It returns the items that are in the flag's own syntax, and calls leaf for each
// value of a map. A map's own keys are paths such as image.tag, and those further in are plain keys, as in a values file.
// Errors quote no value, since it may be a password.
func (r *reader) settings(node *yaml.Node, key string, leaf func(path string, value *yaml.Node)) (flags []*yaml.Node) {
	const longestPath = 1000
	var walk func(path string, value *yaml.Node)
	walk = func(path string, value *yaml.Node) {
		switch {
		case len(path) > longestPath:
			r.fail(value, "%s: a key is longer than the limit of %d characters", key, longestPath)
		case value.Kind != yaml.MappingNode || len(value.Content) == 0:
			if r.admitIndexes(value, key, path) {
				leaf(path, value)
			}
		default:
			for name, inner := range r.pairs(value, key) {
				walk(path+"."+escapeKey.Replace(name.Value), inner)
			}
		}
	}
	for _, item := range items(node) {
		name, value := yamlfile.Child(item, "name"), yamlfile.Child(item, "value")
		switch {
		case item != node && len(item.Content) == 4 && name != nil && value != nil:
			walk(r.text(name, key), value) // This is helmfile's form.
		case item.Kind == yaml.MappingNode:
			for name, value := range r.pairs(item, key) {
				if name.Value == "" || strings.ContainsAny(name.Value, "=,") {
					r.fail(name, `%s: write KEY: VALUE, or quote all of "KEY=VALUE"`, key)
				}
				walk(name.Value, value)
			}
		case r.text(item, key) == "":
		case !strings.Contains(item.Value, "=") && (key != "setJson" || !json.Valid([]byte(item.Value))):
			r.fail(item, "%s: write KEY=VALUE or KEY: VALUE; in [ ], quote an item that has a comma", key)
		case r.admitIndexes(item, key, item.Value):
			flags = append(flags, item)
		}
	}
	return flags
}

func withFlags(settings []string, flags []*yaml.Node) []string {
	for _, flag := range flags {
		settings = append(settings, flag.Value)
	}
	return settings
}

// readSet types a bare value as --set does, so that the tag 1.10 stays text. A quoted value is always text.
func (r *reader) readSet(node *yaml.Node, key string) setter {
	var plain, quoted, lists []string
	flags := r.settings(node, key, func(path string, value *yaml.Node) {
		if value.Kind != yaml.ScalarNode {
			lists = append(lists, path+"="+r.asJSON(value, key))
			return
		}
		text, _ := r.scalar(value, key+": "+path)
		switch {
		case value.Style != 0:
			quoted = append(quoted, path+"="+escapeValue.Replace(text))
		case isNull(value) && text == "":
			r.fail(value, `%s: %s has no value; write "" for empty text, or null to remove it`, key, path)
		case isNull(value):
			plain = append(plain, path+"=null")
		default:
			plain = append(plain, path+"="+escapeValue.Replace(text))
		}
	})
	plain = withFlags(plain, flags)
	return func(d *draft) { d.Input.Set, d.setStrings, d.setLists = plain, quoted, lists }
}

func (r *reader) readSetString(node *yaml.Node, key string) setter {
	var settings []string
	flags := r.settings(node, key, func(path string, value *yaml.Node) {
		text, _ := r.scalar(value, key+": "+path)
		settings = append(settings, path+"="+escapeValue.Replace(text))
	})
	settings = withFlags(settings, flags)
	return func(d *draft) { d.Input.SetString = settings }
}

func (r *reader) readSetLiteral(node *yaml.Node, key string) setter {
	var settings []string
	flags := r.settings(node, key, func(path string, value *yaml.Node) {
		if strings.Contains(path, `\`) {
			r.fail(value, "%s cannot set a key that has a dot in it; use setString", key)
		}
		text, _ := r.scalar(value, key+": "+path)
		settings = append(settings, path+"="+text)
	})
	settings = withFlags(settings, flags)
	return func(d *draft) { d.Input.SetLiteral = settings }
}

func (r *reader) readSetJSON(node *yaml.Node, key string) setter {
	var settings []string
	flags := r.settings(node, key, func(path string, value *yaml.Node) {
		if value.Kind == yaml.ScalarNode && json.Valid([]byte(value.Value)) {
			settings = append(settings, path+"="+value.Value)
		} else {
			settings = append(settings, path+"="+r.asJSON(value, key))
		}
	})
	settings = withFlags(settings, flags)
	return func(d *draft) { d.Input.SetJSON = settings }
}

func (r *reader) readSetFile(node *yaml.Node, key string) setter {
	var settings []string
	flags := r.settings(node, key, func(path string, value *yaml.Node) {
		file := r.text(value, key+": "+path)
		r.checkPathOrURL(value, key, file, fileShape)
		settings = append(settings, path+"="+escapeValue.Replace(file))
	})
	for _, flag := range flags {
		for _, file := range chartfiles.OfSetFile(flag.Value) {
			r.checkPathOrURL(flag, key, file, fileShape)
		}
	}
	settings = withFlags(settings, flags)
	return func(d *draft) { d.Input.SetFile = settings }
}

var listIndex = regexp.MustCompile(`\[\+?0*(\d{1,5})\]`)

// admitIndexes bounds the memory that a file from someone else can take: Helm's parser makes a list as long as each index.
func (r *reader) admitIndexes(node *yaml.Node, key, setting string) bool {
	const mostItems = 200_000
	if r.folder.root == nil {
		return true
	}
	for _, match := range listIndex.FindAllStringSubmatch(setting, -1) {
		index, _ := strconv.Atoi(match[1])
		r.indexes = min(r.indexes+index, mostItems+1)
		if r.indexes > mostItems {
			r.fail(node, "%s: the file's indexes, as in list[3], add up to more than the limit of %d", key, mostItems)
			return false
		}
	}
	return true
}

func (r *reader) asJSON(node *yaml.Node, key string) string {
	encoded, err := json.Marshal(r.asValue(node, key))
	if err != nil {
		r.fail(node, "%s: the value has a number that JSON cannot hold; quote it", key)
	}
	return string(encoded)
}

// asValue leaves a date as text, and makes text of every key, as Helm's reader of values does.
func (r *reader) asValue(node *yaml.Node, key string) (value any) {
	switch {
	case node.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for name, inner := range r.pairs(node, key) {
			fields[name.Value] = r.asValue(inner, key)
		}
		return fields
	case node.Kind == yaml.SequenceNode:
		list := []any{}
		for _, item := range items(node) {
			list = append(list, r.asValue(item, key))
		}
		return list
	case node.Tag == "!!timestamp" || node.Decode(&value) != nil:
		return node.Value
	}
	return value
}
