package chart

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/test/env/sandbox"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestMissingDependenciesAreThoseThatHelmLocked(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	url, _ := w.publish("db 1.0.0", "db 1.1.0", "db 2.0.0", "cache 1.0.0")
	host := serveOnLoopback(t, sandbox.NewRegistry()).Listener.Addr().String()
	w.push(host, "queue 1.0.0+a")
	metadata := chartYAML("shop", "1.0.0") + fmt.Sprintf(`dependencies:
- {name: db, alias: orders, version: ^1, repository: %[1]q}
- {name: db, alias: users, version: ^1, repository: %[1]q}
- {name: cache, version: 1.x, repository: "@team"}
- {name: queue, version: ^1, repository: "oci://%[2]s/private"}
- {name: common, version: "*", repository: "file://../common"}
`, url, host)
	tree{"shop/Chart.yaml": metadata, "common/Chart.yaml": chartYAML("common", "0.1.0") + "type: library"}.writeTo(t, w.home)
	w.helm("dependency", "update", "shop", "--plain-http")
	const locked = "shop 1.0.0 [cache 1.0.0] [common 0.1.0] [db 1.1.0] [queue 1.0.0+a]"
	byHelm := w.finds(w.path("shop"), Source{}, locked)

	mustDo(t, os.RemoveAll(w.path("shop/charts")))
	w.packageCharts("db 1.2.0")
	w.helm("repo", "index", "site")
	fetched := w.finds(w.path("shop"), Source{}, locked)
	sent := sandboxtest.Must(unpack(sandboxtest.Must(pack(fetched))(t)))(t)
	if digestOf(fetched) != digestOf(byHelm) || digestOf(sent) != digestOf(byHelm) {
		t.Error("the chart is not the one that Helm built")
	}
	_, err := os.Stat(w.path("shop/charts"))
	if !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("charts/ was written: %v", err)
	}

	tree{"shop/Chart.yaml": strings.Replace(metadata, "^1", "^2", 1)}.writeTo(t, w.home)
	w.refuses(w.path("shop"), Source{}, "dependency db: Chart.lock is out of date")
	mustDo(t, os.Remove(w.path("shop/Chart.lock")))
	w.finds(w.path("shop"), Source{}, "shop 1.0.0 [cache 1.0.0] [common 0.1.0] [db 2.0.0] [db 1.2.0] [queue 1.0.0+a]")
}

