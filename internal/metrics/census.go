package metrics

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// A Group is the workloads of one namespace that are in one state.
type Group struct{ Namespace, State string }

// A Census counts the workloads at each scrape. It keeps nothing, so a namespace that has gone leaves no series.
type Census struct {
	description *prometheus.Desc
	count       atomic.Pointer[func() map[Group]int]
}

func newCensus() *Census {
	// Prometheus gives the label "namespace" to restamp's own.
	labels := []string{"workload_namespace", "state"}
	const help = "Opted-in workloads, as the leader sees them."
	return &Census{description: prometheus.NewDesc("restamp_workloads", help, labels, nil)}
}

// CountWith says how to count, until stop is called.
func (c *Census) CountWith(count func() map[Group]int) (stop func()) {
	c.count.Store(&count)
	return func() { c.count.Store(nil) }
}

// Describe implements prometheus.Collector.
func (c *Census) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- c.description }

// Collect implements prometheus.Collector.
func (c *Census) Collect(metrics chan<- prometheus.Metric) {
	count := c.count.Load()
	if count == nil {
		return
	}
	for group, n := range (*count)() {
		metrics <- prometheus.MustNewConstMetric(
			c.description, prometheus.GaugeValue, float64(n), group.Namespace, group.State)
	}
}
