package release_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

var (
	stays        = configMap("stays", "a: b")
	shopWithData = release.Options{Name: "shop", Policy: noWait, DeleteData: true}
)

func TestPruneWaitsUntilTheReleaseIsHealthy(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply(shop, stays, configMap("old", ""))
	f.fail(shop, stays, configMap("interim", ""), deployment("web", 1, badImage))
	f.get("cm/old")
	f.wantActions(f.apply(shop, stays).Objects,
		actions{"configmap/stays": unchanged, "configmap/old": pruned, "configmap/interim": pruned, "deployment/web": pruned})
	f.wantGone("cm/old", "cm/interim", "deploy/web")
}

func TestPruneSparesWhatIsNotItsToDelete(t *testing.T) {
	f := newFixture(t)
	names := []string{"goes", "marked", "labelled", "policy", "taken", "helms", "controlled", "namesake", "copy"}
	input := []string{stays}
	for _, name := range names {
		input = append(input, configMap(name, ""))
	}
	f.apply(shop, input...)
	f.edit("cm/marked", `{"metadata":{"annotations":{"landfall.dev/keep":"true"}}}`)
	f.edit("cm/labelled", `{"metadata":{"labels":{"landfall.dev/keep":""}}}`)
	f.edit("cm/policy", `{"metadata":{"annotations":{"helm.sh/resource-policy":"keep"}}}`)
	f.apply(release.Options{Name: "other", Adopt: true}, configMap("taken", ""))
	f.edit("cm/helms", `{"metadata":{"annotations":{"meta.helm.sh/release-name":"chart"}}}`)
	f.edit("cm/controlled", fmt.Sprintf(
		`{"metadata":{"ownerReferences":[{"apiVersion":"v1","kind":"ConfigMap","name":"stays","uid":%q,"controller":true}]}}`,
		f.get("cm/stays").GetUID(),
	))
	f.remove("cm/namesake")
	f.remove("cm/copy")
	f.kubectl(f.text(configMap("namesake", ""),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: copy, annotations: {landfall.dev/release: NS/shop}}}"), "create", "-f", "-")

	want := actions{"configmap/stays": unchanged}
	for _, name := range names {
		want["configmap/"+name] = kept
	}
	want["configmap/goes"] = pruned
	f.wantActions(f.apply(shopWithData, stays).Objects, want)
	for _, name := range names[1:] {
		f.get("cm/" + name)
	}

	f.edit("cm/marked", `{"metadata":{"annotations":{"landfall.dev/keep":null}}}`)
	f.wantActions(f.apply(shop, stays).Objects, actions{"configmap/stays": unchanged, "configmap/marked": pruned,
		"configmap/labelled": kept, "configmap/policy": kept, "configmap/controlled": kept, "configmap/copy": kept})
}

