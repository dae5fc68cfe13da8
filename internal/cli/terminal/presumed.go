package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/graph"
	"github.com/landfall-dev/landfall/rollout"
)

// mostKinds is how many kinds a line names. The rest are counted.
const mostKinds = 3

// presumedSuffix returns what the line of a healthy verdict has to add, or "".
func presumedSuffix(s *Stream, objects []rollout.ObjectResult) string {
	if presumed := presumedInResult(objects); presumed != "" {
		return "; " + s.paint(caution, presumed)
	}
	return ""
}

func presumedInResult(objects []rollout.ObjectResult) string {
	return presumedAmong(objects, "--health-rules or --healthy-when")
}

func presumedAmong(objects []rollout.ObjectResult, options string) string {
	var kinds []string
	for _, object := range objects {
		if object.Presumed {
			kinds = append(kinds, object.ID.GroupKind().String())
		}
	}
	return presumedText(kinds, options)
}

func presumedInGraph(g *graph.Graph) string {
	var kinds []string
	for _, n := range g.Objects {
		if n.Presumed && n.Origin == graph.FromManifest {
			kinds = append(kinds, n.ID.GroupKind().String())
		}
	}
	return presumedText(kinds, "--health-rules")
}

// presumedText takes the kind of each object that is only presumed healthy, and returns "" if there are none.
func presumedText(kinds []string, flags string) string {
	if len(kinds) == 0 {
		return ""
	}
	return fmt.Sprintf("%d only presumed healthy (cannot read the status of %s): give a rule with %s", len(kinds), someKinds(kinds), flags)
}

func someKinds(kinds []string) string {
	kinds = slices.Compact(slices.Sorted(slices.Values(kinds)))
	if more := len(kinds) - mostKinds; more > 0 {
		return Sanitize(strings.Join(kinds[:mostKinds], ", ")) + " and " + Plural(more, "other kind")
	}
	return Sanitize(strings.Join(kinds, ", "))
}

// keptRulesLines names the kinds that the revision keeps rules for. The JSON output has the rules themselves.
func keptRulesLines(s *Stream, g *graph.Graph) []string {
	var kinds []string
	for _, rule := range g.HealthRules {
		kinds = append(kinds, rule.Kind)
	}
	if len(kinds) == 0 {
		return nil
	}
	return []string{s.paint(faint, "  health rules kept for "+someKinds(kinds))}
}
