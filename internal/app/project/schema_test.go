package project

import (
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/op"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
	"github.com/landfall-dev/landfall/rollout"
)

// A test in package cli holds the schema to the flags of apply.
func TestTheSchemaHasTheKeysOfTheFile(t *testing.T) {
	schema, err := os.ReadFile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	jsonKeys := func(of reflect.Type) (keys []string) {
		for field := range of.Fields() {
			keys = append(keys, op.JSONKey(field))
		}
		return keys
	}
	for path, want := range map[string][]string{
		"@this": projectKeys, "$defs.environment": environmentKeys, "$defs.release": releaseKeyNames(),
		"$defs.check": jsonKeys(reflect.TypeFor[rollout.Check]()), "$defs.rule": jsonKeys(reflect.TypeFor[health.Rule]()),
		"$defs.receiver": slices.Collect(maps.Keys(yamlfile.KeysOf(reflect.TypeFor[notify.Receiver]()))),
	} {
		part := gjson.GetBytes(schema, path)
		got, want := slices.Sorted(maps.Keys(part.Get("properties").Map())), slices.Sorted(slices.Values(want))
		if !slices.Equal(got, want) || part.Get("additionalProperties").Raw != "false" {
			t.Errorf("%s: schema.json must allow just %v, and has %v", path, want, got)
		}
	}
}

func manualExamples(t testing.TB) (examples []string) {
	text, err := os.ReadFile("../../../docs/environments.md")
	for _, match := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		examples = append(examples, match[1])
	}
	if len(examples) == 0 {
		t.Fatalf("the manual has no example: %v", err)
	}
	return examples
}

func TestTheSchemaAndTheParserAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	dir := exampleFolder(t)
	expect := func(text string, isValid bool) {
		var value any
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		_, parseErr := parseIn(dir, text)
		if schemaErr := schema.Validate(value); (schemaErr == nil) != isValid || (parseErr == nil) != isValid {
			t.Errorf("%s\nthe schema says %v\nthe parser says %v", text, schemaErr, parseErr)
		}
	}
	for _, example := range manualExamples(t) {
		expect(example, true)
	}
	// Each key takes the type that the schema gives it, and no other.
	samples := map[string][2]string{"switch": {"false", "3"}, "count": {"3", "-1"}, "duration": {"1m30s", "90"}}
	text, _ := os.ReadFile("schema.json")
	for key, property := range gjson.GetBytes(text, "$defs.release.properties").Map() {
		for kind, sample := range samples {
			if property.Get("$ref").Str == "#/$defs/"+kind {
				expect("releases: {a: {files: k8s, "+key+": "+sample[0]+"}}", true)
				expect("releases: {a: {files: k8s, "+key+": "+sample[1]+"}}", false)
			}
		}
	}
	for _, text := range []string{
		"releases: {}", "releases: {A: {files: k8s}}", "releases: {a: {files: k8s, canary: [0]}}", "releases: {a: {files: k8s, checks: [{}]}}",
		"releases: {a: {files: k8s}}\nenvironments: {x: {soak: 1h}}", "releases: {a: {files: k8s}}\nnotify: [{url: x, format: fax}]",
	} {
		expect(text, false)
	}
}
