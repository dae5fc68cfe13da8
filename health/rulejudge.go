package health

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/landfall-dev/landfall/internal/base/expr"
)

// firstStatusLimit is how long a built-in rule waits for a new object's first status. It covers a controller that has
// just been installed and must win an election. After it, the cluster probably has the CRD and no controller.
const firstStatusLimit = 2 * time.Minute

// failureMessage follows the state in a line of progress, where that is still "progressing".
const failureMessage = "its status shows a failure"

// judgeByRule reports false if no rule is for the object's kind. A user's rule beats a built-in one.
func (s Snapshot) judgeByRule(kind schema.GroupKind) (Status, bool) {
	rule := s.Rules.find(kind)
	if rule == nil {
		rule = builtInRule(kind)
	}
	if rule == nil {
		return Status{}, false
	}
	run := &ruleRun{rule: rule, view: newRuleView(s.Object)}
	if rule.isPlain() {
		return run.judgePlain(), true
	}
	status := run.judge()
	if rule.builtIn && run.view.blank {
		status = s.withoutStatus(run, status)
	}
	status.Undated = !run.view.dated || status.Presumed
	for i := range status.Findings {
		status.Findings[i].Events = events(s.Events[s.Object.GetUID()]).evidence(status.Findings[i])
	}
	status.Findings = append(status.Findings, run.warnings...)
	return status, true
}

// ruleRun is one rule at work on one object.
type ruleRun struct {
	rule     *compiledRule
	view     *ruleView
	warnings []Finding
}

func (r *ruleRun) judgePlain() Status {
	holds, err := r.eval(r.rule.healthy, r.view.fields)
	switch {
	case !holds:
		return progressing(r.waitingFor(err))
	case r.view.behind:
		return unobserved()
	}
	reported, _ := r.view.fields["status"].(map[string]any)
	_, dated := generationIn(reported)
	return Status{State: Healthy, Message: r.source(), Undated: !dated}
}

func (r *ruleRun) judge() Status {
	if message := r.suspension(); message != "" {
		return Status{State: Suspended, Message: message}
	}
	healthy, err := r.eval(r.rule.healthy, r.view.fields)
	switch final := r.finalCondition(); {
	case r.view.behind && !r.view.observed && !r.view.blank:
		return unobserved()
	// These conditions mean the same for every kind, so the built-in rules need not each repeat them.
	case r.rule.builtIn && (final.kind == "Stalled" || final.kind != "" && !healthy):
		return progressing(failureMessage, r.failure())
	case r.holds("progressing", r.rule.progressing):
		return r.waiting("progressing")
	case r.holds("failed", r.rule.failed):
		return progressing(failureMessage, r.failure())
	case !healthy && r.rule.builtIn:
		return r.waiting("not ready")
	case !healthy:
		return r.waiting(r.waitingFor(err))
	case r.rule.builtIn && r.view.blank:
		return Status{State: Healthy}
	case r.view.behind, r.view.outdated && !r.holds("healthy", r.rule.healthy):
		return unobserved()
	case r.rule.builtIn:
		return Status{State: Healthy, Message: "ready"}
	}
	return Status{State: Healthy, Message: cmp.Or(r.ownMessage().text(), r.source())}
}

// suspension says why an object is suspended, if it is. The usual fields count unless a user's rule has its own expression.
func (r *ruleRun) suspension() string {
	for _, name := range []string{"suspend", "paused"} {
		on, _, _ := unstructured.NestedBool(r.view.fields, "spec", name)
		if on && (r.rule.builtIn || r.rule.suspended == nil) {
			return "spec." + name + " is set: its controller leaves it alone"
		}
	}
	if !r.holds("suspended", r.rule.suspended) {
		return ""
	}
	if message := r.ownMessage().text(); message != "" {
		return "paused: " + message
	}
	return "paused"
}

// withoutStatus revises what a built-in rule says of an object that no controller has reported on.
func (s Snapshot) withoutStatus(run *ruleRun, status Status) Status {
	created := s.Object.GetCreationTimestamp().Time
	switch {
	case status.State == Healthy:
		// A rule that is simply true is for a kind that has nothing to report, so that nothing is presumed.
		return Status{State: Healthy, Presumed: run.source() != "true"}
	case status.State != Progressing:
		return status
	case run.view.dated || created.IsZero() || s.Now.Sub(created) < firstStatusLimit:
		return unobserved()
	}
	warning := newWarning("NoStatus", "no controller has given it a status", "").
		withHint("Check that its controller is running, and watches this namespace.")
	return Status{State: Healthy, Presumed: true, Findings: []Finding{warning}}
}

// holds is true only if an expression is true both with and without what is out of date, so that this decides nothing.
// One that cannot be evaluated is not true. That is normal for a field that is not there yet, and else worth a warning.
func (r *ruleRun) holds(name string, program *expr.Program) bool {
	if program == nil {
		return false
	}
	holds, err := r.eval(program, r.view.fields)
	if err != nil && !expr.IsMissing(err) && !r.rule.builtIn {
		warning := newWarning("RuleError", fmt.Sprintf("its rule's %q cannot be evaluated", name), err.Error())
		warning.Key = "rule/" + name
		r.warnings = append(r.warnings, warning.withHint("Check the rule for "+r.rule.Kind+"."))
	}
	if holds && r.view.outdated {
		holds, _ = r.eval(program, r.view.current)
	}
	return holds
}

// eval takes its error from a run on the redacted object, because an error can quote a value in any form.
func (r *ruleRun) eval(program *expr.Program, fields map[string]any) (bool, error) {
	holds, err := program.Eval(map[string]any{"object": fields})
	if err == nil {
		return holds, nil
	}
	if _, err := program.Eval(map[string]any{"object": redacted(fields)}); err != nil {
		return false, err
	}
	return false, errWithheld
}

// source returns the expression for healthy on one line.
func (r *ruleRun) source() string {
	lines := strings.Split(strings.TrimSpace(r.rule.Healthy), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSpace(line)
	}
	return strings.Join(lines, " ")
}

func (r *ruleRun) waitingFor(err error) string {
	if err != nil {
		return fmt.Sprintf("waiting for %s (%v)", r.source(), err)
	}
	return "waiting for " + r.source()
}
