package graph_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestLifeOfAHelmRelease(t *testing.T) {
	t.Parallel()
	for tool, driver := range map[string]helm.Driver{"helm3": helm.ConfigMaps, "helm4": helm.Secrets} {
		t.Run(tool, func(t *testing.T) {
			f := newFixture(t)
			f.driver = string(driver)
			other := f.installShop(tool)
			await := f.watch(graph.Options{Drift: true})
			watched := await("health", verdictIs(rollout.Healthy))
			var g *graph.Graph
			sandboxtest.Eventually(t, "a survey in which no list is late", func() bool {
				g = f.status(graph.Options{Drift: true})
				return !slices.ContainsFunc(g.Warnings, func(w string) bool { return strings.HasPrefix(w, "some kinds cannot be listed") })
			})
			f.same("the watch's edges", edges(watched), edges(g))
			f.same("release", g.Ref(), graph.Ref{Namespace: f.namespace, Name: "shop", Tool: graph.Helm, Driver: driver})
			f.checkShop(g, other)

			f.helm(tool, "upgrade", "shop", "testdata/shop", "--reuse-values", "--set", "crash=true,extra=true")
			g = await("the crash and its log", func(g *graph.Graph) bool {
				return g.Status == "deployed" && len(g.Drift) == 0 && len(g.Problems) == 1 && len(g.Problems[0].Logs) > 0
			})
			f.same("upgrade", []any{g.Number, g.Verdict, nodeOf(g, "configmap/extra").Health}, []any{2, rollout.Failed, health.Healthy})
			f.same("problems", problems(g), []string{"error deployment/web CrashLoopBackOff"})
			f.same("log", g.Problems[0].Logs, []string{"FATAL: <b>cannot sign in</b> with [redacted]"})
			f.same("the pod", nodeOf(g, "pod/"+g.Problems[0].Pod).Health, health.Failed)
			f.keepsSecret(g)
			f.checkHistory()

			f.helm(tool, "uninstall", "shop", "--keep-history")
			await("the removal", func(g *graph.Graph) bool { return slices.Equal(problems(g), []string{"error / Removed"}) })
			_, err := graph.Release(t.Context(), f.cluster, shop, graph.Options{})
			if !errors.Is(err, kube.ErrNotFound) || !strings.Contains(err.Error(), "uninstalled") {
				t.Errorf("an uninstalled release gave %v", err)
			}
		})
	}
}

func (f *fixture) checkShop(g *graph.Graph, other string) {
	f.Helper()
	f.same("revision", []any{g.Verdict, g.Number, g.Status, g.Chart},
		[]any{rollout.Healthy, 1, "deployed", helm.Chart{Name: "shop", Version: "1.2.3", AppVersion: "4.5"}})
	var placed, hooks []string
	for _, n := range g.Objects {
		if n.Origin == graph.FromManifest {
			placed = append(placed, strings.NewReplacer(f.namespace, "home", other, "other").Replace(n.Kind+" "+n.Namespace+"/"+n.Name))
		}
	}
	f.same("manifest", placed, []string{
		"ConfigMap home/conf", "ConfigMap other/conf", "Secret home/db", "Gadget home/gadget", "ServiceAccount home/web",
		"RoleBinding home/web", "ClusterRole /home", "Deployment home/web", "Service home/web", "Ingress home/web",
		"PodDisruptionBudget home/web", "NetworkPolicy home/web", "StatefulSet home/cache",
	})
	f.same("descendants", nodes(g, graph.Descendant), []string{"replicaset/web-* healthy", "pod/web-* healthy", "pod/web-* healthy"})
	f.same("outsiders", nodes(g, graph.Referenced),
		[]string{"configmap/overrides missing", "customresourcedefinition/gadgets.graph.example.com healthy"})
	f.same("edges", edges(g), []string{
		"deployment/web owns replicaset/web-*", "replicaset/web-* owns pod/web-*", "deployment/web uses serviceaccount/web",
		"deployment/web uses configmap/conf", "deployment/web uses configmap/overrides", "deployment/web uses secret/db",
		"service/web selects pod/web-*", "poddisruptionbudget/web selects pod/web-*", "networkpolicy/web selects pod/web-*",
		"ingress/web routes service/web", "rolebinding/web binds serviceaccount/web", "rolebinding/web binds clusterrole/" + f.namespace,
	})
	for _, hook := range g.Hooks {
		hooks = append(hooks, fmt.Sprint(hook.Kind, "/", hook.Name, hook.Events, hook.Phase))
	}
	f.same("hooks", hooks, []string{"ConfigMap/prepare[pre-install pre-upgrade]Succeeded", "Pod/smoke[test]"})
	f.same("problems, drift and warnings", slices.Concat(problems(g), drifts(g), g.Warnings), []string{})
	f.keepsSecret(g)
}

