package diagram

import (
	"cmp"
	"slices"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/internal/k8s/kinds"
	"github.com/landfall-dev/landfall/manifest"
)

// tree is an object, with the edge that joins it to its neighbour on the way to the lane's root.
type tree struct {
	node          graph.Node
	edge          graph.EdgeType
	before, after []*tree
}

type forest struct {
	objects  []graph.Node
	nodes    map[manifest.ID]graph.Node
	from, to map[manifest.ID][]graph.Edge
	placed   map[manifest.ID]bool
}

func newForest(g *graph.Graph) *forest {
	f := &forest{
		objects: g.Objects, nodes: map[manifest.ID]graph.Node{}, placed: map[manifest.ID]bool{},
		from: map[manifest.ID][]graph.Edge{}, to: map[manifest.ID][]graph.Edge{},
	}
	for _, n := range g.Objects {
		f.nodes[n.ID] = n
	}
	for _, edge := range g.Edges {
		f.from[edge.From] = append(f.from[edge.From], edge)
		f.to[edge.To] = append(f.to[edge.To], edge)
	}
	return f
}

func isPod(n graph.Node) bool { return n.ID.GroupKind() == kinds.Pod }

// isWorkload reports whether an object earns a lane by its kind. A ReplicationController earns one only by its pods.
func isWorkload(n graph.Node) bool {
	kind := n.ID.GroupKind()
	return kind == kinds.Pod || kinds.OwnsPods(kind) && kind != kinds.ReplicationController
}

// trees gives a lane to each workload, and then to whatever else has edges and is in no lane yet.
func (f *forest) trees() []*tree {
	var trees []*tree
	for _, leads := range []func(graph.Node) bool{
		func(n graph.Node) bool {
			return n.Origin == graph.FromManifest && slices.ContainsFunc(f.grow(n, "", map[manifest.ID]bool{}).members(), isWorkload)
		},
		func(n graph.Node) bool { return n.Origin == graph.FromManifest && len(f.from[n.ID]) > 0 },
	} {
		for _, n := range f.objects {
			if !f.placed[n.ID] && leads(n) {
				trees = append(trees, f.lane(n))
			}
		}
	}
	return trees
}

func (f *forest) lane(root graph.Node) *tree {
	inLane := map[manifest.ID]bool{}
	t := f.grow(root, "", inLane)
	// What a workload's pods use, and what selects them, is drawn once, at the workload.
	for _, own := range t.members() {
		for _, edge := range f.from[own.ID] {
			if !inLane[edge.To] {
				inLane[edge.To] = true
				t.after = append(t.after, &tree{node: f.nodes[edge.To], edge: edge.Type})
			}
		}
		t.before = append(t.before, f.leadingTo(own.ID, inLane)...)
	}
	for id := range inLane {
		f.placed[id] = true
	}
	return t
}

// grow returns an object and its descendants.
func (f *forest) grow(n graph.Node, edge graph.EdgeType, inLane map[manifest.ID]bool) *tree {
	t := &tree{node: n, edge: edge}
	inLane[n.ID] = true
	for _, edge := range f.from[n.ID] {
		if edge.Type == graph.Owns && !inLane[edge.To] {
			t.after = append(t.after, f.grow(f.nodes[edge.To], edge.Type, inLane))
		}
	}
	// The ReplicaSet that has the pods comes before the empty ones.
	slices.SortStableFunc(t.after, func(a, b *tree) int { return cmp.Compare(min(len(b.after), 1), min(len(a.after), 1)) })
	return t
}

func (f *forest) leadingTo(id manifest.ID, inLane map[manifest.ID]bool) []*tree {
	var trees []*tree
	for _, edge := range f.to[id] {
		if !inLane[edge.From] && edge.Type != graph.Owns && edge.Type != graph.Uses {
			inLane[edge.From] = true
			trees = append(trees, &tree{node: f.nodes[edge.From], edge: edge.Type, before: f.leadingTo(edge.From, inLane)})
		}
	}
	return trees
}

// rest returns the objects that are in no lane, the worst first.
func (f *forest) rest() []*tree {
	var trees []*tree
	for _, n := range f.objects {
		if !f.placed[n.ID] {
			trees = append(trees, &tree{node: n})
		}
	}
	slices.SortStableFunc(trees, func(a, b *tree) int {
		return cmp.Or(cmp.Compare(rank(b.node), rank(a.node)), cmp.Compare(a.node.Kind, b.node.Kind))
	})
	return trees
}

func (t *tree) members() []graph.Node {
	nodes := []graph.Node{t.node}
	for _, branch := range slices.Concat(t.before, t.after) {
		nodes = append(nodes, branch.members()...)
	}
	return nodes
}

func (t *tree) worst() graph.Node {
	return slices.MaxFunc(t.members(), func(a, b graph.Node) int { return cmp.Compare(rank(a), rank(b)) })
}

func depth(before []*tree) int {
	deepest := 0
	for _, t := range before {
		deepest = max(deepest, 1+depth(t.before))
	}
	return deepest
}
