package config

import (
	"errors"
	"regexp"
	"testing"

	"github.com/landfall-dev/landfall/manifest"
)

// FuzzConfig covers Argo's EventSources too.
func FuzzConfig(f *testing.F) {
	f.Add([]byte(`backlog: 1Gi
watches:
- &w {name: a, kind: pods, namespaces: [shop], labels: "a in (b)", fields: a=b, on: [add], ignore: [/status],
  where: has(object.a), createdBy: 2026-01-31T12:00:00Z}
- {<<: *w, name: b}
sinks:
- {url: stdout, watches: [a], format: argo}
- {url: "http://127.0.0.1:1/a", parallel: 2, timeout: 3s, headers: {"0": b}, token: {env: LANDFALL_UNSET}}
`))
	f.Add([]byte(`apiVersion: v1
kind: List
items:
- apiVersion: argoproj.io/v1alpha1
  kind: EventSource
  metadata: {name: a}
  spec:
    resource:
      pods:
        {version: v1, resource: pods, eventTypes: [ADD],
          filter: {labels: [{key: a, operation: in, value: "b, c"}], fields: [{key: a.b, value: "^c"}]}}
---
`))
	f.Add([]byte("syncs: [{name: a, url: {env: A}, serviceAccount: a/b, interval: 1m, notify: [{format: github, token: a}]}]"))
	f.Add([]byte("&a {apiVersion: v1, kind: List, items: [*a]}"))
	reachesOut := regexp.MustCompile(`file|credentials|tls|kafka`)
	f.Fuzz(func(t *testing.T, data []byte) {
		if reachesOut.Match(data) {
			return
		}
		config, err := Parse("f", data, nil)
		if err != nil {
			if errs, _ := errors.AsType[manifest.Errors](err); len(errs) == 0 || errs[0].File != "f" {
				t.Errorf("the error names no file: %v", err)
			}
			return
		}
		defer config.Close()
		names := map[string]bool{}
		for _, watch := range config.Watches {
			if err := watch.Validate(); err != nil || names[watch.Name] {
				t.Errorf("the watch %q is repeated or invalid: %v", watch.Name, err)
			}
			names[watch.Name] = true
		}
		for _, target := range config.Targets {
			for _, name := range target.Watches {
				if !names[name] {
					t.Errorf("the sink %s waits for the unknown watch %q", target.Name, name)
				}
			}
		}
	})
}
