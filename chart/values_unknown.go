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
	reads := valueReads{keys: known, possible: map[string]bool{}}
	reads.addChart(r.source.chart)
	eachString(r.values, nil, func(_ []string, text string) { reads.add(text, true) })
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
}

func (v *valueReads) mayRead(key string) bool {
	return v.all || v.keys[key] || v.handedOn && v.possible[key]
}

// addChart reads what can run with the top chart's values: its templates, its files through tpl, and every helper.
func (v *valueReads) addChart(c *helmchart.Chart) {
	for _, file := range c.Templates {
		if c.IsRoot() || strings.HasPrefix(path.Base(file.Name), "_") {
			v.add(string(file.Data), c.IsRoot() || c.Metadata.Type == "library")
		}
	}
	for _, file := range c.Files {
		if c.IsRoot() && !strings.HasPrefix(file.Name, "crds/") && !strings.EqualFold(file.Name, "README.md") {
			v.add(string(file.Data), true)
		}
	}
	for _, subchart := range c.Dependencies() {
		v.addChart(subchart)
	}
}

type readPatterns struct{ action, named, name, whole, assigned, entered *regexp.Regexp }

var valuePatterns = sync.OnceValue(func() readPatterns {
	const values = `[$\w.]*\.Values(?:\.AsMap)?`
	return readPatterns{
		action: regexp.MustCompile(`(?s)\{\{.*?\}\}`),
		named: regexp.MustCompile(`\.Values\.(?:Table|PathValue)\s+"([^".]+)|\.Values(?:\.AsMap)?\)?\.(\w+)|` +
			`(?:index|get|hasKey|set|unset)\s+` + values + `\s+["\x60]([^"\x60]+)|"Values"\s+"([^"]+)"`),
		name:     regexp.MustCompile(`\.(\w+)|"([^"\s]+)"`),
		whole:    regexp.MustCompile(`\.Values(?:\.AsMap)?(?:[^.\w]|$)`),
		assigned: regexp.MustCompile(`(\$\w+)\s*:?=\s*(?:\w+\s|[\s(]|\$\w+\s)*` + values + `[^.\w]`),
		entered:  regexp.MustCompile(`(?:\bwith|(?:include|template)\s+"[^"]*")[\s(]+` + values + `[^.\w]`),
	}
})

// add reads one template. Only a trusted one, which surely sees the top chart's values, can show that all are read.
func (v *valueReads) add(text string, trusted bool) {
	if !strings.Contains(text, "{{") {
		return
	}
	patterns := valuePatterns()
	wholes := []string{`[$\w.]*\.Values(?:\.AsMap)?`}
	var actions []string
	for _, action := range patterns.action.FindAllString(text, -1) {
		if strings.HasPrefix(strings.TrimLeft(action, "{- "), "/*") {
			continue
		}
		for _, match := range patterns.name.FindAllStringSubmatch(action, -1) {
			first, _, _ := strings.Cut(match[2], ".")
			v.possible[match[1]+match[2]], v.possible[first] = true, true
		}
		action = strings.ReplaceAll(action, ".Values.AsMap", ".Values")
		for _, match := range patterns.named.FindAllStringSubmatch(action, -1) {
			v.keys[strings.Join(match[1:], "")] = true
		}
		action = patterns.named.ReplaceAllString(action, " x ")
		actions = append(actions, action)
		if match := patterns.assigned.FindStringSubmatch(action); match != nil {
			wholes = append(wholes, regexp.QuoteMeta(match[1]))
		}
	}
	code := strings.Join(actions, "\n")
	if !patterns.whole.MatchString(code) {
		return
	}
	v.handedOn = true
	if trusted && (patterns.entered.MatchString(code) || readsEveryKey(code, "(?:"+strings.Join(wholes, "|")+")")) {
		v.all = true
	}
}

// readsEveryKey reports whether a map, which the pattern whole matches, is printed, ranged over or read by a computed name.
func readsEveryKey(code, whole string) bool {
	const printer = `(?:[tT]o(?:Yaml|YamlPretty|Json|PrettyJson|RawJson|Toml|String)|keys|values|omit|pick|range(?:[$\w\s,]+:=)?)`
	return regexp.MustCompile(printer + `(?:[\s(]|deepCopy|merge\w*|dict)+` + whole + `[^.\w]|` +
		whole + `[\s)]*\|\s*` + printer + `|(?:index|get|hasKey)\s+` + whole + `\s+[^"\s]|\{\{-?\s*` + whole + `\s*-?\}\}|` +
		`(?:dig|pluck)\s+[^"\s][^}]*` + whole + `[^.\w]`).MatchString(code)
}
