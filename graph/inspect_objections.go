package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/drift"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/podspec"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/rollout"
)

// heartbeats holds the nodes and their Leases.
const heartbeats mirrorName = "heartbeats"

// objection returns the first reason not to rely on the release. It asks every question even so, since each notes what
// the view lacks, and one round of lists is then enough.
func (d *drawing) objection() string {
	var stale, changed string
	for _, n := range d.nodes {
		if n.Origin != Referenced {
			stale = cmp.Or(stale, d.doubtAbout(n), d.silentNode(n))
			changed = cmp.Or(changed, d.otherContent(n))
		}
	}
	if len(d.inventory.warnings) > 0 {
		return d.inventory.warnings[0]
	}
	return cmp.Or(d.illHealth(), stale, changed)
}

func (d *drawing) illHealth() string {
	verdict := d.verdict()
	if verdict == rollout.Healthy {
		return ""
	}
	for _, state := range []health.State{health.Failed, health.Missing, health.Progressing, health.Terminating, health.Unknown} {
		// A parent takes on the state of its child, which comes later and has the reason.
		for _, n := range slices.Backward(d.nodes) {
			if !n.counts || n.Health != state {
				continue
			}
			var details []string
			// An operator's or a rule's message is free text, which could hold a Secret.
			if !health.IsCustom(n.ID.GroupKind()) && !n.hasRule {
				details = append(details, n.Message)
			}
			if state != health.Missing {
				details = append(details, n.reason())
			}
			text := fmt.Sprintf("%s is not healthy (%s): %s", n.ID.Short(), state, strings.Join(details, "; "))
			return strings.ReplaceAll(strings.TrimRight(text, ":; "), ": ; ", ": ")
		}
	}
	return strings.TrimSuffix(fmt.Sprintf("its health is %s: %s", verdict, d.summary().Cause), ": ")
}

// doubtAbout finds what a verdict of healthy lets pass, although it leaves open whether the revision works.
func (d *drawing) doubtAbout(n *node) string {
	if !n.counts {
		return ""
	}
	name, kind := n.ID.Short(), n.ID.GroupKind()
	if n.Health == health.Unknown {
		return fmt.Sprintf("the health of %s %s is unknown", name, where(n.Namespace))
	}
	if n.object == nil {
		return ""
	}
	snapshot := d.view.on(judged).Snapshot(n.object)
	lacksPods := func(s health.Snapshot) bool { return s.PodsUnknown }
	kept, _ := d.inventory.keptRules.forKind(kind)
	switch {
	case lacksPods(snapshot) || slices.ContainsFunc(snapshot.Children, lacksPods) || d.cannotListPodsOf(n):
		return fmt.Sprintf("the pods of %s cannot be listed %s", name, where(n.Namespace))
	case kept.err != nil:
		return fmt.Sprintf("the health rule for %s does not compile", name)
	}
	return n.doubtAboutStatus()
}

// doubtAboutStatus finds a status that does not describe the object's current spec.
func (n *node) doubtAboutStatus() string {
	name, kind := n.ID.Short(), n.ID.GroupKind()
	content, _ := n.object.(*unstructured.Unstructured)
	count := func(field string) int64 {
		if content == nil {
			return 0
		}
		value, _, _ := unstructured.NestedInt64(content.Object, "status", field)
		return value
	}
	// Without a rule, the judge of custom resources knows which operators keep observedGeneration up.
	observed := count("observedGeneration")
	switch {
	case observed > 0 && observed < n.object.GetGeneration() && (n.hasRule || !health.IsCustom(kind)):
		return fmt.Sprintf("the status of %s is stale: it describes generation %d of %d", name, observed, n.object.GetGeneration())
	case kind == kinds.Deployment && n.Health == health.Suspended:
		return name + " is paused, so its pods need not be those of its template"
	case kind == kinds.StatefulSet && count("updatedReplicas") < count("replicas"),
		kind == kinds.DaemonSet && count("updatedNumberScheduled") < count("desiredNumberScheduled"):
		return name + " still has pods of an older revision"
	}
	return ""
}

// cannotListPodsOf reports whether an operator's pods would be hidden, if it made any.
func (d *drawing) cannotListPodsOf(n *node) bool {
	if !health.IsCustom(n.ID.GroupKind()) || n.Namespace == "" {
		return false
	}
	_, err := d.view.list(kinds.Pod, n.Namespace)
	return err != nil
}

// silentNode finds a pod whose status nobody keeps up. A user who may not read nodes relies on Kubernetes, which marks
// such a pod as not ready in about a minute.
func (d *drawing) silentNode(n *node) string {
	pod, isPod := n.object.(*corev1.Pod)
	if !isPod || !podspec.IsActive(pod) || pod.Spec.NodeName == "" {
		return ""
	}
	get := func(kind schema.GroupKind, namespace string) (mirror.Object, error) {
		id := manifest.ID{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: pod.Spec.NodeName}
		return d.view.need(heartbeats, mirror.Source{Kind: kind, Namespace: namespace}).Get(id)
	}
	machine, err := get(kinds.Node, "")
	lease, _ := get(kinds.Lease, corev1.NamespaceNodeLease)
	isGone := machine == nil && err == nil
	isUnknown := machine != nil && conditionOf(machine, string(corev1.NodeReady)).Status == metav1.ConditionUnknown
	if isGone || isUnknown || lease != nil && hasRunOut(lease, d.view.cluster.Now()) {
		return fmt.Sprintf("the status of %s is stale: its node %s has stopped reporting", n.ID.Short(), pod.Spec.NodeName)
	}
	return ""
}

func hasRunOut(lease mirror.Object, now time.Time) bool {
	spec, ok := objectfields.As[coordinationv1.LeaseSpec](objectfields.Of(lease), "spec")
	if !ok || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil {
		return false
	}
	return now.Sub(spec.RenewTime.Time) > time.Duration(*spec.LeaseDurationSeconds)*time.Second
}

// otherContent finds drift which means that what is being judged is not the revision.
func (d *drawing) otherContent(n *node) string {
	if n.member == nil || n.member.leftover {
		return ""
	}
	live, err := d.view.whole(n.ID, n.member.apiVersion)
	switch {
	case n.object == nil:
		return ""
	case err != nil:
		return fmt.Sprintf("%s cannot be compared with its manifest: %v", n.ID.Short(), err)
	case n.member.content == nil || live == nil:
		return fmt.Sprintf("%s cannot be compared with its manifest", n.ID.Short())
	}
	for _, field := range drift.Compare(n.member.recorded().Object, objectfields.Of(live)) {
		isScaled := field.Path == "spec.replicas" && (fmt.Sprint(field.Live) != "0" || d.isAutoscaled(n, field))
		if !isScaled && changesWhatRuns(field, live.GetManagedFields()) {
			return strings.TrimSuffix(fmt.Sprintf("%s has drifted: %s, by %s", n.ID.Short(), field.Path, field.By), ", by ")
		}
	}
	return ""
}

// changesWhatRuns leaves out labels, and the differences that no apply would undo, since those would never pass.
func changesWhatRuns(field drift.Field, managers []metav1.ManagedFieldsEntry) bool {
	isBy := func(test func(metav1.ManagedFieldsEntry) bool) bool {
		return slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == field.By && test(entry) })
	}
	switch {
	case strings.HasPrefix(field.Path, "metadata.labels"):
		return false
	case field.Wanted == nil:
		return isBy(ownership.IsEdit) && !strings.HasPrefix(field.Path, "metadata.")
	}
	// A value that differs although the release wrote it was rewritten by admission.
	return field.By == ownership.PlainManager || !isBy(ownership.IsLandfall)
}
