package e2e

import (
	"testing"
)

func TestDoctorFindsEachFault(t *testing.T) {
	ns := newNamespace(t)
	p := ns.privateRelease()
	p.installWith(listed("namespaces", ns), modes("reloader"))
	admin, own := ns.administrator(), p.name()+"/"+p.name()
	admin.awaitChecks(own, map[string]string{"installation": "ok", "certificate": "ok", "admission": "ok", "rbac": "ok", "leader": "ok"})

	// The shared release takes whatever lacks the private label.
	admin.awaitChecks(own, map[string]string{"overlap": "warning"})
	ns.deployment("contested", func(m *manifest) { delete(m.Labels, privateLabel) }).create()
	admin.awaitChecks("each roll deployment/contested", map[string]string{"overlap": "fault"})
	ns.kubectl("delete", "deployment/contested")

	ns.deployment("peer", optedOut(), func(m *manifest) { m.container().Image = "ghcr.io/stakater/reloader:v1.4.0" }).create()
	admin.awaitChecks(ns.name+"/deployment/peer", map[string]string{"peers": "fault"})[0].paste(t)

	p.whileUnauthorized(func() {
		admin.awaitChecks("list deployments in namespace "+ns.name, map[string]string{"rbac": "fault"})
	})
	p.whileDown(func() { admin.awaitChecks(own, map[string]string{"admission": "fault", "leader": "fault"}) })

	ns.kubectl("patch", "mutatingwebhookconfiguration", p.name(), "--type=json", "-p", `[{"op":"remove","path":"/webhooks/0/clientConfig/caBundle"}]`)
	ns.kubectl("scale", "--namespace", p.name(), "deployment", p.name(), "--replicas=0")
	admin.awaitChecks(own, map[string]string{"certificate": "fault", "installation": "fault"})
}

func TestDoctorTellsAViewerOfLeftoversAndOfWhatItCannotCheck(t *testing.T) {
	ns := newNamespace(t)
	viewer := ns.viewer()
	ns.deployment("api").create()
	ns.deployment("paused-by-hand", optedOut(), paused(true)).create()
	viewer.awaitLines([]string{"doctor"}, "unchecked admission", "ok records", "ok leftovers", "Faults: 0.")

	stuck := ns.deployment("stuck", optedOut(), paused(true), annotation("deployment.reloader.stakater.com/paused-at", "2026-01-01T00:00:00Z")).create()
	pending := ns.deployment("pending", optedOut(), annotation("wave.pusher.com/scheduling-disabled", "default-scheduler"),
		func(m *manifest) { m.pod().SchedulerName = "wave.pusher.com/invalid" }).create()
	for _, w := range []*workload{stuck, pending} {
		viewer.awaitChecks(w.String(), map[string]string{"leftovers": "fault"})[0].paste(t)
		w.awaitReadyPods()
	}
	viewer.awaitChecks("", map[string]string{"leftovers": "ok", "peers": "ok"})

	ns.deployment("peer", optedOut(), func(m *manifest) { m.container().Image = "quay.io/wave-k8s/wave:v0.10.0" }).create()
	viewer.awaitChecks("Wave runs", map[string]string{"peers": "warning"})[0].paste(t)
	viewer.awaitChecks("", map[string]string{"peers": "ok"})
}

func TestDoctorAsksForTheRightsThatTheFeaturesBring(t *testing.T) {
	ns, _ := newClass(t, jobs, eviction, "ignoreSecrets: true")
	admin := ns.administrator()
	admin.awaitChecks(ns.private.name(), map[string]string{"rbac": "ok"})

	ns.kubectl("patch", "role", ns.private.name(), "--type=json", "--patch", `[{"op":"test","path":"/rules/7/resources/0","value":"pods/eviction"},{"op":"remove","path":"/rules/7"}]`)
	admin.awaitChecks("may not create pods/eviction", map[string]string{"rbac": "fault"})
}

func TestDoctorAsksForEveryRoleOfTheChart(t *testing.T) {
	ns := newNamespace(t)
	owner, restamp := ns.neighbour(), ns.privateRelease()
	restamp.installWith(listed("namespaces", ns), listed("dependencyNamespaces", owner))
	admin := ns.administrator()
	admin.awaitChecks(restamp.name(), map[string]string{"rbac": "ok"})

	owner.kubectl("delete", "rolebinding", restamp.name()+"-dependencies")
	admin.awaitChecks("may not get configmaps in namespace "+owner.name, map[string]string{"rbac": "fault"})

	ns.kubectl("annotate", "--namespace", restamp.name(), "deployment", restamp.name(), "chart.restamp.io/roles-")
	admin.awaitChecks(restamp.name(), map[string]string{"rbac": "unchecked"})
}
