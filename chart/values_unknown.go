package chart

import (
	"encoding/json"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
)

// warnOfUnknownKeys warns of the given top-level keys that nothing reads. In doubt it says nothing.
func (r *rendering) warnOfUnknownKeys() {
	known := r.declaredKeys()
	unknown := slices.DeleteFunc(slices.Sorted(maps.Keys(r.given)), func(key string) bool {
		return known[key] || slices.ContainsFunc(r.source.origins, func(o origin) bool { return o.Root.isAnchored(key) })
	})
	if len(unknown) == 0 {
		return
	}
	reads := valueReads{keys: known, possible: map[string]bool{}, rests: map[string]string{}}
	reads.addChart(r.source.chart)
	eachString(r.values, nil, func(_ []string, text string) { reads.add(text, byTopChart) })
	for _, key := range unknown {
		if !reads.mayRead(key) {
			hint := didYouMean(key, slices.Sorted(maps.Keys(known)))
			r.warn(r.errorAtValue([]string{key}, "is not a value of the chart "+r.tree.Name()+hint).Error())
		}
	}
}

func (k *keyNode) isAnchored(key string) bool {
	return k != nil && k.Inner[key] != nil && k.Inner[key].Anchored
}

// declaredKeys returns the top-level keys that the chart names outside its templates.
func (r *rendering) declaredKeys() map[string]bool {
	c := r.source.chart
	known := map[string]bool{"global": true, "tags": true}
	// The tree's defaults include what import-values brings.
	for _, defaults := range []map[string]any{c.Values, r.tree.Values} {
		for key := range defaults {
			known[key] = true
		}
	}
	for _, subchart := range c.Dependencies() {
		aliased := func(d *helmchart.Dependency) bool { return d.Name == subchart.Name() && d.Alias != "" }
		if !slices.ContainsFunc(c.Metadata.Dependencies, aliased) {
			known[subchart.Name()] = true
		}
	}
	for _, dependency := range c.Metadata.Dependencies {
		if dependency.Alias == "" {
			known[dependency.Name] = true
		} else {
			known[dependency.Alias] = true
		}
		for condition := range strings.SplitSeq(dependency.Condition, ",") {
			key, _, _ := strings.Cut(strings.TrimSpace(condition), ".")
			known[key] = true
		}
	}
	var schema any
	if json.Unmarshal(c.Schema, &schema) == nil {
		addSchemaKeys(known, schema, schema, map[string]bool{})
	}
	return known
}

// addSchemaKeys adds the properties of a schema, and those of the schemas that it applies to the same map.
func addSchemaKeys(known map[string]bool, document, schema any, followed map[string]bool) {
	for keyword, inner := range innerValues(schema) {
		switch keyword {
		case "properties":
			for key := range innerValues(inner) {
				known[key] = true
			}
		case "allOf", "anyOf", "oneOf":
			for _, branch := range innerValues(inner) {
				addSchemaKeys(known, document, branch, followed)
			}
		case "if", "then", "else":
			addSchemaKeys(known, document, inner, followed)
		case "$ref":
			pointer, _ := inner.(string)
			if !followed[pointer] && strings.HasPrefix(pointer, "#/") {
				followed[pointer] = true
				target, _ := valueAt(document, strings.Split(pointer, "/")[1:])
				addSchemaKeys(known, document, target, followed)
			}
		}
	}
}

// valueReads is what the text of templates shows about the top-level values that they read.
type valueReads struct {
	// keys are read by name, as in .Values.image or index .Values "image".
	keys map[string]bool
	// possible holds every field name and every word in quotes. They count if .Values is handed on.
	possible map[string]bool
	handedOn bool
	// all says that the values are printed, ranged over, or read by a name that is computed.
	all bool
	// rests holds what addAction returned. A large chart repeats the same actions thousands of times.
	rests map[string]string
}

func (v *valueReads) mayRead(key string) bool {
	return v.all || v.keys[key] || v.handedOn && v.possible[key]
}

// author says whose template a text is, and so how much it shows about the top chart's values.
type author int

const (
	// A subchart's helper usually runs with the subchart's values.
	bySubchart author = iota
	// A library's helper may compute a name, but from a path that its caller spells out.
	byLibrary
	byTopChart
)

