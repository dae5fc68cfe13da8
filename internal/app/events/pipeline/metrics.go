package pipeline

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/landfall-dev/landfall/feed"
	"github.com/landfall-dev/landfall/internal/app/events/journal"
)

// Metrics are the feed's Prometheus metrics.
type Metrics struct {
	seen, filtered, gaps, interruptions *prometheus.CounterVec
	processing                          *prometheus.HistogramVec
	lost                                prometheus.Counter
	delivered, failed, dead, sinkLost   *prometheus.CounterVec
	lagEvents, lagBytes, full           *prometheus.GaugeVec
}

// NewMetrics registers the metrics, which a registry allows once. With nil they are registered nowhere.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	counter := func(name, help, label string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: "landfall_" + name, Help: help}, []string{label})
	}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: "landfall_" + name, Help: help}, []string{"sink"})
	}
	return &Metrics{
		seen:          counter("feed_events_seen_total", "Objects and events from the API server, and inferred deletes.", "watch"),
		filtered:      counter("feed_events_filtered_total", "Those seen that gave no event.", "watch"),
		gaps:          counter("feed_gaps_total", "Times that the history was lost and changes were inferred.", "watch"),
		interruptions: counter("feed_interruptions_total", "Failed tries to watch.", "watch"),
		processing: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "landfall_feed_processing_seconds", Help: "Time to redact, compare and filter one event.",
			Buckets: prometheus.ExponentialBuckets(25e-6, 4, 9),
		}, []string{"watch"}),
		lost: factory.NewCounter(prometheus.CounterOpts{
			Name: "landfall_feed_events_lost_total", Help: "Stored changes that damage took from the log.",
		}),
		sinkLost:  counter("sink_events_lost_total", "Changes that left the log before the sink had passed them.", "sink"),
		delivered: counter("sink_events_delivered_total", "Events that the sink took.", "sink"),
		failed:    counter("sink_events_failed_total", "Failed tries to send an event.", "sink"),
		dead:      counter("sink_dead_letters_total", "Events that the sink refused for good.", "sink"),
		lagEvents: gauge("sink_lag_events", "Changes in the log that the sink has not passed."),
		lagBytes:  gauge("sink_lag_bytes", "The size of that backlog on disk."),
		full:      gauge("sink_backlog_full", "1 while the backlog is at its bound and the watches pause."),
	}
}

type watchMetrics struct {
	seen, filtered, gaps, interruptions prometheus.Counter
	processing                          prometheus.Observer
}

func (m *Metrics) forWatch(name string) watchMetrics {
	return watchMetrics{
		seen: m.seen.WithLabelValues(name), filtered: m.filtered.WithLabelValues(name), gaps: m.gaps.WithLabelValues(name),
		interruptions: m.interruptions.WithLabelValues(name), processing: m.processing.WithLabelValues(name),
	}
}

func (m watchMetrics) count(notice feed.Notice) {
	switch notice.Type {
	case feed.Filtered:
		m.filtered.Inc()
		fallthrough
	case feed.Reported:
		m.seen.Inc()
		m.processing.Observe(notice.Took.Seconds())
	case feed.Gap:
		m.gaps.Inc()
	case feed.Interrupted:
		m.interruptions.Inc()
	}
}

type sinkMetrics struct{ delivered, failed, dead, lost prometheus.Counter }

func (m *Metrics) forSink(name string) sinkMetrics {
	return sinkMetrics{
		delivered: m.delivered.WithLabelValues(name),
		failed:    m.failed.WithLabelValues(name),
		dead:      m.dead.WithLabelValues(name),
		lost:      m.sinkLost.WithLabelValues(name),
	}
}

func (m *Metrics) setLag(sink string, lag journal.Lag) {
	m.lagEvents.WithLabelValues(sink).Set(float64(lag.Events))
	m.lagBytes.WithLabelValues(sink).Set(float64(lag.Bytes))
	full := 0.0
	if lag.Full {
		full = 1
	}
	m.full.WithLabelValues(sink).Set(full)
}
