package release_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"github.com/landfall-dev/landfall/chart"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

// chartDir writes a chart with one template. Further files follow as pairs of name and text.
func (f *fixture) chartDir(template string, files ...string) string {
	f.Helper()
	dir := f.TempDir()
	files = append(files, "Chart.yaml", "{apiVersion: v2, name: small, version: 0.1.0}", "templates/all.yaml", template)
	for file := range slices.Chunk(files, 2) {
		name := filepath.Join(dir, file[0])
		f.must(os.MkdirAll(filepath.Dir(name), 0o700))
		f.must(os.WriteFile(name, []byte(f.text(file[1])), 0o600))
	}
	return dir
}

func (f *fixture) load(dir string, set ...string) *chart.Chart {
	f.Helper()
	loaded, err := chart.Load(f.Context(), dir, chart.Options{Values: chart.Values{Set: set}})
	f.must(err)
	return loaded
}

// applyChart expects success.
func (f *fixture) applyChart(options release.Options, dir string, set ...string) *rollout.Result {
	f.Helper()
	options.Name = cmp.Or(options.Name, "shop")
	result, err := release.ApplyChart(f.Context(), f.cluster, f.load(dir, set...), options)
	f.must(err)
	if result.Verdict != rollout.Healthy {
		f.Fatalf("verdict %s: %+v", result.Verdict, result.Problems)
	}
	return result
}

func (f *fixture) refuseChart(options release.Options, phrase, dir string, set ...string) {
	f.Helper()
	_, err := release.ApplyChart(f.Context(), f.cluster, f.load(dir, set...), options)
	f.wantText(fmt.Sprint(err), phrase)
}

