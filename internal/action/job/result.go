package job

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
)

// follow looks at the Job, which no watch of restamp's keeps.
// The bookmark is a resourceVersion at which the Job still existed.
func (r *run) follow(ctx context.Context, bookmark action.Bookmark) (action.Progress, error) {
	found, err := r.client.BatchV1().Jobs(r.workload.Namespace).List(ctx, r.byName())
	if err != nil {
		return action.Progress{}, fmt.Errorf("reading the Job %s: %w", r.name, err)
	}
	if len(found.Items) == 0 {
		progress := r.gone(r.asDeleted(ctx, bookmark))
		progress.Bookmark = bookmark
		return progress, nil
	}

	job := &found.Items[0]
	bookmark = action.Bookmark(found.ResourceVersion)
	if metav1.HasAnnotation(job.ObjectMeta, api.UnstartedAnnotation) {
		return action.Progress{Polled: true, Bookmark: bookmark, Step: r.starting(job, bookmark)}, nil
	}
	progress := r.started(job, time.Now())
	progress.Bookmark = bookmark
	return progress, nil
}

func (r *run) byName() metav1.ListOptions {
	return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, r.name).String()}
}

func running() action.Progress   { return action.Progress{Polled: true, Yields: true} }
func succeeded() action.Progress { return action.Progress{Result: api.ResultComplete} }

func (r *run) failed(how string) action.Progress {
	return action.Progress{Result: api.ResultFailed, Failure: "has failed: the Job " + r.name + " " + how}
}

func (r *run) started(job *batchv1.Job, now time.Time) action.Progress {
	status := job.Status
	podless := status.StartTime != nil && status.Active+status.Succeeded+status.Failed == 0
	switch {
	case has(job, batchv1.JobComplete):
		return succeeded()
	case has(job, batchv1.JobFailed):
		return r.failed("has failed")
	case podless && !ptr.Deref(job.Spec.Suspend, false) && now.Sub(status.StartTime.Time) >= r.workload.Progress.Deadline:
		return r.failed("has had no pod by the deadline; if a quota or a policy refuses one, its FailedCreate Events say so")
	}
	return running()
}

func has(job *batchv1.Job, condition batchv1.JobConditionType) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return c.Type == condition && c.Status == corev1.ConditionTrue
	})
}

// asDeleted returns the Job's last state, since a history limit can remove it between two looks.
// It is nil if the API server no longer has the events since the bookmark.
func (r *run) asDeleted(ctx context.Context, bookmark action.Bookmark) *batchv1.Job {
	if bookmark == "" {
		return nil
	}
	// The deletion has happened, so this only has to outlast the lag of the API server's cache.
	const seconds = 5
	options := r.byName()
	options.ResourceVersion = string(bookmark)
	options.TimeoutSeconds = new(int64(seconds))
	events, err := r.client.BatchV1().Jobs(r.workload.Namespace).Watch(ctx, options)
	if err != nil {
		return nil
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		if job, ok := event.Object.(*batchv1.Job); ok && event.Type == watch.Deleted {
			return job
		}
	}
	return nil
}

// gone judges a Job that no longer exists by its last state, or without one by what only it can have caused.
func (r *run) gone(last *batchv1.Job) action.Progress {
	spec, status := r.cronJob.Spec, r.cronJob.Status
	sinceStart := func(t *metav1.Time) bool { return t != nil && !t.Time.Before(r.rollout.At.Truncate(time.Second)) }
	scheduledSince := sinceStart(status.LastScheduleTime)
	succeededSince := sinceStart(status.LastSuccessfulTime)

	switch {
	case last != nil && has(last, batchv1.JobComplete):
		return succeeded()
	case last != nil && has(last, batchv1.JobFailed):
		return r.failed("has failed")
	case r.isActive():
		// The CronJob's status has yet to say what became of it.
		return running()
	case spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent && scheduledSince:
		// A scheduled run has taken its place, and has the new config too.
		if succeededSince {
			return succeeded()
		}
		if len(status.Active) > 0 {
			return running()
		}
		return r.failed("was replaced by a scheduled run, which has failed")
	case last != nil:
		return r.failed("was deleted before it ended")
	}

	// An earlier run may have ended beside it, but then a failure of its own would still be in the history.
	mayOverlap := spec.ConcurrencyPolicy == batchv1.AllowConcurrent && status.LastScheduleTime != nil
	keepsFailures := ptr.Deref(spec.FailedJobsHistoryLimit, 1) > 0
	if succeededSince && !scheduledSince && (!mayOverlap || keepsFailures) {
		return succeeded()
	}
	return r.failed("was deleted before restamp saw its result")
}
