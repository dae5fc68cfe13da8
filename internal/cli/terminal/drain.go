package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/landfall-dev/landfall/drain"
	"github.com/landfall-dev/landfall/rollout"
)

// PrintDrain prints what became of each pod and each node. took is how long the drain took.
func PrintDrain(s *Stream, result *drain.Result, took string) {
	for _, node := range result.Nodes {
		counts := map[drain.PodState]int{}
		for _, pod := range node.Pods {
			counts[pod.State]++
			printDrainedPod(s, pod, result)
		}
		name := "node/" + Sanitize(node.Name)
		left := Plural(counts[drain.Pending]+counts[drain.Blocked]+counts[drain.Terminating], "pod")
		switch {
		case result.DryRun && node.Verdict == rollout.Healthy:
			s.Printf("%s %s can be drained: %s would go\n", s.paint(good, "✓"), name, left)
		case result.DryRun:
			s.Printf("%s %s: %d of %s blocked\n", s.paint(bad, "✗"), name, counts[drain.Blocked], left)
		case node.Verdict == rollout.Healthy:
			var parts []string
			for _, state := range []drain.PodState{drain.Gone, drain.Stranded, drain.Skipped} {
				if counts[state] > 0 {
					parts = append(parts, fmt.Sprintf("%s %s", Plural(counts[state], "pod"), state))
				}
			}
			s.Printf("%s %s drained (%s)\n", s.paint(good, "✓"), name, cmp.Or(strings.Join(parts, ", "), "it had no pods"))
		case node.Verdict == rollout.Timeout:
			s.Printf("%s %s timed out after %s with %s left; %s\n", s.paint(bad, "✗"), name, took, left, cordonState(node))
		case node.Verdict == rollout.Failed:
			why := cmp.Or(node.Message, Plural(counts[drain.Blocked], "pod")+" cannot go")
			s.Printf("%s %s is not drained: %s; %s\n", s.paint(bad, "✗"), name, Sanitize(why), cordonState(node))
		default:
			s.Printf("%s %s is not drained; %s\n", s.paint(caution, "…"), name, cordonState(node))
		}
	}
	if result.DryRun {
		s.Line("dry run; nothing was changed")
	}
}

func cordonState(node drain.NodeResult) string {
	if node.Cordoned {
		return "it stays cordoned"
	}
	return "it is not cordoned"
}

func printDrainedPod(s *Stream, pod drain.PodResult, result *drain.Result) {
	state, style := string(pod.State), caution
	switch {
	case pod.State == drain.Pending && result.DryRun:
		state, style = "would go", good
	case pod.State == drain.Pending && pod.Message == "":
		return
	case pod.State == drain.Gone:
		style = good
	case pod.State == drain.Skipped:
		style = faint
	case pod.State == drain.Blocked:
		style = bad
	}
	line := pod.Namespace + "/" + pod.Name
	if pod.Message != "" {
		line += ": " + pod.Message
	}
	s.Printf("  %s %s\n", s.paint(style, fmt.Sprintf("%-11s", state)), Sanitize(line))
}
