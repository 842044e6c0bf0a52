package watcher

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/action"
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

func (r *reconciler) event(eventType, reason, message string) {
	r.eventAt(time.Now(), eventType, reason, message)
}

// eventAt names the Event after the time, so that a second one for the same time is dropped.
func (r *reconciler) eventAt(id time.Time, eventType, reason, message string) {
	for i, about := range append([]*workload.View{r.workload.View}, r.workload.Referrers()...) {
		// A Rollout often has its Deployment's name.
		r.events.Send(about, id.UnixNano()+int64(i), eventType, reason, message)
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

// A turn is what a notification is about.
type turn struct {
	api.Rollout
	causes  []string
	changes []api.Change
	// pod is the one that the rollout has failed on, if that is known.
	pod string
	// waits is what keeps it from starting.
	waits api.Wait
}

// notify logs a turn of a rollout, and sends it to any chat.
func (r *reconciler) notify(event notify.Event, t turn) {
	w := r.workload
	r.Log.Info("rollout "+string(event), "workload", w.String(), "sources", causeOf(t.causes))
	r.Notify(notify.Message{
		Event:     event,
		Time:      time.Now().UTC(),
		Namespace: w.Namespace,
		Kind:      w.Kind.Kind,
		Name:      w.Name,
		Sources:   t.causes,
		Changes:   t.changes,
		Reload:    t.Reload != nil,
		Pod:       t.pod,
		WaitsFor:  t.waits,
		RollsBack: event == notify.Failed && r.rollsBack(),
	})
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

// announce posts what is new in the plan's record.
func (r *reconciler) announce(p *plan) {
	next, previous := p.Record, p.Previous
	switch {
	case p.Reason == decide.Undone:
		// report warns of it.
		r.Log.Info("rolled back", "workload", r.workload.String(), "sources", causeOf(next.Rollout.For))
	case p.Outcome == decide.Roll:
		var how string
		if p.Reason == decide.Reverted {
			how = " and changed back, and some container may have started in between"
		}
		r.announceStart(turn{Rollout: *next.Rollout, causes: p.Causes, changes: next.Changes}, how)
	case previous != nil && !previous.Due.IsZero() && next.Due.IsZero():
		message := "no rollout is due for " + causeOf(previous.DueFor) + " any more"
		if len(p.Troubles.Cached) == 0 && len(next.Declined()) == 0 {
			message += ", since every pod has its present content"
		}
		r.event(corev1.EventTypeNormal, "RolloutCancelled", message)
	case p.wait.Reason == "", p.wait.UsuallyShort():
	case previous != nil && previous.Waits == next.Waits && previous.Reported == next.Reported:
	case p.wait.Reason == api.WaitDryRun:
		r.Log.Info("dry run: would start a rollout", "workload", r.workload.String(), "sources", causeOf(p.Causes))
		r.Metrics.DryRunRollouts.Inc()
		message := causeOf(p.Causes) + " changed; without --dry-run, a rollout would start" + aside(next.Changes)
		r.event(corev1.EventTypeNormal, "RolloutDryRun", message)
	default:
		r.announceWait(p)
		if p.wait.AwaitsPerson() {
			r.notify(notify.Waiting, turn{causes: p.Causes, changes: next.Changes, waits: p.wait.Reason})
		}
	}
}

// announceObserved posts what the scheduler has found. The record may be nil.
func (r *reconciler) announceObserved(s situation, record *api.Record) {
	t := turn{Rollout: s.observed.Rollout, causes: s.observed.Causes, pod: s.progress.Pod}
	if record != nil && record.Due.IsZero() {
		t.changes = record.Changes
	}
	if s.observed.Began {
		var how string
		if r.workload.Record.LastRollout().Forced {
			how = ", and someone has started the rollout with restamp roll"
		}
		r.announceStart(t, how)
	}
	if reached := s.progress.Milestone; reached != "" && reached != r.state.milestone {
		r.state.milestone = reached
		r.event(corev1.EventTypeNormal, "RolloutProgressing", reached)
	}
	switch s.observed.Ended {
	case api.ResultComplete:
		r.announceCompletion(t)
	case api.ResultFailed:
		r.announceFailure(t, s.progress)
	default:
	}
}

func (r *reconciler) announceStart(t turn, how string) {
	w := r.workload.View
	// It has started, so nothing keeps it waiting.
	start, _ := r.Actions.For(w).Prepare(w, action.Change{OnlyFiles: t.Reload != nil, Now: t.At}, action.Progress{})
	r.state.milestone = ""
	r.Metrics.Rollouts.WithLabelValues(w.Kind.String()).Inc()
	r.notify(notify.Started, t)
	cause := causeOf(t.causes) + " changed"
	if r.workload.Record.LastRollout().Forced && len(t.causes) == 0 {
		cause = advice.Cause(nil)
	}
	r.event(corev1.EventTypeNormal, "RolloutStarted", cause+how+start.Remark+aside(t.changes))
	if start.LeavesPods != "" {
		message := start.LeavesPods + ", so the pods keep the old " + causeOf(t.causes) + " until you delete them"
		r.event(corev1.EventTypeWarning, "PodsStale", message)
	}
}

// announceLongWait gives one Event for as long as a rollout stays in the waits that are usually short.
func (r *reconciler) announceLongWait(p *plan) {
	waiting := &r.state.waiting
	switch {
	case !p.wait.UsuallyShort():
		*waiting = episode{}
	case waiting.lasted(longWait, time.Now()):
		r.announceWait(p)
	case !waiting.reported:
		r.requeueAt(waiting.since.Add(longWait))
	}
}

func (r *reconciler) announceWait(p *plan) {
	home := r.workload.Namespace
	message := causeOf(p.Causes) + " changed, but " + p.wait.Explanation(home, r.workload.From(home))
	if p.wait.Reason != api.WaitSettling {
		message += aside(p.Record.Changes)
	}
	eventType := corev1.EventTypeNormal
	if p.wait.IsTrouble() {
		eventType = corev1.EventTypeWarning
	}
	r.event(eventType, p.wait.EventReason(), message)
}

func (r *reconciler) announceCompletion(t turn) {
	r.Metrics.RolloutsFinished.WithLabelValues(r.workload.Kind.String(), string(notify.Completed)).Inc()
	if cached := r.workload.Record.Cached(); len(api.Without(t.causes, cached)) < len(t.causes) {
		// The new pods may lack what the rollout was for, which report warns of.
		return
	}
	r.notify(notify.Completed, t)
	r.event(corev1.EventTypeNormal, "RolloutCompleted", "the rollout for "+causeOf(t.causes)+" is complete")
}

func (r *reconciler) announceFailure(t turn, progress action.Progress) {
	r.Metrics.RolloutsFinished.WithLabelValues(r.workload.Kind.String(), string(notify.Failed)).Inc()
	r.notify(notify.Failed, t)

	message := "the rollout for " + causeOf(t.causes) + " " + cmp.Or(progress.Failure, "has passed its deadline")
	if halted := r.limited(t.Halts); len(halted) > 0 {
		r.notify(notify.Halted, turn{causes: halted, changes: t.changes})
		message += "; by " + api.MaxRolloutsAnnotation + ", that halts the other dependents of " + advice.Names(halted)
	} else if len(t.ChangedWhileUnhealthy) > 0 {
		message += "; the workload was already unhealthy before " + advice.Names(t.ChangedWhileUnhealthy) + " changed"
	}
	if r.rollsBack() {
		message += "; restamp rolls it back"
	} else if remedy := cmp.Or(progress.Remedy, advice.NoRollback(r.workload.View)); remedy != "" {
		message += "; " + remedy
	}
	// One failure gets one Event, however many leaders see it.
	// A rollout starts on a whole millisecond, so no other Event has this time.
	r.eventAt(t.At.Add(time.Microsecond), corev1.EventTypeWarning, "RolloutFailed", message)
}

// limited returns those of the workload's named sources that have a limit.
func (r *reconciler) limited(names []string) (limited []string) {
	home := r.workload.Namespace
	for _, use := range r.workload.Uses {
		meta, _ := r.cache.Source(use.Ref)
		if scheduler.Limits(source.State{Use: use, Meta: meta}, names, home) {
			limited = append(limited, use.From(home))
		}
	}
	return slices.Compact(limited)
}
