package scenario

import (
	"context"
	"fmt"
	"testing"

	"github.com/landfall-dev/landfall/health"
)

// widgets installs a kind of this test's own, and returns its definition and its group.
func (s *stage) widgets() (definition, group string) {
	group = s.namespace + ".example.com"
	s.Cleanup(func() { s.deleteDefinition("widgets." + group) })
	return crd("widgets", group), group
}

func (s *stage) deleteDefinition(name string) {
	err := s.cluster.Client().Discovery().RESTClient().Delete().
		AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", name).Do(context.WithoutCancel(s.Context())).Error()
	if err != nil {
		s.Errorf("delete %s: %v", name, err)
	}
}

func crd(plural, group string) string {
	return fmt.Sprintf(`---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: Widget}
  versions:
  - {name: v1, served: true, storage: true, subresources: {status: {}},
     schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, plural, group)
}

func widget(group string, size int) string {
	return fmt.Sprintf("---\napiVersion: %s/v1\nkind: Widget\nmetadata: {name: w}\nspec: {size: %d}\n", group, size)
}

func (s *stage) setStatus(group, status string) {
	s.Helper()
	s.kubectl("", "patch", "widgets."+group, "w", "--subresource=status", "--type=merge", "-p", `{"status":`+status+`}`)
}

func TestCustomResource(t *testing.T) {
	s := newStage(t)
	definition, group := s.widgets()

	run := s.apply(definition+widget(group, 1), "--settle=1h").shows("widget/w progressing: waiting for its controller")
	s.setStatus(group, `{"observedGeneration":1,"conditions":[{"type":"Ready","status":"False","message":"warming up"}]}`)
	run.shows("warming up")
	s.setStatus(group, `{"conditions":[{"type":"Ready","status":"True"}]}`)
	run.exits(0)

	// Ready is now left over from the first generation.
	run = s.apply(widget(group, 2), "--settle=0").shows("waiting for its controller")
	s.setStatus(group,
		`{"observedGeneration":2,"conditions":[{"type":"Stalled","status":"True","reason":"TooBig","message":"size 2 is not on offer"}]}`)
	run.exits(1).reports("size 2 is not on offer")

	run = s.apply(widget(group, 2), "--healthy-when", "Widget."+group+"=object.status.mood == 'fine'").shows("waiting for object.status.mood")
	s.setStatus(group, `{"mood":"fine"}`)
	run.exits(0)

	s.kubectl(crd("gadgets", group), "apply", "-f", "-")
	s.wait("crd/gadgets."+group, "--patience=0").exits(1).reports("already in use")
	s.deleteDefinition("gadgets." + group)
}

func TestARuleIsNeverIgnoredInSilence(t *testing.T) {
	s := newStage(t)
	definition, group := s.widgets()
	s.apply(definition+widget(group, 1), "--settle=0", "--healthy-when=Wigdet."+group+"=false").exits(0).
		said("no object is of the kind Wigdet")
	for mood, kind := range []string{"widgets." + group, "widget." + group} {
		run := s.wait("widgets."+group+"/w", fmt.Sprintf("--healthy-when=%s=object.status.mood == %d", kind, mood)).
			shows("waiting for object.status.mood")
		s.setStatus(group, fmt.Sprintf(`{"mood":%d}`, mood))
		run.exits(0)
	}
}

func TestWaitHidesTheSecretsOfItsInput(t *testing.T) {
	s := newStage(t)
	definition, group := s.widgets()
	input := widget(group, 1) + "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2-long}}"
	s.apply(definition+input, "--settle=0").exits(0)
	s.setStatus(group, `{"conditions":[{"type":"Stalled","status":"True","message":"no login with hunter2-long"}]}`)
	s.start(input, "wait", "-f", "-").exits(1).reports(`no login with \[redacted]`)
}

func TestCustomResourceWithoutAController(t *testing.T) {
	s := newStage(t)
	definition, group := s.widgets()
	s.apply(definition+widget(group, 1), "--settle=1s").exits(0)
	s.start(widget("gone."+group, 1), "wait", "-f", "-", "--for=deleted").exits(0)
	s.start(widget("gone."+group, 1), "wait", "-f", "-").exits(2).said("no such kind")
}

func TestWaitForExistsExpressionAndDeletion(t *testing.T) {
	s := newStage(t)
	run := s.wait("configmap/conf", "--for=exists").shows("does not exist")
	s.kubectl("{apiVersion: v1, kind: ConfigMap, metadata: {name: conf, finalizers: [example.com/hold]}}", "apply", "-f", "-")
	run.exits(0)

	run = s.wait("configmap", "conf", "--for=cel=object.data.mode == 'on'").shows("waiting for object.data.mode")
	s.kubectl("", "patch", "configmap", "conf", "-p", `{"data":{"mode":"on"}}`)
	run.exits(0)

	run = s.wait("configmap/conf", "--for=deleted", "-o", "json").shows("not being deleted")
	s.kubectl("", "delete", "configmap", "conf", "--wait=false")
	s.wait("configmap/conf", "--for=deleted", "--timeout=20s").exits(3).reports("finalizer example.com/hold")
	s.kubectl("", "patch", "configmap", "conf", "-p", `{"metadata":{"finalizers":null}}`)
	if got := run.exits(0).result().Objects[0]; got.Health != health.Missing || got.APIVersion != "v1" {
		t.Errorf("got %+v, want a missing v1 object", got)
	}

	s.wait("configmap/conf", "--patience=1s").exits(1).reports("does not exist")
}

func TestDeletionNamesThePodThatHoldsAClaim(t *testing.T) {
	s := newStage(t)
	nodes, _ := s.cluster.SimulatedNodes(t, 1)
	s.kubectl(`---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: Pod
metadata: {name: holder}
spec: {nodeName: `+nodes[0]+`, containers: [{name: app, image: "lab/app:v1"}],
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
`, "apply", "-f", "-")
	s.kubectl("", "delete", "pvc", "data", "--wait=false")
	run := s.wait("pvc/data", "--for=deleted").shows("held up by pod holder")
	s.kubectl("", "delete", "pod", "holder", "--force")
	run.exits(0)
}

func TestWaitRefusesBadUsage(t *testing.T) {
	s := newStage(t)
	for want, args := range map[string][]string{
		"name the objects": {},
		"want healthy":     {"deploy/web", "--for=condition=Ready"},
		"1:":               {"deploy/web", "--for=cel=object.("},
		"rule for":         {"deploy/web", "--healthy-when=Deployment.apps=1 +"},
		"no such kind":     {"deplyment/web"},
	} {
		s.wait(args...).exits(2).said(want)
	}
}