// tryHelm runs Helm 4 in the test's namespace.
func (f *fixture) tryHelm(args ...string) (string, error) {
	cmd := exec.CommandContext(f.Context(), sandboxtest.Tool(f, "helm4"), append(args, "-n", f.namespace)...)
	home := f.TempDir()
	cmd.Env = append(os.Environ(), "KUBECONFIG="+f.sandbox.Kubeconfig(), "HELM_CACHE_HOME="+home, "HELM_CONFIG_HOME="+home)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (f *fixture) helm(args ...string) {
	f.Helper()
	if output, err := f.tryHelm(args...); err != nil {
		f.Fatalf("helm %v: %v\n%s", args, err, output)
	}
}

// drawing is a chart that gives another password, and so another pod template, each time it is rendered.
var drawing = strings.Join([]string{
	`{{ $password := randAlphaNum 20 }}`,
	secret("db", `password: '{{ $password }}', user: '{{ .Values.user | default "app" }}'`),
	strings.Replace(deployment("web", 0, "a"), "metadata: {labels:", "metadata: {annotations: {sum: '{{ sha256sum $password }}'}, labels:", 1),
	configMap("facts", `upgrade: '{{ .Release.IsUpgrade }}', revision: '{{ .Release.Revision }}', size: '{{ .Values.size }}'`),
	annotated("helm.sh/hook: pre-install", configMap("installed", "")),
	annotated("helm.sh/hook: pre-upgrade", configMap("upgraded", "")),
}, "\n---\n")

func TestTheSameChartAndValuesChangeNothingThoughTheChartDrawsAtRandom(t *testing.T) {
	f := newFixture(t)
	dir := f.chartDir(drawing, "templates/NOTES.txt", "token {{ .Values.token }} for size {{ .Values.size }}")
	set := []string{"size=1000000", "token=very-secret"}
	first := f.applyChart(release.Options{Message: "first", Commit: "abc"}, dir, set...)
	f.wantHooks(first.Objects, "pre-install installed healthy")
	f.wantText(first.Notes, "token "+manifest.Redacted+" for size 1000000")
	password := f.field("secret/db", "data", "password")

	relay := f.relay()
	again := f.applyChart(shop, dir, set...)
	plan, err := release.DiffChart(t.Context(), f.cluster, f.load(dir, set...), shop)
	f.must(err)
	if found := writes(relay); len(found) > 0 || len(plan.Changes) > 0 || again.Revision != 1 || again.Notes != "" {
		t.Errorf("the same input wrote %v, has the diff %+v, and gave %+v", found, plan.Changes, again)
	}

	f.remove("secret/db")
	f.wantHooks(f.applyChart(shop, dir, set...).Objects)
	f.wantField("secret/db", password, "data", "password")

	const warning = `secret/db: the chart draws a new random value for key "password", in`
	reuse := release.Options{Name: "shop", ReuseValues: true}
	plan, err = release.DiffChart(t.Context(), f.cluster, f.load(dir, "user=other"), reuse)
	f.must(err)
	changed := f.applyChart(reuse, dir, "user=other")
	f.wantText(fmt.Sprint(plan.Warnings), warning)
	f.wantText(fmt.Sprint(changed.Warnings), warning)
	f.wantHooks(plan.Objects, "pre-upgrade upgraded unknown")
	f.wantHooks(changed.Objects, "pre-upgrade upgraded healthy")
	f.wantField("cm/facts", "map[revision:3 size:1000000 upgrade:true]", "data")

	_, err = release.Rollback(t.Context(), f.cluster, 1, shop)
	f.must(err)
	f.wantField("secret/db", password, "data", "password")
	if origin := f.latest().Origin; origin.Commit != "abc" || origin.Message != "" || origin.Chart.Version != "0.1.0" {
		t.Errorf("the rollback's origin is %+v", origin)
	}
	if result := f.applyChart(shop, dir, set...); result.Revision != 4 {
		t.Errorf("the input of the restored revision made revision %d", result.Revision)
	}
	f.wantHooks(f.applyChart(release.Options{Force: true}, dir, set...).Objects, "pre-upgrade upgraded healthy")
	if f.field("secret/db", "data", "password") == password {
		t.Error("the chart was not rendered anew")
	}
}

func TestValuesAreThoseOfOneCommand(t *testing.T) {
	f := newFixture(t)
	dir := f.chartDir(configMap("conf", `a: '{{ .Values.a }}', b: '{{ .Values.b }}'`), "values.yaml", "{a: default, b: default, unused: 0}")
	f.applyChart(shop, dir, "a=one")
	f.refuseChart(shop, "--reuse-values", dir)
	f.applyChart(shop, dir, "b=two")
	f.wantField("cm/conf", "map[a:default b:two]", "data")
	// A value that changes no object is still the release's from now on.
	f.applyChart(release.Options{ReuseValues: true}, dir, "unused=1")
	f.wantHistory("1 healthy", "2 healthy", "3 healthy")
	f.wantText(string(f.latest().Values), `{"b":"two","unused":1}`)
}

func TestAChartsCRDsAreUpgradedSharedAndNeverPruned(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	version := func(properties, name, spec string) string {
		return f.chartDir(strings.Replace(widget("v1", spec), "name: w", "name: "+name, 1), "crds/widget.yaml", widgetCRD(properties))
	}
	f.applyChart(shop, version("", "w", "size: 1"))
	f.applyChart(shop, version(", color: {type: string}", "w", "color: red"))
	f.wantField(widgetName, "red", "spec", "color")

	other := f.applyChart(release.Options{Name: "other"}, version("", "theirs", "size: 2"))
	f.wantText(fmt.Sprint(other.Warnings), "left as it is, since it belongs to the Landfall release \"shop\"")
	f.wantField(widgetName, "red", "spec", "color")

	result, err := release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", DeleteData: true})
	f.must(err)
	f.wantActions(result.Objects, actions{"widget/w": deleted, "customresourcedefinition/widgets.NS.example.com": kept})
	f.wantGone("secret/landfall.shop.v2", "secret/landfall.shop.v3")
	f.applyChart(release.Options{Name: "other"}, version("", "theirs", "size: 3"))
	f.wantField(widgetCRDName, f.namespace+"/other", "metadata", "annotations", "landfall.dev/release")
}

func TestANamespaceIsCreatedOnlyForAChartThatRenders(t *testing.T) {
	f := newFixture(t)
	f.removeLater("namespace/NS-new")
	f.cluster = f.admin.InNamespace(f.namespace + "-new")
	options := release.Options{Name: "shop", CreateNamespace: true}
	good := f.chartDir(stays + "\n---\n" + in("NS", configMap("elsewhere", "")))
	f.refuseChart(shop, "--create-namespace", good)
	f.refuseChart(options, "no good", f.chartDir(`{{ fail "no good" }}`))
	plan, err := release.DiffChart(t.Context(), f.cluster, f.load(good), options)
	f.must(err)
	f.wantActions(plan.Objects, actions{"configmap/stays": created, "configmap/elsewhere": created})
	f.wantGone("namespace/NS-new")
	f.applyChart(options, good)
	f.get("cm/elsewhere")
	_, err = release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", DeleteData: true})
	f.must(err)
	f.get("namespace/NS-new")
}

func TestAHelmReleaseIsAdoptedAndGivenBack(t *testing.T) {
	f := newFixture(t)
	dir := f.chartDir(drawing)
	f.helm("install", "shop", dir, "--set", "size=30000000,user=shop")
	password := f.field("secret/db", "data", "password")
	template := f.field("deploy/web", "spec", "template")
	f.refuseChart(shop, "shop is a Helm release; --adopt", dir)

	// An adoption that fails leaves the release to Helm.
	failing := f.chartDir(drawing + "\n---\n" + annotated("helm.sh/hook: post-upgrade", parked("check", "")))
	_, err := f.during("job/check created", func(func()) { f.endJob("check", corev1.PodFailed) },
		func(ctx context.Context, options release.Options) (*rollout.Result, error) {
			options.Adopt, options.RollbackOnFailure = true, true
			return release.ApplyChart(ctx, f.cluster, f.load(failing), options)
		})
	f.must(err)
	f.helm("status", "shop")
	f.wantField("secret/db", "shop", "metadata", "annotations", "meta.helm.sh/release-name")

	adopt := release.Options{Adopt: true}
	result := f.applyChart(adopt, dir)
	f.wantHooks(result.Objects, "pre-upgrade upgraded healthy")
	f.wantHistory("2 failed", "3 removed", "4 healthy")
	f.wantField("cm/facts", "map[revision:4 size:30000000 upgrade:true]", "data")
	f.wantField("secret/db", password, "data", "password")
	f.wantField("deploy/web", template, "spec", "template")
	if len(result.Warnings) > 0 {
		t.Errorf("warnings: %v", result.Warnings)
	}
	f.remove("cm/facts")
	repaired := f.applyChart(adopt, dir)
	if again := f.applyChart(adopt, dir); again.Revision != repaired.Revision {
		t.Errorf("the same command made revision %d", again.Revision)
	}
	if output, err := f.tryHelm("uninstall", "shop"); err == nil {
		t.Errorf("Helm still found the release: %s", output)
	}
	f.get("deploy/web")

	f.applyChart(shop, dir, "size=4")
	result, err = release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", KeepObjects: true})
	f.must(err)
	f.wantActions(result.Objects, actions{"secret/db": kept, "deployment/web": kept, "configmap/facts": kept})
	f.helm("upgrade", "shop", dir, "--set", "size=5")
	f.wantField("cm/facts", "map[revision:2 size:5 upgrade:true]", "data")
	f.wantField("cm/facts", "<nil>", "metadata", "annotations", "landfall.dev/release")
	f.helm("uninstall", "shop")
	f.wantGone("deploy/web", "secret/db", "secret/landfall.shop.v6")
}

func TestAnAdoptionKeepsAChecksumThatTheInstallDrewApart(t *testing.T) {
	f := newFixture(t)
	const password = `{{ define "password" }}{{ dig "data" "p" (randAlphaNum 9 | b64enc) (lookup "v1" "Secret" "NS" "db") }}{{ end }}`
	web := workload("Deployment", "web", 0, "a", ", envFrom: [{secretRef: {name: db}}]")
	dir := f.chartDir(password + `{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {p: '{{ include "password" . }}'}}` + "\n---\n" +
		strings.Replace(web, "metadata: {labels:", `metadata: {annotations: {sum: '{{ include "password" . | sha256sum }}'}, labels:`, 1))
	f.helm("install", "shop", dir)
	template := f.field("deploy/web", "spec", "template")
	f.applyChart(release.Options{Adopt: true}, dir)
	f.wantField("deploy/web", template, "spec", "template")
}

func TestAFailedAdoptionCanBeLeftToHelm(t *testing.T) {
	t.Parallel()
	for _, keepObjects := range []bool{false, true} {
		t.Run(fmt.Sprint("keep objects ", keepObjects), func(t *testing.T) {
			f := newFixture(t)
			conf := configMap("conf", "a: '{{ .Values.a }}'")
			dir := f.chartDir(conf)
			f.helm("install", "shop", dir, "--set", "a=one")
			failing := f.chartDir(f.text(
				conf, annotated("helm.sh/hook: post-upgrade", parked("check", "")), hook("before-delete", configMap("wipe", "")),
			))
			_, err := f.during("job/check created", func(func()) { f.endJob("check", corev1.PodFailed) },
				func(ctx context.Context, options release.Options) (*rollout.Result, error) {
					options.Adopt = true
					return release.ApplyChart(ctx, f.cluster, f.load(failing), options)
				})
			f.must(err)
			_, err = release.Delete(t.Context(), f.cluster, release.Options{Name: "shop", KeepObjects: keepObjects})
			f.must(err)
			f.wantGone("cm/wipe")
			f.helm("upgrade", "shop", dir, "--set", "a=two")
		})
	}
}

func TestTheRetryOfAFailedUpgradeWarnsOfItsRandomValueToo(t *testing.T) {
	f := newFixture(t)
	dir := f.chartDir(drawing + "\n---\n" + annotated("helm.sh/hook: pre-upgrade", parked("migrate", "")))
	f.applyChart(shop, dir, "size=1")
	_, err := f.during("job/migrate created", func(func()) { f.endJob("migrate", corev1.PodFailed) },
		func(ctx context.Context, options release.Options) (*rollout.Result, error) {
			return release.ApplyChart(ctx, f.cluster, f.load(dir, "size=2"), options)
		})
	f.must(err)
	retried := f.applyChart(release.Options{NoHooks: true}, dir, "size=2")
	f.wantText(fmt.Sprint(retried.Warnings), `new random value for key "password"`)
}

func TestNotesHideWhatLookupReadAndARepeatedObjectIsOnlyAWarning(t *testing.T) {
	f := newFixture(t)
	f.kubectl(secret("outside", "p: from-elsewhere"), "create", "-f", "-")
	const notes = `log in with {{ (lookup "v1" "Secret" "NS" "outside").data.p | b64dec }}`
	dir := f.chartDir(f.text(configMap("twice", "a: first"), in("NS", configMap("twice", "a: last"))), "templates/NOTES.txt", notes)
	result := f.applyChart(shop, dir)
	f.wantText(result.Notes, "log in with "+manifest.Redacted)
	f.wantText(f.latest().Notes, "log in with "+manifest.Redacted)
	f.wantText(fmt.Sprint(result.Warnings), "ConfigMap twice", "only the last one is used")
	f.wantField("cm/twice", "last", "data", "a")
}

func TestDeletingAnAdoptedReleaseFreesItsNameForHelm(t *testing.T) {
	f := newFixture(t)
	f.helm("install", "shop", f.chartDir(stays+"\n---\n"+configMap("dropped", "")))
	dir := f.chartDir(stays)
	f.wantText(fmt.Sprint(f.applyChart(release.Options{Adopt: true}, dir).Warnings), "no longer makes", "configmap/dropped")
	f.wantField("secret/sh.helm.release.v1.shop.v1", "landfall-adopted", "metadata", "labels", "owner")
	_, err := release.Delete(t.Context(), f.cluster, shop)
	f.must(err)
	f.wantGone("cm/stays", "secret/sh.helm.release.v1.shop.v1")
}

// changesDuring lists what work creates, changes and deletes of ConfigMaps and ServiceAccounts, in the order of etcd.
// It watches while the work is done, since a busy server soon forgets the versions that it would have to start from.
func (f *fixture) changesDuring(work func()) []string {
	f.Helper()
	const last = "end"
	var (
		mu        sync.Mutex
		byVersion = map[int]string{}
		watching  errgroup.Group
	)
	errLast, listed := errors.New("the last change has come"), make(chan struct{}, 2)
	for _, kind := range []string{"cm", "sa"} {
		resource, _ := f.resource(kind + "/")
		watching.Go(func() error {
			signal := sync.OnceFunc(func() { listed <- struct{}{} })
			defer signal()
			err := resource.Watch(f.Context(), kube.WatchOptions{Namespace: f.namespace}, func(event kube.WatchEvent) error {
				switch name := gjson.GetBytes(event.Object, "metadata.name").Str; {
				case event.Type == kube.ListEnded:
					signal()
				case name == last:
					return errLast
				case name != "" && name != "default" && name != "kube-root-ca.crt":
					mu.Lock()
					defer mu.Unlock()
					byVersion[int(gjson.GetBytes(event.Object, "metadata.resourceVersion").Int())] = fmt.Sprintf("%v %s/%s", event.Type, kind, name)
				}
				return nil
			})
			if errors.Is(err, errLast) {
				return nil
			}
			return err
		})
		<-listed
	}
	work()
	f.kubectl(configMap(last, "")+"\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: end}}", "create", "-f", "-")
	f.must(watching.Wait())
	var changes []string
	for _, number := range slices.Sorted(maps.Keys(byVersion)) {
		changes = append(changes, byVersion[number])
	}
	return changes
}

func TestHooksAreCreatedAndDeletedInTheSameOrderAsByHelm(t *testing.T) {
	t.Parallel()
	const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: same}}"
	helmHook := func(events, weight, policy, document string) string {
		annotations := fmt.Sprintf("helm.sh/hook: '%s', helm.sh/hook-weight: '%s'", events, weight)
		if policy != "" {
			annotations += fmt.Sprintf(", helm.sh/hook-delete-policy: '%s'", policy)
		}
		return annotated(annotations, document)
	}
	const pre = "pre-install,pre-upgrade,pre-rollback,pre-delete"
	template := strings.Join([]string{
		configMap("conf", "v: '{{ .Values.v }}'"),
		helmHook(pre, "10", "", configMap("heavy", "")),
		helmHook(pre, "2", "hook-succeeded", configMap("same", "")),
		helmHook(pre, "2", "before-hook-creation, hook-succeeded", account),
		helmHook(pre, "2", "hook-succeeded", configMap("before-same", "")),
		helmHook("Pre-Install, post-upgrade", "-3", "before-hook-creation", configMap("light", "")),
		helmHook("post-install,post-rollback,post-delete", "x", "", configMap("post", "")),
		helmHook("post-install", "1", "hook-succeeded", configMap("twin", "of: install")),
		helmHook("post-upgrade", "1", "hook-succeeded", configMap("twin", "of: upgrade")),
		helmHook("post-install", "1", "hook-failed", configMap("kept", "")),
		helmHook("test-success", "0", "hook-succeeded", configMap("old-test", "")),
		helmHook("test", "-1", "", configMap("test", "")),
		helmHook("crd-install", "0", "", configMap("unknown", "")),
	}, "\n---\n")
	life := func(live func(f *fixture, dir string)) []string {
		f := fixtureOn(t, sandboxtest.Shared(t))
		return f.changesDuring(func() { live(f, f.chartDir(template)) })
	}
	want := life(func(f *fixture, dir string) {
		f.helm("install", "shop", dir, "--set", "v=1")
		f.helm("upgrade", "shop", dir, "--set", "v=2")
		f.helm("test", "shop")
		f.helm("rollback", "shop", "1")
		f.helm("uninstall", "shop")
	})
	got := life(func(f *fixture, dir string) {
		f.applyChart(shop, dir, "v=1")
		f.applyChart(shop, dir, "v=2")
		sandboxtest.Must(release.Test(t.Context(), f.cluster, shop))(t)
		sandboxtest.Must(release.Rollback(t.Context(), f.cluster, 1, shop))(t)
		sandboxtest.Must(release.Delete(t.Context(), f.cluster, shop))(t)
	})
	if diff := gocmp.Diff(want, got); diff != "" || len(want) < 40 {
		t.Errorf("%d changes (-Helm +Landfall):\n%s", len(want), diff)
	}
}
