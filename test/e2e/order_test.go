package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	admin.awaitLines([]string{"explain", api.String()}, "queued behind the rollout of statefulset/db", "Rolls after: statefulset/db")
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
	admin.wantWait(1, []string{web.String()}, "queued behind the rollout of deployment/db")
	db.edit(noAnnotation(holdKey))
	g.awaitStuck(db)
	db.passDeadline()
	ns.wantNewTemplates(rollouts{db: 1, web: 0})
	admin.wantWait(1, []string{web.String()}, "queued behind the rollout of deployment/db")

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
	ns.kubectl("annotate", vault.ref(), maxRolloutsKey+"=1")
	g := ns.gate()
	db := ns.deployment("db", vault.mounted()).create()
	web := g.workload(deployment, "web", vault.mounted(), annotation(afterKey, "deploy/db"))
	first, second := vault.start(db, "1"), vault.start(web, "1")
	vault.report("2", second...)
	web.wantWaiting("order")
	// Its pod is replaced while it waits, and so starts on the new version.
	vault.report("2", web.newPod())
	g.shutBehind(web)
	vault.report("2", first...)
	g.awaitStuck(web)
	web.passDeadline()
	ns.wantNewTemplates(rollouts{db: 1, web: 1})

	// The one that has failed waits for the other, and so must not halt it when the fix comes.
	first = db.livePods()
	vault.report("2", first...)
	second = nil
	for name, uid := range web.podsWith(web.live().hash()) {
		second = append(second, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: ns.name, Name: name, UID: uid}})
	}
	vault.report("2", second...)
	vault.report("3", second...)
	web.wantWaiting("order")
	g.open()
	vault.report("3", first...)
	ns.wantRollouts(rollouts{db: 2, web: 2})
}

func TestOrderHoldsForAChangeThatARolloutOfYoursBrings(t *testing.T) {
	ns := newNamespaceWith(t, ordering, jobs)
	g, shared := ns.gate(), ns.configMap("shared").save()
	db := g.workload(deployment, "db", envFrom(shared))
	api := ns.deployment("api", envFrom(shared), annotation(afterKey, "deploy/db"), annotation(holdKey, "true")).create()
	web := ns.deployment("web", envFrom(shared), annotation(afterKey, "job/migrate"), annotation(holdKey, "true")).create()
	g.shutBehind(db, api, web)
	db.inOneSettle(func() {
		shared.change()
		db.edit(image("2"))
		db.awaitTimed()
	})
	migrate := ns.runner(job, "migrate", envFrom(shared), runOnChange(), gated)
	g.awaitStuck(db)
	db.shortenDeadline()
	db.awaitDeadlineExceeded()
	for _, w := range []*workload{api, web} {
		w.edit(noAnnotation(holdKey))
		w.wantWaiting("order")
	}

	g.free(migrate.workload)
	ns.wantRollouts(rollouts{api: 0, web: 1})
	g.free(db)
	ns.wantRollouts(rollouts{db: 1, api: 1})
	migrate.wantJobs(0)
}

func (w *workload) applyServerSide() {
	w.ns.t.Helper()
	w.ns.kubectlWith(w.manifest(), "apply", "--server-side")
}