func TestPruneSparesAnObjectThatChangesAtTheLastMoment(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"replaced": func(f *fixture) { f.remove("cm/old"); f.kubectl(configMap("old", ""), "create", "-f", "-") },
		"adopted": func(f *fixture) {
			f.edit("cm/old", `{"metadata":{"annotations":{"landfall.dev/release":"else/where"}}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.apply(shop, stays, configMap("old", ""))
			var once sync.Once
			f.relay().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, "/old") {
					once.Do(func() { change(f) })
				}
				next.ServeHTTP(w, r)
			})
			f.apply(shop, stays)
			once.Do(func() { t.Error("no deletion was tried") })
			f.get("cm/old")
		})
	}
}

func TestANewAPIVersionIsTheSameObject(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.apply(shop, widgetCRD(""), widget("v1", "size: 1"))
	uid := f.get(widgetName).GetUID()
	f.apply(shop, widgetCRD(""), widget("v2", "size: 1"))
	if f.get(widgetName).GetUID() != uid {
		t.Error("the object was replaced")
	}
}

func TestDataGoesOnlyWhenAskedAndNeverWhileNeeded(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{widgetCRDName, "ns/NS-needed", "ns/NS-spare", "ns/NS-shared", "pv/NS"} {
		f.removeLater(name)
	}
	needs := []string{in("NS-needed", stays), widget("v1", "size: 1")}
	volume := "{apiVersion: v1, kind: PersistentVolume, metadata: {name: NS}, " +
		"spec: {storageClassName: NS, capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /unused}}}"
	takesClaims := workload("StatefulSet", "db", 0, "a", "") + `
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}}]`
	f.apply(shopFast, append(needs, widgetCRD(""), namespace("NS-needed"), namespace("NS-spare"), namespace("NS-shared"),
		claim("data"), volume, takesClaims)...)
	f.apply(release.Options{Name: "other"}, in("NS-shared", configMap("theirs", "")))

	want := actions{"configmap/stays": unchanged, "widget/w": unchanged,
		"customresourcedefinition/widgets.NS.example.com": kept, "namespace/NS-needed": kept,
		"namespace/NS-spare": kept, "namespace/NS-shared": kept,
		"persistentvolumeclaim/data": kept, "persistentvolume/NS": kept, "statefulset/db": kept}
	f.wantActions(f.apply(shopFast, needs...).Objects, want)
	f.get("pvc/data")

	for _, name := range []string{"namespace/NS-spare", "persistentvolumeclaim/data", "persistentvolume/NS", "statefulset/db"} {
		want[name] = pruned
	}
	f.wantActions(f.apply(shopWithData, needs...).Objects, want)
	f.wantGone("ns/NS-spare", "pvc/data", "pv/NS", "sts/db")
	f.get("ns/NS-needed")
	f.get("ns/NS-shared")
	f.get(widgetName)
	f.wantHistory("1 applied", "2 applied")
}

func TestEmptyInputPrunesNothing(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, stays)
	var inputErrors manifest.Errors
	if _, err := release.Apply(t.Context(), f.cluster, nil, shop); !errors.As(err, &inputErrors) {
		t.Errorf("got %v, want an input error", err)
	}
	f.get("cm/stays")
}

func TestDeleteKeepsDataTrackedUntilItIsAskedFor(t *testing.T) {
	f := newFixture(t)
	f.removeLater("ns/NS-own")
	f.cluster = f.cluster.InNamespace(f.namespace + "-own")
	f.admin = f.cluster
	f.wantActions(f.apply(shopFast, namespace("NS-own"), stays, claim("data")).Objects,
		actions{"namespace/NS-own": created, "configmap/stays": created, "persistentvolumeclaim/data": created})

	result, err := release.Delete(t.Context(), f.cluster, shop)
	f.must(err)
	f.wantActions(result.Objects, actions{"namespace/NS-own": kept, "configmap/stays": deleted, "persistentvolumeclaim/data": kept})
	f.wantHistory("2 removed")

	result, err = release.Delete(t.Context(), f.cluster, shopWithData)
	f.must(err)
	f.wantActions(result.Objects, actions{"namespace/NS-own": deleted, "persistentvolumeclaim/data": deleted})
	f.wantGone("ns/NS-own", "pvc/data")

	result, err = release.Delete(t.Context(), f.cluster, shop)
	if err != nil || len(result.Objects) > 0 {
		t.Errorf("deleting it again: %+v, %v", result, err)
	}
}

func TestTheRecordsNamespaceStaysWhileSomethingElsewhereIsTracked(t *testing.T) {
	f := newFixture(t)
	f.removeLater("ns/NS-own")
	f.cluster = f.cluster.InNamespace(f.namespace + "-own")
	f.apply(shopFast, namespace("NS-own"), in("NS", stays))
	f.kubectl("", "annotate", "cm/stays", "landfall.dev/keep=true")
	result, err := release.Delete(t.Context(), f.cluster, shopWithData)
	f.must(err)
	f.wantActions(result.Objects, actions{"namespace/NS-own": kept, "configmap/stays": kept})

	f.kubectl("", "annotate", "cm/stays", "landfall.dev/keep-")
	result, err = release.Delete(t.Context(), f.cluster, shopWithData)
	f.must(err)
	f.wantActions(result.Objects, actions{"namespace/NS-own": deleted, "configmap/stays": deleted})
}

func TestAnotherReleasesObjectIsRefusedUnlessAdopted(t *testing.T) {
	f := newFixture(t)
	f.apply(release.Options{Name: "other"}, configMap("conf", "a: b, theirs: c"))
	for _, options := range []release.Options{plain, shop} {
		inputErrors := f.refuse(options, []string{`Landfall release "other"`, "--adopt"}, stays, configMap("conf", "a: b"))
		if inputErrors[0].Reason != release.ReasonOwned {
			t.Errorf("reason %q", inputErrors[0].Reason)
		}
	}
	f.wantGone("cm/stays")
	f.apply(release.Options{Name: "shop", Adopt: true}, configMap("conf", "a: b"))
	f.wantField("cm/conf", "map[a:b]", "data")
	f.refuse(release.Options{Name: "other"}, []string{`Landfall release "shop"`}, configMap("conf", "a: b, theirs: c"))
}

func TestHelmsObjectIsRefusedUnlessAdopted(t *testing.T) {
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			f := newFixture(t)
			f.run(sandboxtest.Tool(t, helm), "install", "--disable-openapi-validation", "chart", "testdata/chart",
				"-n", f.namespace, "--kubeconfig", f.sandbox.Kubeconfig())
			f.refuse(shop, []string{`Helm release "chart"`}, configMap("conf", "a: b"))
			result := f.apply(release.Options{Name: "shop", Adopt: true}, configMap("conf", "a: b"))
			f.wantText(fmt.Sprint(result.Warnings), "'helm uninstall' would still delete it")
			f.wantField("cm/conf", "map[a:b]", "data")
			f.wantActions(f.apply(shop, configMap("conf", "a: b")).Objects, actions{"configmap/conf": unchanged})
		})
	}
}

func TestAnObjectWithNoOwnerIsAdoptedAsItIs(t *testing.T) {
	f := newFixture(t)
	f.kubectl(configMap("conf", "a: b, theirs: c"), "create", "-f", "-")
	uid := f.get("cm/conf").GetUID()
	f.apply(shop, configMap("conf", "a: new"))
	f.wantField("cm/conf", "map[a:new theirs:c]", "data")
	f.wantField("cm/conf", string(uid), "metadata", "uid")
}

func TestAResourceThatOwnsAClaimCountsAsData(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	crd := widgetCRD(`, zone: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf", message: "zone is immutable"}]}`)
	f.apply(shopFast, crd, widget("v1", "zone: a"))
	f.kubectl(claim("data"), "create", "-f", "-")
	f.edit("pvc/data", fmt.Sprintf(
		`{"metadata":{"ownerReferences":[{"apiVersion":"%s.example.com/v1","kind":"Widget","name":"w","uid":%q}]}}`,
		f.namespace, f.get(widgetName).GetUID(),
	))

	f.refuse(shopRecreate, []string{"persistentvolumeclaim/data"}, crd, widget("v1", "zone: b"))
	f.wantActions(f.apply(shopFast, crd).Objects[1:], actions{"widget/w": kept})
	f.wantActions(f.apply(shopWithData, crd).Objects[1:], actions{"widget/w": pruned})
}

