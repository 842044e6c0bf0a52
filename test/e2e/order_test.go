package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const (
	afterKey = "restamp.io/after"
	ordering = "ordering: {enabled: true}"
)

// newNamespaceWith gives the test a release of its own, with these lines of values.
func newNamespaceWith(t *testing.T, values ...string) *namespace {
	t.Helper()
	ns := newNamespace(t)
	ns.privateRelease().installWith(append(values, listed("namespaces", ns))...)
	return ns
}

func TestRolloutWaitsForTheOneBeforeIt(t *testing.T) {
	ns := newNamespaceWith(t, ordering)
	g, admin := ns.gate(), ns.administrator()
	shared, own := ns.secret("shared").save(), ns.secret("own").save()
	// It settles for longer, so that the others are ready to roll before it has begun.
	db := g.workload(statefulSet, "db", envFrom(shared), annotation(settleKey, "2s"))
	api := g.workload(deployment, "api", envFrom(shared), annotation(afterKey, "sts/db"))
	proxy := ns.deployment("proxy", annotation(afterKey, "Deployment/api")).create()
	web := ns.deployment("web", envFrom(shared), envFrom(own), annotation(afterKey, "deploy/proxy")).create()
	g.shutBehind(db, api, web)

	shared.change()
	g.awaitStuck(db)
	api.wantWaiting("order")
	web.wantWaiting("order")
	api.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", "statefulset/db")
	admin.awaitLines([]string{"explain", api.String()}, "waiting for the rollout of statefulset/db", "Rolls after: statefulset/db")
	ns.private.handOver()
	ns.wantNewTemplates(rollouts{db: 1, api: 0, web: 0})

	g.free(db)
	g.awaitStuck(api)
	ns.wantNewTemplates(rollouts{db: 1, api: 1, web: 0})
	g.free(api)
	admin.wantWait(0, []string{web.String()})
	ns.wantRollouts(rollouts{db: 1, api: 1, proxy: 0, web: 1})

	// A change that is not theirs waits for nobody, however they stand.
	api.edit(image("2"))
	g.awaitStuck(api)
	web.wantRolledBy(own)
}

func TestFailedOrHeldRolloutKeepsThoseAfterIt(t *testing.T) {
	ns := newNamespaceWith(t, ordering)
	g, admin, shared := ns.gate(), ns.administrator(), ns.configMap("shared").save()
	db := g.workload(deployment, "db", envFrom(shared), annotation(holdKey, "true"))
	web := ns.deployment("web", envFrom(shared), annotation(afterKey, "deploy/db"))
	web.applyServerSide()
	g.shutBehind(db, web)

	shared.change()
	// An apply would otherwise start the rollout at once.
	web.applyServerSide()
	web.wantWaiting("order")
	admin.wantWait(1, []string{web.String()}, "waiting for the rollout of deployment/db")
	db.edit(noAnnotation(holdKey))
	g.awaitStuck(db)
	db.passDeadline()
	ns.wantNewTemplates(rollouts{db: 1, web: 0})
	admin.wantWait(1, []string{web.String()}, "waiting for the rollout of deployment/db")

	g.open()
	shared.change()
	ns.wantRollouts(rollouts{db: 2, web: 1})
}

func TestCycleOrUnknownNameBlocksNothing(t *testing.T) {
	ns := newNamespaceWith(t, ordering)
	shared := ns.secret("shared").save()
	hen := ns.deployment("hen", envFrom(shared), annotation(afterKey, "deploy/egg")).create()
	egg := ns.deployment("egg", envFrom(shared), annotation(afterKey, "deploy/hen")).create()
	ns.deployment("outsider", envFrom(shared), optedOut()).create()
	typo := ns.deployment("typo", envFrom(shared), annotation(afterKey, "deploy/hne")).create()
	alone := ns.deployment("alone", envFrom(shared), annotation(afterKey, "deploy/outsider, db")).create()
	alone.wantWarning(afterKey, `"db"`, "KIND/NAME")

	egg.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "deploy/hen", "cycle")
	typo.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "deploy/hne", "does not exist")
	ns.wantRolledBy(shared, hen, egg, typo, alone)
	wantText(t, ns.administrator().awaitState(hen, "current", "InvalidSetting").Troubles[0].Message, "cycle")
}

func TestOrderHoldsForARotation(t *testing.T) {
	ns, vault := newClass(t, ordering)
	db := ns.deployment("db", vault.mounted()).create()
	web := ns.deployment("web", vault.mounted(), annotation(afterKey, "deploy/db")).create()
	first, second := vault.start(db, "1"), vault.start(web, "1")
	vault.report("2", second...)
	web.wantWaiting("order")
	vault.report("2", first...)
	ns.wantRollouts(rollouts{db: 1, web: 1})
}

func (w *workload) applyServerSide() {
	w.ns.t.Helper()
	w.ns.kubectlWith(w.manifest(), "apply", "--server-side")
}
