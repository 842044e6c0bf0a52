package e2e

import (
	"fmt"
	"testing"
)

func TestLimitHoldsForASecretThatIsCopiedToManyNamespaces(t *testing.T) {
	defaultProfileOnly(t)
	const limit = 3
	restamp := newNamespace(t).privateRelease()
	all := []*namespace{restamp.ns}
	for len(all) < 3*limit {
		all = append(all, restamp.neighbour())
	}
	options := restamp.options(listed("namespaces", all...))
	options.Set = []string{fmt.Sprint("maxRollouts=", limit)}
	restamp.deploy(options).start()

	var copies []*source
	var waiting []*workload
	gates := map[*namespace]*gate{}
	for _, ns := range all {
		db := ns.secret("db").save()
		gates[ns] = ns.gate()
		copies, waiting = append(copies, db), append(waiting, gates[ns].dependents(db, 1)...)
	}
	for _, w := range waiting {
		gates[w.ns].shutBehind(w)
	}
	for _, db := range copies {
		db.change()
	}
	for len(waiting) > 0 {
		var started []*workload
		started, waiting = restamp.ns.wantStarted(waiting, limit, "slot")
		for _, w := range started {
			gates[w.ns].free(w)
		}
	}
}

func TestNamespaceWithoutASlotStartsBehindStuckRollouts(t *testing.T) {
	defaultProfileOnly(t)
	busy := newNamespace(t)
	restamp := busy.privateRelease()
	quiet := restamp.neighbour()
	options := restamp.options(listed("namespaces", busy, quiet))
	options.Set = []string{"maxRollouts=2", "stuckAfter=2s"}
	restamp.deploy(options).start()

	busyGate, quietGate := busy.gate(), quiet.gate()
	flags, db := busy.configMap("flags").save(), quiet.secret("db").save()
	many, few := busyGate.dependents(flags, 3), quietGate.dependents(db, 2)
	busyGate.shutBehind(many...)
	quietGate.shutBehind(few...)
	flags.change()
	busy.wantStarted(many, 2, "slot")

	// The namespace gets one slot beyond the limit, and no more.
	db.change()
	quiet.wantStarted(few, 1, "slot")
	busy.wantStarted(many, 2, "slot")
}

func TestBrokenWorkloadsTakeNoSlot(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	ns.privateRelease().install("--max-rollouts=1")
	gate := ns.gate()
	flags, db := ns.configMap("flags").save(), ns.secret("db").save()
	healthy := ns.deployment("healthy", envFrom(db)).create()
	web, store := gate.workload(deployment, "web", envFrom(flags)), gate.workload(statefulSet, "store", envFrom(flags))
	gate.shutBehind(healthy, web, store)
	web.breakPod()
	store.breakPod()
	neverReady := gate.workload(deployment, "never-ready", envFrom(flags))
	neverReady.shortenDeadline()
	neverReady.awaitDeadlineExceeded()
	// With the short deadline, its next rollout would give up a slot by failing.
	neverReady.patchSpec(`{"progressDeadlineSeconds":600}`)
	neverReady.awaitDeadlineExceeded()

	flags.change()
	ns.awaitDecisions(defaultSettle)
	healthy.wantRolledBy(db)
	ns.wantNewTemplates(rollouts{web: 1, store: 1, neverReady: 1})
}
