package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestHaltKeepsABadValueFromMostDependents(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install(), ns.gate()
	flags := ns.configMap("flags").annotated(maxRolloutsKey, "2").save()
	all := gate.dependents(flags, 20)
	gate.shutBehind(all...)

	flags.with(mainKey, "bad").save()
	reached, spared := ns.wantStarted(all, 2, "source-limit")
	restamp.handOver()
	ns.wantStarted(all, 2, "source-limit")

	for _, w := range reached {
		w.passDeadline()
		w.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "halts the other dependents of "+flags.ref())
	}
	ns.wantStarted(all, 2, "halted")
	restamp.handOver()
	ns.wantStarted(all, 2, "halted")
	spared[0].wantOneEvent(corev1.EventTypeWarning, "RolloutHalted", flags.ref())
	restamp.awaitOldestDue("halted", spared[0].timing().Due)

	gate.open()
	flags.with(mainKey, "mended").save()
	want := totalOfEach(spared, 1)
	maps.Copy(want, totalOfEach(reached, 2))
	// They roll two at a time, so each has a wait of its own.
	for n := range all {
		eventually(t, func() error {
			left := slices.DeleteFunc(slices.Clone(all), func(w *workload) bool { return w.history.latest() >= want[w] })
			if len(left) >= len(all)-n {
				return fmt.Errorf("none of %v has rolled", left)
			}
			return nil
		})
	}
	ns.wantRollouts(want)
	for _, w := range all {
		must(t, w.recorded(flags))
		w.awaitReadyPods()
	}
}

func TestHaltEndsWhenTheFailedOneRecovers(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	flags := ns.configMap("flags").annotated(maxRolloutsKey, "2").save()
	all := gate.dependents(flags, 4)
	gate.shutBehind(all...)

	flags.change()
	started, waiting := ns.wantStarted(all, 2, "source-limit")
	failed, sound := started[0], started[1]
	failed.passDeadline()

	// A place is free now, but one failure halts them all. Neither a write of
	// the same content nor a restart of the failed one is a mend.
	gate.free(sound)
	sound.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	flags.touch()
	ns.wantStarted(waiting, 0, "halted")
	failed.edit(podAnnotation("kubectl.kubernetes.io/restartedAt", "now"))
	ns.wantStarted(waiting, 0, "halted")

	gate.open()
	gate.free(failed)
	ns.wantRollouts(totalOfEach(waiting, 1))
}

func TestHaltHoldsForASecondBadValue(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	flags := ns.configMap("flags").annotated(maxRolloutsKey, "1").save()
	all := gate.dependents(flags, 3)
	gate.shutBehind(all...)

	flags.change()
	started, waiting := ns.wantStarted(all, 1, "source-limit")
	started[0].passDeadline()
	ns.wantStarted(waiting, 0, "halted")

	flags.change()
	started[0].awaitRollouts(2)
	ns.wantStarted(waiting, 0, "source-limit")
}

func TestHaltForKindsWithoutADeadline(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install(), ns.gate()
	var all []*workload
	var sources []*source
	for _, kind := range []workloadKind{statefulSet, daemonSet} {
		s := ns.configMap(kind.name()).annotated(maxRolloutsKey, "1").save()
		sources = append(sources, s)
		all = append(all, gate.workload(kind, s.name+"-a", envFrom(s)), gate.workload(kind, s.name+"-b", envFrom(s)))
	}
	gate.shutBehind(all...)
	for _, s := range sources {
		s.change()
	}
	stuck, waiting := ns.wantStarted(all, len(sources), "source-limit")

	restamp.whileDown(func() {
		for _, w := range stuck {
			w.expireDeadline()
		}
	})
	ns.wantStarted(waiting, 0, "halted")
	restamp.awaitSample(0, "restamp_rollouts_in_flight")

	gate.open()
	for _, w := range stuck {
		gate.free(w)
	}
	ns.wantRollouts(totalOfEach(all, 1))
}
