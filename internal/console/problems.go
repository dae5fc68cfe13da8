package console

import (
	"cmp"
	"fmt"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/manifest"
)

const mostOpenProblems = 3

// problemsView folds all but the first few problems away, so that they do not push the graph out of sight.
type problemsView struct{ First, More []problemView }

type problemView struct {
	health.Problem
	Key, URL string
	// Folded is set for all but the first few, and Withheld if there are log lines that cannot be shown.
	Folded, Withheld bool
}

// showProblems is stricter than the library, which shows a log even if it could not read the Secrets to hide.
func (v *visit) showProblems(problems []health.Problem, namespace string, urlOf func(manifest.ID) string) problemsView {
	var views []problemView
	seen := map[string]int{}
	for i, problem := range problems {
		key := fmt.Sprint(problem.Object, problem.Container)
		seen[key]++
		shown := problemView{Problem: problem, Key: fmt.Sprint(key, seen[key]), Folded: i >= mostOpenProblems}
		if problem.Object != (manifest.ID{}) {
			shown.URL = urlOf(problem.Object)
		}
		if len(problem.Logs)+len(problem.Events) > 0 {
			hide, err := v.concealerFor(cmp.Or(problem.Object.Namespace, namespace))
			if shown.Logs, shown.Events = nil, nil; err == nil {
				shown.Events = hide.lines(problem.Events)
			}
			if err == nil && !hide.blind {
				shown.Logs = hide.lines(problem.Logs)
			}
			shown.Withheld = len(shown.Logs) < len(problem.Logs)
		}
		views = append(views, shown)
	}
	first := min(len(views), mostOpenProblems)
	return problemsView{views[:first], views[first:]}
}
