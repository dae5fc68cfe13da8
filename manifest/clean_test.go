package manifest_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/test/env/sandboxtest"
)

func TestClean(t *testing.T) {
	t.Parallel()
	const applied = "kubectl.kubernetes.io/last-applied-configuration"
	for name, test := range map[string]struct{ kind, before, after string }{
		"server fields": {"apps/v1 Deployment",
			`uid: u, resourceVersion: "1", generation: 2, managedFields: [], ownerReferences: [{uid: o}], ` +
				`annotations: {deployment.kubernetes.io/revision: "1"}},
			 spec: {template: {metadata: {creationTimestamp: null}}}, status: {replicas: 1}`,
			`}, spec: {template: {metadata: {}}}`},
		"stringData": {"v1 Secret",
			`}, data: {a: YQ==, b: YQ==}, stringData: {b: b, c: null}`, `}, data: {a: YQ==, b: Yg==, c: ""}`},
		"number in stringData": {"v1 Secret", `}, stringData: {a: 1}`, ""},
		"chosen address":       {"v1 Service", `ownerReferences: [{uid: o}]}, spec: {clusterIP: 10.0.0.10}`, ""},
		"headless": {"v1 Service", `uid: u}, spec: {clusterIP: None, clusterIPs: [None]}`,
			`}, spec: {clusterIP: None, clusterIPs: [None]}`},
		"node port of unknown origin": {"v1 Service",
			`uid: u}, spec: {type: NodePort, ports: [{nodePort: 30001}]}`, `}, spec: {type: NodePort, ports: [{nodePort: 30001}]}`},
		"chosen node port": {"v1 Service",
			`uid: u, annotations: {` + applied + `: '{"spec":{"ports":[{"nodePort":30001},{}]}}'}}, ` +
				`spec: {type: NodePort, ports: [{nodePort: 30001}, {nodePort: 30002}]}`,
			`}, spec: {type: NodePort, ports: [{nodePort: 30001}, {}]}`},
		"bound claim": {"v1 PersistentVolumeClaim",
			`uid: u, annotations: {pv.kubernetes.io/bind-completed: "yes", pv.kubernetes.io/bound-by-controller: "yes"}}, spec: {volumeName: v}`,
			`}, spec: {}`},
		"chosen volume": {"v1 PersistentVolumeClaim",
			`uid: u, annotations: {pv.kubernetes.io/bind-completed: "yes"}}, spec: {volumeName: v}`, `}, spec: {volumeName: v}`},
		"manual selector": {"batch/v1 Job", `}, spec: {manualSelector: true, selector: {matchLabels: {controller-uid: u}}}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			head := "{apiVersion: " + strings.Replace(test.kind, " ", ", kind: ", 1) + ", metadata: {name: a, "
			if test.after == "" {
				test.after = test.before
			}
			object := parse(t, head+test.before+"}")[0]
			original := object.DeepCopy()
			if diff := cmp.Diff(parse(t, head+test.after+"}")[0].Object, object.Clean().Object); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(original, object.Unstructured); diff != "" {
				t.Errorf("Clean changed its receiver: %s", diff)
			}
		})
	}
}

func TestCleanedExportsApply(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Shared(t)
	first, second := cluster.Namespace(t), cluster.Namespace(t)
	cluster.Kubectl(t, `
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {type: NodePort, ports: [{port: 80}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: a},
spec: {suspend: true, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  replicas: 0
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
  volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
`, "apply", "-n", first, "-f", "-")
	var cleaned strings.Builder
	for _, object := range parse(t, cluster.Kubectl(t, "", "get", "services,jobs,statefulsets",
		"-n", first, "-o", "yaml", "--show-managed-fields")) {
		object = object.Clean()
		object.SetNamespace("")
		data, err := object.MarshalJSON()
		if err != nil {
			t.Fatal(err)
		}
		cleaned.Write(data)
	}
	for _, namespace := range []string{first, second} {
		output := cluster.Kubectl(t, cleaned.String(),
			"apply", "--server-side", "--force-conflicts", "--field-manager=test", "-n", namespace, "-f", "-")
		if got := strings.Count(output, "serverside-applied"); got != 4 {
			t.Errorf("applied %d objects, want 4:\n%s", got, output)
		}
	}
}
