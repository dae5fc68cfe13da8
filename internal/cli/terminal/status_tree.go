package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// mostAlike is how many pods with the same problem are named. The rest are counted.
const mostAlike = 3

// tree lays a graph out by ownership. An object's other edges, such as to a Secret that it uses, follow its children.
type tree struct {
	stream *Stream
	graph  *graph.Graph
	all    bool
	nodes  map[manifest.ID]graph.Node
	edges  map[manifest.ID][]graph.Edge
	// parents hold the first owner of each descendant.
	parents map[manifest.ID]manifest.ID
	// needsAttention holds the objects that are unhealthy or have drifted, and their owners.
	needsAttention map[manifest.ID]bool
}

type branch struct {
	line     string
	branches []branch
}

func newTree(s *Stream, g *graph.Graph, all bool) *tree {
	t := &tree{
		stream: s, graph: g, all: all, nodes: map[manifest.ID]graph.Node{}, edges: map[manifest.ID][]graph.Edge{},
		parents: map[manifest.ID]manifest.ID{}, needsAttention: map[manifest.ID]bool{},
	}
	for _, n := range g.Objects {
		t.nodes[n.ID] = n
	}
	for _, edge := range g.Edges {
		t.edges[edge.From] = append(t.edges[edge.From], edge)
		if _, owned := t.parents[edge.To]; !owned && edge.Type == graph.Owns && t.nodes[edge.To].Origin == graph.Descendant {
			t.parents[edge.To] = edge.From
		}
	}
	for _, n := range g.Objects {
		isFine := n.Health == health.Healthy && n.Reason == "" && !n.Drifted
		if isFine || n.Optional {
			continue
		}
		for id, more := n.ID, true; more && !t.needsAttention[id]; id, more = t.parents[id] {
			t.needsAttention[id] = true
		}
	}
	return t
}

// lines renders the tree, with the objects that need attention first. If compact is set, the healthy objects are only
// counted by kind.
func (t *tree) lines(compact bool) []string {
	linked := map[manifest.ID]bool{}
	for _, edge := range t.graph.Edges {
		linked[edge.To] = true
	}
	var attention, rest []branch
	byKind := map[string][]graph.Node{}
	for _, n := range t.graph.Objects {
		switch {
		case n.Origin != graph.FromManifest && linked[n.ID]:
		case t.needsAttention[n.ID]:
			attention = append(attention, t.branch(n))
		case compact && n.Health == health.Healthy:
			byKind[n.Kind] = append(byKind[n.Kind], n)
		default:
			rest = append(rest, t.branch(n))
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		if nodes := byKind[kind]; len(nodes) == 1 {
			rest = append(rest, branch{line: nodeLine(t.stream, nodes[0], t.graph.Namespace)})
		} else {
			rest = append(rest, t.folded(nodes, ""))
		}
	}
	var lines []string
	for _, root := range slices.Concat(attention, rest) {
		lines = root.appendTo(lines, "", "")
	}
	if compact {
		lines = append(lines, t.stream.paint(faint, "Healthy objects are folded to fit; --all shows them."))
	}
	return lines
}

func (b branch) appendTo(lines []string, first, rest string) []string {
	lines = append(lines, first+b.line)
	for i, inner := range b.branches {
		if i == len(b.branches)-1 {
			lines = inner.appendTo(lines, rest+"└─ ", rest+"   ")
		} else {
			lines = inner.appendTo(lines, rest+"├─ ", rest+"│  ")
		}
	}
	return lines
}

func (t *tree) branch(n graph.Node) branch {
	b := branch{line: nodeLine(t.stream, n, t.graph.Namespace)}
	for _, group := range t.childGroups(n.ID) {
		named := len(group)
		if t.isFoldable(group[0]) && len(group) > 1 {
			named = 0
		} else if !t.all && group[0].Kind == kinds.Pod.Kind && len(group) > mostAlike+1 {
			named = mostAlike
		}
		for _, child := range group[:named] {
			b.branches = append(b.branches, t.branch(child))
		}
		if rest := group[named:]; len(rest) > 0 {
			b.branches = append(b.branches, t.folded(rest, strings.Repeat("more ", min(named, 1))))
		}
	}
	b.branches = append(b.branches, t.references(n)...)
	return b
}

// childGroups returns an object's children, with those that look alike together.
func (t *tree) childGroups(parent manifest.ID) [][]graph.Node {
	var groups [][]graph.Node
	for _, edge := range t.edges[parent] {
		if edge.Type != graph.Owns || t.parents[edge.To] != parent {
			continue
		}
		n := t.nodes[edge.To]
		i := slices.IndexFunc(groups, func(group []graph.Node) bool {
			other := group[0]
			sameState := other.Health == n.Health && other.Reason == n.Reason && other.Message == n.Message
			return other.Kind == n.Kind && sameState && t.isFoldable(other) == t.isFoldable(n)
		})
		if i < 0 {
			i = len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], n)
	}
	return groups
}