// addChart reads what can run with the top chart's values: its templates, its files through tpl, and every helper.
func (v *valueReads) addChart(c *helmchart.Chart) {
	by := bySubchart
	if c.IsRoot() {
		by = byTopChart
	} else if c.Metadata.Type == "library" {
		by = byLibrary
	}
	for _, file := range c.Templates {
		if c.IsRoot() || strings.HasPrefix(path.Base(file.Name), "_") {
			v.add(string(file.Data), by)
		}
	}
	for _, file := range c.Files {
		if c.IsRoot() && !strings.HasPrefix(file.Name, "crds/") && !strings.EqualFold(path.Ext(file.Name), ".md") {
			v.add(string(file.Data), by)
		}
	}
	for _, subchart := range c.Dependencies() {
		v.addChart(subchart)
	}
}

// valuesExpression matches .Values with what leads to it, as in $.context.Values.
const valuesExpression = `[$\w.]*\.Values`

type readPatterns struct{ named, name, whole, assigned, entered *regexp.Regexp }

var valuePatterns = sync.OnceValue(func() readPatterns {
	return readPatterns{
		named: regexp.MustCompile(`\.Values\.(?:Table|PathValue)\s+"([^".]+)|\.Values\)?\.(\w+)[\w.]*|` +
			`(?:index|get|hasKey|set|unset)\s+` + valuesExpression + `\s+["\x60]([^"\x60]+)["\x60]|"Values"\s+"([^"]+)"`),
		name:     regexp.MustCompile(`\.(\w+)|"([^"\s]+)"`),
		whole:    regexp.MustCompile(`\.Values[^.\w]`),
		assigned: regexp.MustCompile(`(\$\w+)\s*:?=\s*(?:\w+\s|[\s(]|\$\w+\s)*` + valuesExpression + `[^.\w]`),
		entered:  regexp.MustCompile(`(?:\bwith|(?:include|template)\s+"[^"]*")[\s(]+` + valuesExpression + `[^.\w]`),
	}
})

// addAction notes the names in one action, and returns it without its reads by name.
func (v *valueReads) addAction(action string) string {
	if rest, seen := v.rests[action]; seen {
		return rest
	}
	patterns := valuePatterns()
	rest := strings.ReplaceAll(strings.ReplaceAll(action, ".Values.AsMap", ".Values"), ".Values.YAML", ".Values | toYaml")
	if strings.Contains(rest, "Values") {
		rest = patterns.named.ReplaceAllStringFunc(rest, func(read string) string {
			v.keys[strings.Join(patterns.named.FindStringSubmatch(read)[1:], "")] = true
			return " x "
		})
	}
	for _, match := range patterns.name.FindAllStringSubmatch(rest, -1) {
		first, _, _ := strings.Cut(match[2], ".")
		v.possible[match[1]+match[2]], v.possible[first] = true, true
	}
	v.rests[action] = rest
	return rest
}

func (v *valueReads) add(text string, by author) {
	var actions strings.Builder
	for _, part := range strings.Split(text, "{{")[1:] {
		action, _, _ := strings.Cut(part, "}}")
		if !strings.HasPrefix(strings.TrimLeft(action, "- "), "/*") {
			actions.WriteString("{{" + v.addAction(action) + "}}\n")
		}
	}
	code, patterns := actions.String(), valuePatterns()
	if !patterns.whole.MatchString(code) {
		return
	}
	v.handedOn = true
	whole := "(?:" + valuesExpression
	for _, match := range patterns.assigned.FindAllStringSubmatch(code, -1) {
		whole += "|" + regexp.QuoteMeta(match[1])
	}
	whole += ")"
	v.all = v.all || by >= byLibrary && readsEveryKey(code, whole) ||
		by == byTopChart && (patterns.entered.MatchString(code) || readsComputedKey(code, whole))
}

// readsEveryKey reports whether a map, which the pattern whole matches, is printed or ranged over.
func readsEveryKey(code, whole string) bool {
	const reader = `(?:[tT]o(?:Yaml|YamlPretty|Json|PrettyJson|RawJson|Toml|String)|keys|values|omit|pick|range(?:[$\w\s,]+:=)?)`
	return regexp.MustCompile(reader + `(?:[\s(]|deepCopy|merge\w*|dict)+` + whole + `[^.\w]|` +
		whole + `[\s)]*\|\s*` + reader + `|\{\{-?\s*` + whole + `\s*-?\}\}`).MatchString(code)
}

func readsComputedKey(code, whole string) bool {
	return regexp.MustCompile(`(?:index|get|hasKey)\s+` + whole + `\s+[^"\s]|(?:dig|pluck)\s+[^"\s][^}]*` + whole + `[^.\w]`).MatchString(code)
}
