package console

import (
	"fmt"

	"github.com/landfall-dev/landfall/internal/engine/canary"
	"github.com/landfall-dev/landfall/internal/engine/timeline"
	"github.com/landfall-dev/landfall/internal/k8s/check"
	"github.com/landfall-dev/landfall/rollout"
)

// leastScale keeps a few bad requests in a million from filling a bar.
const leastScale = 0.01

// canaryPlot sets one Deployment's new pods against its old ones, in one step.
type canaryPlot struct {
	Workload string
	// Pods is the new pods' share of all.
	Pods        bar
	Comparisons []comparisonPlot
}

// comparisonPlot holds each side's share of bad requests.
type comparisonPlot struct {
	Query    string
	New, Old bar
}

// bar has a length from 0 to 100.
type bar struct{ Length, Label string }

func newBar(part, whole float64, label string) bar {
	return bar{fmt.Sprintf("%.1f", 100*min(1, max(0, part/whole))), label}
}

func rateOf(requests rollout.Requests) float64 {
	if requests.Total <= 0 {
		return 0
	}
	return requests.Bad / requests.Total
}

// worstRate is the rate that fills a bar. All of a run's steps share it, so that they can be compared by eye.
func worstRate(phases []timeline.Phase) float64 {
	worst := leastScale
	for _, phase := range phases {
		if phase.Canary == nil {
			continue
		}
		for _, workload := range phase.Canary.Workloads {
			for _, comparison := range workload.Comparisons {
				worst = max(worst, rateOf(comparison.New), rateOf(comparison.Old))
			}
		}
	}
	return worst
}

func plotCanary(step *rollout.CanaryStep, scale float64) []canaryPlot {
	if step == nil {
		return nil
	}
	side := func(requests rollout.Requests) bar {
		return newBar(rateOf(requests), scale, check.Counts(requests).String())
	}
	var plots []canaryPlot
	for _, workload := range step.Workloads {
		plot := canaryPlot{Workload: workload.ID.Short(), Pods: newBar(workload.Percent, 100, canary.DescribeShare(workload))}
		for _, comparison := range workload.Comparisons {
			plot.Comparisons = append(plot.Comparisons, comparisonPlot{comparison.Check, side(comparison.New), side(comparison.Old)})
		}
		plots = append(plots, plot)
	}
	return plots
}
