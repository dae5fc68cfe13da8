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

func (v *visit) showProblems(problems []health.Problem, namespace string, urlOf func(manifest.ID) string) problemsView {
	var views []problemView
	seen := map[string]int{}
	for i, problem := range problems {
		key := fmt.Sprint(problem.Object, problem.Container)
		seen[key]++
		shown := problemView{Problem: v.concealProblem(problem, namespace), Key: fmt.Sprint(key, seen[key]), Folded: i >= mostOpenProblems}
		if problem.Object != (manifest.ID{}) {
			shown.URL = urlOf(problem.Object)
		}
		shown.Withheld = len(shown.Logs) < len(problem.Logs)
		views = append(views, shown)
	}
	first := min(len(views), mostOpenProblems)
	return problemsView{views[:first], views[first:]}
}

// concealProblem hides a problem's secrets as the tabs of its object do. A stored problem, and the library, may know fewer.
func (v *visit) concealProblem(problem health.Problem, namespace string) health.Problem {
	problem.Message = v.concealMessage(problem.Object, namespace, problem.Message)
	hide, err := v.concealerFor(cmp.Or(problem.Object.Namespace, namespace))
	if err != nil {
		problem.Message, problem.Logs, problem.Events = "its message is withheld: "+err.Error(), nil, nil
		return problem
	}
	// The message can quote what a container said as it ended, or a value that the server refused.
	problem.Message, problem.Logs, problem.Events = hide.Message(problem.Message), hide.lines(problem.Logs), hide.lines(problem.Events)
	return problem
}

// concealMessage hides the secrets in what an operator or a rule wrote. Any other message about an object's health
// is made of names and counts.
func (v *visit) concealMessage(about manifest.ID, namespace, message string) string {
	if message == "" || about.Kind == "" || !health.IsCustom(about.GroupKind()) && !v.rules.Has(about.GroupKind()) {
		return message
	}
	hide, err := v.concealerFor(cmp.Or(about.Namespace, namespace))
	if err != nil {
		return "its message is withheld: " + err.Error()
	}
	return hide.line(message)
}

// concealStored hides the secrets in a line that a run has stored, such as the cause of its failure. The run knew only its own.
func (v *visit) concealStored(namespace, text string) string {
	if text == "" {
		return ""
	}
	hide, err := v.concealerFor(namespace)
	if err != nil {
		return "withheld: " + err.Error()
	}
	return shorten(hide.Message(text))
}
