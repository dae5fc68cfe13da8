package release_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

const zoneIsImmutable = `, zone: {type: string, x-kubernetes-validations: [{rule: "self == oldSelf", message: "zone is immutable"}]}`

// own makes some live objects the owners of another.
func (f *fixture) own(name string, owners ...string) {
	f.Helper()
	var refs []string
	for _, name := range owners {
		owner := f.get(name)
		refs = append(refs, fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"name":%q,"uid":%q}`,
			owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID()))
	}
	f.edit(name, `{"metadata":{"ownerReferences":[`+strings.Join(refs, ",")+`]}}`)
}

func (f *fixture) create(documents ...string) {
	f.Helper()
	f.kubectl(f.text(documents...), "create", "-f", "-")
}

// wantResult checks one object's action, and phrases of its message.
func (f *fixture) wantResult(objects []rollout.ObjectResult, name string, action rollout.Action, phrases ...string) {
	f.Helper()
	for _, object := range objects {
		if object.ID.Short() == f.text(name) && object.Action == action {
			f.wantText(object.Message, phrases...)
			return
		}
	}
	f.Errorf("%s was not %s: %+v", name, action, objects)
}

func TestAClaimIsGuardedHoweverFarDownItIsOwned(t *testing.T) {
	f := newFixture(t)
	f.removeLater(widgetCRDName)
	crd := widgetCRD(zoneIsImmutable)
	f.apply(shopFast, crd, widget("v1", "zone: a"), configMap("anchor", ""), configMap("one-of-two", ""))
	f.create(strings.Replace(widget("v1", ""), "name: w", "name: disk", 1), workload("StatefulSet", "db", 0, "a", ""),
		claim("deep"), claim("anchored"), claim("shared"), stays)
	f.own("widgets.NS.example.com/disk", widgetName)
	f.own("sts/db", "widgets.NS.example.com/disk")
	f.own("pvc/deep", "sts/db")
	f.own("pvc/anchored", "cm/anchor")
	f.own("pvc/shared", "cm/one-of-two", "cm/stays")

	f.refuse(shopRecreate, []string{"persistentvolumeclaim/deep"}, crd, widget("v1", "zone: b"))
	objects := f.apply(shopFast, crd).Objects
	f.wantResult(objects, "widget/w", kept, "persistentvolumeclaim/deep", "--delete-data")
	f.wantResult(objects, "configmap/anchor", kept, "persistentvolumeclaim/anchored")
	f.wantResult(objects, "configmap/one-of-two", pruned)
	result, err := release.Delete(t.Context(), f.cluster, shopFast)
	f.must(err)
	f.wantResult(result.Objects, "widget/w", kept)
	f.wantActions(f.apply(shopWithData, crd).Objects[1:], actions{"widget/w": pruned, "configmap/anchor": pruned})
}

func TestWhatMustStayIsNotLeftToTheGarbageCollector(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"ns/NS-tenant", "clusterrole/NS"} {
		f.removeLater(name)
	}
	f.apply(shopFast, stays, configMap("of-marked", ""), configMap("of-theirs", ""), configMap("of-ours", ""),
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: NS}}")
	f.create(strings.Replace(secret("marked", ""), "name: marked", `name: marked, labels: {landfall.dev/keep: "true"}`, 1),
		namespace("NS-tenant"))
	f.apply(release.Options{Name: "other"}, configMap("theirs", ""), in("NS-tenant", configMap("inside", "")))
	f.own("secret/marked", "cm/of-marked")
	f.own("cm/theirs", "cm/of-theirs")
	f.own("cm/stays", "cm/of-ours")
	f.own("ns/NS-tenant", "clusterrole/NS")
	f.wantResult(f.apply(shopFast, stays).Objects, "clusterrole/NS", kept, "-tenant would go with it")

	objects := f.apply(shopWithData, stays).Objects
	f.wantResult(objects, "configmap/of-marked", kept, "secret/marked", "landfall.dev/keep")
	f.wantResult(objects, "configmap/of-theirs", kept, `release "other"`)
	f.wantResult(objects, "configmap/of-ours", kept, "configmap/stays")
	f.wantResult(objects, "clusterrole/NS", kept, "configmap/inside")
}

func TestAnOwnerThatIsGoingTooDoesNotMakeAClaimSafe(t *testing.T) {
	f := newFixture(t)
	frozen := func(name, value string) string {
		return strings.Replace(configMap(name, "a: "+value), " data:", " immutable: true, data:", 1)
	}
	f.apply(shopFast, frozen("first", "one"), frozen("second", "one"), configMap("old", ""))
	f.create(claim("data"), claim("other"), configMap("ending", ""))
	f.own("pvc/data", "cm/first", "cm/second")
	f.refuse(shopRecreate, []string{"persistentvolumeclaim/data"}, frozen("first", "two"), frozen("second", "two"))

	f.own("pvc/other", "cm/old", "cm/ending")
	f.edit("cm/ending", `{"metadata":{"finalizers":["example.com/slow"]}}`)
	f.remove("cm/ending")
	f.wantResult(f.apply(shopFast, frozen("first", "one"), frozen("second", "one")).Objects,
		"configmap/old", kept, "persistentvolumeclaim/other")
	f.edit("cm/ending", `{"metadata":{"finalizers":null}}`)
}

func TestAResourceIsKeptIfItsClaimsCannotBeSeen(t *testing.T) {
	for name, readable := range map[string]string{
		"claims cannot be listed":         "services",
		"an owner between cannot be read": "persistentvolumeclaims",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(widgetCRDName)
			f.apply(plain, widgetCRD(""), widget("v1", ""), workload("StatefulSet", "db", 0, "a", ""))
			f.apply(shopFast, stays, widget("v1", ""), configMap("old", ""))
			f.create(claim("data"))
			f.own("sts/db", widgetName)
			f.own("pvc/data", "sts/db")
			f.cluster = f.connect(f.sandbox.User(t, f.namespace, rbacv1.PolicyRule{
				APIGroups: []string{"", "coordination.k8s.io", f.text("NS.example.com")},
				Resources: []string{"secrets", "configmaps", "leases", "widgets", readable},
				Verbs:     []string{"*"},
			}))
			objects := f.apply(shopFast, stays).Objects
			f.wantResult(objects, "widget/w", kept, "data may go with it", "--delete-data")
			f.wantResult(objects, "configmap/old", pruned)
			f.wantResult(f.apply(shopWithData, stays).Objects, "widget/w", pruned)
		})
	}
}

func TestAContainerIsKeptForWhatALongLivedClientHasNotDiscovered(t *testing.T) {
	marked := strings.Replace(widget("v1", ""), "name: w", `name: w, annotations: {landfall.dev/keep: "true"}`, 1)
	const crdShort = "customresourcedefinition/widgets.NS.example.com"
	notFound := func(f *fixture) {
		f.relay().Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/widgets") && strings.Contains(r.URL.Path, f.text("NS.example.com")) {
				http.NotFound(w, r)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	unserve := func(versions ...int) func(*fixture) {
		return func(f *fixture) {
			f.resource(widgetName) // The client under test now remembers both versions.
			for _, i := range versions {
				f.kubectl("", "patch", f.text(widgetCRDName), "--type=json", "-p",
					fmt.Sprintf(`[{"op":"replace","path":"/spec/versions/%d/served","value":false}]`, i))
			}
		}
	}
	for name, test := range map[string]struct {
		then func(*fixture)
		want string
	}{
		"a new kind":           {func(*fixture) {}, "landfall.dev/keep"},
		"an unserved version":  {unserve(1), "landfall.dev/keep"},
		"no version is served": {unserve(0, 1), "cannot be listed"},
		"a 404":                {notFound, "cannot be listed"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(widgetCRDName)
			f.removeLater("ns/NS-apps")
			f.apply(shopFast, stays, widgetCRD(""), namespace("NS-apps"))
			other := fixtureOn(t, f.sandbox)
			other.apply(plain, f.text(in("NS-apps", marked)))
			test.then(f)
			objects := f.apply(shopWithData, stays).Objects
			f.wantResult(objects, crdShort, kept, test.want)
			if name != "no version is served" { // A Namespace's deletion then leaves the resources alone.
				f.wantResult(objects, "namespace/NS-apps", kept, test.want)
			}
		})
	}
}

func TestARollbackLeavesACRDAtItsNewerSchema(t *testing.T) {
	older, newer := widgetCRD(""), widgetCRD(", colour: {type: string}")
	for name, rollBack := range map[string]func(*fixture) []string{
		"by hand": func(f *fixture) []string {
			f.apply(shopFast, older, configMap("conf", "a: one"))
			f.apply(shopFast, newer, configMap("conf", "a: two"))
			result, err := release.Rollback(f.Context(), f.cluster, 0, shopFast)
			f.must(err)
			return result.Warnings
		},
		"automatic": func(f *fixture) []string {
			f.apply(shopFast, older, configMap("conf", "a: one"))
			return f.failWritingSafely(newer, configMap("conf", "a: two")).Warnings
		},
		"of an adoption": func(f *fixture) []string {
			f.create(older, configMap("conf", "a: one"))
			result := f.failWritingSafely(newer, configMap("conf", "a: two"))
			f.wantField(widgetCRDName, "<nil>", "metadata", "annotations")
			return result.Warnings
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.removeLater(widgetCRDName)
			f.wantText(fmt.Sprint(rollBack(f)), "left at its newer schema")
			f.wantText(f.field(widgetCRDName, "spec", "versions"), "colour")
			f.wantField("cm/conf", "one", "data", "a")
		})
	}
	t.Run("unless the earlier schema only adds to it", func(t *testing.T) {
		f := newFixture(t)
		f.removeLater(widgetCRDName)
		f.apply(shopFast, newer)
		f.apply(shopFast, older)
		_, err := release.Rollback(t.Context(), f.cluster, 0, shopFast)
		f.must(err)
		f.wantText(f.field(widgetCRDName, "spec", "versions"), "colour")
	})
}
