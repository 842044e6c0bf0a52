// Package job runs the Job for a change: from a CronJob's template, or as a copy of a Job.
// A Job that has opted in is never deleted, so no crash can lose it.
package job

import (
	"context"
	"encoding/json"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// Action is for a Job or CronJob.
type Action struct{ Client kubernetes.Interface }

// Handles implements action.Action.
func (Action) Handles(w *workload.View) bool { return w.Kind.RunsJobs() }

// Prepare implements action.Action. The record follows one Job at a time, so the last must have started.
func (Action) Prepare(w *workload.View, _ action.Change, last action.Progress) (action.Start, gate.Wait) {
	start := action.Start{InPlace: true, Job: api.JobWanted, Remark: ", so a Job runs"}
	if w.Busy || w.Progress.Phase == workload.Rolling && !last.Yields {
		return start, gate.Wait{Reason: api.WaitJob}
	}
	return start, gate.Wait{}
}

// Observe implements action.Action.
func (a Action) Observe(ctx context.Context, w *workload.View, bookmark action.Bookmark) (action.Progress, error) {
	last := w.Record.LastRollout()
	if last.Job == "" || last.Result != "" {
		return action.Progress{}, nil
	}
	current, err := live.Confirm(ctx, a.Client, w)
	if err != nil {
		return action.Progress{}, err
	}
	r := &run{client: a.Client, workload: w, owner: current.JSON, name: w.JobName(last), rollout: last}
	if w.Kind.IsCronJob() {
		if err := json.Unmarshal(current.JSON, &r.cronJob); err != nil {
			return action.Progress{}, err
		}
	}
	if last.Job == api.JobWanted {
		return action.Progress{Step: r.create}, nil
	}
	return r.follow(ctx, bookmark)
}

// A run is the Job of one rollout.
type run struct {
	client   kubernetes.Interface
	workload *workload.View
	// owner is the live JSON of the workload, and cronJob is zero unless that is one.
	owner   []byte
	cronJob batchv1.CronJob
	name    string
	rollout api.Rollout
}
