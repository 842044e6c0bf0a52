package watcher

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// census counts the workloads by the states that restamp status prints.
func (w *watcher) census() map[metrics.Group]int {
	statuses := map[workload.ID]status{}
	for _, s := range w.states.statuses() {
		statuses[s.id] = *s
	}
	now := time.Now()
	counts := map[metrics.Group]int{}
	for _, view := range w.cache.Views() {
		// The Deployment that has an Argo Rollout's template stands for both.
		if view.Enrolment == workload.In && view.TemplateFrom() == "" {
			counts[metrics.Group{Namespace: view.Namespace, State: stateOf(view, statuses[view.ID], now)}]++
		}
	}
	return counts
}

// stateOf goes by what the watcher has at hand. Where that cannot show that the pods are current, it says unknown.
func stateOf(view *workload.View, s status, now time.Time) string {
	record := view.Record
	if record == nil {
		return "unknown"
	}
	hasEntry := func(like func(api.Entry) bool) bool { return slices.ContainsFunc(record.Entries, like) }
	phase := rollout.Phase(view, now)
	switch {
	case hasEntry(func(e api.Entry) bool { return e.Lacking }):
		return "waiting"
	case phase == workload.Failed && !record.RolledBack():
		return "failed"
	case !s.due.IsZero(), record.Waits != "":
		return "waiting"
	case record.RolledBack():
		return "rolled-back"
	case phase == workload.Rolling:
		return "rolling"
	case len(record.Declined()) > 0:
		return "rolled-back"
	case view.Counts.Old > 0, hasEntry(mayBeStale):
		return "stale"
	case view.Progress.Silent, s.unwatched > 0, !s.failing.IsZero():
		return "unknown"
	default:
		return "current"
	}
}

func mayBeStale(e api.Entry) bool { return e.Skipped || e.CachedOn != "" || !e.Doubt.Empty() }