func TestAnOperatorOutlivesTheResourcesThatItMustFinalize(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	f.apply(shopFast, widgetCRD(""), widget("v1", ""), deployment("operator", 0, "a"))
	f.edit(widgetName, `{"metadata":{"finalizers":["example.com/operator"]}}`)
	options := release.Options{Name: "shop", Policy: rollout.Policy{Timeout: 4 * time.Minute}, Progress: func(event rollout.Event) {
		if strings.Contains(event.Message, "finalizers") && f.find("deploy/operator") != nil {
			f.edit(widgetName, `{"metadata":{"finalizers":null}}`)
		}
	}}
	result, err := release.Delete(t.Context(), f.cluster, options)
	if f.must(err); result.Verdict != rollout.Healthy {
		t.Errorf("%+v", result)
	}
	f.wantGone("deploy/operator")
}

func TestADeletionThatCannotSeeAnObjectFails(t *testing.T) {
	f := newFixture(t)
	f.apply(shop, stays)
	f.cluster = f.connect(f.sandbox.User(t, f.namespace,
		rbacv1.PolicyRule{APIGroups: []string{"", "coordination.k8s.io"}, Resources: []string{"secrets", "leases"}, Verbs: []string{"*"}}))
	result, err := release.Delete(t.Context(), f.cluster, shop)
	if f.must(err); result.Verdict != rollout.Failed {
		t.Errorf("%+v", result)
	}
}

func TestDeleteWaitsForTheReleasesPods(t *testing.T) {
	f := newFixture(t)
	f.sandbox.NeedKubelet(t)
	f.apply(shop, workload("Deployment", "web", 1, "lab/app:v1", ", command: [sleep, '999']"))
	_, err := release.Delete(t.Context(), f.cluster, shop)
	f.must(err)
	if pods := f.kubectl("", "get", "pods", "-o", "name"); pods != "" {
		t.Errorf("still there: %s", pods)
	}
}
