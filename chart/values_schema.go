package chart

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/landfall-dev/landfall/internal/base/spelling"
	"github.com/landfall-dev/landfall/internal/base/textfile"
	"github.com/landfall-dev/landfall/manifest"
)

// schemaAddress is the one that Helm gives every schema, so that a relative $ref means the same here.
const schemaAddress = "file:///values.schema.json"

// checkSchemas validates the values of a chart and of its enabled subcharts. Helm's own check is not used, because its
// errors quote values and its loader cannot be confined.
func (r *rendering) checkSchemas(ctx context.Context, c *helmchart.Chart, prefix []string) manifest.Errors {
	var errs manifest.Errors
	values, _ := valueAt(r.values, prefix)
	if len(c.Schema) > 0 {
		errs = r.checkSchema(ctx, c, values, prefix)
	}
	for _, subchart := range c.Dependencies() {
		errs = append(errs, r.checkSchemas(ctx, subchart, append(slices.Clone(prefix), subchart.Name()))...)
	}
	return errs
}

func (r *rendering) checkSchema(ctx context.Context, c *helmchart.Chart, values any, prefix []string) manifest.Errors {
	file := c.ChartFullPath() + "/values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(c.Schema))
	if err != nil {
		failure := &manifest.Error{File: file, Message: "is not JSON: " + err.Error()}
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			failure.Line = 1 + bytes.Count(c.Schema[:min(int(syntax.Offset), len(c.Schema))], []byte("\n"))
		}
		return manifest.Errors{failure}
	}
	schema, err := r.compileSchema(ctx, document)
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return manifest.Errors{{File: file, Message: "refers to " + textfile.URLName(unloaded.URL) + ": " + unloaded.Err.Error()}}
	}
	if err != nil {
		return manifest.Errors{{File: file, Message: "is not a valid schema: " + strings.Join(strings.Fields(err.Error()), " ")}}
	}
	refusal, refused := errors.AsType[*jsonschema.ValidationError](schema.Validate(values))
	if !refused {
		return nil
	}
	breaches := breachesOf(refusal, document)
	slices.SortFunc(breaches, func(a, b breach) int { return cmp.Or(slices.Compare(a.path, b.path), cmp.Compare(a.rule, b.rule)) })
	breaches = slices.CompactFunc(breaches, func(a, b breach) bool { return slices.Equal(a.path, b.path) && a.rule == b.rule })
	var errs manifest.Errors
	for _, b := range breaches[:min(len(breaches), manifest.MaxListed)] {
		failure := r.errorAtValue(slices.Concat(prefix, b.path), b.rule)
		failure.File = cmp.Or(failure.File, file)
		errs = append(errs, failure)
	}
	return errs
}

func (r *rendering) compileSchema(ctx context.Context, document any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(schemaLoader(func(address string) (any, error) {
		switch {
		case strings.HasPrefix(address, "urn:"):
			r.warn("a schema refers to " + address + ", which names no file, so that part allows any value")
			return true, nil
		case r.source.confined:
			return nil, errors.New("a chart that is sent to an agent can read no file and reach no address; put that part in the schema")
		case !textfile.IsURL(address):
			return jsonschema.SchemeURLLoader{"file": jsonschema.FileLoader{}}.Load(address)
		}
		// Kubernetes' own definitions, to which charts refer, are larger than a values file may be.
		text, err := textfile.Download(ctx, address, 4*maxDownloadedValues)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(strings.NewReader(text))
	}))
	if err := compiler.AddResource(schemaAddress, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaAddress)
}

type schemaLoader func(address string) (any, error)

func (load schemaLoader) Load(address string) (any, error) { return load(address) }

// breach is a value that a schema refuses.
type breach struct {
	path []string
	// rule continues a sentence that starts with the key.
	rule string
	// types are those that the value should have, if its type is what is wrong.
	types []string
}

