package job

import (
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

func epoch() time.Time { return time.Unix(1000, 0) }

func ended(how batchv1.JobConditionType) *batchv1.Job {
	condition := batchv1.JobCondition{Type: how, Status: corev1.ConditionTrue}
	return &batchv1.Job{Status: batchv1.JobStatus{Conditions: []batchv1.JobCondition{condition}}}
}

// summary is "running", "complete", or how the Job has failed.
func summary(p action.Progress) string {
	if p.Polled {
		return "running"
	}
	if p.Result == api.ResultComplete {
		return "complete"
	}
	return strings.TrimPrefix(p.Failure, "has failed: the Job own ")
}

func TestResultOfAJobThatIsGone(t *testing.T) {
	const unseen, replaced = "was deleted before restamp saw its result", "was replaced by a scheduled run, which has failed"
	before, after := &metav1.Time{Time: epoch().Add(-time.Hour)}, &metav1.Time{Time: epoch().Add(time.Minute)}
	for name, tc := range map[string]struct {
		last                 *batchv1.Job
		policy               batchv1.ConcurrencyPolicy
		scheduled, succeeded *metav1.Time
		active               string
		forgetsFailures      bool
		want                 string
	}{
		"it succeeded":                     {last: ended(batchv1.JobComplete), scheduled: after, want: "complete"},
		"it failed, and another succeeded": {last: ended(batchv1.JobFailed), scheduled: after, succeeded: after, want: "has failed"},
		"someone deleted it":               {last: &batchv1.Job{}, succeeded: after, want: "was deleted before it ended"},
		"the status has yet to say":        {active: "own", want: "running"},
		"only it can have succeeded":       {scheduled: before, succeeded: after, want: "complete"},
		"a scheduled run may have":         {scheduled: after, succeeded: after, want: unseen},
		"an earlier run may have":          {policy: batchv1.AllowConcurrent, forgetsFailures: true, scheduled: before, succeeded: after, want: unseen},
		"nothing has succeeded since":      {succeeded: before, want: unseen},
		"its replacement runs":             {last: &batchv1.Job{}, policy: batchv1.ReplaceConcurrent, scheduled: after, active: "other", want: "running"},
		"its replacement has succeeded":    {policy: batchv1.ReplaceConcurrent, scheduled: after, succeeded: after, want: "complete"},
		"its replacement has failed":       {policy: batchv1.ReplaceConcurrent, scheduled: after, succeeded: before, want: replaced},
		"it failed before any replaced it": {last: ended(batchv1.JobFailed), policy: batchv1.ReplaceConcurrent, scheduled: after, succeeded: after, want: "has failed"},
	} {
		r := &run{name: "own", rollout: api.Rollout{At: epoch()}}
		r.cronJob.Spec.ConcurrencyPolicy = tc.policy
		r.cronJob.Status = batchv1.CronJobStatus{LastScheduleTime: tc.scheduled, LastSuccessfulTime: tc.succeeded}
		if tc.active != "" {
			r.cronJob.Status.Active = []corev1.ObjectReference{{Name: tc.active}}
		}
		if tc.forgetsFailures {
			r.cronJob.Spec.FailedJobsHistoryLimit = new(int32(0))
		}
		if got := summary(r.gone(tc.last)); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestJobWithoutAPodFailsAtTheDeadline(t *testing.T) {
	r := &run{name: "own", workload: &workload.View{Progress: workload.Progress{Deadline: time.Minute}}}
	for name, tc := range map[string]struct {
		age       time.Duration
		active    int32
		suspended bool
		want      string
	}{
		"before it":       {age: time.Second, want: "running"},
		"at it":           {age: time.Minute, want: "has had no pod"},
		"with a pod":      {age: time.Hour, active: 1, want: "running"},
		"held by a queue": {age: time.Hour, suspended: true, want: "running"},
	} {
		job := &batchv1.Job{
			Spec:   batchv1.JobSpec{Suspend: &tc.suspended},
			Status: batchv1.JobStatus{StartTime: &metav1.Time{Time: epoch()}, Active: tc.active},
		}
		if got := summary(r.started(job, epoch().Add(tc.age))); !strings.HasPrefix(got, tc.want) {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
