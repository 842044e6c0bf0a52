package faults

import (
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (l *ledger) enterCronJob(cronJob *batchv1.CronJob) {
	isNew := l.workloads[cronJob.Name] == nil
	l.enterWorkload(cronJob.ObjectMeta, cronJob.Spec.JobTemplate.Spec.Template, byJob, 0)
	if isNew {
		// It owes no run for the content that was there before it.
		l.workloads[cronJob.Name].delivered = l.revision
	}
}

// lacksJob reports whether the last Job to succeed lacked the present content.
func (l *ledger) lacksJob(w *account) bool {
	for name := range w.uses {
		if l.differs(w, name, l.sources[name].at(w.delivered)) {
			return true
		}
	}
	return false
}

// enterJob takes a Job that has opted in, or one that restamp has created. Each rollout may have one of those.
func (l *ledger) enterJob(job *batchv1.Job) {
	owner := metav1.GetControllerOf(job)
	if owner == nil {
		l.enterWorkload(job.ObjectMeta, job.Spec.Template, byJob, 0)
		return
	}
	if l.jobs[job.UID] {
		return
	}
	l.jobs[job.UID] = true
	l.page.jobs++
	if w := l.workloads[owner.Name]; w.jobsOwed > 0 {
		w.jobsOwed--
	} else {
		l.noteExtra(w, extra{byRestamp: true, detail: "the Job " + job.Name + " belongs to no rollout"})
	}
}
