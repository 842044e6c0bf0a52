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
	"github.com/restamp/restamp/watcher/internal/scheduler"
)

// longWait is when a wait that is usually short gets an Event.
const longWait = 30 * time.Second

func (r *reconciler) event(eventType, reason, format string, args ...any) {
	r.eventAt(time.Now(), eventType, reason, fmt.Sprintf(format, args...))
}

// eventAt names the Event after the time, so that a second one for the same time is dropped.
func (r *reconciler) eventAt(id time.Time, eventType, reason, message string) {
	for i, about := range append([]*workload.View{r.workload.View}, r.workload.Referrers()...) {
		// A Rollout often has its Deployment's name.
		r.events.send(about, id.UnixNano()+int64(i), eventType, reason, message)
	}
}

func (r *reconciler) warn(notice advice.Notice) {
	id := time.Now()
	if notice.Topic == advice.Undone {
		// One undo gets one Event, however many leaders see it.
		id = r.workload.Record.LastRollout().At
	}
	r.eventAt(id, corev1.EventTypeWarning, string(notice.Topic), notice.String())
}

func (r *reconciler) tell(event notify.Event, sources []string, changes []api.Change) {
	w := r.workload
	r.Log.Info("rollout "+string(event), "workload", w.String(), "sources", causeOf(sources))
	r.Notify(notify.Message{Event: event, Time: time.Now().UTC(), Namespace: w.Namespace, Kind: w.Kind.Kind, Name: w.Name, Sources: sources, Changes: changes, RollsBack: event == notify.Failed && r.canRollBack()})
}

func causeOf(sources []string) string {
	if len(sources) == 0 {
		return "config"
	}
	return advice.Names(sources)
}

// aside words what is known of the changes, to end a sentence.
func aside(changes []api.Change) string {
	if text := api.DescribeChanges(changes); text != "" {
		return fmt.Sprintf(" (%.600s)", text)
	}
	return ""
}

// announce tells what is new in the plan's record.
func (r *reconciler) announce(p *plan) {
	cause, next, previous := causeOf(p.Causes), p.Record, p.Previous
	switch {
	case p.Reason == decide.Undone:
		// report warns of it.
		r.Log.Info("rolled back", "workload", r.workload.String(), "sources", causeOf(next.Rollout.For))
	case p.Outcome == decide.Roll:
		r.announceStart(p.Causes, next.Changes, "")
	case p.Reason != decide.Reason(next.Waits), usuallyShort(next.Waits):
	case previous != nil && previous.Waits == next.Waits && previous.Reported == next.Reported:
	case next.Waits == api.WaitDryRun:
		r.Log.Info("dry run: would start a rollout", "workload", r.workload.String(), "sources", cause)
		r.Metrics.DryRunRollouts.Inc()
		r.event(corev1.EventTypeNormal, "RolloutDryRun", "%s changed; without --dry-run, a rollout would start%s", cause, aside(next.Changes))
	default:
		r.announceDelay(p)
	}
}

// announceObserved tells what the scheduler has found. The record may be nil.
func (r *reconciler) announceObserved(o scheduler.Observation, record *api.Record) {
	var changes []api.Change
	if record != nil && record.Due.IsZero() {
		changes = record.Changes
	}
	if o.Began && r.workload.Record.LastRollout().Forced {
		r.announceStart(o.Causes, changes, ", and someone has started the rollout with restamp roll")
	} else if o.Began {
		r.announceStart(o.Causes, changes, "")
	}
	if o.Ended != "" {
		r.announceResult(o, changes)
	}
}

func (r *reconciler) announceStart(causes []string, changes []api.Change, how string) {
	r.Metrics.Rollouts.WithLabelValues(r.workload.Kind.String()).Inc()
	r.tell(notify.Started, causes, changes)
	if r.workload.Kind.RunsJobs() {
		how += ", so a Job runs"
	} else if r.workload.Evicts {
		how += ", so restamp evicts the pods one at a time"
	}
	r.event(corev1.EventTypeNormal, "RolloutStarted", "%s changed%s%s", causeOf(causes), how, aside(changes))
	if r.workload.Progress.Phase == workload.OnDelete && !r.workload.Evicts {
		r.event(corev1.EventTypeWarning, "PodsStale", "the update strategy is OnDelete, so the pods keep the old %s until you delete them", causeOf(causes))
	}
}

func usuallyShort(wait api.Wait) bool {
	return wait == api.WaitSettling || wait == api.WaitSlot || wait == api.WaitSourceLimit || wait == api.WaitListing
}

// announceLongWait gives one Event for as long as a rollout stays in the waits that are usually short.
func (r *reconciler) announceLongWait(p *plan) {
	switch waiting := &r.state.waiting; {
	case !usuallyShort(p.delay.Wait):
		*waiting = episode{}
	case waiting.lasted(longWait, time.Now()):
		r.announceDelay(p)
	case !waiting.reported:
		r.requeueAt(waiting.since.Add(longWait))
	}
}

