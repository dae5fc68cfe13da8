package feed

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// pattern is a JSON Pointer in steps, still escaped. It covers all that lies under it.
type pattern []string

var bookkeeping = []pattern{
	{"metadata", "resourceVersion"},
	{"metadata", "managedFields"},
	{"metadata", "annotations", "control-plane.alpha.kubernetes.io~1leader"},
	{"status", "conditions", "*", "lastHeartbeatTime"},
	{"status", "conditions", "*", "lastProbeTime"},
}

var leaseHeartbeat = pattern{"spec", "renewTime"}

func parsePatterns(pointers []string) ([]pattern, error) {
	var patterns []pattern
	for _, pointer := range pointers {
		if !strings.HasPrefix(pointer, "/") || strings.HasSuffix(pointer, "/") {
			return nil, fmt.Errorf("%q is not a JSON Pointer, such as /status or /metadata/annotations/example.com~1checked", pointer)
		}
		for i := range len(pointer) {
			if rest := pointer[i:]; rest[0] == '~' && !strings.HasPrefix(rest, "~0") && !strings.HasPrefix(rest, "~1") {
				return nil, fmt.Errorf("1:%d: in %q, write ~0 for a tilde and ~1 for a slash", i+1, pointer)
			}
		}
		patterns = append(patterns, strings.Split(pointer[1:], "/"))
	}
	return patterns, nil
}

func isIgnored(patterns []pattern, path []string) bool {
	return slices.ContainsFunc(patterns, func(p pattern) bool {
		matches := func(want, step string) bool { return want == "*" || want == step }
		return len(p) <= len(path) && slices.EqualFunc(p, path[:len(p)], matches)
	})
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// diff lists the values that differ, and parses only the parts whose text does.
func diff(before, after []byte, ignored []pattern) []FieldChange {
	d := differ{ignored: ignored}
	d.compare(make([]string, 0, 16), gjson.ParseBytes(before), gjson.ParseBytes(after))
	return d.changes
}

type differ struct {
	ignored []pattern
	changes []FieldChange
}

func (d *differ) compare(path []string, before, after gjson.Result) {
	switch {
	case before.Raw == after.Raw || isIgnored(d.ignored, path):
	case before.IsObject() && after.IsObject():
		d.members(path, before, after)
	case before.IsArray() && after.IsArray():
		d.elements(path, before.Array(), after.Array())
	// A map that is added or removed is reported key by key. An object's first label then has the same path as any
	// later one, and the same pattern ignores it.
	case !before.Exists() && hasMembers(after), !after.Exists() && hasMembers(before):
		d.members(path, before, after)
	case before.Type == gjson.String && after.Type == gjson.String && before.Str == after.Str:
	default:
		d.add(path, before, after)
	}
}

func (d *differ) members(path []string, before, after gjson.Result) {
	olds, news := before.Map(), after.Map()
	var keys []string
	for key, old := range olds {
		if old.Raw != news[key].Raw {
			keys = append(keys, key)
		}
	}
	for key := range news {
		if _, known := olds[key]; !known {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	for _, key := range keys {
		d.compare(append(path, pointerEscapes.Replace(key)), olds[key], news[key])
	}
}

func (d *differ) elements(path []string, olds, news []gjson.Result) {
	for i := range max(len(olds), len(news)) {
		path := append(path, strconv.Itoa(i))
		switch {
		case i < len(olds) && i < len(news):
			d.compare(path, olds[i], news[i])
		case isIgnored(d.ignored, path):
		case i < len(olds):
			d.add(path, olds[i], gjson.Result{})
		default:
			d.add(path, gjson.Result{}, news[i])
		}
	}
}

func (d *differ) add(path []string, before, after gjson.Result) {
	d.changes = append(d.changes, FieldChange{Path: "/" + strings.Join(path, "/"), Old: rawOf(before), New: rawOf(after)})
}

func rawOf(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return nil
	}
	return json.RawMessage(value.Raw)
}

func hasMembers(value gjson.Result) bool {
	return value.IsObject() && strings.Contains(value.Raw, ":")
}
