package project

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/base/textfile"
)

// layer is the keys that a release has of its own, or that an environment gives it.
type layer struct {
	name *yaml.Node
	keys map[string]setting
	// failed is set if a key is unknown or wrong. A key that seems to be missing is then probably that one.
	failed bool
}

// setting is one key's value. Its setter is nil for null, which stands for the default.
type setting struct {
	key, node *yaml.Node
	set       setter
}

// sources are the keys of which a release has one, each with the keys that mean nothing without it.
var sources = []struct {
	key       string
	dependent []string
}{
	{"files", []string{"recursive"}},
	{"kustomize", nil},
	{"chart", []string{"repo", "version", "plainHttp", "values", "set", "setString", "setJson", "setFile", "setLiteral", "reuseValues"}},
}

func (r *reader) readLayer(name, node *yaml.Node) layer {
	l := layer{name: name, keys: map[string]setting{}, failed: node.Kind != yaml.MappingNode && !isNull(node)}
	for key, value := range r.pairs(node, "release "+name.Value) {
		switch read := releaseKeys()[key.Value]; {
		case read == nil:
			r.failUnknownKey(key, name.Value)
			l.failed = true
		case isNull(value) && value.Value == "":
			r.fail(key, "%s has no value; give it one, or write null for the default", key.Value)
			l.failed = true
		case isNull(value):
			l.keys[key.Value] = setting{key: key, node: value}
		default:
			l.keys[key.Value] = setting{key: key, node: value, set: read(r, value, key.Value)}
		}
	}
	return l
}

func (l layer) has(key string) bool { return l.keys[key].set != nil }

// under returns the layer with an environment's laid over it.
func (l layer) under(upper layer) layer {
	merged := layer{name: l.name, keys: maps.Clone(l.keys), failed: l.failed || upper.failed}
	// An environment that names another kind of source replaces the release's, with all that belongs to that.
	hasSource := upper.has("files") || upper.has("kustomize") || upper.has("chart")
	for _, source := range sources {
		if hasSource && l.has(source.key) && !upper.has(source.key) {
			for _, key := range append([]string{source.key}, source.dependent...) {
				delete(merged.keys, key)
			}
		}
	}
	own, added := merged.keys["values"], upper.keys["values"]
	maps.Copy(merged.keys, upper.keys)
	if own.set != nil && added.set != nil {
		merged.keys["values"] = setting{key: added.key, node: added.node, set: func(d *draft) { own.set(d); added.set(d) }}
	}
	return merged
}

// build returns the release that a layer describes. The environment's name is for errors, and may be empty.
func (r *reader) build(l layer, environment string) Release {
	d := draft{Release: Release{Name: l.name.Value, Line: l.name.Line, Repair: true, Input: r.folder.input()}}
	d.RollbackOnFailure, d.CreateNamespace, d.Hooks = true, true, true
	for _, value := range l.keys {
		if value.set != nil {
			value.set(&d)
		}
	}
	d.Checks = joined(d.check, d.Checks)
	d.Input.SetString = joined(d.setStrings, d.Input.SetString)
	d.Input.SetJSON = joined(d.Input.SetJSON, d.setLists)
	r.checkSource(l, d.Input, environment)
	r.checkOptions(l, d.ChangeOptions)
	return d.Release
}

// joined copies only if it must, since the environments share a release's lists.
func joined[T any](first, second []T) []T {
	switch {
	case len(first) == 0:
		return slices.Clip(second)
	case len(second) == 0:
		return slices.Clip(first)
	}
	return slices.Concat(first, second)
}

func (r *reader) checkSource(l layer, in Input, environment string) {
	var given []string
	for _, source := range sources {
		if l.has(source.key) {
			given = append(given, source.key)
		}
	}
	switch {
	case len(given) > 1:
		r.fail(l.keys[given[1]].key, "release %s has %s; it can have only one of them", l.name.Value, strings.Join(given, " and "))
		return
	case len(given) == 0 && !l.failed && environment != "":
		r.fail(l.name, "release %s needs files, kustomize or chart, of its own or from environment %s", l.name.Value, environment)
		return
	case len(given) == 0 && !l.failed:
		r.fail(l.name, "release %s needs files, kustomize or chart", l.name.Value)
		return
	case len(given) == 0:
		return
	}
	for _, source := range sources {
		for _, key := range source.dependent {
			// A default that several releases share by an anchor may switch off what only some of them have.
			if value := l.keys[key]; l.has(key) && source.key != given[0] && value.node.Value != "false" {
				r.fail(value.key, "%s needs %s, and release %s has %s", key, source.key, l.name.Value, given[0])
			}
		}
	}
	if given[0] != "chart" {
		return
	}
	r.checkChart(l.keys["chart"].node, in)
	if in.Repo != "" && !textfile.IsURL(in.Repo) && !strings.HasPrefix(in.Repo, "oci://") {
		r.fail(l.keys["repo"].node, "repo must be the URL of a chart repository, such as https://charts.example.com")
	}
}

// checkOptions has op check which options go together.
func (r *reader) checkOptions(l layer, options op.ChangeOptions) {
	options.HealthRules = nil // They were compiled when they were read.
	invalid, isInvalid := errors.AsType[*op.OptionError](options.Validate())
	if !isInvalid {
		return
	}
	at := l.name
	for word := range strings.FieldsFuncSeq(invalid.ForJSON, func(c rune) bool { return strings.ContainsRune(" ,:[", c) }) {
		if l.has(word) {
			at = l.keys[word].key
			break
		}
	}
	r.fail(at, "release %s: %s", l.name.Value, invalid.ForJSON)
}
