package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// wantLongWaitReported asserts that the wait gets one Event, and no other when the source is written again.
func (w *workload) wantLongWaitReported(s *source, parts ...string) {
	w.ns.t.Helper()
	w.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", parts...)
	s.touch()
	w.ns.wantNewTemplates(rollouts{w: 0})
	w.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", parts...)
}

// One test has both waits, so that they share the half minute before the Event.
func TestLongWaitUnderALimitGetsOneEvent(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	ns.privateRelease().install("--max-rollouts=1")
	gate := ns.gate()
	flags, db := ns.oneAtATime("flags").save(), ns.secret("db").save()
	limited, queued := gate.dependents(flags, 2), gate.dependents(db, 1)[0]
	gate.shutBehind(limited[0], limited[1], queued)

	flags.change()
	_, waiting := ns.wantStarted(limited, 1, "source-limit")
	db.change()
	queued.wantWaiting("slot")

	queued.wantLongWaitReported(db, "--max-rollouts")
	waiting[0].wantLongWaitReported(flags)
}

func TestLongWaitForAListingGetsOneEvent(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	outage := &listingOutage{kind: daemonSet}
	outage.on.Store(true)
	ns.privateRelease().installBehind(outage.intercept)
	flags := ns.oneAtATime("flags").save()
	web := ns.deployment("web", envFrom(flags)).create()
	web.awaitUnavailable(0)

	flags.change()
	web.wantWaiting("listing")
	web.wantLongWaitReported(flags)
}
