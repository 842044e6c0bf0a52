package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// longFailure is how long reconciles may fail before the workload's owner is told.
const longFailure = 10 * time.Second

// report repeats the admission warnings, which GitOps users never see, as one
// Event for as long as a problem lasts. It leaves the rest of what it found for the gauges.
func (r *reconciler) report(s situation, p *plan) {
	var problems []string
	for _, notice := range r.notices(s, p) {
		problems = append(problems, notice.Problem)
		if !slices.Contains(r.state.told, notice.Problem) {
			r.warn(notice)
		}
	}
	r.state.told = problems
	r.announceLongWait(p)
	r.state.status.Store(r.status(p))
	if !r.polls {
		r.state.pollInterval = 0
	}
	r.Metrics.Decisions.WithLabelValues(string(p.Outcome), string(p.Reason)).Inc()
	r.Log.Debug("decided", "workload", r.workload.String(), "outcome", p.Outcome, "reason", p.Reason)
}

func (r *reconciler) notices(s situation, p *plan) []advice.Notice {
	w := r.workload
	notices := slices.Concat(advice.Complaints(w.Complaints), s.Notices, r.obstacles(s.progress), p.notices)
	if p.Record.RolledBack() && w.Record.RolledBack() {
		notices = append(notices, advice.RolledBack(*w.Record.Rollout, s.WithoutCopy))
	}
	for _, rule := range p.rules {
		if rule.Kind == setting.NamespaceKind {
			for _, complaint := range append(rule.Complaints(), rule.Stray...) {
				notices = append(notices, advice.Notice{Topic: advice.InvalidSetting, Problem: rule.From("") + ": " + complaint})
			}
		}
	}
	return append(notices, advice.Troubles(p.Troubles, w.Namespace, r.ConfigSelector)...)
}

// status is nil if there is nothing to say.
func (r *reconciler) status(p *plan) *status {
	s := &status{
		id:        r.workload.ID,
		missing:   countSources(p.Troubles.Missing),
		unwatched: countSources(p.Troubles.Unwatched),
		rules:     p.rulesToPoll(),
		awaited:   p.wait.Awaited,
		fragile:   r.followFragileHolds(p),
	}
	switch {
	case p.Record != nil && !p.Record.Due.IsZero():
		s.due, s.waits = p.Record.Due, p.Record.Waits
	case p.wait.Reason == api.WaitSettling:
		s.due = r.state.settling.Since()
		s.waits = api.WaitSettling
	case s.missing+s.unwatched+len(s.fragile) == 0:
		return nil
	}
	return s
}

// followFragileHolds warns of each such hold that has gone, and returns those that have not.
// Flux takes a field over before it removes it, so a hold that was fragile once stays so.
func (r *reconciler) followFragileHolds(p *plan) (fragile []string) {
	before := cmp.Or(r.state.status.Load(), &status{}).fragile
	for _, rule := range append(r.workload.Rules(), p.rules...) {
		switch where := rule.From(r.workload.Namespace); {
		case rule.Hold != nil && (rule.Hold.Fragile || slices.Contains(before, where)):
			fragile = api.Union(fragile, []string{where})
		case slices.Contains(before, where):
			r.warn(advice.HoldLost(where))
			before = api.Without(before, []string{where})
		}
	}
	return fragile
}

// countSources relies on the uses of one source being adjacent.
func countSources(states []source.State) int {
	return len(slices.CompactFunc(slices.Clone(states), func(a, b source.State) bool { return a.Use.Ref == b.Use.Ref }))
}

// reportError is silent about a cache that lags, unless that lasts.
func (r *reconciler) reportError(err error) {
	failing := &r.state.failing
	if failing.lasted(longFailure, time.Now()) {
		const format = "restamp keeps failing on this workload, so a change of config may not have reached its pods: %.700s"
		r.event(corev1.EventTypeWarning, "ReconcileFailed", fmt.Sprintf(format, err))
	}
	if failing.reported {
		s := *cmp.Or(r.state.status.Load(), &status{id: r.workload.ID})
		s.failing = failing.since
		r.state.status.Store(&s)
	}
	if failing.reported || !errors.Is(err, live.ErrOutdated) {
		r.Log.Error("cannot reconcile a workload; retrying", "workload", r.workload.String(), "error", err)
		r.Metrics.Retries.Inc()
	}
}

// measure keeps up what depends on the time, or on every workload.
func (w *watcher) measure(context.Context) {
	now := time.Now()
	held, wake := w.scheduler.Tick(now)
	w.Enqueue(wake...)
	w.wakeAwaiting()
	w.setGauges(now, held)
}

// wakeAwaiting enqueues each workload that waits for one which has changed since.
func (w *watcher) wakeAwaiting() {
	for _, s := range w.states.statuses() {
		if s.awaited != nil && w.cache.View(s.awaited.ID) != s.awaited {
			w.Enqueue(s.id)
		}
	}
}

func (w *watcher) setGauges(now time.Time, inFlight int) {
	oldest := map[api.Wait]time.Duration{}
	missing := 0
	unwatched := 0
	note := func(wait api.Wait, since time.Time) {
		if !since.IsZero() {
			oldest[wait] = max(oldest[wait], now.Sub(since))
		}
	}
	for _, s := range w.states.statuses() {
		note(s.waits, s.due)
		note(api.WaitError, s.failing)
		missing += s.missing
		unwatched += s.unwatched
	}
	for _, wait := range api.Waits() {
		w.Metrics.OldestDue.WithLabelValues(string(wait)).Set(oldest[wait].Seconds())
	}
	w.Metrics.MissingSources.Set(float64(missing))
	w.Metrics.UnwatchedSources.Set(float64(unwatched))
	w.Metrics.RolloutsInFlight.Set(float64(inFlight))
}
