package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (ns *namespace) refuseJobs() (lift func()) {
	ns.t.Helper()
	suite.stripped.Store(ns.private.User(), true)
	return ns.refuse("count/jobs.batch", "create", "job", "probe", "--image=app")
}

// awaitStarts waits until restamp has started that many rollouts in all.
func (r *runner) awaitStarts(want int) {
	r.ns.t.Helper()
	eventually(r.ns.t, func() error {
		if got := r.events(corev1.EventTypeNormal, "RolloutStarted"); len(got) != want {
			return fmt.Errorf("%v has the Events %q, want %d", r, got, want)
		}
		return nil
	})
}

func TestJobThatAQuotaRefusesIsNamedAndFails(t *testing.T) {
	t.Parallel()
	for _, kind := range []workloadKind{cronJob, job} {
		t.Run(string(kind), func(t *testing.T) {
			ns := newNamespaceWith(t, jobs)
			admin, config := ns.administrator(), ns.configMap("config").save()
			task := ns.runner(kind, "task", envFrom(config), runOnChange())
			admin.wantWait(0, []string{task.String()})
			lift := ns.refuseJobs()

			config.change()
			task.wantOneEvent(corev1.EventTypeWarning, "JobRefused", "exceeded quota")
			admin.awaitLines([]string{"status", task.String()}, "rolling", "has yet to create")
			config.change()
			task.awaitStarts(2)

			task.expireDeadline()
			task.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "exceeded quota")
			admin.wantWait(1, []string{task.String()}, "could not be created")

			lift()
			task.edit(noAnnotation(deadlineKey))
			config.change()
			admin.wantWait(0, []string{task.String()})
			task.wantJobs(1)
		})
	}
}

// noteScheduledRun writes the times that the controller would for a run on the schedule.
func (r *runner) noteScheduledRun(fields ...string) {
	t := r.ns.t
	t.Helper()
	status := map[string]metav1.Time{}
	for _, field := range fields {
		status[field] = metav1.Now()
	}
	patch := toJSON(t, map[string]any{"status": status})
	r.ns.kubectl("patch", r.String(), "--subresource=status", "--type=merge", "--patch", string(patch))
}

func TestScheduledRunHidesNoFailureOfRestampsJob(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	g.setShut(true)
	report := ns.runner(cronJob, "report", envFrom(config), runOnChange(), gated)
	report.patchSpec(`{"failedJobsHistoryLimit":0}`)
	config.change()
	g.awaitStuck(report.workload)

	report.noteScheduledRun("lastScheduleTime", "lastSuccessfulTime")
	own := admin.lastJob(report)
	ns.kubectl("patch", "job", own, "--patch", `{"spec":{"activeDeadlineSeconds":1}}`)
	report.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", own+" has failed")
}

func TestJobThatAScheduledRunReplacesHasNotFailed(t *testing.T) {
	ns := newNamespaceWith(t, jobs)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	g.setShut(true)
	report := ns.runner(cronJob, "report", envFrom(config), runOnChange(), gated)
	report.patchSpec(`{"concurrencyPolicy":"Replace"}`)
	config.change()
	g.awaitStuck(report.workload)
	own := admin.lastJob(report)

	report.patchSpec(`{"schedule":"* * * * *"}`)
	eventually(t, func() error {
		if active := ns.kubectl("get", report.String(), "--output=jsonpath={.status.active[*].name}"); active == own || active == "" {
			return fmt.Errorf("the active Jobs are %q", active)
		}
		return nil
	})
	report.patchSpec(`{"suspend":true}`)
	// A new leader looks at once, and the witness shows that it has.
	ns.private.restart()
	ns.awaitDecisions(defaultSettle)
	admin.awaitState(report.workload, "rolling")

	g.free(report.workload)
	report.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
}
