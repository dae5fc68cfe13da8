package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/landfall-dev/landfall/health"
	"github.com/landfall-dev/landfall/rollout"
)

// verdicts are ordered from the best to the worst.
var verdicts = []rollout.Verdict{rollout.Healthy, rollout.Unknown, rollout.Progressing, rollout.Failed}

func (d *drawing) verdict() rollout.Verdict {
	verdict := cmp.Or(d.inventory.awaited, rollout.Healthy)
	worsen := func(to rollout.Verdict, holds bool) {
		if holds && slices.Index(verdicts, to) > slices.Index(verdicts, verdict) {
			verdict = to
		}
	}
	worsen(rollout.Unknown, d.inventory.newestUnreadable || d.inventory.incomplete)
	worsen(rollout.Progressing, d.inventory.pending)
	worsen(rollout.Failed, len(d.inventory.failedHooks) > 0)
	for _, n := range d.nodes {
		if n.counts {
			worsen(rollout.Unknown, n.Health == health.Unknown && (decidesHealth(n.ID.GroupKind()) || n.hasRule || d.inventory.Tool == ""))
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
	findings = append(findings, d.inventory.findings()...)
	slices.SortStableFunc(findings, func(a, b health.Finding) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), cmp.Compare(b.Class, a.Class)) // "error" sorts before "warning"
	})
	return findings
}

// findings returns what is wrong with the record itself. A revision that failed is only a warning, since its objects
// may have recovered. A failed hook of Helm's is an error, because it is never run again.
func (inv *inventory) findings() []health.Finding {
	var findings []health.Finding
	report := func(severity health.Severity, reason, message string) {
		hint := fmt.Sprintf("More: landfall history %s -n %s", inv.Release, inv.Namespace)
		problem := health.Problem{Severity: severity, Reason: reason, Message: message, Hint: hint}
		findings = append(findings, health.Finding{Problem: problem})
	}
	for _, hook := range inv.failedHooks {
		message := fmt.Sprintf("its %s hook %s/%s failed", strings.Join(hook.Events, ", "), strings.ToLower(hook.Kind), hook.Name)
		report(health.SeverityError, "HookFailed", message)
	}
	if inv.incomplete {
		message := fmt.Sprintf("a document of revision %d cannot be read, and may be a workload", inv.Number)
		report(health.SeverityWarning, "DocumentUnreadable", message)
	}
	switch {
	case inv.awaited != "":
		severity := map[rollout.Verdict]health.Severity{rollout.Failed: health.SeverityError, rollout.Progressing: health.SeverityWarning}
		problem := health.Problem{Severity: severity[inv.awaited], Reason: "NotInstalled", Message: "it is not installed"}
		findings = append(findings, health.Finding{Problem: problem})
	case inv.newestUnreadable:
		report(health.SeverityWarning, "RecordUnreadable", fmt.Sprintf("the record of revision %d cannot be read", inv.Number))
	case inv.failed:
		message := fmt.Sprintf("revision %d has the status %s", inv.Number, inv.Status)
		if inv.Description != "" {
			message += " (" + inv.Description + ")"
		}
		report(health.SeverityWarning, "RevisionFailed", message)
	case inv.pending:
		report(health.SeverityWarning, "RevisionPending", inv.describePending())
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