func (r *reconciler) announceDelay(p *plan) {
	delay, where := p.delay, "this workload"
	switch rule, home := delay.Rule, r.workload.Namespace; {
	case rule == nil, rule.From(home) == r.workload.From(home):
	case rule.Kind == api.NamespaceKind:
		where = "namespace " + rule.Name
	default:
		where = rule.From(home)
	}
	var changes []api.Change
	if delay.Wait != api.WaitSettling {
		changes = p.Record.Changes
	}
	until, limiting := delay.Until.UTC().Format(time.RFC3339), delay.Source.From(r.workload.Namespace)
	say := func(eventType, reason, format string, args ...any) {
		r.event(eventType, reason, "%s changed, but %s%s", causeOf(p.Causes), fmt.Sprintf(format, args...), aside(changes))
	}
	const waiting = "RolloutWaiting"
	switch {
	case delay.Complaint != "":
		say(corev1.EventTypeWarning, waiting, "the rollout waits for a setting of %s to be mended: %s", where, delay.Complaint)
	case delay.Wait == api.WaitHold:
		say(corev1.EventTypeNormal, waiting, "the rollout waits while %s has %s%s", where, api.HoldAnnotation, delay.Rule.Hold.Terms())
	case delay.Wait == api.WaitWindow:
		say(corev1.EventTypeNormal, waiting, "the rollout waits for the window of %s, which opens at %s", where, until)
	case delay.Wait == api.WaitSettling:
		say(corev1.EventTypeNormal, waiting, "the rollout waits for the config to settle, until %s unless it changes again", until)
	case delay.Wait == api.WaitSlot:
		say(corev1.EventTypeNormal, waiting, "the rollout waits for others to end, since as many are under way as --max-rollouts allows")
	case delay.Wait == api.WaitSourceLimit:
		say(corev1.EventTypeNormal, waiting, "the rollout waits for other dependents of %s, since as many are rolling as its %s allows", limiting, api.MaxRolloutsAnnotation)
	case delay.Wait == api.WaitListing:
		say(corev1.EventTypeNormal, waiting, "the rollout waits until restamp has listed all workloads, without which it cannot keep to its limits; its log says why that fails")
	case delay.Wait == api.WaitOrder:
		say(corev1.EventTypeNormal, waiting, "the rollout waits for that of %s, by %s", delay.HaltedBy, api.AfterAnnotation)
	case delay.Wait == api.WaitJob:
		say(corev1.EventTypeNormal, waiting, "the Job waits while this workload is suspended, or an earlier Job has yet to end")
	case delay.Wait == api.WaitFlapping:
		say(corev1.EventTypeWarning, "SourceFlapping", "this workload has rolled too often, so the next rollout waits until %s", until)
	case delay.Wait == api.WaitHalted:
		say(corev1.EventTypeWarning, "RolloutHalted", "%s, another dependent of %s, has failed on it or was rolled back; the rollout waits until that recovers or the source changes again", delay.HaltedBy, limiting)
	}
}

func (r *reconciler) announceResult(o scheduler.Observation, changes []api.Change) {
	w, event := r.workload, notify.Completed
	if o.Ended == api.ResultFailed {
		event = notify.Failed
	}
	r.Metrics.RolloutsFinished.WithLabelValues(w.Kind.String(), string(event)).Inc()
	r.tell(event, o.Causes, changes)
	if event == notify.Completed {
		r.event(corev1.EventTypeNormal, "RolloutCompleted", "the rollout for %s is complete", causeOf(o.Causes))
		return
	}

	var halted []string
	for _, use := range w.Uses {
		if meta, _ := r.cache.Source(use.Ref); scheduler.Limits(source.State{Use: use, Meta: meta}, o.Halts, w.Namespace) {
			halted = append(halted, use.From(w.Namespace))
		}
	}
	var more string
	if halted = slices.Compact(halted); len(halted) > 0 {
		r.tell(notify.Halted, halted, changes)
		more = "; by " + api.MaxRolloutsAnnotation + ", that halts the other dependents of " + advice.Names(halted)
	} else if len(o.Excused) > 0 {
		more = "; the workload was already unhealthy before " + advice.Names(o.Excused) + " changed"
	}
	how := "has passed its deadline"
	if w.Progress.Aborted {
		how = "was aborted"
	} else if w.Kind.RunsJobs() {
		how = "has failed: the Job " + w.JobName(o.Rollout) + " has failed, or was deleted"
	}
	if r.canRollBack() {
		more += "; restamp rolls it back"
	} else if w.Kind.IsStatefulSet() && !w.Evicts {
		more += "; a StatefulSet does not replace a pod that is not ready, so delete that pod once the config is mended (kubectl restamp explain names it)"
	}
	// One failure gets one Event, however many leaders see it. A rollout starts on a whole millisecond, so no other Event has this time.
	r.eventAt(o.At.Add(time.Microsecond), corev1.EventTypeWarning, "RolloutFailed", fmt.Sprintf("the rollout for %s %s%s", causeOf(o.Causes), how, more))
}
