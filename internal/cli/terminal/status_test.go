package terminal

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/helm"
	"github.com/landfall-dev/landfall/manifest"
	"github.com/landfall-dev/landfall/release"
	"github.com/landfall-dev/landfall/rollout"
)

// sampleGraph has Deployments of eight pods each. Five pods of the last Deployment crash.
func sampleGraph(deployments int) *graph.Graph {
	info := graph.Info{Release: "shop", Namespace: "shop", Tool: graph.Helm, Revision: graph.Revision{Number: 2, Status: "deployed"}}
	g := &graph.Graph{Verdict: rollout.Failed, Info: info}
	add := func(kind, name string, n graph.Node) manifest.ID {
		n.ID, n.Kind, n.Namespace, n.Name = manifest.ID{Kind: kind, Namespace: "shop", Name: name}, kind, "shop", name
		g.Objects = append(g.Objects, n)
		return n.ID
	}
	for d := range deployments {
		owner := add("Deployment", fmt.Sprint("app", d), graph.Node{Origin: graph.FromManifest, Health: health.Healthy})
		for p := range 8 {
			pod := graph.Node{Origin: graph.Descendant, Health: health.Healthy, Message: "ready"}
			if d == deployments-1 && p < 5 {
				pod.Health, pod.Reason = health.Failed, "OOMKilled"
			}
			g.Edges = append(g.Edges, graph.Edge{From: owner, To: add("Pod", fmt.Sprintf("app%d-%d", d, p), pod), Type: graph.Owns})
		}
	}
	return g
}

func TestStatusTreeFoldsReplicas(t *testing.T) {
	want := `✗ shop: failed now (Helm release in shop; revision 2 was deployed)

✓ deployment/app1
├─ ✗ pod/app1-0  OOMKilled
├─ ✗ pod/app1-1  OOMKilled
├─ ✗ pod/app1-2  OOMKilled
├─ ✗ 2 more × pod  OOMKilled
└─ ✓ 3 × pod  ready
✓ deployment/app0
└─ ✓ 8 × pod  ready`
	if diff := cmp.Diff(want, strings.Join(StatusLines(&Stream{}, sampleGraph(2), false, false), "\n")); diff != "" {
		t.Error(diff)
	}
	if lines := StatusLines(&Stream{}, sampleGraph(2), true, false); len(lines) != 2+2*9 {
		t.Errorf("--all does not show every object: %q", lines)
	}
}

func TestStatusTreeFitsATerminal(t *testing.T) {
	g := sampleGraph(500)
	g.Objects[len(g.Objects)-1].Message = strings.Repeat("long ", 100)
	lines := StatusLines(&Stream{terminal: true, colour: true, fd: -1}, g, false, false)
	text := ansi.Strip(strings.Join(lines, "\n"))
	if len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return ansi.StringWidth(line) > 80 }) ||
		!strings.Contains(text, "499 × deployment") || !strings.Contains(text, "pod/app499-0") {
		t.Errorf("it does not fit 80 by 24, or hides the problem:\n%s", text)
	}
}

func TestStatusSanitizesTheClustersText(t *testing.T) {
	const text = "a\x1b[2J\u202e\"]\nclick n0 \"javascript:x\" <img src=x> `**b**` %%{init}%% #quot;"
	revision := graph.Revision{Status: text, Chart: helm.Chart{Name: text, Version: text, AppVersion: text}}
	revision.User, revision.Message, revision.Commit, revision.Digest, revision.Images = text, text, text, text, release.Images(text)
	recorded := []health.Problem{{Pod: text, Message: "other " + text, Logs: []string{text}}}
	failure := &graph.Failure{Revision: revision, Cause: text, Problems: recorded, Rollback: &graph.Rollback{Status: text, Cause: text}}
	id := manifest.ID{Kind: text, Namespace: text + "2", Name: text}
	g := &graph.Graph{
		Verdict: rollout.Failed, Stale: text, Warnings: []string{text},
		Info:     graph.Info{Release: text, Namespace: text, Revision: revision, LastFailure: failure},
		Hooks:    []helm.Hook{{Kind: text, Name: text, Events: []string{text}, Phase: text}},
		Objects:  []graph.Node{{ID: id, Kind: text, Origin: graph.FromManifest, Health: health.Failed, Message: text, Reason: text}},
		Edges:    []graph.Edge{{From: id, To: id, Type: graph.Uses}},
		Problems: []health.Problem{{Object: id, Pod: text, Message: text, Logs: []string{text}, Events: []string{text}, Hint: text}},
		Drift:    []graph.Drift{{Object: id, Path: text, Manifest: []byte(text), Live: []byte(text), By: text}},
	}
	var changes strings.Builder
	printStatusChanges(&Stream{Writer: &changes}, sampleGraph(1), g)
	for _, wide := range []bool{false, true} {
		s := &Stream{Writer: &changes}
		history := []graph.HistoryEntry{{Revision: revision, Cause: text, Problems: &recorded}}
		err := errors.Join(PrintHistory(s, history, nil, wide), PrintHistory(s, history, failure, wide),
			PrintReleases(s, []graph.Summary{{Info: g.Info}}, true, wide, time.Now()))
		if err != nil {
			t.Fatal(err)
		}
	}
	PrintComparison(&Stream{Writer: &changes}, &graph.Comparison{
		From: revision, Values: []graph.ValueDiff{{Key: text}}, Hooks: []graph.ObjectDiff{{Object: id, Diff: "+\x1b[2J\n \u202e"}},
	})
	shown := strings.Join(StatusLines(&Stream{}, g, false, true), "\n") + changes.String()
	if strings.ContainsAny(shown, "\x1b\u202e") || strings.Contains(shown, "\nclick") {
		t.Errorf("the cluster's text steers the terminal: %q", shown)
	}
	chart := regexp.MustCompile("^flowchart LR\n  n0\\[\"[^\"<>`*%\n]+<br/>[^\"<>`*%\n]+\"]:::bad\n  n0 -\\.->\\|uses\\| n0\n$")
	if got := strings.TrimSuffix(Mermaid(g, false), mermaidStyles); !chart.MatchString(got) || strings.Contains(got, "#quot;") {
		t.Errorf("the cluster's text leaves its label: %s", got)
	}
}

func TestStatusWatchPrintsOnlyWhatChanged(t *testing.T) {
	after := sampleGraph(1)
	after.Number, after.Objects = 3, after.Objects[:8]
	after.Objects[1].Health, after.Objects[1].Reason = health.Healthy, ""
	var out strings.Builder
	printStatusChanges(&Stream{Writer: &out}, sampleGraph(1), after)
	want := "- pod/app0-7 is no longer in the graph\n✓ pod/app0-0  ready\n" +
		"✗ shop: failed now (Helm release in shop; revision 3 was deployed)\n"
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Error(diff)
	}
}
