package e2e

import (
	"net/http"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/restamp/restamp/test/release"
)

func (p *privateRelease) leases() coordinationv1client.LeaseInterface {
	return suite.cluster.Client.CoordinationV1().Leases(p.name())
}

func (p *privateRelease) leaseHolder() string {
	p.ns.t.Helper()
	lease, err := p.leases().Get(p.ns.t.Context(), p.name(), metav1.GetOptions{})
	must(p.ns.t, err)
	if lease.Spec.HolderIdentity == nil {
		return ""
	}
	return *lease.Spec.HolderIdentity
}

// giveLeaseTo hands the lease over for an hour. An empty holder frees it.
func (p *privateRelease) giveLeaseTo(holder string) {
	t := p.ns.t
	t.Helper()
	patch := toJSON(t, map[string]any{"spec": map[string]any{"holderIdentity": holder, "leaseDurationSeconds": 3600}})
	_, err := p.leases().Patch(t.Context(), p.name(), types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
}

func TestFailoverFromAStoppedLeader(t *testing.T) {
	testFailover(t, func(restamp *privateRelease, leader *release.Replica) {
		holder := restamp.leaseHolder()
		must(t, leader.Stop())
		if restamp.leaseHolder() == holder {
			t.Errorf("%q has stopped, and still holds the lease", holder)
		}
	})
}

func TestFailoverFromAKilledLeader(t *testing.T) {
	testFailover(t, func(_ *privateRelease, leader *release.Replica) { leader.Kill() })
}

// testFailover ends the leader while some changes have rolled and others are
// settling, and makes more before a successor leads.
func testFailover(t *testing.T, end func(restamp *privateRelease, leader *release.Replica)) {
	t.Helper()
	restamp := newNamespace(t).privateRelease()
	namespaces := []*namespace{restamp.ns, restamp.neighbour()}
	leader := restamp.installWith(listed("namespaces", namespaces...)).replica()
	awaitSample(t, leader, 1, "restamp_leader")
	restamp.start()
	successor := restamp.replica()

	var quick, slow []*workload
	sources, changes := map[*workload]*source{}, rollouts{}
	add := func(ns *namespace, kind workloadKind, s *source, settle string) *workload {
		w := ns.workload(kind, s.name, envFrom(s.save()), annotation(settleKey, settle)).create()
		sources[w] = s
		return w
	}
	for _, ns := range namespaces {
		quick = append(quick, add(ns, deployment, ns.secret("web"), "0s"))
		slow = append(slow, add(ns, statefulSet, ns.configMap("store"), "1s"), add(ns, daemonSet, ns.secret("agent"), "1s"))
	}
	change := func(workloads []*workload) {
		for _, w := range workloads {
			sources[w].change()
			changes[w]++
		}
	}
	await := func(workloads []*workload) {
		for _, w := range workloads {
			w.awaitRollouts(changes[w])
		}
	}

	for round := range 3 {
		change(slow)
		change(quick)
		await(quick)
		if round == 1 {
			awaitSample(t, successor, 0, "restamp_leader")
			awaitSample(t, successor, 0, "restamp_rollouts_total")
			end(restamp, leader)
			change(quick)
			await(quick)
		}
		await(slow)
	}

	for _, ns := range namespaces {
		ns.wantRollouts(changes)
	}
	for w, s := range sources {
		w.awaitRecorded(s)
	}
	awaitSample(t, successor, 1, "restamp_leader")
}

func TestLosingTheLeaseStopsOnlyTheRolling(t *testing.T) {
	defaultProfileOnly(t) // It counts watches, and the namespace mode has one more.
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	replica := restamp.replica()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(settleKey, "0s")).create()
	web.wantRolledBy(db)

	restamp.giveLeaseTo("another-replica")
	for _, gauge := range []string{"restamp_leader", "restamp_watches", "restamp_objects"} {
		awaitSample(t, replica, 0, gauge)
	}
	if holder := restamp.leaseHolder(); holder != "another-replica" {
		t.Errorf("the lease went from its new holder to %q", holder)
	}
	db.change()
	must(t, probe(t, replica, "/readyz", http.StatusOK))
	late := ns.deployment("late", envFrom(db)).create()
	must(t, late.recorded(db))
	eventually(t, late.rolledOut)
	web.wantRolloutsSoFar(1)

	restamp.giveLeaseTo("")
	ns.wantRollouts(rollouts{web: 2, late: 0})
	awaitSample(t, replica, 1, "restamp_leader")
	awaitSample(t, replica, watchesPerScope, "restamp_watches")
}