func breachesOf(refusal *jsonschema.ValidationError, document any) []breach {
	at := refusal.InstanceLocation
	var breaches []breach
	eachKey := func(keys []string, rule func(key string) string) []breach {
		for _, key := range keys {
			breaches = append(breaches, breach{path: append(slices.Clone(at), key), rule: rule(key)})
		}
		return breaches
	}
	switch k := refusal.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range refusal.Causes {
			breaches = append(breaches, breachesOf(cause, document)...)
		}
	case *kind.AnyOf, *kind.OneOf:
		breaches = breachesOfChoice(refusal, document)
	case *kind.Type:
		return []breach{wrongType(at, k.Want, k.Got)}
	case *kind.Required:
		return eachKey(k.Missing, func(string) string { return "is required" })
	case *kind.Dependency:
		return eachKey(k.Missing, func(string) string { return "is required when " + k.Prop + " is set" })
	case *kind.DependentRequired:
		return eachKey(k.Missing, func(string) string { return "is required when " + k.Prop + " is set" })
	case *kind.AdditionalProperties:
		_, pointer, _ := strings.Cut(refusal.SchemaURL, "#")
		properties, _ := valueAt(document, strings.Split(pointer+"/properties", "/")[1:])
		known := slices.Sorted(maps.Keys(innerValues(properties)))
		return eachKey(k.Properties, func(key string) string { return "is not a key that the schema allows" + didYouMean(key, known) })
	}
	if len(breaches) == 0 {
		return []breach{{path: at, rule: ruleOf(refusal.ErrorKind)}}
	}
	return breaches
}

// breachesOfChoice reports the one alternative that is of the value's type, or else the types of all. Otherwise it has none.
func breachesOfChoice(refusal *jsonschema.ValidationError, document any) []breach {
	var types []string
	var fitting [][]breach
	for _, cause := range refusal.Causes {
		breaches := breachesOf(cause, document)
		if first := breaches[0]; first.types != nil && len(first.path) == len(refusal.InstanceLocation) {
			types = append(types, first.types...)
		} else {
			fitting = append(fitting, breaches)
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0]
	case len(fitting) == 0 && len(types) > 0:
		return []breach{wrongType(refusal.InstanceLocation, slices.Compact(slices.Sorted(slices.Values(types))), "")}
	}
	return nil
}

var typeNames = map[string]string{
	"object": "a map", "array": "a list", "string": "a string", "number": "a number", "integer": "a whole number",
	"boolean": "a boolean", "null": "null",
}

func wrongType(path, want []string, got string) breach {
	names := make([]string, len(want))
	for i, name := range want {
		names[i] = typeNames[name]
	}
	rule := "must be " + strings.Join(names, " or ")
	switch {
	case slices.Contains(want, "string") && (got == "number" || got == "boolean"):
		rule += ", not " + typeNames[got] + "; write it in quotes, or use --set-string"
	case got != "" && (got != "number" || !slices.Contains(want, "integer")):
		rule += ", not " + typeNames[got]
	}
	return breach{path: path, rule: rule, types: want}
}

// ruleOf quotes only the schema. The library's own messages quote the value.
func ruleOf(refused jsonschema.ErrorKind) string {
	asJSON := func(value any) string {
		text, _ := json.Marshal(value) // It was read from JSON.
		return string(text)
	}
	number := func(value float64, _ bool) string { return asJSON(value) }
	switch k := refused.(type) {
	case *kind.Enum:
		return "must be one of " + asJSON(k.Want)
	case *kind.Const:
		return "must be " + asJSON(k.Want)
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Minimum:
		return "must be at least " + number(k.Want.Float64())
	case *kind.Maximum:
		return "must be at most " + number(k.Want.Float64())
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(k.Want.Float64())
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want.Float64())
	case *kind.MultipleOf:
		return "must be a multiple of " + number(k.Want.Float64())
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.UniqueItems:
		return fmt.Sprintf("must not repeat an item, but [%d] and [%d] are the same", k.Duplicates[0], k.Duplicates[1])
	case *kind.PropertyNames:
		return fmt.Sprintf("must not have the key %q", k.Property)
	case *kind.FalseSchema, *kind.Not:
		return "is not allowed by the schema"
	case *kind.AnyOf:
		return "must have one of the forms that the schema allows"
	case *kind.OneOf:
		return "must have exactly one of the forms that the schema allows"
	}
	return strings.TrimSpace("breaks the schema's rule " + strings.Join(refused.KeywordPath(), "/"))
}

func didYouMean(key string, known []string) string {
	if meant := spelling.Closest(key, known); meant != "" {
		return fmt.Sprintf("; did you mean %q?", meant)
	}
	return ""
}
