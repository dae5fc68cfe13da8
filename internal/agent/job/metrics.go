package job

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics are served without authentication, so no label holds a name from the cluster or of a caller.
type metrics struct {
	accepted, ended  *prometheus.CounterVec
	seconds          *prometheus.HistogramVec
	resumed, refused prometheus.Counter
	running          prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer, jobs *index) *metrics {
	factory := promauto.With(registry)
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "landfall_jobs_open", Help: "Jobs that are queued or running, on all replicas."},
		func() float64 { return float64(len(jobs.unfinished())) })
	return &metrics{
		accepted: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "landfall_jobs_accepted_total", Help: "Jobs that this replica stored.",
		}, []string{"type"}),
		ended: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "landfall_jobs_ended_total", Help: "Jobs that ended on this replica.",
		}, []string{"type", "state"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "landfall_job_seconds", Help: "Time from a job's acceptance to its end.", Buckets: prometheus.ExponentialBuckets(0.25, 3, 9),
		}, []string{"type"}),
		resumed: factory.NewCounter(prometheus.CounterOpts{Name: "landfall_jobs_resumed_total", Help: "Jobs that this replica took up again."}),
		refused: factory.NewCounter(prometheus.CounterOpts{
			Name: "landfall_jobs_refused_total", Help: "Stored entries that were forged, copied or sealed with another key.",
		}),
		running: factory.NewGauge(prometheus.GaugeOpts{Name: "landfall_jobs_running", Help: "Jobs that this replica runs."}),
	}
}
