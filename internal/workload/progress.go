package workload

import (
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A Phase is how far a workload's controller has got with its template.
type Phase uint8

// The phases.
const (
	Complete Phase = iota
	Rolling
	Failed
	// Paused replaces no pod until it is resumed.
	Paused
	// Empty has no pod to replace, as far as its status tells.
	Empty
	// OnDelete leaves the pods until someone deletes them.
	OnDelete
)

// Idle reports whether a new template would replace no pod.
func (p Phase) Idle() bool { return p == Paused || p == Empty || p == OnDelete }

// Progress is a workload's status, as kubectl rollout status judges it.
type Progress struct {
	Phase Phase
	// Finished is whether the template is known to have completed once, whatever
	// scaling or a crash has done to the phase since.
	Finished bool
	// AllUpdated is whether every pod has the template, for the kinds whose status cannot tell Finished.
	AllUpdated bool
	// Unhealthy is whether the latest status was short of complete, even if it is about an earlier spec.
	Unhealthy bool
	// Aborted is whether it has Failed because a person or an analysis stopped it.
	Aborted bool
	// Silent is whether it is Empty because its status says nothing that restamp understands.
	Silent bool
	// SelfTimed is whether the controller reports failure itself. If not, it fails after Deadline without progress.
	SelfTimed bool
	Deadline  time.Duration
	// Concluded is when the controller declared completion or failure, if it says.
	Concluded time.Time
}

// After leaves out what the controller concluded before a rollout started. That
// condition stays until the controller has new pods to judge.
func (p Progress) After(started time.Time) Progress {
	// Conditions count whole seconds. Completion can come in the same second, and failure cannot.
	second := started.Truncate(time.Second)
	switch {
	case p.Concluded.IsZero():
	case p.Phase == Failed && !p.Concluded.After(second):
		p.Phase, p.SelfTimed = Rolling, false
	case p.Concluded.Before(second):
		p.Finished, p.SelfTimed = false, false
	}
	return p
}

// Since is the phase of a rollout that last made progress at the given time.
func (p Progress) Since(progressed, now time.Time) Phase {
	if p.Phase == Rolling && !p.SelfTimed && now.Sub(progressed) >= p.Deadline {
		return Failed
	}
	return p.Phase
}

// Unfinished reports whether pods have yet to come up on the template.
func (p Progress) Unfinished() bool {
	return !p.Finished && (p.Phase == Rolling || p.Phase == Failed || p.Phase == Paused)
}

// Phase is how the rollout of the present template stands, whoever started it.
// One that has completed stays complete, whatever becomes of its pods.
func (v *View) Phase(now time.Time) Phase {
	last := v.Record.LastRollout()
	p := v.Progress.After(last.At)
	starting := v.Starting()
	if starting && (p.Phase == OnDelete || p.Phase == Complete) {
		// Whoever replaces its pods, its controller creates the first ones.
		p.Phase, p.SelfTimed = Rolling, false
	}
	// One look cannot tell progress from other changes of the status. The watcher can, and records the failure.
	phase := p.Since(latest(v.SpecWritten, last.At, v.Counts.Written), now)
	switch {
	case last.Result == api.ResultFailed && phase != Complete:
		return Failed
	case phase.Idle(), starting:
		return phase
	case p.Finished, p.AllUpdated && last.Result == api.ResultComplete:
		return Complete
	case p.AllUpdated && last.At.IsZero() && p.Since(v.SpecWritten, now) == Failed:
		return Complete
	}
	return phase
}

// Starting reports whether the pods have yet to come up on the template, as far as that takes the record to tell.
// To a StatefulSet or DaemonSet, pods that have never been ready look the same as pods that have crashed since.
func (v *View) Starting() bool {
	switch {
	case v.Record != nil:
		return v.Record.Starting && v.awaitsPods()
	case v.Kind.RemembersCompletion():
		return false
	default:
		// Nobody has watched it start, so any pod that is old or ready must do as proof.
		return v.Counts.Old+v.Counts.Ready == 0 && v.awaitsPods()
	}
}

// awaitsPods is false once the status shows that the pods are up, or that the controller will start none.
func (v *View) awaitsPods() bool {
	p := v.Progress
	if p.Phase == Rolling || p.Phase == Failed || p.Silent || !v.Counts.Observed {
		return true
	}
	return p.Unhealthy && v.Unavailable > 0 && v.Counts.Old == 0
}

// Releasing reports whether someone else's template is still replacing pods. Old and new ones may then have the same hash.
func (v *View) Releasing(now time.Time) bool {
	return v.Phase(now) == Rolling && !v.Progress.AllUpdated && v.SpecWritten.After(v.Record.LastRollout().At)
}