func (f *fixture) checkHistory() {
	f.Helper()
	history, err := graph.History(f.Context(), f.cluster, shop)
	f.must(err)
	var revisions, changed []string
	for _, r := range history {
		revisions = append(revisions, fmt.Sprintln(r.Number, r.Status, r.Chart.Version, r.Objects, r.Description))
	}
	f.same("history", revisions, []string{"1 superseded 1.2.3 13 Install complete\n", "2 deployed 1.2.3 14 Upgrade complete\n"})
	diffs, err := graph.Diff(f.Context(), f.cluster, shop, 1, 2)
	f.must(err)
	for _, diff := range diffs {
		changed = append(changed, diff.Object.Short()+" "+string(diff.Type))
	}
	f.same("diff", changed, []string{"configmap/conf changed", "configmap/extra added", "deployment/web changed"})
	first, err := helm.Load(f.Context(), f.cluster,
		helm.Head{Name: "shop", Namespace: f.namespace, Driver: helm.Driver(f.driver), Revision: 1})
	f.must(err)
	objects, err := first.Objects()
	f.must(err)
	if script := `#!/bin/sh\n# Source: not/a/template.yaml\n#\n# ---\nexec sleep 3600\n`; !strings.Contains(asJSON(objects), script) {
		f.Errorf("the script's comments did not survive: %s", asJSON(objects))
	}
	f.keepsSecret([]any{history, diffs})
}

func TestFailedHookLeavesTheDeployedRevisionInView(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.install("shop", configMap("old"))
	hook := `apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}
spec:
  backoffLimit: 0
  template:
    spec: {restartPolicy: Never, containers: [{name: app, image: "lab/app:v1",
 command: [sh, -c, "echo bad token {{ .Values.apiToken }}; exit 1"]}]}
`
	output, code := f.run(sandboxtest.Tool(t, "helm3"), "upgrade", "shop", f.chart(hook+configMap("new")), "--set", "apiToken="+password)
	if code == 0 {
		t.Fatalf("the upgrade succeeded: %s", output)
	}
	g := f.status(graph.Options{})
	f.same("revision", []any{g.Number, g.Status, g.Verdict}, []any{2, "failed", rollout.Failed})
	f.same("objects", nodes(g, graph.FromManifest), []string{"configmap/new missing", "configmap/old healthy", "job/migrate failed"})
	f.same("problems", problems(g),
		[]string{"error job/migrate BackoffLimitExceeded", "error configmap/new Missing", "error / HookFailed", "warning / RevisionFailed"})
	f.same("log", g.Problems[0].Logs, []string{"bad token [redacted]"})
}

func TestDamagedRecordIsReportedAndTheRestIsShown(t *testing.T) {
	f := newFixture(t)
	f.install("shop", configMap("conf"))
	f.install("other", configMap("other"))
	f.kubectl(`{apiVersion: v1, kind: Secret, type: helm.sh/release.v1, stringData: {release: "`+password+`"},
metadata: {name: sh.helm.release.v1.shop.v2, labels: {owner: helm, name: shop, version: "2", status: deployed}}}`, "create", "-f", "-")

	g := f.status(graph.Options{})
	f.same("status", []any{g.Number, g.Status, g.Verdict, nodes(g, graph.FromManifest)},
		[]any{2, "unreadable", rollout.Unknown, []string{"configmap/conf healthy"}})
	listing, err := graph.List(t.Context(), f.cluster, f.namespace)
	f.must(err)
	f.same("list", summaries(listing), []string{"other helm 1 healthy", "shop helm 2 unknown RecordUnreadable"})
	history, err := graph.History(t.Context(), f.cluster, shop)
	f.must(err)
	f.same("history", []string{"1 " + history[0].Status, "2 " + history[1].Status}, []string{"1 deployed", "2 unreadable"})
	for _, text := range []string{g.Warnings[0], listing.Warnings[0], history[1].Description} {
		if !strings.Contains(text, "sh.helm.release.v1.shop.v2") {
			t.Errorf("%q does not name the record", text)
		}
	}
	f.keepsSecret([]any{g, listing, history})
}

func TestADocumentThatMayBeAWorkloadLeavesTheVerdictUnknown(t *testing.T) {
	f := newFixture(t)
	f.kubectl("", "create", "configmap", "conf")
	for name, text := range map[string]string{
		"broken": "kind: [", "twice": configMap("conf"),
		"job": "{apiVersion: batch/v1, kind: Job, metadata: {generateName: a-}}",
		"map": "{apiVersion: v1, kind: ConfigMap, metadata: {generateName: a-}}",
	} {
		record := `{"info": {"status": "deployed"}, "manifest": ` + asJSON(configMap("conf")+"---\n"+text) + `}`
		f.kubectl(fmt.Sprintf(`{apiVersion: v1, kind: Secret, stringData: {release: %q},
metadata: {name: sh.helm.release.v1.%s.v1, labels: {owner: helm, name: %[2]s}}}`,
			base64.StdEncoding.EncodeToString([]byte(record)), name), "create", "-f", "-")
	}
	listing, err := graph.List(t.Context(), f.cluster, f.namespace)
	f.must(err)
	f.same("list", summaries(listing),
		[]string{"broken helm 1 unknown DocumentUnreadable", "job helm 1 unknown DocumentUnreadable",
			"map helm 1 healthy", "twice helm 1 healthy"})
	f.same("warnings", len(listing.Warnings), 4)
}

func summaries(listing *graph.Listing) []string {
	var found []string
	for _, r := range listing.Releases {
		found = append(found, strings.TrimSpace(fmt.Sprintln(r.Release, r.Tool, r.Number, r.Verdict, r.Cause)))
	}
	return found
}
