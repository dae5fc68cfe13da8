package config

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/sink"
	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/app/yamlfile"
)

func parse(t *testing.T, text string) *Config {
	t.Helper()
	config, err := Parse("c.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(config.Close)
	return config
}

func TestOwnFileHoweverItIsSaved(t *testing.T) {
	t.Setenv("HOOK", "https://localhost/x\n")
	const text = `backlog: 2Mi
watches:
  - &base {kind: pods, namespaces: [shop], on: [add, DELETE], createdBy: "2026-01-02T03:04:05Z"}
  - {<<: *base, name: web, labels: tier=web}
sinks:
  - {name: hook, url: {env: HOOK}, watches: [web], format: argo, parallel: 4, jobs: true, timeout: 5s}
  - url: stdout
`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), wide, "---\n" + text + "---\n"} {
		c := parse(t, saved)
		w, s := c.Watches[1], c.Targets[0]
		got := fmt.Sprint([]any{c.Backlog, c.Watches[0].Name, w.Name, w.Kind, w.Namespaces, w.On, w.CreatedBy.Day(), w.Selector.Labels,
			s.Name, s.Watches, s.Argo, s.Parallel, s.Appended, c.Targets[1].Name})
		if want := "[2097152 pods web pods [shop] [ADD DELETE] 2 tier=web hook [web] true 4 true stdout]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

const source = "apiVersion: argoproj.io/v1alpha1\nkind: EventSource\nmetadata: {name: s}\n" +
	"spec:\n  resource:\n    e:\n      version: v1\n      resource: pods\n"

func TestInputErrorsGiveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"watches:\n- kind: pods\n  lables: a=b":                          "c.yaml:3: unknown key watches[0].lables; the keys here are about, ",
		"watchs: []\nsink: []":                                           "\nc.yaml:2: unknown key sink;",
		"watches:\n- kind: pods\n  where: object.a ==":                   "c.yaml:3: where: 1:12: ",
		"watches:\n- kind: pods\n  namespaces: shop":                     "c.yaml:3: watches[0].namespaces must be a list",
		"watches:\n- kind: pods\n  kind: nodes":                          `c.yaml:3: mapping key "kind" already defined`,
		"watches:\n- kind: pods\n- kind: pods":                           "c.yaml:3: two watches are named pods",
		"watches:\n-\n":                                                  "watches[0] is empty",
		"watches: &a [*a]":                                               "contains itself",
		"- kind: pods":                                                   "c.yaml:1: the file must be a map",
		"watches: [":                                                     "c.yaml:1: ",
		"backlog: 10":                                                    "c.yaml:1: backlog must be a size of 1Mi or more",
		"sinks:\n- url: stdout\n  watches: [a]":                          `c.yaml:3: watches: there is no watch named "a"`,
		"sinks:\n- url: stdout\n  parallel: hunter2":                     "c.yaml:3: sinks[0].parallel must be a whole number",
		"sinks:\n- url: https://localhost\n  token: {hunter2: x}":        "c.yaml:3: sinks[0].token must be text, {env: NAME} or {file: PATH}",
		"sinks:\n- url: https://localhost\n  token: {env: NOT_SET_HERE}": "c.yaml:3: token: the environment variable NOT_SET_HERE is not set",
		"sinks:\n- url: kafka://u:hunter2@localhost":                     "c.yaml:2: sink: the URL must end in a topic",
		source + "      filter: {prefx: a}":                              "c.yaml:9: unknown key spec.resource.e.filter.prefx",
		source + "      eventTypes: [CREATE]":                            `c.yaml:9: spec.resource.e.eventTypes.0: "CREATE" is not`,
		source + "      filter:\n        fields: [{key: a, value: (}]":   "c.yaml:10: spec.resource.e.filter.fields.0: error parsing regexp",
		source + "      filter: {labels: [{key: a, operation: like}]}":   "c.yaml:9: spec.resource.e.filter.labels.0: ",
	} {
		_, err := Parse("c.yaml", []byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestArgoFilters(t *testing.T) {
	c := parse(t, source+`      filter:
        labels:
          - {key: a, value: 1}
          - {key: b, operation: notin, value: "x, y"}
          - {key: c, operation: exists}
          - {key: d, operation: "!"}
          - {key: e, operation: gt, value: "3"}
        fields:
          - {key: status.phase, value: Run}
          - {key: spec.replicas, operation: "!=", value: ^0$}
          - {key: "spec.list.#(a==1).ok", operation: "=", value: true}
  webhook: {}
---
{apiVersion: argoproj.io/v1alpha1, kind: Sensor}
---
sinks: [{url: stdout, watches: [s.e]}]
`)
	w := c.Watches[0]
	const want = "[pods.v1. a=1,b notin (x,y),c,!d,e>3 2 true]"
	if got := fmt.Sprint([]any{w.Kind, w.Selector.Labels, len(c.Warnings), c.Targets[0].Argo}); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for object, want := range map[string]bool{
		`{"status":{"phase":"Running"},"spec":{"replicas":10,"list":[{"a":1,"ok":true}]}}`:  true,
		`{"status":{"phase":"Pending"},"spec":{"replicas":10,"list":[{"a":1,"ok":true}]}}`:  false,
		`{"status":{"phase":"Running"},"spec":{"replicas":0,"list":[{"a":1,"ok":true}]}}`:   false,
		`{"status":{"phase":"Running"},"spec":{"list":[{"a":1,"ok":true}]}}`:                false,
		`{"status":{"phase":"Running"},"spec":{"replicas":10,"list":[{"a":1,"ok":false}]}}`: false,
	} {
		if got := w.Match(feed.Change{Object: []byte(object)}); got != want {
			t.Errorf("%s: got %v", object, got)
		}
	}
}

func TestTheSchemaHasTheFilesKeys(t *testing.T) {
	for path, of := range map[string]any{
		"@this": file{}, "$defs.watch": watchEntry{}, "$defs.sink": sinkEntry{}, "$defs.sink.properties.tls": sink.TLS{},
		"$defs.sync": syncEntry{}, "$defs.sync.properties.auth": authEntry{}, "$defs.receiver": notify.Receiver{},
		"$defs.sync.properties.charts.items": loginEntry{},
	} {
		schema := gjson.GetBytes(Schema, path)
		got, want := slices.Sorted(maps.Keys(schema.Get("properties").Map())), slices.Sorted(maps.Keys(yamlfile.KeysOf(reflect.TypeOf(of))))
		if !slices.Equal(got, want) || schema.Get("additionalProperties").Raw != "false" {
			t.Errorf("%s: the schema must allow just %v, and has %v", path, want, got)
		}
	}
}

func TestTheManualsExamples(t *testing.T) {
	compiler := jsonschema.NewCompiler()
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(Schema))
	if err != nil || compiler.AddResource("schema.json", document) != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")
	t.Setenv("WEBHOOK_SECRET", "c2VjcmV0")
	t.Setenv("KAFKA_PASSWORD", "secret")
	for _, page := range []string{"feed.md", "from-argo-events.md", "agent.md"} {
		text, err := os.ReadFile(filepath.Join("../../../docs", page))
		examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(text), -1)
		if len(examples) == 0 {
			t.Fatalf("no example in %s: %v", page, err)
		}
		for _, example := range examples {
			if parse(t, example[1]).Argo {
				continue
			}
			var value any
			if err := yaml.Unmarshal([]byte(example[1]), &value); err != nil {
				t.Fatal(err)
			}
			if err := schema.Validate(value); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
