package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func (w *workload) awaitResult(want string) {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error {
		if got := w.timing().Rollout.Result; got != want {
			return fmt.Errorf("the rollout of %v has the result %q, want %q", w, got, want)
		}
		return nil
	})
}

// completeRollouts changes the source, and returns when restamp has seen each dependent complete.
func (ns *namespace) completeRollouts(s *source, dependents ...*workload) {
	ns.t.Helper()
	for _, w := range dependents {
		w.awaitUnavailable(0)
	}
	ns.wantRolledBy(s, dependents...)
	for _, w := range dependents {
		w.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	}
	ns.awaitDecisions(defaultSettle)
}

// The status of the other kinds shows by itself that a rollout has completed once.
func TestCompletionIsRecordedOnlyForADaemonSet(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web, store := ns.deployment("web", envFrom(db)).create(), ns.workload(statefulSet, "store", envFrom(db)).create()
	agent := ns.workload(daemonSet, "agent", envFrom(db)).create()

	ns.completeRollouts(db, web, store, agent)
	agent.awaitResult("complete")
	web.awaitResult("")
	store.awaitResult("")
	ns.wantRollouts(rollouts{web: 1, store: 1, agent: 1})
}

func TestFailureIsRecordedForEveryKind(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install(), ns.gate()
	db := ns.secret("db").save()
	web, store, agent := gate.workload(deployment, "web", envFrom(db)), gate.workload(statefulSet, "store", envFrom(db)), gate.workload(daemonSet, "agent", envFrom(db))
	all := []*workload{web, store, agent}
	gate.shutBehind(all...)
	db.change()
	ns.wantNewTemplates(totalOfEach(all, 1))

	web.passDeadline()
	web.awaitResult("failed")
	restamp.whileDown(func() {
		store.expireDeadline()
		agent.expireDeadline()
	})
	for _, w := range all {
		w.awaitResult("failed")
		w.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed")
	}
	ns.wantNewTemplates(totalOfEach(all, 1))
}

func TestFinishedDaemonSetsKeepToTheLimitAfterLosingAPod(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install(), ns.gate()
	flags := ns.oneAtATime("flags").save()
	var all []*workload
	for i := range 5 {
		all = append(all, gate.workload(daemonSet, fmt.Sprint("agent-", i), envFrom(flags)))
	}
	ns.completeRollouts(flags, all...)
	gate.shutBehind(all...)
	for _, w := range all {
		w.breakPod()
	}

	restamp.restart()
	flags.with(mainKey, "bad").save()
	ns.wantStarted(all, 1, "source-limit")
}

func TestStatusKeepsAFinishedDaemonSetFinished(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	agent := ns.workload(daemonSet, "agent", envFrom(db)).create()
	ns.completeRollouts(db, agent)
	agent.breakPod()
	restamp.whileDown(agent.expireDeadline)
	agent.wantRollouts(1)

	status := ns.administrator().ask("status")
	wantText(t, status, agent.String())
	wantNoText(t, status, "failed", "rolling")
}
