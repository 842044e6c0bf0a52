package watcher

import (
	"cmp"
	"context"
	"time"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// advance has the workload's action look at the last rollout, and take at most one step.
func (r *reconciler) advance(ctx context.Context) (action.Progress, error) {
	w := r.workload.View
	if w.Enrolment != workload.In {
		return action.Progress{}, nil
	}
	progress, err := r.Actions.For(w).Observe(ctx, w, r.state.bookmark)
	if err == nil && progress.Step != nil && r.mayAct() {
		progress, err = progress.Step(ctx)
	}
	if err != nil {
		return action.Progress{}, err
	}

	r.state.bookmark = progress.Bookmark
	if progress.Moved {
		r.state.pollInterval, r.polls = 0, false
	}
	if progress.Polled {
		r.poll()
	}
	r.requeueAt(progress.Next)
	return progress, nil
}

// advanceIfUnchanged takes the step that has had to wait for the comparison.
func (r *reconciler) advanceIfUnchanged(ctx context.Context, progress action.Progress, p *plan) error {
	if progress.IfUnchanged == nil {
		return nil
	}
	if len(p.Causes) > 0 || p.Reason == decide.Blocked || !r.mayAct() {
		// The action is not to blame for the time that this takes.
		r.state.bookmark = ""
		return nil
	}
	if err := progress.IfUnchanged(ctx); err != nil {
		return err
	}
	r.state.pollInterval = 0
	return nil
}

// mayAct is false in a dry run, except for a rollout that restamp roll has started in spite of this very one.
func (r *reconciler) mayAct() bool {
	last := r.workload.Record.LastRollout()
	return !r.DryRun || last.Forced && last.At.After(r.leading)
}

// note stores an action's step in the record. It returns ErrOutdated once it has.
func (r *reconciler) note(ctx context.Context, progress action.Progress) error {
	record := *r.workload.Record
	record.Rollout = progress.Note
	dueAgain := progress.DueAgain != advice.Notice{}
	if dueAgain {
		record.Due = api.Instant(time.Now())
		record.DueFor = progress.Note.For
	}
	d := decide.Decision{Outcome: decide.Record, Reason: decide.WaitMoved, Hash: r.workload.Hash, Record: &record}
	_, err := r.patch(ctx, &plan{Decision: d}, forReal)
	if err == nil && dueAgain {
		r.warn(progress.DueAgain)
	}
	return cmp.Or(err, live.ErrOutdated)
}
