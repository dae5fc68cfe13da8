package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/rollout"
)

// Verdicts from the best to the worst.
var verdicts = []rollout.Verdict{rollout.Healthy, rollout.Unknown, rollout.Progressing, rollout.Failed}

func (d *drawing) verdict() rollout.Verdict {
	verdict := rollout.Healthy
	worsen := func(to rollout.Verdict, holds bool) {
		if holds && slices.Index(verdicts, to) > slices.Index(verdicts, verdict) {
			verdict = to
		}
	}
	worsen(rollout.Unknown, d.subject.doubtful || d.subject.incomplete)
	worsen(rollout.Progressing, d.subject.pending)
	worsen(rollout.Failed, len(d.subject.failedHooks()) > 0)
	for _, n := range d.nodes {
		if n.counts {
			worsen(rollout.Unknown, n.Health == health.Unknown && (decidesHealth(n.ID.GroupKind()) || d.subject.Tool == ""))
			worsen(rollout.Progressing, n.Health == health.Progressing || n.Health == health.Terminating && n.Origin == FromManifest)
			worsen(rollout.Failed, n.Health == health.Failed || n.Health == health.Missing)
		}
	}
	return verdict
}

// findings returns what is to be reported, worst first.
func (d *drawing) findings() []health.Finding {
	var findings []health.Finding
	for _, n := range d.nodes {
		if n.counts {
			findings = append(findings, n.findings...)
		}
	}
	findings = append(findings, d.subject.findings()...)
	slices.SortStableFunc(findings, func(a, b health.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(b.Class, a.Class)) // "error" sorts before "warning"
	})
	return findings
}

// findings are those of the record. A revision that failed is only a warning, since its objects may have recovered.
// A hook is never run again, so its failure stands.
func (s *subject) findings() []health.Finding {
	var findings []health.Finding
	report := func(severity health.Severity, reason, message string) {
		hint := fmt.Sprintf("More: landfall history %s -n %s", s.Release, s.Namespace)
		findings = append(findings, health.Finding{Problem: health.Problem{Severity: severity, Reason: reason, Message: message, Hint: hint}})
	}
	for _, hook := range s.failedHooks() {
		report(health.SeverityError, "HookFailed", fmt.Sprintf("its %s hook %s/%s failed", strings.Join(hook.Events, ", "), strings.ToLower(hook.Kind), hook.Name))
	}
	if s.incomplete {
		report(health.SeverityWarning, "DocumentUnreadable", fmt.Sprintf("a document of revision %d cannot be read, and may be a workload", s.Number))
	}
	switch {
	case s.doubtful:
		report(health.SeverityWarning, "RecordUnreadable", fmt.Sprintf("the record of revision %d cannot be read", s.Number))
	case s.failed:
		message := fmt.Sprintf("revision %d has the status %s", s.Number, s.Status)
		if s.Description != "" {
			message += " (" + s.Description + ")"
		}
		report(health.SeverityWarning, "RevisionFailed", message)
	case s.pending:
		report(health.SeverityWarning, "RevisionPending", fmt.Sprintf("revision %d is %s: it is under way, or its run was killed", s.Number, s.Status))
	}
	return findings
}

// reason is that of a node's worst finding.
func (n *node) reason() string {
	if len(n.findings) == 0 {
		return ""
	}
	return slices.MaxFunc(n.findings, func(a, b health.Finding) int { return cmp.Compare(a.Class, b.Class) }).Reason
}
