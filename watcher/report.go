package watcher

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// announce follows a write with word of what it did.
func (w *watcher) announce(view *workload.View, p plan) {
	cause := causeOf(p.Causes)
	switch {
	case p.Outcome == decide.Roll:
		w.Metrics.Rollouts.WithLabelValues(view.Kind.String()).Inc()
		w.tell(view, notify.Started, p.Causes)
		w.events.send(view, corev1.EventTypeNormal, "RolloutStarted", cause+" changed")
		if view.Progress.Phase == workload.OnDelete {
			w.events.send(view, corev1.EventTypeWarning, "PodsStale", "the update strategy is OnDelete, so the pods keep the old "+cause+" until you delete them")
		}
	case p.Reason != decide.Reason(p.Record.Waits):
	case p.Stored != nil && p.Stored.Waits == p.Record.Waits && p.Stored.Reported == p.Record.Reported:
	case p.Record.Waits == api.WaitDryRun:
		w.Log.Info("dry run: would start a rollout", "workload", view.String(), "sources", cause)
		w.Metrics.DryRunRollouts.Inc()
		w.events.send(view, corev1.EventTypeNormal, "RolloutDryRun", cause+" changed; without --dry-run, a rollout would start")
	default:
		w.announceDelay(view, cause, p.delay)
	}
}

// announceDelay is silent about the limits, where waiting is routine and short.
func (w *watcher) announceDelay(view *workload.View, cause string, delay decide.Delay) {
	where := "this workload"
	if delay.Policy > 0 {
		where = "namespace " + w.policyHomes(view.ID)[delay.Policy-1]
	}
	until := delay.Until.UTC().Format(time.RFC3339)
	say := func(eventType, reason, format string, args ...any) {
		w.events.send(view, eventType, reason, cause+" changed, but "+fmt.Sprintf(format, args...))
	}
	switch {
	case delay.Complaint != "":
		say(corev1.EventTypeWarning, "RolloutWaiting", "the rollout waits for a setting of %s to be mended: %s", where, delay.Complaint)
	case delay.Wait == api.WaitHold:
		say(corev1.EventTypeNormal, "RolloutWaiting", "the rollout waits while %s has %s", where, api.HoldAnnotation)
	case delay.Wait == api.WaitWindow:
		say(corev1.EventTypeNormal, "RolloutWaiting", "the rollout waits for the window of %s, which opens at %s", where, until)
	case delay.Wait == api.WaitFlapping:
		say(corev1.EventTypeWarning, "SourceFlapping", "this workload has rolled too often, so the next rollout waits until %s", until)
	case delay.Wait == api.WaitHalted:
		say(corev1.EventTypeWarning, "RolloutHalted", "another dependent of %s has failed on it; the rollout waits until that recovers or the source changes again",
			delay.Source.From(view.Namespace))
	}
}

func (w *watcher) tell(view *workload.View, event notify.Event, sources []string) {
	w.Log.Info("rollout "+string(event), "workload", view.String(), "sources", causeOf(sources))
	w.Notify(notify.Message{Event: event, Time: time.Now().UTC(), Namespace: view.Namespace, Kind: view.Kind.Kind, Name: view.Name, Sources: sources})
}

func causeOf(sources []string) string {
	if len(sources) == 0 {
		return "config"
	}
	return advice.Names(sources)
}

// report repeats the admission warnings, which GitOps users never see, as gauges
// and as one Event for as long as a problem lasts.
func (w *watcher) report(t *tracked, view *workload.View, p plan) {
	w.index.conclude(t, p.delay, countSources(p.Troubles.Missing), countSources(p.Troubles.Unwatched))

	var problems []string
	complaints := slices.Concat(view.Complaints, p.complaints)
	for _, notice := range append(advice.Complaints(complaints), advice.Troubles(p.Troubles, view.Namespace, w.ConfigSelector)...) {
		problems = append(problems, notice.Problem)
		if !slices.Contains(t.memo.told, notice.Problem) {
			w.events.send(view, corev1.EventTypeWarning, string(notice.Topic), notice.String())
		}
	}
	t.memo.told = problems
}

// countSources relies on the uses of one source being adjacent.
func countSources(states []source.State) int {
	return len(slices.CompactFunc(slices.Clone(states), func(a, b source.State) bool { return a.Use.Ref == b.Use.Ref }))
}

// measure sets the gauges that depend on the time or on every workload.
func (w *watcher) measure(now time.Time) {
	oldest, inFlight := map[api.Wait]time.Duration{}, 0
	w.index.each(func(t *tracked) {
		if !t.due.IsZero() {
			oldest[t.waits] = max(oldest[t.waits], now.Sub(t.due))
		}
		if t.claim == holding {
			inFlight++
		}
	})
	for _, wait := range api.Waits() {
		w.Metrics.OldestDue.WithLabelValues(string(wait)).Set(oldest[wait].Seconds())
	}
	w.Metrics.RolloutsInFlight.Set(float64(inFlight))
}
