package release_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/landfall-dev/landfall/release"
)

var shopRecreate = release.Options{Name: "shop", Policy: noWait, Recreate: true}

func TestRecreateIsOnlyForARealImmutableChange(t *testing.T) {
	web := deployment("web", 0, "a")
	binding := "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: r}, " +
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}}"
	for name, test := range map[string]struct{ before, after string }{
		"deployment/web": {web, strings.ReplaceAll(web, "app: web", "app: new")},
		"job/migrate":    {job("migrate", "true", "suspend: true,"), job("migrate", "echo", "suspend: true,")},
		"rolebinding/r":  {fmt.Sprintf(binding, "view"), fmt.Sprintf(binding, "edit")},
		"statefulset/db": {
			workload("StatefulSet", "db", 0, "a", ""),
			workload("StatefulSet", "db", 0, "a", "") + "\n  podManagementPolicy: Parallel",
		},
		"configmap/fixed": {
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {a: b}}",
			"{apiVersion: v1, kind: ConfigMap, metadata: {name: fixed}, immutable: true, data: {a: c}}",
		},
	} {
		for _, skip := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " skip preflight ", skip), func(t *testing.T) {
				f := newFixture(t)
				options := shopRecreate
				options.SkipPreflight = skip
				f.apply(options, test.before)
				uid := string(f.get(name).GetUID())
				inputErrors := f.refuse(shopFast, []string{"--recreate"}, test.after)
				if inputErrors[0].Reason != release.ReasonImmutable || len(inputErrors[0].Message) > 500 {
					t.Errorf("input error: %+v", inputErrors[0])
				}
				f.refuse(options, []string{"not a label"}, strings.Replace(test.after, "metadata: {", "metadata: {labels: {a: not a label}, ", 1))
				f.wantField(name, uid, "metadata", "uid")

				f.wantActions(f.apply(options, test.after).Objects, actions{name: recreated})
				if string(f.get(name).GetUID()) == uid {
					t.Error("it was not recreated")
				}
			})
		}
	}
}

func TestATypoNeverCostsTheLiveObject(t *testing.T) {
	f := newFixture(t)
	web := deployment("web", 0, "a")
	f.apply(shopRecreate, web, claim("data"))
	relay := f.relay()
	for phrase, typo := range map[string]string{
		"does not match template":   strings.Replace(web, "app: web", "app: wbe", 1),
		"greater than or equal":     deployment("web", -1, "a"),
		"field is immutable":        strings.Replace(web, "metadata: {", "metadata: {labels: {a: field is immutable}, ", 1),
		"never recreated":           strings.Replace(claim("data"), "ReadWriteOnce", "ReadWriteMany", 1),
		"Deployment other: spec.re": strings.ReplaceAll(web, "app: web", "app: new") + "\n---\n" + deployment("other", -1, "a"),
	} {
		f.refuse(shopRecreate, []string{phrase}, typo)
	}
	for _, request := range writes(relay) {
		if !strings.HasPrefix(request, "DELETE") { // the dry run of a deletion is marked in its body
			t.Errorf("wrote %s", request)
		}
	}
	f.get("deploy/web")
	f.get("pvc/data")
}