// isFoldable reports whether an object may be counted and not named. That is so for a healthy descendant that is a pod,
// a claim, a finished Job, or the ReplicaSet of an old revision.
func (t *tree) isFoldable(n graph.Node) bool {
	oldReplicaSet := n.Kind == kinds.ReplicaSet.Kind && len(t.edges[n.ID]) == 0
	replica := oldReplicaSet || slices.Contains([]string{kinds.Pod.Kind, kinds.PersistentVolumeClaim.Kind, kinds.Job.Kind}, n.Kind)
	return !t.all && replica && !t.needsAttention[n.ID] && n.Origin == graph.Descendant
}

func (t *tree) folded(nodes []graph.Node, qualifier string) branch {
	n := nodes[0]
	line := t.stream.mark(n.Health) + Sanitize(fmt.Sprintf(" %d %s× %s", len(nodes), qualifier, strings.ToLower(n.Kind)))
	if n.Origin == graph.Descendant {
		line += "  " + t.stream.paint(faint, cmp.Or(n.Reason, n.Message))
	}
	return branch{line: strings.TrimSpace(line)}
}

// references returns the branches for an object's edges other than ownership. A target that is missing, or is outside
// the release, gets a full line. Other targets have a line elsewhere in the tree, so they are only named.
func (t *tree) references(from graph.Node) []branch {
	var branches []branch
	names := map[graph.EdgeType][]string{}
	for _, edge := range t.edges[from.ID] {
		switch to := t.nodes[edge.To]; {
		case edge.Type == graph.Owns:
		case to.Origin == graph.Referenced || to.Health == health.Missing:
			branches = append(branches, branch{line: t.stream.paint(faint, string(edge.Type)) + " " + nodeLine(t.stream, to, from.Namespace)})
		default:
			names[edge.Type] = append(names[edge.Type], qualifiedName(to.ID, from.Namespace))
		}
	}
	for _, edgeType := range slices.Sorted(maps.Keys(names)) {
		targets := strings.Join(names[edgeType], ", ")
		if edgeType == graph.Selects && len(names[edgeType]) > 1 && !t.all {
			targets = fmt.Sprintf("%d pods", len(names[edgeType]))
		}
		branches = append(branches, branch{line: t.stream.paint(faint, string(edgeType)+" "+targets)})
	}
	return branches
}

// qualifiedName returns an object's short name, with its namespace if that is not home.
func qualifiedName(id manifest.ID, home string) string {
	if id.Namespace == "" || home == "" || id.Namespace == home {
		return id.Short()
	}
	return id.Short() + " in " + id.Namespace
}

func nodeLine(s *Stream, n graph.Node, home string) string {
	mark := s.mark(n.Health)
	if n.Optional && n.Health == health.Missing {
		mark = s.paint(faint, "·")
	} else if n.Health == health.Healthy && n.Reason != "" {
		mark = s.paint(caution, "!")
	}
	line := mark + " " + Sanitize(qualifiedName(n.ID, home))
	if notes := nodeNotes(n); notes != "" {
		line += "  " + s.paint(faint, notes)
	}
	return line
}

func nodeNotes(n graph.Node) string {
	var notes []string
	note := func(text string, holds bool) {
		if holds && text != "" {
			notes = append(notes, text)
		}
	}
	note(string(n.Health), n.Health == health.Missing || n.Health == health.Unknown)
	note(n.Message, n.Health != health.Missing && (n.Kind != kinds.Pod.Kind || n.Reason == ""))
	note(n.Reason, n.Health != health.Missing)
	note("presumed healthy", n.Presumed)
	note("optional", n.Optional && n.Health == health.Missing)
	note("external", n.Origin == graph.Referenced && n.Health != health.Missing)
	note("drifted", n.Drifted)
	return strings.Join(notes, "; ")
}
