package graph

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/manifest"
)

func TestLinks(t *testing.T) {
	for text, want := range map[string][]string{
		`apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, spec: {rules: [{backendRefs: [{name: web}, {name: api, namespace: far}]},
{backendRefs: [{group: example.com, kind: Bucket, name: files}]}, {}]}`: {
			"routes /Service/home/web", "routes /Service/far/api", "routes example.com/Bucket/home/files"},
		`apiVersion: networking.k8s.io/v1, kind: Ingress,
spec: {defaultBackend: {service: {name: redirect, port: {name: use-annotation}}}, rules: [{host: a}]}`: nil,
		`apiVersion: v1, kind: Pod, spec: {serviceAccountName: default,
volumes: [{name: kube-api-access-x, configMap: {name: ca}}, {name: a, secret: {secretName: db}}]}`: {"uses /Secret/home/db"},
		`apiVersion: apps/v1, kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}}],
template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}},
{name: b, persistentVolumeClaim: {claimName: shared}}]}}}`: {
			"uses /PersistentVolumeClaim/home/shared"},
		`apiVersion: batch/v1, kind: CronJob,
spec: {jobTemplate: {spec: {template: {spec: {serviceAccountName: report}}}}}`: {"uses /ServiceAccount/home/report"},
		`apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: ClusterRole, name: view},
subjects: [{kind: ServiceAccount, name: a, namespace: far}, {kind: Group, name: b}]`: {
			"binds rbac.authorization.k8s.io/ClusterRole//view", "binds /ServiceAccount/far/a"},
		`apiVersion: apps/v1, kind: Deployment, spec: {template: nonsense}`: nil,
	} {
		objects, err := manifest.Parse("test", []byte("{metadata: {name: x}, "+text+"}"))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, l := range linkerOf(objects[0].ID().GroupKind())(objects[0].Object, "home") {
			got = append(got, string(l.edge)+" "+l.to.String())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", text, diff)
		}
	}
}
