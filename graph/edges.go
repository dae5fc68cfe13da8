package graph

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/canarycopy"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/internal/k8s/routing"
	"github.com/landfall-dev/landfall/manifest"
)

// fields returns the live object's fields, or the manifest's if there is no live object.
func (n *node) fields() map[string]any {
	switch {
	case n.object != nil:
		return objectfields.Of(n.object)
	case n.member != nil && n.member.content != nil:
		return n.member.content.Object
	}
	return nil
}

// addLinks draws what an object refers to by name. A replica or a CronJob's run only repeats its owner's template.
func (d *drawing) addLinks(n *node) {
	kind := n.ID.GroupKind()
	if linkerOf(kind) == nil || n.isReplica() || n.parent != nil && n.parent.ID.GroupKind() == kinds.CronJob {
		return
	}
	// What a finished Job read, such as a hook's Secret, need not outlive it.
	finished := kind == kinds.Job && n.Health == health.Healthy || hasEnded(n.object)
	for _, l := range linkerOf(kind)(n.fields(), n.Namespace) {
		if l.to.Name == "" || l.to.Kind == "" {
			continue
		}
		target := d.byID[l.to]
		if target == nil {
			object, err := d.view.get(l.to)
			target = d.addOutsider(l.to, object, err)
		}
		d.connect(n, target, l.edge)
		if l.optional || finished || n.object == nil || !n.counts {
			continue
		}
		target.Optional = false
		// A member that is missing has a problem of its own.
		if target.Health == health.Missing && target.Origin == Referenced {
			n.reportBroken(l)
		}
	}
}

func hasEnded(object mirror.Object) bool {
	pod, ok := object.(*corev1.Pod)
	return ok && podspec.IsFinished(pod)
}

func (n *node) reportBroken(l link) {
	n.Health = health.Failed
	// A deploy only warns of a missing backend, which another may be about to bring. Here it counts like any broken reference.
	n.findings = slices.DeleteFunc(n.findings, func(f health.Finding) bool {
		return f.Needs == l.to && f.Reason == routing.ReasonMissingBackend
	})
	if slices.ContainsFunc(n.findings, func(f health.Finding) bool { return f.Needs == l.to }) {
		return
	}
	verb := map[EdgeType]string{Uses: "uses", Routes: "routes to", Scales: "scales", Binds: "binds"}[l.edge]
	n.report(health.SeverityError, "MissingReference", fmt.Sprintf("it %s %s%s, which does not exist", verb, l.to.Short(), l.role),
		fmt.Sprintf("Create %s %s, or correct the name.", l.to.Short(), where(l.to.Namespace)))
	n.findings[len(n.findings)-1].Needs = l.to
}

// selectors return nil for an object that does not select pods.
var selectors = map[schema.GroupKind]func(fields map[string]any) labels.Selector{
	kinds.Service:             serviceSelector,
	kinds.PodDisruptionBudget: selectorAt("selector"),
	kinds.NetworkPolicy:       selectorAt("podSelector"),
}

func serviceSelector(fields map[string]any) labels.Selector {
	spec, _ := objectfields.As[corev1.ServiceSpec](fields, "spec")
	if routing.Selector(spec) == nil {
		return nil
	}
	return labels.SelectorFromValidatedSet(spec.Selector)
}

func selectorAt(field string) func(map[string]any) labels.Selector {
	return func(fields map[string]any) labels.Selector {
		written, present := objectfields.As[metav1.LabelSelector](fields, "spec", field)
		selector, err := metav1.LabelSelectorAsSelector(written)
		if !present || err != nil {
			return nil
		}
		return selector
	}
}

// addSelected draws the pods that an object selects. In a release's graph, others' pods are only counted.
func (d *drawing) addSelected(n *node) {
	kind := n.ID.GroupKind()
	if selectors[kind] == nil || n.object == nil {
		return
	}
	selector := selectors[kind](n.fields())
	pods, err := d.view.list(kinds.Pod, n.Namespace)
	if selector == nil || err != nil {
		return
	}
	if kind == kinds.Service {
		pods = d.podsOfService(n)
	}
	inside, outside := 0, 0
	for _, pod := range pods {
		if !selector.Matches(labels.Set(pod.GetLabels())) || hasEnded(pod) {
			continue
		}
		target := d.byID[manifest.IDOf(pod)]
		if target == nil && d.inventory.Tool == "" {
			target = d.addOutsider(manifest.IDOf(pod), pod, nil)
		}
		if target == nil {
			// A canary is reported with its Deployment, and its pods go on terminating after their copy is deleted.
			if pod.GetLabels()[canarycopy.Label] == "" {
				outside++
			}
			continue
		}
		inside++
		d.connect(n, target, Selects)
	}
	if kind == kinds.Service && outside > 0 && n.Message == "" {
		n.Message = fmt.Sprintf("%d of the %d pods that it selects are not this release's", outside, inside+outside)
	}
}

// podsOfService finds a Service's pods through the mirror's index. If they declare no port at all, it drops the warning of
// an undeclared one: many charts leave ports out, and a warning that stands for ever would teach people to ignore warnings.
func (d *drawing) podsOfService(n *node) (pods []mirror.Object) {
	declaresPorts := false
	for _, pod := range d.view.on(judged).Selection(n.Namespace, routing.SpecOf(n.object).Selector).Pods {
		pods = append(pods, pod)
		declaresPorts = declaresPorts || len(routing.ContainerPorts(&pod.Spec)) > 0
	}
	n.findings = slices.DeleteFunc(n.findings, func(f health.Finding) bool {
		return !declaresPorts && f.Reason == routing.ReasonUndeclaredPort
	})
	return pods
}
