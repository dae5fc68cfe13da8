package diagram

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/graph"
)

// slot is a box among its siblings. A fold has no branches.
type slot struct {
	Box
	before, after []*tree
}

// fold makes one box of siblings that are alike. A fold's key does not depend on health, so a fold that the viewer
// opened stays open when health changes.
func fold(parent string, siblings []*tree, options Options) []slot {
	type likeness struct {
		kind, state, reason string
		edge                graph.EdgeType
		drifted, branches   bool
		alone               *tree
	}
	var order []likeness
	groups := map[likeness][]*tree{}
	for _, t := range siblings {
		like := likeness{t.node.Kind, stateOf(t.node), t.node.Reason, t.edge, t.node.Drifted, len(t.before)+len(t.after) > 0, nil}
		if like.branches && rank(t.worst()) > 0 || slices.Contains(idsOf(t.members()), options.Selected) {
			like.alone = t
		}
		if groups[like] == nil {
			order = append(order, like)
		}
		groups[like] = append(groups[like], t)
	}
	var slots []slot
	for _, kind := range kindsOf(siblings) {
		key := Anchor(parent, kind)
		if slices.Contains(options.Open, key) {
			for _, t := range siblings {
				if t.node.Kind == kind {
					slots = append(slots, single(parent, t, options))
				}
			}
			slots = append(slots, slot{Box: Box{Key: key, URL: options.FoldURL(key), Name: "Fold " + plural(kind), Fold: true}})
			continue
		}
		boxKey := key // the first fold shares its key with the handle that closes it, so the keyboard's focus survives a click
		for _, like := range order {
			group := groups[like]
			switch {
			case like.kind != kind:
			case len(group) > 3 || len(group) > 1 && like.edge == graph.Owns && !like.branches:
				box := Box{
					Key: boxKey, URL: options.FoldURL(key), Kind: kind, Name: fmt.Sprintf("%d %s", len(group), plural(kind)),
					State: like.state, Detail: like.reason, Drifted: like.drifted, Fold: true, Edge: like.edge,
				}
				for _, t := range group {
					box.Objects = append(box.Objects, idsOf(t.members())...)
				}
				slots = append(slots, slot{Box: box})
				boxKey = Anchor(boxKey)
			default:
				for _, t := range group {
					slots = append(slots, single(parent, t, options))
				}
			}
		}
	}
	return slots
}

func single(parent string, t *tree, options Options) slot {
	n := t.node
	return slot{Box{
		Key: Anchor(parent, n.ID), URL: options.ObjectURL(n.ID), Kind: n.Kind, Name: n.Name, State: stateOf(n), Detail: detailOf(n),
		Objects: idsOf([]graph.Node{n}), Selected: n.ID == options.Selected, Drifted: n.Drifted,
		Outside: n.Origin == graph.Referenced, Edge: t.edge,
	}, t.before, t.after}
}

func detailOf(n graph.Node) string {
	if n.Presumed && n.Reason == "" {
		return "presumed healthy"
	}
	if strings.EqualFold(n.Reason, stateOf(n)) {
		return n.Message
	}
	return cmp.Or(n.Reason, n.Message)
}

func kindsOf(trees []*tree) []string {
	var kinds []string
	for _, t := range trees {
		if !slices.Contains(kinds, t.node.Kind) {
			kinds = append(kinds, t.node.Kind)
		}
	}
	return kinds
}

// plural is for a label only.
func plural(kind string) string {
	switch {
	case strings.HasSuffix(kind, "ss"), strings.HasSuffix(kind, "us"):
		return kind + "es"
	case strings.HasSuffix(kind, "s"):
		return kind
	case strings.HasSuffix(kind, "y") && !strings.HasSuffix(kind, "ay") && !strings.HasSuffix(kind, "ey"):
		return strings.TrimSuffix(kind, "y") + "ies"
	}
	return kind + "s"
}
