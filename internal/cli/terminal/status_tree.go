package terminal

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// Of pods that are unwell in the same way, this many are named.
const mostAlike = 3

// tree lays a graph out by ownership. Each object's other edges are its last branches.
type tree struct {
	stream *Stream
	graph  *graph.Graph
	all    bool
	nodes  map[manifest.ID]graph.Node
	edges  map[manifest.ID][]graph.Edge
	// parents hold the first owner of each descendant.
	parents  map[manifest.ID]manifest.ID
	troubled map[manifest.ID]bool
}

type branch struct {
	line     string
	branches []branch
}

func newTree(c *Stream, g *graph.Graph, all bool) *tree {
	t := &tree{
		stream: c, graph: g, all: all, nodes: map[manifest.ID]graph.Node{}, edges: map[manifest.ID][]graph.Edge{},
		parents: map[manifest.ID]manifest.ID{}, troubled: map[manifest.ID]bool{},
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
		if n.Health == health.Healthy && n.Reason == "" && !n.Drifted || n.Optional {
			continue
		}
		for id, more := n.ID, true; more && !t.troubled[id]; id, more = t.parents[id] {
			t.troubled[id] = true
		}
	}
	return t
}

// lines puts what needs attention first. Compact, it counts the healthy objects by kind.
func (t *tree) lines(compact bool) []string {
	linked := map[manifest.ID]bool{}
	for _, edge := range t.graph.Edges {
		linked[edge.To] = true
	}
	var unwell, well []branch
	byKind := map[string][]graph.Node{}
	for _, n := range t.graph.Objects {
		switch {
		case n.Origin != graph.FromManifest && linked[n.ID]:
		case t.troubled[n.ID]:
			unwell = append(unwell, t.branch(n))
		case compact && n.Health == health.Healthy:
			byKind[n.Kind] = append(byKind[n.Kind], n)
		default:
			well = append(well, t.branch(n))
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		if nodes := byKind[kind]; len(nodes) == 1 {
			well = append(well, branch{line: nodeLine(t.stream, nodes[0], t.graph.Namespace)})
		} else {
			well = append(well, t.folded(nodes, ""))
		}
	}
	var lines []string
	for _, root := range slices.Concat(unwell, well) {
		lines = root.appendTo(lines, "", "")
	}
	if compact {
		lines = append(lines, t.stream.Paint(Faint, "Healthy objects are folded to fit; --all shows them."))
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
		} else if !t.all && group[0].Kind == "Pod" && len(group) > mostAlike+1 {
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
			return group[0].Kind == n.Kind && group[0].Health == n.Health && group[0].Reason == n.Reason && group[0].Message == n.Message && t.isFoldable(group[0]) == t.isFoldable(n)
		})
		if i < 0 {
			groups, i = append(groups, nil), len(groups)
		}
		groups[i] = append(groups[i], n)
	}
	return groups
}

// isFoldable holds for a healthy replica: a pod, a claim, a finished run, or the ReplicaSet of an old revision.
func (t *tree) isFoldable(n graph.Node) bool {
	replica := slices.Contains([]string{"Pod", "PersistentVolumeClaim", "Job"}, n.Kind) || n.Kind == "ReplicaSet" && len(t.edges[n.ID]) == 0
	return !t.all && replica && !t.troubled[n.ID] && n.Origin == graph.Descendant
}

func (t *tree) folded(nodes []graph.Node, qualifier string) branch {
	n := nodes[0]
	line := t.stream.Paint(stateStyle(n.Health), stateMark(n.Health)) + Sanitize(fmt.Sprintf(" %d %s× %s", len(nodes), qualifier, strings.ToLower(n.Kind)))
	if n.Origin == graph.Descendant {
		line += "  " + t.stream.Paint(Faint, cmp.Or(n.Reason, n.Message))
	}
	return branch{line: strings.TrimSpace(line)}
}

// references gives an outsider a line of its own, and only names the objects that have theirs elsewhere.
func (t *tree) references(from graph.Node) []branch {
	var branches []branch
	names := map[graph.EdgeType][]string{}
	for _, edge := range t.edges[from.ID] {
		switch to := t.nodes[edge.To]; {
		case edge.Type == graph.Owns:
		case to.Origin == graph.Referenced || to.Health == health.Missing:
			branches = append(branches, branch{line: t.stream.Paint(Faint, string(edge.Type)) + " " + nodeLine(t.stream, to, from.Namespace)})
		default:
			names[edge.Type] = append(names[edge.Type], placedName(to.ID, from.Namespace))
		}
	}
	for _, edgeType := range slices.Sorted(maps.Keys(names)) {
		targets := strings.Join(names[edgeType], ", ")
		if edgeType == graph.Selects && len(names[edgeType]) > 1 && !t.all {
			targets = fmt.Sprintf("%d pods", len(names[edgeType]))
		}
		branches = append(branches, branch{line: t.stream.Paint(Faint, string(edgeType)+" "+targets)})
	}
	return branches
}

// placedName names the namespace only where it is not the one that the reader assumes.
func placedName(id manifest.ID, home string) string {
	if id.Namespace == "" || home == "" || id.Namespace == home {
		return id.Short()
	}
	return id.Short() + " in " + id.Namespace
}

func nodeLine(c *Stream, n graph.Node, home string) string {
	mark := c.Paint(stateStyle(n.Health), stateMark(n.Health))
	if n.Optional && n.Health == health.Missing {
		mark = c.Paint(Faint, "·")
	} else if n.Health == health.Healthy && n.Reason != "" {
		mark = c.Paint(Caution, "!")
	}
	line := mark + " " + Sanitize(placedName(n.ID, home))
	if notes := nodeNotes(n); notes != "" {
		line += "  " + c.Paint(Faint, notes)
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
	note(n.Message, n.Health != health.Missing && (n.Kind != "Pod" || n.Reason == ""))
	note(n.Reason, n.Health != health.Missing)
	note("optional", n.Optional && n.Health == health.Missing)
	note("external", n.Origin == graph.Referenced && n.Health != health.Missing)
	note("drifted", n.Drifted)
	return strings.Join(notes, "; ")
}
