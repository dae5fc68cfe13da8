// Package diagram lays a graph out for drawing. Each workload gets a lane: what leads to it on the left, and what
// it owns and uses on the right. An object that workloads share is in each of their lanes, so no lines cross.
package diagram

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

// mostLanes is how many lanes are drawn by default. With more, each healthy lane is folded into one tile.
const mostLanes = 10

// Options say what the viewer has chosen, and where a click leads.
type Options struct {
	// Selected is never hidden in a fold.
	Selected manifest.ID
	// Open holds the keys of the folds that the viewer opened.
	Open      []string
	ObjectURL func(manifest.ID) string
	FoldURL   func(key string) string
}

// Diagram is a graph's lanes, and the objects that are in none.
type Diagram struct {
	Lanes  []Lane
	Others []Box
}

// Lane is one workload, or another object with edges.
type Lane struct {
	// Key stays the same from one drawing to the next.
	Key string
	// Tile stands for the lane while it has no Boxes.
	Tile Box
	// FoldURL is set if the viewer opened the lane.
	FoldURL                string
	Columns, Width, Height int
	Boxes                  []Box
	Lines                  []Line
}

// Box is an object, a fold of several, or the handle that closes a fold.
type Box struct {
	// Key stays the same from one drawing to the next.
	Key, URL           string
	Kind, Name, Detail string
	// State is a word for its health. A handle has none.
	State string
	// Objects are all that the box stands for, with those that it hides.
	Objects                          []manifest.ID
	Fold, Selected, Drifted, Outside bool
	X, Y                             int
	// Edge joins the box to its neighbour on the way to the lane's root. Depth is its distance from the root, which
	// only Outline sets.
	Depth int
	Edge  graph.EdgeType
}

// Line is an edge, as an SVG path with a place for its label.
type Line struct {
	Type graph.EdgeType
	Path string
	X, Y int
}

// Outline returns the lane's boxes for an indented list, which a narrow window shows in place of the drawing.
func (l Lane) Outline() []Box {
	boxes := slices.Clone(l.Boxes)
	for i := range boxes {
		boxes[i].Key += "-row"
		boxes[i].Depth = max(boxes[i].X-boxes[0].X, boxes[0].X-boxes[i].X) / columnWidth
	}
	return boxes
}

// Anchor returns a short name for anything, fit for an element's id and for a URL.
func Anchor(parts ...any) string {
	digest := sha256.Sum256(fmt.Appendln(nil, parts...))
	return fmt.Sprintf("k%x", digest[:6])
}

// Draw places every object of a graph, by itself or in a fold.
func Draw(g *graph.Graph, options Options) Diagram {
	f := newForest(g)
	trees := f.trees()
	crowded := len(trees) > mostLanes
	if crowded {
		slices.SortStableFunc(trees, func(a, b *tree) int { return cmp.Compare(rank(b.worst()), rank(a.worst())) })
	}
	var (
		d     Diagram
		drawn []int
	)
	for i, t := range trees {
		lane := t.lane(options)
		if crowded && slices.Contains(options.Open, lane.Key) {
			lane.FoldURL = lane.Tile.URL
		}
		if !crowded || lane.FoldURL != "" || i < mostLanes && rank(t.worst()) > 0 {
			drawn = append(drawn, i)
		}
		d.Lanes = append(d.Lanes, lane)
	}
	// The selected object must be in a lane that is drawn. If several lanes share it, one of them is enough.
	hasSelection := func(lane Lane) bool { return slices.Contains(lane.Tile.Objects, options.Selected) }
	isDrawn := slices.ContainsFunc(drawn, func(i int) bool { return hasSelection(d.Lanes[i]) })
	if i := slices.IndexFunc(d.Lanes, hasSelection); i >= 0 && !isDrawn {
		drawn = append(drawn, i)
	}
	d.place(trees, drawn, options)
	for _, s := range fold("others", f.rest(), options) {
		d.Others = append(d.Others, s.Box)
	}
	return d
}

func (t *tree) lane(options Options) Lane {
	key := Anchor("lane", t.node.ID)
	members := t.members()
	return Lane{Key: key, Tile: Box{
		Key: key + "-fold", URL: options.FoldURL(key), Kind: t.node.Kind, Name: t.node.Name, State: stateOf(t.worst()), Fold: true,
		Detail: fmt.Sprintf("%d related", len(members)-1), Objects: idsOf(members),
		Drifted: slices.ContainsFunc(members, func(n graph.Node) bool { return n.Drifted }),
	}}
}

// PodsOf returns the pods at or below an object, the worst first.
func PodsOf(g *graph.Graph, id manifest.ID) []graph.Node {
	f := newForest(g)
	t := f.grow(f.nodes[id], "", map[manifest.ID]bool{})
	pods := slices.DeleteFunc(t.members(), func(n graph.Node) bool { return !isPod(n) || n.Health == health.Missing })
	slices.SortStableFunc(pods, func(a, b graph.Node) int { return cmp.Compare(rank(b), rank(a)) })
	return pods
}

func stateOf(n graph.Node) string {
	if n.Optional && n.Health == health.Missing {
		return "optional"
	}
	return string(n.Health)
}

// rank orders objects by how much attention they need. It is zero for one that needs none.
func rank(n graph.Node) int {
	return map[string]int{"failed": 3, "missing": 3, "progressing": 2, "terminating": 1}[stateOf(n)]
}

func idsOf(nodes []graph.Node) []manifest.ID {
	ids := make([]manifest.ID, len(nodes))
	for i, n := range nodes {
		ids[i] = n.ID
	}
	return ids
}
