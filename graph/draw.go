package graph

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/engine/ownership"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/internal/k8s/mirror"
	"github.com/landfall-dev/landfall/kube"
	"github.com/landfall-dev/landfall/manifest"
)

// drawing is a graph in the making. It reads its view, and makes no request.
type drawing struct {
	view      *view
	inventory *inventory

	nodes    []*node
	byID     map[manifest.ID]*node
	edges    []Edge
	drawn    map[Edge]bool
	surveys  map[[2]string]bool
	warnings []string
	// drift is nil unless it was asked for. unchecked are the members that could not be compared.
	drift     []driftedField
	unchecked []manifest.ID
}

type node struct {
	Node
	// object is the live object. It is nil if that is missing or cannot be read.
	object mirror.Object
	// member is nil for a descendant or an outsider.
	member   *member
	parent   *node
	findings []health.Finding
	// counts is set if its health bears on the verdict, and its findings are reported.
	counts bool
	// hasRule is set if a user's rule judged it.
	hasRule bool
	// judgedByPods is set if its health rests on running containers.
	judgedByPods bool
}

func draw(v *view, inv *inventory) *drawing {
	d := &drawing{
		view: v, inventory: inv, warnings: slices.Clone(inv.warnings),
		byID: map[manifest.ID]*node{}, drawn: map[Edge]bool{}, surveys: map[[2]string]bool{},
	}
	for i := range inv.members {
		d.addMember(&inv.members[i])
	}
	for i := 0; i < len(d.nodes); i++ {
		d.addDescendants(d.nodes[i])
	}
	own := d.nodes
	for _, n := range own {
		d.addLinks(n)
		d.addSelected(n)
	}
	d.addDefinitions()
	d.addCanaries()
	for _, n := range slices.Backward(own) {
		n.rollUp()
	}
	return d
}

func (d *drawing) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

func where(namespace string) string {
	if namespace == "" {
		return "in the cluster"
	}
	return "in namespace " + namespace
}

func (d *drawing) add(id manifest.ID, origin Origin, object mirror.Object) *node {
	n := &node{Node: Node{ID: id, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Origin: origin}, object: object}
	if object != nil {
		n.APIVersion = object.GetObjectKind().GroupVersionKind().GroupVersion().String()
	} else if resource := d.view.on(judged).Resource(id.GroupKind(), id.Namespace); resource != nil {
		n.APIVersion = resource.GroupVersion().String()
	}
	d.nodes = append(d.nodes, n)
	d.byID[id] = n
	return n
}

func (d *drawing) connect(from, to *node, edgeType EdgeType) {
	if edge := (Edge{from.ID, to.ID, edgeType}); !d.drawn[edge] {
		d.drawn[edge] = true
		d.edges = append(d.edges, edge)
	}
}

func isAbsent(object mirror.Object, err error) bool {
	return object == nil && (err == nil || errors.Is(err, kube.ErrUnknownKind))
}

func (d *drawing) addMember(m *member) {
	d.view.needAll(m.id)
	object, err := d.view.get(m.id)
	if d.byID[m.id] != nil || m.leftover && (object == nil || d.otherOwner(object) != ownership.Owner{}) {
		return
	}
	n := d.add(m.id, FromManifest, object)
	n.member, n.counts = m, true
	if m.apiVersion != "" {
		n.APIVersion = m.apiVersion
	}
	switch {
	case isAbsent(object, err):
		d.judgeAbsent(n, err)
	case object == nil:
		d.markUnreadable(n, err)
	case d.otherOwner(object) != ownership.Owner{}:
		n.object = nil
		n.Health, n.Message = health.Unknown, "belongs to another release"
		n.report(health.SeverityWarning, "OwnedElsewhere", "it now belongs to "+d.otherOwner(object).String(),
			"Take it out of one of the two releases.")
	default:
		d.judge(n)
	}
}

// otherOwner returns the release that has taken an object over, whose pods are then not the inventory's.
func (d *drawing) otherOwner(object mirror.Object) ownership.Owner {
	inv, owner := d.inventory, ownership.Of(object)
	// Helm's annotation names the target namespace, which need not be the record's.
	inOurNamespace := owner.Namespace == inv.Namespace || owner.Namespace == inv.target
	oursByHelm := inv.Tool == Helm && owner.Helm && owner.Name == inv.Release && inOurNamespace
	oursByLandfall := inv.Tool == Landfall && ownership.Marked(object) == ownership.Owner{Namespace: inv.Namespace, Name: inv.Release}
	if oursByHelm || oursByLandfall || inv.Tool == "" {
		return ownership.Owner{}
	}
	return owner
}

func (d *drawing) markUnreadable(n *node, err error) {
	n.Health, n.Message = health.Unknown, "cannot be read"
	if errors.Is(err, kube.ErrForbidden) {
		n.Message = "you may not list this kind"
		d.warnf("may not list %s %s: its objects show as unknown", n.ID.GroupKind(), where(n.Namespace))
	} else {
		d.warnf("cannot list %s %s: %v", n.ID.GroupKind(), where(n.Namespace), err)
	}
}

func (d *drawing) judge(n *node) {
	snapshot := d.view.on(judged).Snapshot(n.object)
	if snapshot.PodsUnknown && n.Origin != Referenced {
		d.warnf("may not list the pods or ReplicaSets %s: workloads are judged by their counters alone", where(n.Namespace))
	}
	if snapshot.EventsUnknown && kinds.RunsPods(n.ID.GroupKind()) {
		d.warnf("may not list the events %s: failing probes and missing volumes cannot be seen", where(n.Namespace))
	}
	status := d.statusOf(n, snapshot)
	n.Health, n.Message = status.State, status.Message
	n.Presumed = status.Presumed && status.State == health.Healthy && health.IsCustom(n.ID.GroupKind())
	n.findings = health.Group(status.Findings)
	n.judgedByPods = len(status.Containers) > 0
}

// addOutsider adds an object that is referred to, but is neither a member nor a descendant.
func (d *drawing) addOutsider(id manifest.ID, object mirror.Object, err error) *node {
	n := d.add(id, Referenced, object)
	n.Optional = true
	_, bare := object.(*metav1.PartialObjectMetadata)
	switch {
	case isAbsent(object, err):
		n.Health, n.Message = health.Missing, "does not exist"
	case object == nil:
		d.markUnreadable(n, err)
	case bare && object.GetDeletionTimestamp() == nil:
		n.Health = health.Healthy
	default:
		d.view.needAll(id)
		d.judge(n)
	}
	return n
}

// report adds a problem that only the graph can see.
func (n *node) report(severity health.Severity, reason, message, hint string) {
	problem := health.Problem{Object: n.ID, Severity: severity, Class: health.Waiting, Reason: reason, Message: message, Hint: hint}
	if severity == health.SeverityError {
		problem.Class = health.Blocked
	}
	n.findings = append(n.findings, health.Finding{Problem: problem})
}

// rollUp passes a node's bad health on to its parent, whose own status may not show it. A custom resource can call
// itself ready while its Deployment fails.
func (n *node) rollUp() {
	parent := n.parent
	if parent == nil || !n.counts || parent.Health == health.Failed {
		return
	}
	if n.Health == health.Failed || n.Health == health.Progressing && parent.Health == health.Healthy {
		parent.Health, parent.Message = n.Health, fmt.Sprintf("%s: %s", n.ID.Short(), n.Health)
		parent.Presumed = false
	}
}
