package watcher

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/workload"
)

// longestHold frees the slot of a rollout whose own deadline is out of sight.
const longestHold = time.Hour

// A flight is a rollout that the watcher started, and that has not completed.
type flight struct {
	started time.Time
	// causes are spelled as in the record.
	causes []string
	// phase stays Failed until the rollout completes.
	phase workload.Phase
	// departing is set from the permission to roll until the patch shows in the view.
	departing bool
	// before is the flight to go back to if that patch is never stored.
	before *flight
}

func (f *flight) isFor(ref api.Ref, home string) bool {
	return f != nil && slices.Contains(f.causes, ref.From(home))
}

func (f *flight) takesSlot(now time.Time) bool {
	return f != nil && f.phase == workload.Rolling && now.Sub(f.started) < longestHold
}

// resume takes over a rollout that an earlier leader started. The index is locked.
func (x *index) resume(t *tracked, rollout *api.Rollout, now time.Time) {
	if rollout == nil || !t.view.Progress.Unfinished() || rollout.At.After(now.Add(time.Minute)) {
		return
	}
	t.flight = &flight{started: rollout.At, causes: rollout.For, phase: t.view.Progress.Since(rollout.At, now)}
	if t.flight.takesSlot(now) {
		x.slots.set(t, holding)
	}
}

// follow brings the flight up to date with the view. It returns the flight if it has just completed or failed.
func (x *index) follow(t *tracked, view *workload.View, now time.Time) (landed *flight) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !t.attempted.IsZero() {
		// Any attempt since then may be the one that was stored, since a reply can be lost.
		if stored, _ := api.ParseRecord(view.Record); stored != nil && stored.Rollout != nil && !stored.Rollout.At.Before(t.attempted) {
			t.flight, t.attempted = &flight{started: stored.Rollout.At, causes: stored.Rollout.For, phase: workload.Rolling}, time.Time{}
			if stored.Rollout.At.After(now) {
				t.flight.started = now
			}
		}
	}
	// The view does not lag, so a patch that it does not show was not stored.
	x.cancelDeparture(t)
	f := t.flight
	if f == nil {
		return nil
	}

	switch phase := view.Progress.Since(f.started, now); {
	case phase == f.phase, f.phase == workload.Failed && (phase == workload.Rolling || phase == workload.Paused):
		return nil
	case phase == workload.Complete, phase == workload.Failed:
		landed = &flight{causes: f.causes, phase: phase}
		fallthrough
	default:
		f.phase = phase
	}
	if f.phase == workload.Complete || f.phase == workload.Empty || f.phase == workload.OnDelete {
		t.flight = nil
	}
	if t.claim != queued && x.workloads[view.ID] == t {
		x.slots.set(t, claimOf(t.flight, now))
	}
	x.wakeSiblings(t, f)
	return landed
}

// ground ends a review that started no rollout: it gives up a departure or a slot that went unused.
func (x *index) ground(t *tracked, now time.Time) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.workloads[t.view.ID] == t {
		x.cancelDeparture(t)
		x.slots.set(t, claimOf(t.flight, now))
	}
}

// expireSlot bounds the hold of a workload that cannot be reviewed.
func (x *index) expireSlot(t *tracked) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.slots.expire(t)
}

func (x *index) cancelDeparture(t *tracked) {
	if f := t.flight; f != nil && f.departing {
		t.flight = f.before
		x.wakeSiblings(t, f)
	}
}

func claimOf(f *flight, now time.Time) claim {
	if f.takesSlot(now) {
		return holding
	}
	return unclaimed
}

// wakeSiblings has those dependents look again that the flight may have kept waiting.
func (x *index) wakeSiblings(t *tracked, f *flight) {
	for _, use := range t.view.Uses {
		if n := x.sources[use.Ref]; n != nil && n.meta.MaxRollouts > 0 && f.isFor(use.Ref, t.view.Namespace) {
			for sibling := range n.dependents {
				if sibling.delay.Source == use.Ref {
					x.poke(sibling)
				}
			}
		}
	}
}

// nextDeadline is how long until time alone changes the flight or its slot, or zero.
func (x *index) nextDeadline(t *tracked, now time.Time) time.Duration {
	x.mu.Lock()
	defer x.mu.Unlock()
	if !t.flight.takesSlot(now) {
		return 0
	}
	limit := workload.DefaultDeadline
	if t.view.Progress.SelfTimed {
		limit = longestHold
	}
	left := t.flight.started.Add(limit).Sub(now)
	if t.claim == holding {
		left = min(left, t.heldSince.Add(longestHold).Sub(now))
	}
	return max(left, time.Second)
}

// limited lists those of the flight's sources that halt their dependents on a failure.
func (x *index) limited(view *workload.View, f *flight) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	var refs []string
	for _, use := range view.Uses {
		if n := x.sources[use.Ref]; n != nil && n.meta.MaxRollouts > 0 && n.admits(use.Ref, view) && f.isFor(use.Ref, view.Namespace) {
			refs = append(refs, use.From(view.Namespace))
		}
	}
	return slices.Compact(refs)
}

// announceLanding reports the end of a rollout.
func (w *watcher) announceLanding(view *workload.View, f *flight) {
	rollout := "the rollout for " + causeOf(f.causes)
	if f.phase == workload.Complete {
		w.Metrics.RolloutsFinished.WithLabelValues(view.Kind.String(), string(notify.Completed)).Inc()
		w.tell(view, notify.Completed, f.causes)
		w.events.send(view, corev1.EventTypeNormal, "RolloutCompleted", rollout+" is complete")
		return
	}
	w.Metrics.RolloutsFinished.WithLabelValues(view.Kind.String(), string(notify.Failed)).Inc()
	w.tell(view, notify.Failed, f.causes)
	message := rollout + " has passed its deadline"
	if limited := w.index.limited(view, f); len(limited) > 0 {
		w.tell(view, notify.Halted, limited)
		message += "; by " + api.MaxRolloutsAnnotation + ", that halts the other dependents of " + advice.Names(limited)
	}
	w.events.send(view, corev1.EventTypeWarning, "RolloutFailed", message)
}
