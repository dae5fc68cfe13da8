package terminal

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

const mermaidStyles = `  classDef good fill:#dafbe1,stroke:#1a7f37,color:#000
  classDef bad fill:#ffebe9,stroke:#cf222e,color:#000
  classDef other fill:#fff8c5,stroke:#9a6700,color:#000
`

var mermaidShapes = map[graph.Origin]string{graph.FromManifest: `["%s"]`, graph.Descendant: `("%s")`, graph.Referenced: `{{"%s"}}`}

// Mermaid draws a graph as a flowchart. Nodes are numbered, so text from the cluster appears only in quoted labels.
func Mermaid(g *graph.Graph, all bool) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	t := newTree(nil, g, all)
	keys := map[manifest.ID]string{}
	var declare func(group []graph.Node)
	declare = func(group []graph.Node) {
		n := group[0]
		key := fmt.Sprint("n", len(keys))
		title := qualifiedName(n.ID, g.Namespace)
		if len(group) > 1 {
			title = fmt.Sprintf("%d × %s", len(group), strings.ToLower(n.Kind))
		}
		for _, member := range group {
			keys[member.ID] = key
		}
		label := strings.TrimSuffix(mermaidText(stateMark(n.Health)+" "+title)+"<br/>"+mermaidText(nodeNotes(n)), "<br/>")
		fmt.Fprintf(&out, "  %s"+mermaidShapes[n.Origin]+":::%s\n", key, label, mermaidClass(n))
		if len(group) > 1 {
			return
		}
		for _, children := range t.childGroups(n.ID) {
			if t.isFoldable(children[0]) {
				declare(children)
				continue
			}
			for i := range children {
				declare(children[i : i+1])
			}
		}
	}
	for i, n := range g.Objects {
		if n.Origin != graph.Descendant {
			declare(g.Objects[i : i+1])
		}
	}
	drawn := map[string]bool{}
	for _, edge := range g.Edges {
		arrow := "-.->"
		if edge.Type == graph.Owns {
			arrow = "-->"
		}
		from, to := keys[edge.From], keys[edge.To]
		line := fmt.Sprintf("  %s %s|%s| %s\n", from, arrow, edge.Type, to)
		if from != "" && to != "" && !drawn[line] {
			drawn[line] = true
			out.WriteString(line)
		}
	}
	return out.String() + mermaidStyles
}

func mermaidClass(n graph.Node) string {
	switch {
	case n.Health == health.Healthy && n.Reason == "":
		return "good"
	case n.Health == health.Failed, n.Health == health.Missing && !n.Optional:
		return "bad"
	}
	return "other"
}

// mermaidText escapes every character that Mermaid, Markdown or HTML could read as syntax.
func mermaidText(text string) string {
	var out strings.Builder
	for _, r := range Sanitize(text) {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./,-×✓✗…‖?", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
