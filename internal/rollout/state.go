// Package rollout is the one state machine of a rollout: its start, progress, deadline, failure, blame and undo.
// The webhook, the watcher and the commands all go by it. It makes no request and reads no clock.
package rollout

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A Stage is where a workload's last rollout stands.
//
//	any stage ──Start──► Pending ──the patch shows──► Rolling ◄──► Paused
//	    ▲                   │                            │           │
//	    └───────Abort───────┘                            ├─► Failed ◄┤
//	                                                     ▼      │    ▼
//	                                                     Finished ◄──┘
//
// Only completion or another rollout ends Failed, and only another rollout ends Finished.
// An undo counts as a failure that completion does not end.
type Stage uint8

// The stages.
const (
	Finished Stage = iota // or there has been none
	Pending               // it may start, and its patch has yet to show
	Rolling
	Paused
	Failed
)

// lookInterval is the longest that a rollout under way goes unobserved.
const lookInterval = time.Minute

// A State is a value: each transition returns the next.
type State struct {
	// Rollout is what the record is to say. It has a result only if the record needs one.
	api.Rollout
	Stage Stage
	// idle is whether a pending rollout will replace no pod.
	idle bool
	// milestone is how far it has got. A new leader starts from the last change of the status.
	milestone milestone
	// previous is what a pending rollout gives way to if its patch is not stored.
	previous *State
}

// Recorded is a rollout as the record has it, before any look at the status.
func Recorded(stored api.Rollout) State {
	switch {
	case stored.At.IsZero(), stored.Result == api.ResultComplete:
		return State{Rollout: stored}
	case stored.Result == api.ResultFailed, stored.Result == api.ResultUndone:
		return State{Rollout: stored, Stage: Failed}
	default:
		return State{Rollout: stored, Stage: Rolling}
	}
}

// Start begins a rollout for the causes. It takes over from an unfinished one:
// it answers for that one's sources too, and keeps the halts of those that have not changed.
func (s State) Start(view *workload.View, causes []string, now time.Time) State {
	var unfinished api.Rollout
	if s.Stage != Finished {
		unfinished = s.Rollout
	}
	next := api.Rollout{
		At:                    now,
		For:                   api.Union(unfinished.For, causes),
		Halts:                 api.Without(unfinished.Halts, causes),
		ChangedWhileUnhealthy: unfinished.ChangedWhileUnhealthy,
		Unavailable:           unfinished.Unavailable,
		Fallback:              fallback(view, unfinished, now),
	}
	if view.Progress.Unhealthy {
		// What changes now cannot be blamed for the pods that are already down.
		next.ChangedWhileUnhealthy = api.Union(unfinished.ChangedWhileUnhealthy, api.Without(causes, unfinished.For))
		if len(unfinished.ChangedWhileUnhealthy) == 0 && len(next.ChangedWhileUnhealthy) > 0 {
			next.Unavailable = view.Unavailable
		}
		phase := Phase(view, now)
		hasFailed := unfinished.Result == api.ResultFailed || phase == workload.Failed
		hasLostPods := phase == workload.Complete
		next.WasFailing = unfinished.WasFailing || hasFailed || hasLostPods
	}
	idle := view.Progress.Phase.Idle() && !view.Evicts
	return State{Rollout: next, Stage: Pending, idle: idle, previous: &s}
}

// Abort is for a patch that was not stored.
func (s State) Abort() State {
	if s.Stage == Pending {
		return *s.previous
	}
	return s
}

// Observe follows the workload's status, and returns the result if this is when the rollout got it.
func (s State) Observe(view *workload.View, now time.Time) (State, api.Result) {
	if stored := view.Record.LastRollout(); stored.At.Equal(s.At) {
		// An action notes its own steps in the record, and the watcher any source that the pods have picked up.
		s.Job = stored.Job
		s.Reload = stored.Reload
		s.For = api.Union(s.For, stored.For)
	}
	if s.Stage == Paused {
		// The time that it was paused for does not count.
		s.milestone = milestone{}
	}
	s.milestone = s.milestone.advance(view.Counts, now)
	progress := view.Progress.After(s.At)
	phase := progress.Since(s.Progressed(), now)

	switch {
	case s.Stage == Finished:
	case s.Result == api.ResultUndone && (view.Record == nil || len(view.Record.Declined()) > 0):
		// The earlier revision's health says nothing about the content that was declined.
	case phase == workload.Complete:
		return s.finish(view, progress), api.ResultComplete
	case s.Stage == Failed:
	case progress.Finished && !phase.Idle():
		// It completed unseen, and has lost pods since.
		return s.finish(view, progress), ""
	case phase == workload.Failed:
		return s.fail(view), api.ResultFailed
	case phase == workload.Rolling:
		s.Stage = Rolling
	case phase == workload.Paused, s.Evicts:
		// Evictions go on if the strategy is set again.
		s.Stage = Paused
	case len(s.Halts) > 0:
		// It replaces no pod, so it cannot disprove the failure that it took over.
		s.Stage, s.Result = Failed, api.ResultFailed
	default:
		s.Stage = Finished
	}
	return s, ""
}

// fail blames the sources that changed while the workload was healthy, and all of them if it has got worse.
func (s State) fail(view *workload.View) State {
	if view.Unavailable > s.Unavailable {
		s.ChangedWhileUnhealthy = nil
	}
	s.Stage, s.Result = Failed, api.ResultFailed
	s.Halts = api.Union(s.Halts, api.Without(s.For, s.ChangedWhileUnhealthy))
	return s
}

// finish sets a result only if a new leader could not tell it from the status, since each result takes a write.
func (s State) finish(view *workload.View, progress workload.Progress) State {
	if old := view.Record.LastRollout().PinnedToOld; len(old) > 0 {
		// Its pods still lack the content that an undo has declined, so that undo is in force again.
		return Recorded(api.Rollout{
			At: s.At, For: old, Halts: old, PinnedToOld: old, Streak: s.Streak, Result: api.ResultUndone,
		})
	}
	done := api.Rollout{At: s.At, For: s.For, Streak: s.Streak, InPlace: s.InPlace, Evicts: s.Evicts, Reload: s.Reload}
	if !progress.Finished || len(s.Halts) > 0 || s.Result != "" {
		done.Result = api.ResultComplete
	}
	return State{Rollout: done}
}

// ReplacesPods reports whether the rollout is under way, or about to be.
func (s State) ReplacesPods() bool { return s.Stage == Rolling || s.Stage == Pending && !s.idle }

// Progressed is when it last made progress, of which its start is the first.
func (s State) Progressed() time.Time { return api.Latest(s.At, s.milestone.reached) }

// NextLook is when to observe it again, or zero. A status that only counts other pods causes no reconcile,
// so it takes these looks to see progress, and to see that the deadline has passed or the rollout is stuck.
func (s State) NextLook(view *workload.View, stuckAfter time.Duration, now time.Time) time.Time {
	if s.Stage != Rolling {
		return time.Time{}
	}
	looks := []time.Time{now.Add(lookInterval)}
	if stuck := s.Progressed().Add(stuckAfter); stuck.After(now) {
		looks = append(looks, stuck)
	}
	if progress := view.Progress.After(s.At); !progress.SelfTimed {
		looks = append(looks, s.Progressed().Add(progress.Deadline))
	}
	return slices.MinFunc(looks, time.Time.Compare)
}
