package diagram

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

type builder struct{ graph.Graph }

func (b *builder) add(group, kind string, origin graph.Origin) manifest.ID {
	id := manifest.ID{Group: group, Kind: kind, Name: fmt.Sprint("n", len(b.Objects))}
	b.Objects = append(b.Objects, graph.Node{ID: id, Kind: kind, Name: id.Name, Origin: origin, Health: health.Healthy})
	return id
}

func (b *builder) join(from, to manifest.ID, edge graph.EdgeType) {
	b.Edges = append(b.Edges, graph.Edge{From: from, To: to, Type: edge})
}

func apps(count, replicas int) *builder {
	b := &builder{}
	for range count {
		service, deployment := b.add("", "Service", graph.FromManifest), b.add("apps", "Deployment", graph.FromManifest)
		b.join(b.add("networking.k8s.io", "Ingress", graph.FromManifest), service, graph.Routes)
		b.join(deployment, b.add("", "ConfigMap", graph.FromManifest), graph.Uses)
		b.add("", "Secret", graph.FromManifest)
		set := b.add("apps", "ReplicaSet", graph.Descendant)
		b.join(deployment, set, graph.Owns)
		for range replicas {
			pod := b.add("", "Pod", graph.Descendant)
			b.join(set, pod, graph.Owns)
			b.join(service, pod, graph.Selects)
		}
	}
	return b
}

func (b *builder) boxes(selected manifest.ID, open ...string) (boxes []Box, lanes []Lane) {
	d := Draw(&b.Graph, Options{
		Selected: selected, Open: open, ObjectURL: manifest.ID.String, FoldURL: func(key string) string { return key },
	})
	for _, lane := range d.Lanes {
		boxes = append(boxes, lane.Boxes...)
		if len(lane.Boxes) == 0 {
			boxes = append(boxes, lane.Tile)
		}
	}
	return append(boxes, d.Others...), d.Lanes
}

func names(boxes []Box) (all []string) {
	for _, box := range boxes {
		all = append(all, box.Name)
	}
	return all
}

func TestReplicasFoldAndAFailureStandsOut(t *testing.T) {
	b := apps(1, 500)
	failed := &b.Objects[100]
	failed.Health = health.Failed
	boxes, _ := b.boxes(manifest.ID{})
	if want := []string{"n1", "n0", "n2", "n5", "499 Pods", failed.Name, "n3", "n4"}; !slices.Equal(names(boxes), want) {
		t.Fatalf("got %v, want %v", names(boxes), want)
	}
	failed.Health = health.Healthy
	if opened, _ := b.boxes(manifest.ID{}, boxes[4].URL); len(opened) != len(b.Objects)+1 {
		t.Errorf("the open fold leaves %d boxes for %d objects and a handle", len(opened), len(b.Objects))
	}
}

func TestALargeReleaseShowsItsProblemsFirst(t *testing.T) {
	b := apps(100, 3)
	failed := &b.Objects[len(b.Objects)-1]
	failed.Health = health.Failed
	boxes, lanes := b.boxes(manifest.ID{})
	if !slices.Contains(names(lanes[0].Boxes), failed.Name) || len(boxes) > 110 {
		t.Errorf("%d objects make %d boxes, and the first lane has %v", len(b.Objects), len(boxes), names(lanes[0].Boxes))
	}
}

// Random edges bring cycles, several owners and shared objects.
func TestNothingIsLostAndNothingOverlaps(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		b := apps(1+random.IntN(14), random.IntN(6))
		pick := func() *graph.Node { return &b.Objects[random.IntN(len(b.Objects))] }
		for range random.IntN(12) {
			pick().Health = health.Failed
			b.join(pick().ID, pick().ID, []graph.EdgeType{graph.Owns, graph.Uses, graph.Routes}[random.IntN(3)])
		}
		selected := pick().ID
		closed, _ := b.boxes(selected)
		boxes, lanes := b.boxes(selected, closed[random.IntN(len(closed))].URL)
		shown, keys := map[manifest.ID]bool{}, map[string]bool{}
		for _, box := range boxes {
			for _, id := range box.Objects {
				shown[id] = true
			}
			if keys[box.Key] {
				t.Fatalf("seed %d: two boxes have the key of %s", seed, box.Name)
			}
			keys[box.Key] = true
		}
		if len(shown) != len(b.Objects) || !slices.ContainsFunc(boxes, func(box Box) bool { return box.Selected }) {
			t.Fatalf("seed %d: %d of %d objects are shown, or the selected one is hidden", seed, len(shown), len(b.Objects))
		}
		for _, lane := range lanes {
			taken := map[[2]int]bool{}
			for _, box := range lane.Boxes {
				if taken[[2]int{box.X, box.Y}] || box.X < 0 || box.X+boxWidth > lane.Width || box.Y+boxHeight > lane.Height {
					t.Fatalf("seed %d: %s is on another box or outside its lane", seed, box.Name)
				}
				taken[[2]int{box.X, box.Y}] = true
			}
		}
	}
}
