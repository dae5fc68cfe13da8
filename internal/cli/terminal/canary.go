package terminal

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/rollout"
)

// printStoppedCanary gives the figures of both sides for a step that did not pass. It prints nothing for any other canary.
func printStoppedCanary(s *Stream, outcome *rollout.Canary) {
	if outcome == nil || len(outcome.Steps) == 0 {
		return
	}
	step := outcome.Steps[len(outcome.Steps)-1]
	if step.Verdict == rollout.Healthy {
		return
	}
	const format = "The canary stopped at step %d of %d. The stable pods and their configuration were not changed."
	title := fmt.Sprintf(format, step.Number, step.Of)
	s.Printf("\n%s\n", s.paint(strong, title))
	for _, workload := range step.Workloads {
		s.Line(fmt.Sprintf("  %s: %s", workload.ID.Short(), canary.DescribeShare(workload)))
		for _, comparison := range workload.Comparisons {
			s.Line("    " + comparison.Check)
			s.Line(fmt.Sprintf("      new pods: %s", check.Counts(comparison.New)))
			s.Line(fmt.Sprintf("      old pods: %s", check.Counts(comparison.Old)))
		}
	}
}
