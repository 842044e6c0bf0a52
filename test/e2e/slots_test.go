package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// stuckAtOnce is the value by which every rollout that is under way counts as stuck.
const stuckAtOnce = "stuckAfter=0"

func TestSlotsBoundRolloutsAcrossAFailover(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install("--max-rollouts=2"), ns.gate()
	db := ns.secret("db").save()
	all := gate.dependents(db, 5)
	gate.shutBehind(all...)

	db.change()
	first, waiting := ns.wantStarted(all, 2, "slot")
	restamp.handOver()
	ns.wantStarted(all, 2, "slot")
	restamp.awaitSample(2, "restamp_rollouts_in_flight")
	restamp.awaitOldestDue("slot", waiting[0].timing().Due)

	gate.free(first[0])
	first[0].wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", db.ref())
	third, waiting := ns.wantStarted(waiting, 1, "slot")

	// Pods that never become ready keep a slot no longer than their deadline.
	first[1].passDeadline()
	fourth, _ := ns.wantStarted(waiting, 1, "slot")

	stuck := slices.Concat(first[1:], third, fourth)
	for _, w := range stuck {
		gate.awaitStuck(w)
	}
	gate.open()
	for _, w := range stuck {
		gate.free(w)
	}
	ns.wantRollouts(totalOfEach(all, 1))
	restamp.awaitSample(0, "restamp_rollouts_in_flight")
}

func TestSlotsAreSharedBetweenNamespaces(t *testing.T) {
	defaultProfileOnly(t)
	busy := newNamespace(t)
	restamp := busy.privateRelease()
	spare, quiet := restamp.neighbour(), restamp.neighbour()
	options := restamp.options(listed("namespaces", busy, spare, quiet))
	options.Set = []string{"maxRollouts=1", stuckAtOnce}
	restamp.deploy(options).start()

	busyGate, spareGate, quietGate := busy.gate(), spare.gate(), quiet.gate()
	db, token, flags := busy.secret("db").save(), spare.secret("token").save(), quiet.configMap("flags").save()
	many, extra, lone := busyGate.dependents(db, 3), spareGate.dependents(token, 1)[0], quietGate.dependents(flags, 1)[0]
	busyGate.shutBehind(many...)
	spareGate.shutBehind(extra)
	quietGate.shutBehind(lone)

	db.change()
	started, waiting := busy.wantStarted(many, 1, "slot")
	token.change()
	spareGate.awaitStuck(extra)
	// Twice the limit is in flight, so even a namespace without a slot waits.
	flags.change()
	lone.wantWaiting("slot")

	// It came last, and goes next.
	spareGate.free(extra)
	lone.awaitRollouts(1)
	busy.wantStarted(waiting, 0, "slot")
	busyGate.free(started[0])
	busy.wantStarted(waiting, 1, "slot")
}

func TestSlotsAreNotForIdleWorkloadsOrFixes(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease().install("--max-rollouts=1"), ns.gate()
	db, flags, other := ns.secret("db").save(), ns.configMap("flags").save(), ns.configMap("other").save()
	web, queued := gate.dependents(db, 1)[0], gate.dependents(other, 1)[0]
	onDelete := gate.workload(statefulSet, "on-delete", envFrom(flags))
	onDelete.patchSpec(`{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}`)
	idle := []*workload{
		onDelete,
		gate.workload(deployment, "paused", envFrom(flags), paused(true)),
		gate.workload(deployment, "empty", envFrom(flags), replicas(0)),
	}
	gate.shutBehind(web, queued, onDelete)

	// They take no slot.
	flags.change()
	ns.wantStarted(idle, len(idle), "")
	onDelete.wantOneEvent(corev1.EventTypeWarning, "PodsStale", flags.ref())
	db.change()
	gate.awaitStuck(web)
	other.change()
	queued.wantWaiting("slot")

	// Nor do they wait for one, and neither does the workload in flight.
	flags.change()
	db.change()
	for _, w := range append(idle, web) {
		w.awaitRollouts(2)
	}
	ns.wantStarted([]*workload{queued}, 0, "slot")
	restamp.awaitSample(1, "restamp_rollouts_in_flight")

	// A failed one has given up its slot, and its fix still goes ahead.
	web.passDeadline()
	gate.awaitStuck(queued)
	gate.open()
	db.change()
	web.wantRollouts(3)
}

// totalOfEach wants the same count of all the workloads.
func totalOfEach(workloads []*workload, n int) rollouts {
	want := rollouts{}
	for _, w := range workloads {
		want[w] = n
	}
	return want
}
