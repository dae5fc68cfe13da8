package syncer

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/landfall-dev/landfall/internal/engine/syncstate"
)

// Metrics are those of all the syncs of a process. No label names a release, so a repository cannot add series.
type Metrics struct {
	fetches, runs, drift        *prometheus.CounterVec
	releases, lastFetch, leader *prometheus.GaugeVec
}

// NewMetrics registers the metrics, which a registry allows once. With nil they are registered nowhere.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "landfall_sync_" + name, Help: help}, []string{"sync", label})
	}
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: "landfall_sync_" + name, Help: help}, append(labels, "sync"))
	}
	return &Metrics{
		fetches:   counter("polls_total", "Polls of the source: ok, unreachable or invalid.", "result"),
		runs:      counter("runs_total", "Runs of a release, by the state that they left it in.", "result"),
		drift:     counter("repairs_total", "Objects that drifted, by what became of them.", "outcome"),
		releases:  gauge("releases", "Releases by their state.", "state"),
		lastFetch: gauge("last_fetch_timestamp_seconds", "When a poll last found a valid commit."),
		leader:    gauge("leader", "1 on the replica that runs the sync, and 0 on a standby."),
	}
}

// The values of the labels, other than phases and outcomes of drift.
const (
	pollOK          = "ok"
	pollUnreachable = "unreachable"
	pollInvalid     = "invalid"
	runSuperseded   = "superseded"
)

var phases = []syncstate.Phase{
	syncstate.Synced, syncstate.Progressing, syncstate.Waiting, syncstate.Retrying, syncstate.Held, syncstate.PruneHeld,
	syncstate.Suspended, syncstate.Orphaned, Blocked,
}

type syncMetrics struct {
	polls, runs, drift *prometheus.CounterVec
	releases           *prometheus.GaugeVec
	lastFetch, leader  prometheus.Gauge
}

// forSync starts each series at zero, so that a rate sees the first increase.
func (m *Metrics) forSync(name string) syncMetrics {
	label := prometheus.Labels{"sync": name}
	own := syncMetrics{
		polls: m.fetches.MustCurryWith(label), runs: m.runs.MustCurryWith(label), drift: m.drift.MustCurryWith(label),
		releases: m.releases.MustCurryWith(label), lastFetch: m.lastFetch.With(label), leader: m.leader.With(label),
	}
	for _, result := range []string{pollOK, pollUnreachable, pollInvalid} {
		own.polls.WithLabelValues(result)
	}
	for _, result := range []syncstate.Phase{syncstate.Synced, syncstate.Retrying, syncstate.Held, syncstate.PruneHeld, runSuperseded} {
		own.runs.WithLabelValues(string(result))
	}
	for _, outcome := range []syncstate.Outcome{
		syncstate.Repaired, syncstate.Reported, syncstate.Contested, syncstate.RepairFailed, syncstate.Resolved,
	} {
		own.drift.WithLabelValues(string(outcome))
	}
	own.standBy()
	return own
}

func (m syncMetrics) setReleases(counts map[syncstate.Phase]int) {
	for _, phase := range phases {
		m.releases.WithLabelValues(string(phase)).Set(float64(counts[phase]))
	}
}

// standBy leaves the counts to the replica that takes over, so that a sum over the replicas is right.
func (m syncMetrics) standBy() {
	m.leader.Set(0)
	m.setReleases(nil)
}
