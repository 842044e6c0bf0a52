package watcher

import (
	"cmp"
	"context"

	"github.com/restamp/restamp/internal/action"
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
	return progress, nil
}

// mayAct is false in a dry run, except for a rollout that restamp roll has started in spite of this very one.
func (r *reconciler) mayAct() bool {
	last := r.workload.Record.LastRollout()
	return !r.DryRun || last.Forced && last.At.After(r.leading)
}

// note stores an action's step in the record. It returns ErrOutdated once it has.
func (r *reconciler) note(ctx context.Context, rollout *api.Rollout) error {
	record := *r.workload.Record
	record.Rollout = rollout
	d := decide.Decision{Outcome: decide.Record, Reason: decide.WaitMoved, Hash: r.workload.Hash, Record: &record}
	_, err := r.patch(ctx, &plan{Decision: d}, forReal)
	return cmp.Or(err, live.ErrOutdated)
}
