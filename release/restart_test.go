package release_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
)

func TestAConfigChangeRollsExactlyItsUsers(t *testing.T) {
	users := map[string]string{
		"env":       workload("Deployment", "env", 0, "a", ", envFrom: [{configMapRef: {name: conf}}]"),
		"key":       workload("Deployment", "key", 0, "a", ", env: [{name: P, valueFrom: {secretKeyRef: {name: db, key: password}}}]"),
		"projected": deployment("projected", 0, "a") + "\n      volumes: [{name: v, projected: {sources: [{secret: {name: db}}]}}]",
		"bystander": workload("Deployment", "bystander", 0, "a", ", envFrom: [{configMapRef: {name: db}}]"),
	}
	for _, name := range []string{"", "shop"} {
		t.Run("release "+name, func(t *testing.T) {
			f := newFixture(t)
			options := release.Options{Name: name, Policy: noWait, RestartOnConfigChange: true}
			templates := map[string]string{}
			wantRolled := func(conf, db string, want ...string) {
				t.Helper()
				input := []string{conf, secret("db", db)}
				for _, user := range users {
					input = append(input, user)
				}
				f.apply(options, input...)
				for user := range users {
					now := f.field("deploy/"+user, "spec", "template")
					if before, seen := templates[user]; seen && (now != before) != slices.Contains(want, user) {
						t.Errorf("%s rolled: %v; want only %v", user, now != before, want)
					}
					templates[user] = now
				}
			}
			marker := func() string { return f.field("deploy/key", "spec", "template", "metadata", "annotations") }
			conf := configMap("conf", "a: two")
			wantRolled(configMap("conf", "a: one, b: one"), "password: first")
			wantRolled(configMap("conf", "a: one"), "password: first", "env")
			wantRolled(conf, "password: second", "env", "key", "projected")
			second := marker()
			wantRolled(strings.Replace(conf, "metadata: {", "metadata: {labels: {a: b}, ", 1), "password: second")
			wantRolled(conf, "password: first", "key", "projected")
			wantRolled(conf, "password: second", "key", "projected")
			if marker() == second {
				t.Error("the marker follows from the Secret's value")
			}
			options.RestartOnConfigChange = false
			wantRolled(conf, "password: third")
		})
	}
}

func TestARestartIsNotLostWhenARunStopsAfterTheConfig(t *testing.T) {
	f := newFixture(t)
	options := release.Options{Name: "shop", Policy: noWait, RestartOnConfigChange: true, SkipPreflight: true}
	web := workload("Deployment", "web", 0, "a", ", envFrom: [{configMapRef: {name: conf}}]")
	f.apply(options, web, configMap("conf", "a: one"))
	relay := f.relay()
	relay.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/web") {
			http.Error(w, "refused", http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
	if _, err := f.try(options, web, configMap("conf", "a: two")); err == nil {
		t.Fatal("the refusal went unnoticed")
	}
	relay.Intercept(nil)
	f.wantActions(f.apply(options, web, configMap("conf", "a: two")).Objects,
		actions{"deployment/web": configured, "configmap/conf": unchanged})
}

func TestWrappedBase64IsNoChange(t *testing.T) {
	f := newFixture(t)
	options := release.Options{Policy: noWait, RestartOnConfigChange: true}
	input := []string{
		`{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {key: "YWJj\nZGVm\n"}}`,
		workload("Deployment", "web", 0, "a", ", envFrom: [{secretRef: {name: db}}]"),
	}
	f.apply(options, input...)
	f.wantActions(f.apply(options, input...).Objects, actions{"secret/db": unchanged, "deployment/web": unchanged})
}
