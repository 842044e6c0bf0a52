package e2e

import "testing"

func TestHaltOutlastsAFailedListing(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	for name, tc := range map[string]struct {
		haltedKind workloadKind
		partial    bool
	}{
		"of another kind":  {haltedKind: statefulSet},
		"cut off part way": {haltedKind: deployment, partial: true},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			outage := &listingOutage{kind: deployment, partial: tc.partial}
			restamp, gate := ns.privateRelease().installBehind(outage.intercept), ns.gate()
			flags, db := ns.oneAtATime("flags").save(), ns.secret("db").save()
			// By their names, a list has the halted one first.
			halted, failed := gate.workload(tc.haltedKind, "api", envFrom(flags)), gate.workload(deployment, "web", envFrom(flags))
			unlimited := ns.workload(daemonSet, "unlimited", envFrom(db)).create()
			gate.halt(flags, failed, halted)

			outage.begin(restamp)
			halted.wantWaiting("listing")
			db.change()
			unlimited.awaitRollouts(1)

			outage.end()
			halted.wantWaiting("halted")
			gate.open()
			flags.change()
			ns.wantRollouts(rollouts{failed: 2, halted: 1, unlimited: 1})
		})
	}
}

func TestNoSlotIsGivenOutDuringAFailedListing(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	outage := &listingOutage{kind: deployment}
	restamp, gate := ns.privateRelease().installBehind(outage.intercept, "--max-rollouts=1"), ns.gate()
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web, store := gate.workload(deployment, "web", envFrom(db)), gate.workload(statefulSet, "store", envFrom(flags))
	gate.shutBehind(web, store)
	db.change()
	gate.awaitStuck(web)
	flags.change()
	store.wantWaiting("slot")

	outage.begin(restamp)
	store.wantWaiting("listing")
	outage.end()
	store.wantWaiting("slot")

	gate.open()
	gate.free(web)
	ns.wantRollouts(rollouts{web: 1, store: 1})
}
