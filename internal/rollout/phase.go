package rollout

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// Phase is how the workload's pods stand with its template, whoever wrote that, by one look at its status and record.
func Phase(view *workload.View, now time.Time) workload.Phase {
	last := view.Record.LastRollout()
	progress := view.Progress
	if !last.KeepsTemplate() {
		progress = progress.After(last.At)
	}
	starting := Starting(view)
	if starting && (progress.Phase == workload.OnDelete || progress.Phase == workload.Complete) {
		// Whoever replaces its pods, its controller creates the first ones.
		progress.Phase, progress.SelfTimed = workload.Rolling, false
	}
	// One look cannot tell progress from other changes of the status. The watcher can, and records the failure.
	phase := progress.Since(api.Latest(view.SpecWritten, last.At, view.Counts.Written), now)
	switch {
	case last.Result == api.ResultFailed && phase != workload.Complete:
		return workload.Failed
	case phase.Idle(), starting:
		return phase
	case progress.Finished, progress.AllUpdated && last.Result == api.ResultComplete:
		return workload.Complete
	case progress.AllUpdated && last.At.IsZero() && progress.Since(view.SpecWritten, now) == workload.Failed:
		// Its template came up long ago, and it has lost pods since.
		return workload.Complete
	}
	return phase
}

// Starting reports whether the pods have yet to come up on the template, as far as that takes the record to tell.
// To a StatefulSet or DaemonSet, pods that have never been ready look the same as pods that have crashed since.
func Starting(view *workload.View) bool {
	switch {
	case view.Record != nil:
		return view.Record.Starting && awaitsPods(view)
	case view.Kind.RemembersCompletion():
		return false
	default:
		// Nobody has watched it start, so any pod that is old or ready must do as proof.
		return view.Counts.Old+view.Counts.Ready == 0 && awaitsPods(view)
	}
}

// awaitsPods is false once the status shows that the pods are up, or that the controller will start none.
func awaitsPods(view *workload.View) bool {
	progress := view.Progress
	if progress.Phase == workload.Rolling || progress.Phase == workload.Failed || progress.Silent ||
		!view.Counts.Observed {
		return true
	}
	return progress.Unhealthy && view.Unavailable > 0 && view.Counts.Old == 0
}

// Releasing reports whether someone else's template is still replacing pods.
// Old and new ones may then have the same hash.
func Releasing(view *workload.View, now time.Time) bool {
	released := view.SpecWritten.After(view.Record.LastRollout().At)
	return released && !view.Progress.AllUpdated && Phase(view, now) == workload.Rolling
}
