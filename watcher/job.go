package watcher

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/job"
)

// followJob takes the next step of the Job that the record calls for.
func (r *reconciler) followJob(ctx context.Context) error {
	w := r.workload
	last := w.Record.LastRollout()
	if !w.Kind.RunsJobs() || last.Job == "" || last.Result != "" || w.Enrolment != workload.In {
		return nil
	}
	live, err := r.cache.Live(ctx, w)
	if err != nil {
		return err
	} else if !live.Same {
		return cache.ErrOutdated
	}
	run := &job.Run{Client: r.Client, Workload: w.View, Owner: live.JSON, Name: w.JobName(last), Since: last.At}
	if last.Job == api.JobWanted {
		return r.createJob(ctx, run)
	}

	state, err := run.Follow(ctx)
	switch {
	case apierrors.IsConflict(err):
		return cache.ErrOutdated
	case state == job.Succeeded:
		w.View = w.WithPhase(workload.Complete)
	case state == job.Failed:
		w.View = w.WithPhase(workload.Failed)
	default:
		// The watch does not keep the Jobs that restamp creates.
		r.jobUnstarted = state == job.Unstarted
		r.recheck()
	}
	return err
}

// createJob returns ErrOutdated once the record says that the Job exists.
func (r *reconciler) createJob(ctx context.Context, run *job.Run) error {
	if err := run.Create(ctx); err != nil {
		return err
	}
	w := r.workload
	record, rollout := *w.Record, *w.Record.Rollout
	record.Rollout, rollout.Job = &rollout, api.JobCreated
	if _, err := r.patch(ctx, &plan{Decision: decide.Decision{Outcome: decide.Record, Reason: decide.WaitMoved, Hash: w.Hash, Record: &record}}, forReal); err != nil {
		return err
	}
	return cache.ErrOutdated
}
