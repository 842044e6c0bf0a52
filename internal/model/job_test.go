package model

import (
	"net/http"
	"path"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/restamp/restamp/internal/api"
)

// A runner is a CronJob that forbids concurrent runs, and is never due on its schedule.
type runner struct {
	app
	jobs map[string]*batchv1.Job
	// rollouts are the starts of those that its record has had.
	rollouts map[int64]bool
	// statusFails keeps its first Job from starting, so that only the record tells of that run.
	statusFails bool
}

func (w *world) createRunner(source int, statusFails bool) {
	r := &runner{app: app{name: "runner", kind: cronJob}, jobs: map[string]*batchv1.Job{}, rollouts: map[int64]bool{}}
	r.uses[source], r.statusFails = optional, statusFails
	r.written.uses = r.uses
	r.committed = func() {
		if last := recordOf(r.stored).LastRollout(); !last.At.IsZero() && !r.rollouts[last.At.UnixNano()] {
			w.checkJobsHaveEnded()
			r.rollouts[last.At.UnixNano()] = true
		}
	}
	w.runner = r

	next := w.render(&r.app)
	next.Annotations[api.OnChangeAnnotation] = "run"
	next.Spec.JobTemplate.Spec.Template, next.Spec.Template = next.Spec.Template, corev1.PodTemplateSpec{}
	next.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
	w.update(&r.app, nil, next, author)
}

// checkJobsHaveEnded judges the start of a rollout. The record follows one Job, so it would lose track of an earlier one.
func (w *world) checkJobsHaveEnded() {
	r := w.runner
	if len(r.jobs) < len(r.rollouts) {
		w.failf("%s rolls before its last rollout has a Job", r.name)
	}
	for name, job := range r.jobs {
		if !hasEnded(job) {
			w.failf("%s rolls before the Job %s has ended", r.name, name)
		}
	}
}

func hasEnded(job *batchv1.Job) bool  { return len(job.Status.Conditions) > 0 }
func isRunning(job *batchv1.Job) bool { return !*job.Spec.Suspend && !hasEnded(job) }

// serveJobs answers the requests for Jobs, and for the CronJob's status.
func (w *world) serveJobs(request *http.Request, body []byte) *http.Response {
	r, name := w.runner, path.Base(request.URL.Path)
	switch {
	case name == "status" && r.statusFails:
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	case name == "status":
		next := fromJSON[object](must(jsonpatch.MergePatch(toJSON(r.stored), body)))
		if next.ResourceVersion != r.stored.ResourceVersion {
			return failure(http.StatusConflict, metav1.StatusReasonConflict)
		}
		w.setStatus(&r.app, next.Status)
		return reply(http.StatusOK, batchv1.CronJob{})
	case request.Method == http.MethodPost:
		job := fromJSON[batchv1.Job](body)
		if r.jobs[job.Name] != nil {
			return failure(http.StatusConflict, metav1.StatusReasonAlreadyExists)
		}
		r.jobs[job.Name] = job
		if w.mishap == replyLost {
			w.mishap = ""
			return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
		}
		return reply(http.StatusCreated, job)
	case request.Method == http.MethodPatch:
		for other, job := range r.jobs {
			if other != name && isRunning(job) {
				w.failf("the Job %s starts beside %s", name, other)
			}
		}
		r.jobs[name] = fromJSON[batchv1.Job](must(jsonpatch.MergePatch(toJSON(r.jobs[name]), body)))
		return reply(http.StatusOK, r.jobs[name])
	}

	var list batchv1.JobList
	selector := must(fields.ParseSelector(request.URL.Query().Get("fieldSelector")))
	for name, job := range r.jobs {
		if selector.Matches(fields.Set{metav1.ObjectNameField: name}) {
			list.Items = append(list.Items, *job)
		}
	}
	return reply(http.StatusOK, list)
}

func isForJobs(request *http.Request) bool {
	return strings.Contains(request.URL.Path, "/jobs") || path.Base(request.URL.Path) == "status"
}

// finishJobs has the running Job succeed, or lets the first one start.
func (w *world) finishJobs() {
	r := w.runner
	if r == nil {
		return
	}
	r.statusFails = false
	for _, job := range r.jobs {
		if isRunning(job) {
			job.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}}
			w.setStatus(&r.app, status{})
		}
	}
}

// checkRunnerAtRest wants one Job to have run for each rollout.
func (w *world) checkRunnerAtRest() {
	r := w.runner
	if r == nil {
		return
	}
	w.checkRecordIsCurrent(&r.app)
	if len(r.jobs) != len(r.rollouts) {
		w.failf("%s has had %d Jobs for %d rollouts", r.name, len(r.jobs), len(r.rollouts))
	}
	for name, job := range r.jobs {
		if !hasEnded(job) {
			w.failf("the Job %s has not run", name)
		}
	}
}
