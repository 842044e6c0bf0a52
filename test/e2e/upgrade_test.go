package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/restamp/restamp/test/release"
)

func TestUpgradeFromEachReleaseAndBack(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	t.Run("first", func(t *testing.T) { upgradeAndGoBack(t, release.FirstCommit) })
	t.Run("last", func(t *testing.T) { upgradeAndGoBack(t, release.LastCommit) })
}

func upgradeAndGoBack(t *testing.T, commit string) {
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease(), ns.gate()
	built, err := release.BuildAt(t.Context(), commit)
	must(t, err)
	checkout := restamp.options(listed("namespaces", ns))
	last := checkout
	last.Binary, last.Chart = built.Binary, built.Chart
	restamp.deploy(last).start()

	db, token := ns.secret("db").save(), ns.secret("token").save()
	flags, routes := ns.oneAtATime("flags").save(), ns.oneAtATime("routes").save()
	var current []*workload
	for _, kind := range workloadKinds() {
		current = append(current, ns.workload(kind, kind.name(), envFrom(db)).create())
	}
	held := ns.workload(statefulSet, "held", envFrom(token), annotation(holdKey, "true")).create()
	failed, halted := gate.workload(deployment, "failed", envFrom(flags)), gate.workload(daemonSet, "halted", envFrom(flags))
	limited := []*workload{gate.workload(daemonSet, "router", envFrom(routes)), gate.workload(statefulSet, "cache", envFrom(routes))}
	all := append([]*workload{held, failed, halted, limited[0], limited[1]}, current...)

	ns.completeRollouts(db, current...)
	gate.shutBehind(all...)
	token.change()
	gate.halt(flags, failed, halted)
	routes.change()
	started, waiting := ns.wantStarted(limited, 1, "source-limit")
	rolling, next := started[0], waiting[0]
	gate.awaitStuck(rolling)
	rolling.wantRolloutsSoFar(1)

	restamp.wantQuietSwitch(checkout, all, waits{held: "hold", halted: "halted", next: "source-limit"})

	held.edit(noAnnotation(holdKey))
	held.wantRollouts(1)
	for _, w := range []*workload{rolling, next} {
		gate.free(w)
		w.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", routes.ref())
		w.wantRollouts(1)
	}
	ns.wantRolledBy(db, current...)

	// The last release is to find a due rollout that the new one has recorded, too.
	held.edit(annotation(holdKey, "true"))
	token.change()
	suite.downgraded.Store(restamp.User(), true)
	restamp.wantQuietSwitch(last, all, waits{held: "hold", halted: "halted"})

	held.edit(noAnnotation(holdKey))
	held.wantRollouts(2)
	ns.wantRolledBy(db, current...)
	gate.open()
	ns.wantRolledBy(flags, failed, halted)
}

func TestUpgradeCarriesOnWithWhatTheLastReleaseHasBegun(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, gate := ns.privateRelease(), ns.gate()
	built, err := release.BuildAt(t.Context(), release.LastCommit)
	must(t, err)
	checkout := restamp.options(listed("namespaces", ns), pinning, eviction, jobs)
	last := checkout
	last.Binary, last.Chart = built.Binary, built.Chart
	restamp.deploy(last)
	suite.pinning.Store(restamp.User(), true)
	restamp.start()

	flags, routes, token := ns.configMap("flags").save(), ns.configMap("routes").save(), ns.secret("token").save()
	undone := ns.deployment("undone", envFrom(flags), envFrom(token), pinned()).create()
	copied := flags.nameIn(undone.livePods()[0])
	undone.wantRolledBy(flags)
	undone.undo()
	db := gate.workload(statefulSet, "db", envFrom(routes), replicas(2), evicting)
	report := ns.runner(cronJob, "report", envFrom(routes), runOnChange())
	db.livePods()
	gate.shutBehind(db)
	lift := ns.refuseJobs()
	routes.change()
	gate.awaitStuck(db)
	report.awaitStarts(1)

	restamp.whileDown(func() { must(t, restamp.Upgrade(t.Context(), checkout)) })
	ns.wantNewTemplates(rollouts{undone: 2, db: 1})
	ns.wantEvictions("db-1")
	if got := flags.nameIn(undone.newPod()); got != copied {
		t.Errorf("a new pod refers to %s, want %s", got, copied)
	}
	ns.administrator().awaitState(undone, "rolled-back", "RolledBack")

	lift()
	report.wantJobs(1)
	gate.open()
	gate.free(db)
	ns.wantEvictions("db-1", "db-0")
	undone.wantRolledBy(token)
	wantValue(t, undone.livePods()[0], "first", flags)
}