func TestWhereADependencyComesFrom(t *testing.T) {
	t.Parallel()
	url := serveOnLoopback(t, tree{"index.yaml": shopIndex("shop.tgz"), "shop.tgz": shopArchive}).URL
	needs := func(dependencies string) string {
		return chartYAML("app", "1.0.0") + "dependencies: [" + strings.ReplaceAll(dependencies, "URL", url) + "]"
	}
	lock := "dependencies: [{name: shop, version: 1.0.0, repository: '" + url + "'}]"
	for title, c := range map[string]struct {
		files                tree
		want, fault, warning string
	}{
		"a copy in the range": {want: "[shop 1.5.0]", files: tree{
			"Chart.yaml": needs("{name: shop, version: ^1, repository: URL}"), "charts/shop/Chart.yaml": chartYAML("shop", "1.5.0")}},
		"a copy out of the range": {want: "[shop 0.5.0]", warning: "asks for ^1", files: tree{
			"Chart.yaml": needs("{name: shop, version: ^1, repository: URL}"), "charts/shop/Chart.yaml": chartYAML("shop", "0.5.0")}},
		"a copy that the lock contradicts": {want: "[shop 1.5.0]", warning: "asks for 1.0.0", files: tree{"Chart.lock": lock,
			"Chart.yaml": needs("{name: shop, version: ^1, repository: URL}"), "charts/shop/Chart.yaml": chartYAML("shop", "1.5.0")}},
		"a copy and a stale lock": {want: "[shop 2.0.0]", files: tree{"Chart.lock": lock,
			"Chart.yaml": needs("{name: shop, version: ^2, repository: URL}"), "charts/shop/Chart.yaml": chartYAML("shop", "2.0.0")}},
		"a copy for another alias": {want: "[shop 2.0.0] [shop 1.0.0]", files: tree{"charts/shop/Chart.yaml": chartYAML("shop", "2.0.0"),
			"Chart.yaml": needs("{name: shop, version: ^1, repository: URL}, {name: shop, alias: b, version: ^2, repository: URL}")}},
		"a copy with no repository": {want: "[shop 2.0.0]", warning: "asks for 1.0.0", files: tree{
			"Chart.yaml": needs("{name: shop, version: 1.0.0}"), "charts/shop/Chart.yaml": chartYAML("shop", "2.0.0")}},
		"nowhere":          {fault: "gives no repository", files: tree{"Chart.yaml": needs("{name: shop}")}},
		"an unknown alias": {fault: `no repository "team"`, files: tree{"Chart.yaml": needs("{name: shop, repository: '@team'}")}},
		"an alias that the lock resolves": {want: "[shop 1.0.0]", files: tree{
			"Chart.yaml": needs("{name: shop, repository: 'alias:team'}"), "Chart.lock": lock}},
		"a lock for another repository": {fault: "out of date", files: tree{
			"Chart.yaml": needs("{name: shop, repository: URL/new}"), "Chart.lock": lock}},
		"apiVersion v1": {want: "[shop 1.0.0]", files: tree{"Chart.yaml": "name: app\nversion: 1.0.0", "requirements.yaml": lock}},
		"a folder with needs of its own": {want: "[lib 1.0.0 [shop 1.0.0]]", files: tree{
			"Chart.yaml": needs("{name: lib, repository: 'file://../lib'}"), "../lib/Chart.yaml": chartYAML("lib", "1.0.0") + lock}},
		"a folder with another chart": {fault: `is named "other"`, files: tree{
			"Chart.yaml": needs("{name: lib, repository: 'file://../lib'}"), "../lib/Chart.yaml": chartYAML("other", "1.0.0")}},
		"a folder with another version": {fault: "its version is 1.0.0", files: tree{
			"Chart.yaml": needs("{name: lib, version: ^2, repository: 'file://../lib'}"), "../lib/Chart.yaml": chartYAML("lib", "1.0.0")}},
		"a circle": {fault: "form a circle", files: tree{"Chart.yaml": needs("{name: app, repository: 'file://.'}")}},
	} {
		t.Run(title, func(t *testing.T) {
			w := newWorkstation(t)
			folder := c.files.writeTo(t, w.path("app"))
			if c.fault != "" {
				w.refuses(folder, Source{}, c.fault)
				return
			}
			warnings := staleSubcharts(w.finds(folder, Source{}, "app 1.0.0 "+c.want))
			if len(warnings) > 0 != (c.warning != "") || !strings.Contains(fmt.Sprint(warnings), c.warning) {
				t.Errorf("warnings %q, want %q", warnings, c.warning)
			}
		})
	}
}

func TestAnArchiveTakesNoDependencyFromThisMachine(t *testing.T) {
	t.Parallel()
	w := newWorkstation(t)
	dependencies := "dependencies: [{name: lib, repository: 'file://" + w.path("lib") + "'}]"
	packed := tree{"Chart.yaml": chartYAML("app", "1.0.0") + dependencies}.archive()
	tree{"app.tgz": string(packed), "lib/Chart.yaml": chartYAML("lib", "1.0.0")}.writeTo(t, w.home)
	w.refuses(w.path("app.tgz"), Source{}, "only a chart in a folder can use file://")

	err := json.Unmarshal(sandboxtest.Must(json.Marshal(wireChart{Archive: packed}))(t), new(Chart))
	if !errors.Is(err, kube.ErrInvalid) || !strings.Contains(err.Error(), "lacks its dependency lib") {
		t.Errorf("as a job's chart, got %v", err)
	}
}
