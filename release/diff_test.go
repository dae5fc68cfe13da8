package release_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
)

func TestDiffShowsEveryChangeAndNoSecretValue(t *testing.T) {
	f := newFixture(t)
	web := deployment("web", 0, "a")
	before := []string{
		stays, configMap("conf", "a: one"), secret("db", "same: value-same, changed: value-old, dropped: value-dropped"),
		secret("gone", "key: value-gone"), web, claim("data"),
	}
	f.apply(shopFast, before...)
	plan, err := release.Diff(t.Context(), f.cluster, f.objects(before...), shopRecreate)
	if f.must(err); len(plan.Changes) > 0 {
		t.Errorf("differences where there are none: %v", plan.Changes)
	}

	after := f.objects(stays, configMap("conf", "a: two"), secret("db", "same: value-same, changed: value-new, added: value-added"),
		secret("new", "key: value-fresh"), strings.ReplaceAll(web, "app: web", "app: new"))
	plan, err = release.Diff(t.Context(), f.cluster, after, shopRecreate)
	f.must(err)
	f.wantActions(plan.Objects, actions{"configmap/stays": unchanged, "configmap/conf": configured,
		"secret/db": configured, "secret/new": created,
		"secret/gone": pruned, "deployment/web": recreated, "persistentvolumeclaim/data": kept})
	f.wantText(fmt.Sprint(plan.Changes),
		"-  a: one\n+  a: two", "-  changed:", "+  changed:", "-  dropped:", "+  added:", "   same:", "+      app: new", "-  name: gone")
	if strings.Contains(fmt.Sprint(plan.Changes), "-  progressDeadlineSeconds") {
		t.Errorf("a default shows as removed:\n%v", plan.Changes)
	}
	document, err := json.Marshal(plan)
	f.must(err)
	for _, name := range []string{"same", "old", "new", "dropped", "added", "gone", "fresh"} {
		value := "value-" + name
		if strings.Contains(string(document), value) || strings.Contains(string(document), base64.StdEncoding.EncodeToString([]byte(value))) {
			t.Errorf("%s is in the plan", value)
		}
	}
	f.wantField("cm/conf", "one", "data", "a")
	f.wantHistory("1 applied")
}

func TestDiffHidesAValueHoweverYAMLWouldWriteIt(t *testing.T) {
	f := newFixture(t)
	input := func(word string) []string {
		long, quoted := strings.Repeat(word+" ", 30)+"end", "*"+word+"'s"
		return []string{
			secret("db", fmt.Sprintf("a: %q, b: %q", long, quoted)),
			configMap("copy", fmt.Sprintf("a: %q, b: %q, c: n%d", long, quoted, len(word))),
		}
	}
	f.apply(shop, input("horse")...)
	plan, err := release.Diff(t.Context(), f.cluster, f.objects(input("staple")...), shop)
	f.must(err)
	if diff := plan.Changes[1].Diff; strings.Contains(diff, "horse") || strings.Contains(diff, "staple") || !strings.Contains(diff, "+  c:") {
		t.Errorf("want a change and no value:\n%s", diff)
	}
}
