// Package metrics declares every metric. All label values come from closed sets, but for those of the census.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Metrics are those of one process.
type Metrics struct {
	Admissions        *prometheus.CounterVec
	AdmissionDuration prometheus.Histogram
	AdmissionCheck    prometheus.Gauge
	CertificateExpiry prometheus.Gauge

	Decisions        *prometheus.CounterVec
	Rollouts         *prometheus.CounterVec
	RolloutsFinished *prometheus.CounterVec
	DryRunRollouts   prometheus.Counter
	ReloadCalls      *prometheus.CounterVec
	RolloutsInFlight prometheus.Gauge
	OldestDue        *prometheus.GaugeVec
	Retries          prometheus.Counter
	SourceReads      *prometheus.CounterVec
	Notifications    *prometheus.CounterVec

	Leader           prometheus.Gauge
	QueueDepth       prometheus.Gauge
	Objects          *prometheus.GaugeVec
	Watches          *prometheus.GaugeVec
	FailingWatches   *prometheus.GaugeVec
	MissingSources   prometheus.Gauge
	UnwatchedSources prometheus.Gauge
	MissedPins       prometheus.Gauge
	Workloads        *Census
}

// New registers the metrics.
func New(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	gauge := func(name, help string) prometheus.Gauge { return gauges(name, help).WithLabelValues() }

	census := newCensus()
	registry.MustRegister(census)

	return &Metrics{
		Workloads: census,

		Admissions: counters("restamp_admissions_total", "Admission requests answered.", "outcome", "reason"),
		AdmissionDuration: with.NewHistogram(prometheus.HistogramOpts{
			Name:    "restamp_admission_duration_seconds",
			Help:    "Time taken to answer an admission request.",
			Buckets: []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
		}),
		AdmissionCheck: gauge("restamp_admission_check_success",
			"1 if the API server reached the webhook in the last check."),
		CertificateExpiry: gauge("restamp_certificate_expiry_timestamp_seconds",
			"When the serving certificate expires; 0 until there is one."),

		Decisions:        counters("restamp_decisions_total", "Decisions made by the watcher.", "outcome", "reason"),
		Rollouts:         counters("restamp_rollouts_total", "Rollouts started by the watcher.", "kind"),
		RolloutsFinished: counters("restamp_rollouts_finished_total", "Rollouts that completed or failed.", "kind", "result"),
		DryRunRollouts: counters("restamp_dry_run_rollouts_total",
			"Rollouts that a dry run reported instead of starting.").WithLabelValues(),
		ReloadCalls: counters("restamp_reload_calls_total",
			"Calls for a pod to reload, which it accepted or refused, or which found it unreachable.", "result"),
		RolloutsInFlight: gauge("restamp_rollouts_in_flight", "Rollouts that take up a slot."),
		OldestDue: gauges("restamp_oldest_due_seconds",
			"Age of the oldest rollout that waits, or of the oldest run of failed reconciles.", "reason"),
		Retries: counters("restamp_retries_total",
			"Reconciles of a workload that failed and will be tried again.").WithLabelValues(),
		SourceReads: counters("restamp_source_reads_total", "Reads of a source's data.", "kind", "result"),
		Notifications: counters("restamp_notifications_total",
			"Notifications that were sent, failed or were dropped from a full queue.", "result"),

		Leader:         gauge("restamp_leader", "1 on the replica that starts rollouts."),
		QueueDepth:     gauge("restamp_queue_depth", "Workloads waiting for a reconcile."),
		Objects:        gauges("restamp_objects", "Objects in the watcher's cache.", "kind"),
		Watches:        gauges("restamp_watches", "Open watches.", "resource"),
		FailingWatches: gauges("restamp_failing_watches", "Watches whose last attempt failed.", "resource"),
		MissingSources: gauge("restamp_missing_sources", "Missing sources, counted once for each workload that needs one."),
		UnwatchedSources: gauge("restamp_unwatched_sources",
			"Unwatched sources, counted once for each workload that consumes one."),
		MissedPins: gauge("restamp_missed_pin_pods", "Pods of a pinned revision that started on live config."),
	}
}