// upgradeOptions has the longest timeout that leaves the further calls for a write as much time as the first.
func (p *privateRelease) upgradeOptions(scope string) release.Options {
	options := p.options(p.scoped(scope))
	options.Set = append(options.Set, "webhook.timeoutSeconds=10")
	return options
}

// upgradeUnderWrites installs the last release, and upgrades it as its Deployment would, while every kind of workload is being replaced.
func upgradeUnderWrites(t *testing.T, scope string) *privateRelease {
	t.Helper()
	ns := newNamespace(t)
	restamp := ns.privateRelease()
	built, err := release.BuildAt(t.Context(), release.LastCommit)
	must(t, err)
	checkout := restamp.upgradeOptions(scope)
	last := checkout
	// As in a pod, it goes on answering until no new call comes its way.
	last.Binary, last.Chart, last.Args = built.Binary, built.Chart, []string{"--drain=5s"}
	restamp.deploy(last).start()

	db := ns.secret("db").save()
	var all []*workload
	for _, kind := range workloadKinds() {
		all = append(all, ns.workload(kind, kind.name(), envFrom(db)).create())
	}
	ns.completeRollouts(db, all...)
	pods := ns.podUIDs()

	stop := ns.stream(func() error {
		var errs []error
		for _, w := range all {
			// The first drops the hash and the record, and the second the hash alone.
			_, errReplace := w.client().Update(t.Context(), w.manifest(), metav1.UpdateOptions{FieldManager: "kubectl-replace"})
			patch := []byte(`{"spec":{"template":{"metadata":{"annotations":null}}}}`)
			_, errPatch := w.client().Patch(t.Context(), w.name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "operator"})
			errs = append(errs, errReplace, errPatch)
		}
		return errors.Join(errs...)
	})
	old := restamp.replica()
	// Only the old replica answers, then both, and then only the new one.
	must(t, restamp.Upgrade(t.Context(), checkout))
	restamp.awaitRenewal()
	restamp.start()
	restamp.awaitRenewal()
	must(t, old.Stop())
	restamp.awaitSample(1, "restamp_leader")
	stop()

	ns.wantRollouts(totalOfEach(all, 1))
	if diff := cmp.Diff(pods, ns.podUIDs()); diff != "" {
		t.Errorf("the pods (-before +after):\n%s", diff)
	}
	ns.wantRolledBy(db, all...)
	return restamp
}

// storedConfiguration is the webhook configuration as Helm has last rendered it.
func (p *privateRelease) storedConfiguration() *unstructured.Unstructured {
	t := p.ns.t
	t.Helper()
	rendered, err := suite.cluster.Helm(t.Context(), "get", "manifest", p.name(), "--namespace", p.name()).Output()
	must(t, err)
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(rendered)); ; {
		object := &unstructured.Unstructured{}
		must(t, decoder.Decode(&object.Object))
		if object.GetKind() == "MutatingWebhookConfiguration" {
			return object
		}
	}
}

// wantSameConfiguration asserts that the steps change no entry of the webhook configuration, even for a moment.
func (p *privateRelease) wantSameConfiguration(steps func()) {
	t := p.ns.t
	t.Helper()
	generation := func() string {
		return p.ns.kubectl("get", "mutatingwebhookconfiguration", p.name(), "--output=jsonpath={.metadata.generation}")
	}
	before := generation()
	steps()
	if after := generation(); after != before {
		t.Errorf("the webhook configuration has gone from generation %s to %s", before, after)
	}
}

