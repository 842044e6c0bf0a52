package workload

import (
	"time"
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
