package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestHaltNamesTheFailedWorkload(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	flags := ns.oneAtATime("flags").save()
	all := gate.dependents(flags, 2)
	failed, halted := all[0], all[1]
	gate.halt(flags, failed, halted)

	halted.wantOneEvent(corev1.EventTypeWarning, "RolloutHalted", failed.String())
	ns.administrator().awaitLines([]string{"explain", halted.String()}, failed.String())
}

func TestHaltStaysWhenTheFailedOneIsScaledToZero(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install(), ns.gate()
	flags := ns.oneAtATime("flags").save()
	all := gate.dependents(flags, 2)
	failed, halted := all[0], all[1]
	gate.halt(flags, failed, halted)

	failed.edit(replicas(0))
	failed.awaitUnavailable(0)
	ns.wantStarted([]*workload{halted}, 0, "halted")
	restamp.restart()
	ns.wantStarted([]*workload{halted}, 0, "halted")

	gate.open()
	flags.change()
	halted.wantRollouts(1)
	ns.wantNewTemplates(rollouts{failed: 2})
}

func TestFixOfARecreatedDeploymentIsNotReportedAsFailed(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	db := ns.secret("db").save()
	web := gate.workload(deployment, "web", envFrom(db), recreating())
	gate.shutBehind(web)
	db.change()
	gate.awaitStuck(web)
	// Counting the new pod is progress, which would take the controller's verdict back.
	web.awaitHealth("a new pod", func(h health) bool { return h.Status.UpdatedReplicas == 1 && h.Status.AvailableReplicas == 0 })
	web.passDeadline()

	// Until the old pod has gone, the status keeps the condition of the rollout before.
	letGo := web.keepPods()
	gate.open()
	db.change()
	web.awaitRollouts(2)
	web.awaitDeadlineExceeded()
	ns.awaitDecisions(defaultSettle)

	letGo()
	web.wantRollouts(2)
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	web.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed")
}
