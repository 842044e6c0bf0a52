// Package action says what it takes to bring changed config to a workload's pods. Each way has a package under it.
package action

import (
	"context"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/workload"
)

// An Action brings changed config to the pods of the workloads that it handles.
// One that is also a feature.Runner runs for as long as the watcher does.
type Action interface {
	Handles(*workload.View) bool
	// Prepare is pure. It says how a new rollout starts, or why none may, given how the last one stands.
	Prepare(w *workload.View, c Change, last Progress) (Start, gate.Wait)
	// Observe says how the last rollout stands. It changes nothing, and leaves that to the result's Step.
	Observe(context.Context, *workload.View, Bookmark) (Progress, error)
}

// A Set is the actions of an installation, in the order in which they are tried. The last handles every workload.
type Set []Action

// For returns the action of a workload.
func (s Set) For(w *workload.View) Action {
	for _, a := range s[:len(s)-1] {
		if a.Handles(w) {
			return a
		}
	}
	return s[len(s)-1]
}

// A Change is what calls for a rollout.
type Change struct {
	// OnlyFiles is whether all of it is in files that the app can read again.
	OnlyFiles bool
	Now       time.Time
}

// A Start is an action's part in the write that starts a rollout.
type Start struct {
	// InPlace is whether the pod template stays as it is, and Evicts whether restamp replaces the pods itself.
	InPlace, Evicts bool
	Job             api.JobStage
	Reload          *api.Reload
	// Remark ends the sentence of the RolloutStarted Event.
	Remark string
	// LeavesPods says why the pods keep their config in spite of the rollout, if they do.
	LeavesPods string
}

// Mark notes in a new rollout how it is carried out.
func (s Start) Mark(rollout api.Rollout) api.Rollout {
	rollout.InPlace = s.InPlace
	rollout.Evicts = s.Evicts
	rollout.Job = s.Job
	rollout.Reload = s.Reload
	return rollout
}

// Progress is what an action knows of a rollout beyond the workload's status. The zero value leaves all to that.
type Progress struct {
	// Result is empty until the rollout has completed or failed.
	Result api.Result
	// Failure says how it has failed, and Remedy what the owner has to do about a failure.
	Failure, Remedy string
	// Pod names the one that it has failed on, if that is known.
	Pod string
	// Milestone says how far it has got. Each new one gets an Event.
	Milestone string
	// Obstacle is what keeps it from going on, or zero. It gets an Event if it lasts.
	Obstacle advice.Notice
	// Polled is whether it can move on with no event to say so, and Moved whether a step has just moved it.
	Polled, Moved bool
	// Next is when its next step is due, or zero.
	Next time.Time
	// Yields is whether a new rollout may take over from it.
	Yields   bool
	Bookmark Bookmark

	// Step is nil if there is none to take.
	Step Step
	// IfUnchanged is a step that gives the pods whatever the sources have now. It is taken after the comparison,
	// and only if that has found no further change, which would have to pass the gates first.
	IfUnchanged func(context.Context) error
	// Note is what the record has to say of the rollout before any further step, or nil.
	Note *api.Rollout
	// DueAgain goes with a Note. Unless it is zero, it says why the rollout's sources call for another.
	DueAgain advice.Notice
}

// A Step moves a rollout on, and says how it stands then. It may be repeated, and is never taken in a dry run.
type Step func(context.Context) (Progress, error)

// A Bookmark is what one look at a rollout leaves for the next. It is empty after a change of leader.
type Bookmark string
