package graph

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/internal/k8s/objectfields"
	"github.com/landfall-dev/landfall/internal/k8s/operand"
	"github.com/landfall-dev/landfall/manifest"
)

func (d *drawing) addDescendants(parent *node) {
	if parent.object == nil {
		return
	}
	kind := parent.ID.GroupKind()
	if health.IsCustom(kind) {
		d.survey(kind.Group, parent.Namespace)
	}
	var added []*node
	for _, child := range d.view.children(parent.object) {
		if n := d.addChild(parent, child); n != nil {
			added = append(added, n)
		}
	}
	for _, n := range added {
		n.counts = parent.counts && !n.isReplica() || n.failsUnseen()
	}
	if health.IsCustom(kind) {
		d.leaveToOwner(parent, added)
	}
	switch kind {
	case kinds.CronJob:
		countLastRun(added)
		if _, err := d.view.list(kinds.Job, parent.Namespace); err != nil {
			d.warnf("cannot list the Jobs %s: a CronJob's runs cannot be seen", where(parent.Namespace))
			parent.Health, parent.Message = health.Unknown, "its runs cannot be read"
		}
	case kinds.StatefulSet:
		d.addClaims(parent)
	}
}

// leaveToOwner keeps the children that a custom resource's own judgement has covered from counting again. That judgement
// knows which of them matter: an old revision or a failed backup does not. Their problems are reported under their own names.
func (d *drawing) leaveToOwner(owner *node, children []*node) {
	for i, finding := range owner.findings {
		if child := finding.Child; child.Name != "" {
			owner.findings[i].Object = child
			owner.findings[i].Message = strings.TrimPrefix(finding.Message, child.Short()+": ")
		}
	}
	// A resource that is paused on request is not judged by its children. One that crashes must show, as under a paused Deployment.
	ignoresChildren := owner.Health == health.Suspended && !owner.judgedByPods
	covered := map[types.UID]bool{}
	for _, child := range d.view.on(judged).Snapshot(owner.object).Children {
		covered[child.Object.GetUID()] = !child.PodsUnknown && (!ignoresChildren || operand.IsTask(child.Object))
	}
	for _, n := range children {
		runsOthersPods := kinds.RunsPods(n.ID.GroupKind()) && !operand.IsMadeFor(n.object, owner.object)
		n.counts = n.counts && !covered[n.object.GetUID()] && !runsOthersPods
	}
}

// addChild returns nil for an object that is drawn already.
func (d *drawing) addChild(parent *node, child mirror.Object) *node {
	id := manifest.IDOf(child)
	if known := d.byID[id]; known != nil {
		d.connect(parent, known, Owns)
		return nil
	}
	d.view.needAll(id)
	n := d.add(id, Descendant, child)
	n.parent = parent
	d.judge(n)
	d.connect(parent, n, Owns)
	return n
}

// isReplica reports whether a node is a workload's pod or ReplicaSet, which the workload's own health already covers.
func (n *node) isReplica() bool {
	kind := n.ID.GroupKind()
	return n.parent != nil && kinds.RunsPods(n.parent.ID.GroupKind()) && (kind == kinds.Pod || kind == kinds.ReplicaSet)
}

// failsUnseen reports whether a node is a failing ReplicaSet of a paused Deployment. Such a Deployment is judged
// suspended whatever its pods do, so the ReplicaSet must count by itself.
func (n *node) failsUnseen() bool {
	return n.parent.counts && n.parent.Health == health.Suspended && n.ID.GroupKind() == kinds.ReplicaSet && n.Health == health.Failed
}

// countLastRun lets only a CronJob's newest Job with an outcome count. One that is running is nothing to wait for.
func countLastRun(runs []*node) {
	slices.SortStableFunc(runs, func(a, b *node) int {
		return b.object.GetCreationTimestamp().Compare(a.object.GetCreationTimestamp().Time)
	})
	last := slices.IndexFunc(runs, func(n *node) bool { return n.Health == health.Healthy || n.Health == health.Failed })
	for i, n := range runs {
		n.counts = n.counts && i == last
	}
}

// addClaims finds a StatefulSet's claims by name, since by default they have no owner.
func (d *drawing) addClaims(parent *node) {
	set, ok := objectfields.As[appsv1.StatefulSet](objectfields.Of(parent.object))
	if !ok || len(set.Spec.VolumeClaimTemplates) == 0 || set.Spec.Selector == nil {
		return
	}
	all, err := d.view.list(kinds.PersistentVolumeClaim, parent.Namespace)
	if err != nil {
		d.warnf("cannot list the claims %s: those of StatefulSets are left out", where(parent.Namespace))
	}
	for _, claim := range all {
		ordinal, named := claimOrdinal(set, claim.GetName())
		inUse := ordinal >= 0 && set.Spec.Replicas != nil && ordinal < int(*set.Spec.Replicas)
		// A claim that is left from a larger replica count is recognised by the labels that the controller gave it.
		if !named || !inUse && !labels.SelectorFromSet(set.Spec.Selector.MatchLabels).Matches(labels.Set(claim.GetLabels())) {
			continue
		}
		if n := d.addChild(parent, claim); n != nil {
			n.counts = parent.counts && inUse
		}
	}
}

// claimOrdinal reads TEMPLATE-SET-N, and counts N from the set's first ordinal.
func claimOrdinal(set *appsv1.StatefulSet, name string) (ordinal int, ok bool) {
	ok = slices.ContainsFunc(set.Spec.VolumeClaimTemplates, func(template corev1.PersistentVolumeClaim) bool {
		suffix, found := strings.CutPrefix(name, template.Name+"-"+set.Name+"-")
		number, err := strconv.ParseUint(suffix, 10, 31)
		ordinal = int(number)
		return found && err == nil
	})
	if set.Spec.Ordinals != nil {
		ordinal -= int(set.Spec.Ordinals.Start)
	}
	return ordinal, ok
}
