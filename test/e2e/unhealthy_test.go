package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestUnhealthyDependentKeepsNoHealthyOneWaiting(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	for name, fails := range map[string]bool{"while it rolls": false, "once it has failed": true} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			restamp, gate := ns.privateRelease().install(), ns.gate()
			flags := ns.oneAtATime("flags").save()
			broken := gate.workload(deployment, "broken", envFrom(flags))
			// The holds let the broken one go first.
			held := annotation(holdKey, "true")
			early, late := ns.deployment("early", envFrom(flags), held).create(), ns.deployment("late", envFrom(flags), held).create()
			gate.shutBehind(broken, early, late)
			broken.breakPod()

			flags.change()
			gate.awaitStuck(broken)
			if fails {
				broken.passDeadline()
				wantNoText(t, strings.Join(broken.events(corev1.EventTypeWarning, "RolloutFailed"), "\n"), "halts the other dependents")
			}
			early.edit(noAnnotation(holdKey))
			early.wantRollouts(1)

			restamp.restart()
			late.edit(noAnnotation(holdKey))
			late.wantRollouts(1)
			ns.wantNewTemplates(rollouts{broken: 1, early: 1})
		})
	}
}

func TestUnhealthyDependentThatGetsWorseHaltsTheOthers(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	flags := ns.oneAtATime("flags").save()
	// Recreate takes its one available pod away too.
	worse := gate.workload(deployment, "worse", envFrom(flags), replicas(2), recreating())
	healthy := ns.deployment("healthy", envFrom(flags), annotation(holdKey, "true")).create()
	gate.shutBehind(worse, healthy)
	worse.breakPod()

	flags.change()
	gate.awaitStuck(worse)
	worse.awaitUnavailable(2)
	worse.passDeadline()
	healthy.edit(noAnnotation(holdKey))
	healthy.wantWaiting("halted")
	healthy.wantOneEvent(corev1.EventTypeWarning, "RolloutHalted", worse.String())
}

func TestUnhealthyDependentHaltsNobodyWhoeverStartsItsRollout(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate, flags, held := ns.gate(), ns.oneAtATime("flags").save(), annotation(holdKey, "true")
	broken := gate.workload(deployment, "broken", envFrom(flags), held)
	healthy := ns.deployment("healthy", envFrom(flags), held).create()
	gate.shutBehind(broken, healthy)
	broken.breakPod()

	flags.change()
	broken.wantWaiting("hold")
	ns.administrator().ask("roll", broken.String())
	gate.awaitStuck(broken)
	broken.passDeadline()
	healthy.edit(noAnnotation(holdKey))
	healthy.wantRollouts(1)
}
