package rollout

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// moment is one Service, one StatefulSet and their pods, at a point of a run that a cluster would not hold still at.
type moment struct {
	name string
	// Each pair is the spec before and after the run. A workload without one is not in the run.
	service, workload [2]string
	// was and is are the pods. Those whose names start with "new" are of the present template.
	was, is []*corev1.Pod
	done    bool
	adjust  func(*review)
	want    string
}

type stillView struct {
	service, workload mirror.Object
	pods              []*corev1.Pod
}

func (v stillView) Selection(_ string, selector map[string]string) (selection mirror.Selection) {
	for _, pod := range v.pods {
		if routing.Matches(selector, pod.Labels) {
			selection.Pods = append(selection.Pods, pod)
		}
	}
	if v.workload != nil && routing.Matches(selector, routing.TemplateOf(v.workload).Labels) {
		selection.Workloads = []mirror.Object{v.workload}
	}
	return selection
}

func (v stillView) ByUID(uid types.UID) mirror.Object {
	for _, pod := range v.pods {
		if pod.UID == uid {
			return pod
		}
	}
	return nil
}

func (v stillView) Get(manifest.ID) (mirror.Object, error) { return v.service, nil }

func (v stillView) List(kind schema.GroupKind, _ string) (objects []mirror.Object) {
	if kind == kinds.Service {
		return []mirror.Object{v.service}
	}
	for _, pod := range v.pods {
		objects = append(objects, pod)
	}
	return objects
}

func (m moment) judge(t *testing.T) string {
	object := func(apiVersion, kind, spec string) mirror.Object {
		parsed := &unstructured.Unstructured{}
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, spec: {%s}}", apiVersion, kind, spec)
		if err := yaml.Unmarshal([]byte(text), &parsed.Object); err != nil {
			t.Fatal(err)
		}
		return parsed
	}
	former := mirror.ServicePods{Service: object("v1", "Service", m.service[0])}
	former.Pods = stillView{pods: m.was}.Selection("", routing.SpecOf(former.Service).Selector).Pods
	view := stillView{service: object("v1", "Service", m.service[1]), pods: m.is}
	id := manifest.IDOf(view.service)
	r := &review{
		baseline: &baseline{services: map[string]mirror.ServicePods{"web": former}}, workloads: map[manifest.ID]*workloadChange{},
		inRun: map[manifest.ID]bool{id: true}, written: map[manifest.ID]bool{id: m.service[0] != m.service[1]},
	}
	if m.workload[0] != "" {
		status := health.Status{State: map[bool]health.State{true: health.Healthy, false: health.Progressing}[m.done]}
		for _, pod := range m.is {
			if strings.HasPrefix(pod.Name, "new") {
				status.Containers = append(status.Containers, health.Container{Pod: pod.Name})
			}
		}
		view.workload = object("apps/v1", "StatefulSet", m.workload[1])
		before := object("apps/v1", "StatefulSet", m.workload[0])
		r.workloads[manifest.IDOf(before)] = newWorkloadChange(before, view.workload, m.workload[0] != m.workload[1], status)
	}
	r.view = view
	if m.adjust != nil {
		m.adjust(r)
	}
	var got []string
	for _, failure := range r.failures() {
		got = append(got, map[health.Class]string{health.Certain: "certain ", health.Blocked: "blocked "}[failure.Class]+failure.Reason)
	}
	return strings.Join(got, ", ")
}

// podWith takes labels such as "app=web", port names, and the words "unready" and "terminating".
func podWith(name string, traits ...string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name, UID: types.UID(name), Labels: map[string]string{}}}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}}
	pod.Spec.Containers = []corev1.Container{{}}
	pod.Status = corev1.PodStatus{PodIP: "192.0.2.1", Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	for _, trait := range traits {
		switch key, value, isLabel := strings.Cut(trait, "="); {
		case isLabel:
			pod.Labels[key] = value
		case trait == "unready":
			pod.Status.Conditions = nil
		case trait == "terminating":
			pod.DeletionTimestamp = &metav1.Time{}
		default:
			pod.Spec.Containers[0].Ports = append(pod.Spec.Containers[0].Ports, corev1.ContainerPort{Name: trait})
		}
	}
	return pod
}

