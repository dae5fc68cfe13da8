package syncer

import (
	"cmp"
	"maps"
	"slices"

	"github.com/landfall-dev/landfall/internal/app/notify"
	"github.com/landfall-dev/landfall/internal/engine/syncstate"
	"github.com/landfall-dev/landfall/rollout"
)

// Summary is how [Syncer.Once] left the releases.
type Summary struct {
	Sync        syncstate.Sync `json:"sync"`
	Environment string         `json:"environment,omitempty"`
	// Commit is empty if the source gave no valid one, and Problem then says why.
	Commit   string    `json:"commit,omitempty"`
	Problem  string    `json:"problem,omitempty"`
	Releases []Outcome `json:"releases"`
	// Report is what people were told, or nil if they had been told before.
	Report *notify.Report `json:"-"`
}

// Outcome is how one release was left.
type Outcome struct {
	Name      string          `json:"name"`
	Namespace string          `json:"namespace"`
	State     syncstate.Phase `json:"state"`
	Cause     string          `json:"cause,omitempty"`
	// IsBehind is set if the source has an input for the release that it does not run.
	IsBehind bool `json:"behind"`
	// Result and Err are those of its run, if it had one.
	Result *rollout.Result   `json:"result,omitempty"`
	Err    error             `json:"-"`
	Drift  []syncstate.Drift `json:"drift,omitempty"`
}

func (l *loop) summary() Summary {
	summary := Summary{Sync: l.status.Sync, Environment: l.status.Environment, Problem: l.status.Problem, Report: l.report}
	if l.newest != nil {
		summary.Commit = l.newest.commit()
	}
	others := slices.SortedFunc(maps.Values(l.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	others = slices.DeleteFunc(others, func(e *entry) bool { return e.want != nil || e.phase == "" })
	summary.Releases = []Outcome{}
	for _, e := range slices.Concat(l.wanted, others) {
		outcome := *cmp.Or(e.outcome, &Outcome{})
		outcome.Name, outcome.Namespace, outcome.State, outcome.Cause = e.name, e.namespace, e.phase, e.cause
		outcome.IsBehind, outcome.Drift = e.want != nil && !e.isReady, e.drift
		if outcome.Err == nil && e.unstored != nil {
			outcome.Err, outcome.Cause = e.unstored.err, cmp.Or(e.cause, "its state cannot be stored: "+e.unstored.err.Error())
		}
		if outcome.Err == nil && e.phase == Blocked {
			outcome.Err = cmp.Or(l.scopeOf(e.namespace).err, e.damage)
		}
		summary.Releases = append(summary.Releases, outcome)
	}
	return summary
}
