package scheduler

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A state is where a workload's last rollout stands.
//
//	any state ──start──► pending ──the patch shows──► rolling ◄──► paused
//	    ▲                   │                            │           │
//	    └───────abort───────┘                            ├─► failed ◄┤
//	                                                     ▼      │    ▼
//	                                                     finished ◄──┘
//
// Only completion or another rollout ends a failure, and only another rollout ends finished.
// An undo counts as a failure that completion does not end.
type state uint8

const (
	finished state = iota // or there has been none
	pending               // it may start, and its patch has yet to show
	rolling
	paused
	failed
)

// lookInterval is the longest that a rollout under way goes unobserved.
const lookInterval = time.Minute

// A rollout is a value: each transition returns the next.
type rollout struct {
	api.Rollout
	state state
	// idle is whether a pending rollout will replace no pod.
	idle bool
	// milestone is how far it has got. A new leader starts from the last change of the status.
	milestone workload.Milestone
	// previous is what a pending rollout gives way to if its patch is not stored.
	previous *rollout
}

// recorded is a rollout as the record has it, before any look at the status.
func recorded(r api.Rollout) rollout {
	switch {
	case r.At.IsZero(), r.Result == api.ResultComplete:
		return rollout{Rollout: r}
	case r.Result == api.ResultFailed, r.Result == api.ResultUndone:
		return rollout{Rollout: r, state: failed}
	default:
		return rollout{Rollout: r, state: rolling}
	}
}

// start begins a rollout for the causes.
func (r rollout) start(view *workload.View, causes []string, now time.Time) rollout {
	var taken api.Rollout
	if r.state != finished {
		taken = r.Rollout
	}
	next := view.Begin(taken.Next(causes, now))
	next.Fallback = view.Fallback(taken, now)
	if view.Progress.Unhealthy {
		next.Excused = api.Union(taken.Excused, api.Without(causes, taken.For))
		next.Broken = taken.Broken || taken.Result == api.ResultFailed || view.Phase(now) == workload.Failed || view.Phase(now) == workload.Complete
		if len(taken.Excused) == 0 && len(next.Excused) > 0 {
			next.Unavailable = view.Unavailable
		}
	}
	return rollout{Rollout: next, state: pending, idle: view.Progress.Phase.Idle() && !view.Evicts, previous: &r}
}

// abort is for a patch that was not stored.
func (r rollout) abort() rollout {
	if r.state == pending {
		return *r.previous
	}
	return r
}

// observe follows the workload's status, and returns the result if this is when the rollout got it.
func (r rollout) observe(view *workload.View, now time.Time) (rollout, api.Result) {
	progress := view.Progress.After(r.At)
	if r.state == paused {
		// The time that it was paused for does not count.
		r.milestone = workload.Milestone{}
	}
	r.milestone = r.milestone.Advance(view.Counts, now)
	switch phase := progress.Since(r.progressed(), now); {
	case r.state == finished:
	case r.Result == api.ResultUndone && (view.Record == nil || len(view.Record.Declined()) > 0):
		// The earlier revision's health says nothing about the content that was declined.
	case phase == workload.Complete:
		return r.finish(view, progress), api.ResultComplete
	case r.state == failed:
	case progress.Finished && !phase.Idle():
		// It completed unseen, and has lost pods since.
		return r.finish(view, progress), ""
	case phase == workload.Failed:
		if view.Unavailable > r.Unavailable {
			r.Excused = nil
		}
		r.state, r.Result, r.Halts = failed, api.ResultFailed, api.Union(r.Halts, api.Without(r.For, r.Excused))
		return r, api.ResultFailed
	case phase == workload.Rolling:
		r.state = rolling
	case phase == workload.Paused, r.Evicts:
		// Evictions go on if the strategy is set again.
		r.state = paused
	case len(r.Halts) > 0:
		// It replaces no pod, so it cannot disprove the failure that it took over.
		r.state, r.Result = failed, api.ResultFailed
	default:
		r.state = finished
	}
	return r, ""
}

// finish sets a result only if a new leader could not tell it from the status, since each result takes a write.
func (r rollout) finish(view *workload.View, progress workload.Progress) rollout {
	if kept := view.Record.LastRollout().Kept; len(kept) > 0 {
		// Its pods still lack the content that an undo has declined, so that undo is in force again.
		return recorded(api.Rollout{At: r.At, For: kept, Halts: kept, Kept: kept, Streak: r.Streak, Result: api.ResultUndone})
	}
	done := api.Rollout{At: r.At, For: r.For, Streak: r.Streak, InPlace: r.InPlace, Evicts: r.Evicts}
	if !progress.Finished || len(r.Halts) > 0 || r.Result != "" {
		done.Result = api.ResultComplete
	}
	return rollout{Rollout: done}
}

// replacesPods reports whether the rollout is under way, or about to be.
func (r rollout) replacesPods() bool { return r.state == rolling || r.state == pending && !r.idle }

func (r rollout) takesSlot(now time.Time) bool {
	return r.replacesPods() && !r.Broken && now.Sub(r.At) < longestHold
}

// progressed is when it last made progress, of which its start is the first.
func (r rollout) progressed() time.Time {
	if r.milestone.Reached.After(r.At) {
		return r.milestone.Reached
	}
	return r.At
}

// nextLook is when to observe it again, or zero. A status that only counts other pods causes no reconcile,
// so it takes these looks to see progress, and to see that the deadline has passed or the rollout is stuck.
func (r rollout) nextLook(view *workload.View, stuckAfter time.Duration, now time.Time) time.Time {
	if r.state != rolling {
		return time.Time{}
	}
	looks := []time.Time{now.Add(lookInterval)}
	if stuck := r.progressed().Add(stuckAfter); stuck.After(now) {
		looks = append(looks, stuck)
	}
	if progress := view.Progress.After(r.At); !progress.SelfTimed {
		looks = append(looks, r.progressed().Add(progress.Deadline))
	}
	return slices.MinFunc(looks, time.Time.Compare)
}