func TestServicesAreJudgedAsTheRunWillLeaveThem(t *testing.T) {
	to := func(selector, port string) string {
		return "selector: {" + selector + "}, ports: [{targetPort: " + port + "}]"
	}
	with := func(labels, port string) string {
		return "template: {metadata: {labels: {" + labels + "}}, spec: {containers: [{ports: [{name: " + port + "}]}]}}"
	}
	type pair = [2]string
	type pods = []*corev1.Pod
	service, workload, old := to("app: a", "http"), with("app: a", "http"), pods{podWith("old", "app=a", "http")}
	same, switched := pair{service, service}, pair{service, to("app: b", "http")}
	restarted, relabelled := pair{workload, with("app: a, v: b", "http")}, pair{workload, with("app: b", "http")}
	leader, leaders := to("app: a, role: leader", "http"), pods{podWith("old", "app=a", "role=leader", "http")}
	unready := pods{podWith("old", "app=a", "http", "unready")}
	twoPorts := "selector: {app: a}, ports: [{port: 80, targetPort: http}, {port: 90, targetPort: metrics}]"
	optional, added := pair{twoPorts, twoPorts}, pair{"selector: {app: a}, ports: [{port: 80, targetPort: http}]", twoPorts}
	withMetrics := strings.Replace(workload, "{name: http}", "{name: http}, {name: metrics}", 1)
	const onDelete = ", updateStrategy: {type: OnDelete}"
	fresh, job := pods{podWith("new", "app=a", "http")}, pods{podWith("migrate", "app=a")}
	job[0].OwnerReferences[0].APIVersion, job[0].OwnerReferences[0].Kind = "batch/v1", "Job"
	upgradesOperator := func(r *review) {
		r.hasCustom = true
		r.workloads[manifest.ID{Name: "operator"}] = &workloadChange{before: &corev1.PodTemplateSpec{}, after: &corev1.PodTemplateSpec{}}
		r.workloads[manifest.ID{Name: "operator"}].written = true
	}
	const lost, maybeLost, noPort = "certain NoEndpoints", "blocked NoEndpoints", "certain UnknownTargetPort"
	for _, m := range []moment{
		{name: "a label changes, before any new pod", service: same, workload: relabelled, was: old, is: old, want: lost},
		{name: "a label changes, with no pod just now", service: same, workload: relabelled, was: old, want: lost},
		{name: "a label changes under OnDelete", service: same, was: old, is: old, done: true,
			workload: pair{workload, relabelled[1] + ", updateStrategy: {type: OnDelete}"}},
		{name: "a label changes at zero replicas", service: same, workload: pair{workload, relabelled[1] + ", replicas: 0"}, was: old, is: old},
		{name: "both sides change, before any new pod", service: switched, workload: relabelled, was: old, is: old},
		{name: "both sides change under OnDelete", service: switched, was: old, is: old, done: true, want: maybeLost,
			workload: pair{workload, relabelled[1] + ", updateStrategy: {type: OnDelete}"}},
		{name: "a port is renamed on both sides", service: pair{service, to("app: a", "web")},
			workload: pair{workload, with("app: a", "web")}, was: old, is: old},
		{name: "no pod is ready for a while", service: same, workload: restarted, was: old, is: pods{podWith("old", "app=a", "terminating")}},
		{name: "a webhook may add the port", service: pair{service, to("app: a", "proxy")}, workload: restarted, was: old, is: old},
		{name: "a webhook has added the port", service: pair{service, to("app: a", "proxy")}, workload: restarted, was: old,
			is: pods{old[0], podWith("new", "app=a", "proxy", "unready")}},
		{name: "no webhook has added the port", service: pair{service, to("app: a", "proxy")}, workload: restarted, was: old,
			is: pods{old[0], podWith("new", "app=a", "http", "unready")}, want: noPort},
		{name: "a leader is yet to be elected", service: pair{leader, leader}, workload: restarted, was: leaders,
			is: pods{podWith("new", "app=a", "http")}, done: true},
		{name: "the new version may elect a leader", service: pair{service, leader}, workload: restarted, was: old, is: old},
		{name: "the new version elects no leader", service: pair{service, leader}, workload: restarted, was: old,
			is: pods{podWith("new", "app=a", "http")}, done: true, want: maybeLost},
		{name: "a key is misspelt", service: pair{service, to("ap: a", "http")}, workload: restarted, was: old, is: old, want: lost},
		{name: "the pods stop being ready", service: pair{service, service + ", type: NodePort"}, was: old, is: unready},
		{name: "someone else relabels the pods", service: same, was: old, is: pods{podWith("old", "app=b", "http")}},
		{name: "the pods are gone", service: switched, was: old},
		{name: "it had no ready endpoint", service: switched, was: unready, is: unready},
		{name: "it published unready pods", service: pair{service + ", publishNotReadyAddresses: true", switched[1]},
			was: unready, is: unready, want: lost},
		{name: "green is not ready", service: switched, was: old,
			is: pods{old[0], podWith("green", "app=b", "http", "unready")}, want: maybeLost},
		{name: "an operator is at work", service: switched, was: old, is: old, adjust: func(r *review) { r.operatorBusy = true }},
		{name: "an operator may yet act", service: switched, was: old, is: old, adjust: func(r *review) { r.pending = true }, want: maybeLost},
		{name: "a rollback takes back a repair", service: switched, was: old, is: old, adjust: func(r *review) { r.Undoing = true }},
		{name: "the run names a port that was missing before", service: same, was: pods{podWith("old", "app=a")},
			is: pods{podWith("old", "app=a")}, want: noPort},
		{name: "an optional port was missing before", service: optional, workload: restarted, was: old, is: fresh, done: true},
		{name: "the latest revision failed for that port", service: optional, was: old, is: old, want: noPort,
			adjust: func(r *review) { r.Unresolved = r.inRun }},
		{name: "the run adds a port that no pod has", service: added, was: old, is: old, want: noPort},
		{name: "a rollback brings an optional port back", service: added, was: old, is: old, adjust: func(r *review) { r.Undoing = true }},
		{name: "unready pods lose one of two ports", service: optional, workload: pair{withMetrics, workload},
			was: pods{podWith("old", "app=a", "http", "metrics", "unready")}, is: fresh, done: true, want: noPort},
		{name: "both sides add a port under OnDelete", service: added, workload: pair{workload, withMetrics + onDelete},
			was: old, is: old, done: true},
		{name: "both sides rename a port under OnDelete", service: pair{service, to("app: a", "web")},
			workload: pair{workload, with("app: a", "web") + onDelete}, was: old, is: old, done: true, want: noPort},
		{name: "a new operator is yet to add the port", service: added, was: old, is: old, adjust: upgradesOperator},
		{name: "a new operator does not excuse a typo", service: pair{service, to("app: a", "htpp")}, was: old, is: old,
			adjust: upgradesOperator, want: noPort},
		{name: "only a Job's pod matches", service: same, is: job},
		{name: "both sides change at zero replicas, beside a Job's pod", service: pair{to("app: a", "80"), to("app: b", "80")},
			workload: pair{workload, relabelled[1] + ", replicas: 0"}, was: job, is: job, done: true},
		{name: "another's Service named a port that was missing before", service: pair{to("app: a", "none"), to("app: a", "none")},
			workload: pair{workload, with("app: a", "web")}, was: old, is: pods{podWith("new", "app=a", "web")}, done: true,
			adjust: func(r *review) { clear(r.inRun) }},
	} {
		if got := m.judge(t); got != m.want {
			t.Errorf("%s: got %q, want %q", m.name, got, m.want)
		}
	}
}