func TestUpgradeUnderWritesRestartsNothingAndLeavesNoDrift(t *testing.T) {
	t.Parallel()
	for _, scope := range []string{"cluster", "namespaces"} {
		t.Run(scope, func(t *testing.T) {
			restamp := upgradeUnderWrites(t, scope)
			restamp.wantSameConfiguration(func() {
				must(t, restamp.Upgrade(t.Context(), restamp.upgradeOptions(scope)))
			})
			// It exits with 1 if there is a difference.
			restamp.ns.kubectlWith(restamp.storedConfiguration(), "diff", "--server-side")
		})
	}
}

// waits gives the reason for which each workload's rollout waits.
type waits map[*workload]string

// wantQuietSwitch runs helm upgrade and replaces the leader with a replica of that version.
// It asserts that no workload rolls or loses a pod, and that the waits go on.
func (p *privateRelease) wantQuietSwitch(to release.Options, all []*workload, waiting waits) {
	ns, t := p.ns, p.ns.t
	t.Helper()
	wantNoChange := func() {
		t.Helper()
		unchanged := rollouts{}
		for _, w := range all {
			unchanged[w] = w.expected
		}
		ns.wantNewTemplates(unchanged)
		for w, reason := range waiting {
			w.wantWaiting(reason)
		}
	}
	wantNoChange()
	pods, leader, holder := ns.podUIDs(), p.replica(), p.leaseHolder()

	must(t, p.Upgrade(t.Context(), to))
	p.start()
	p.awaitRenewal()
	wantNoChange()
	if got := p.leaseHolder(); got != holder {
		t.Errorf("the Lease went from %q, which still runs, to %q", holder, got)
	}
	awaitSample(t, leader, 1, "restamp_leader")
	if p.sample("restamp_leader") != 0 {
		t.Error("both replicas lead")
	}

	must(t, leader.Stop())
	p.awaitSample(1, "restamp_leader")
	if got := p.onlyLease().Spec.HolderIdentity; got == nil || *got == holder {
		t.Errorf("the new replica leads without holding the Lease that %q held", holder)
	}
	// These edits show each record to the new replica's webhook.
	for _, w := range all {
		w.edit(annotation("example.com/edited", rand.Text()))
	}
	wantNoChange()
	if diff := cmp.Diff(pods, ns.podUIDs()); diff != "" {
		t.Errorf("the pods (-before +after):\n%s", diff)
	}
}

// onlyLease asserts that all replicas share one Lease, and returns it.
func (p *privateRelease) onlyLease() coordinationv1.Lease {
	t := p.ns.t
	t.Helper()
	leases, err := p.leases().List(t.Context(), metav1.ListOptions{})
	must(t, err)
	if len(leases.Items) != 1 {
		t.Fatalf("the release has the Leases %+v, want one", leases.Items)
	}
	return leases.Items[0]
}

// awaitRenewal gives a replica that has just started the time to ask for the Lease.
func (p *privateRelease) awaitRenewal() {
	p.ns.t.Helper()
	before := p.onlyLease().Spec.RenewTime
	eventually(p.ns.t, func() error {
		if p.onlyLease().Spec.RenewTime.Equal(before) {
			return errors.New("nobody renews the Lease")
		}
		return nil
	})
}

// podUIDs has every pod of the namespace that is not being deleted, by name.
func (ns *namespace) podUIDs() map[string]types.UID {
	ns.t.Helper()
	pods, err := suite.cluster.Client.CoreV1().Pods(ns.name).List(ns.t.Context(), metav1.ListOptions{})
	must(ns.t, err)
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		if pod.DeletionTimestamp == nil {
			uids[pod.Name] = pod.UID
		}
	}
	return uids
}
