package e2e

import (
	"errors"
	"slices"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestHeldChangeRollsOnceOnRelease(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), annotation(holdKey, "true")).create()
	reverted := ns.deployment("reverted", envFrom(flags), annotation(holdKey, "true")).create()

	db.change()
	flags.change()
	web.wantWaiting("hold")
	reverted.wantWaiting("hold")
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", db.ref(), "this workload", holdKey)
	due := web.timing().Due

	// Pods may have started on the value in between, so going back cancels nothing.
	flags.with(mainKey, "first").save()
	db.change()
	web.edit(label("team", "payments"), replicas(2))
	ns.kubectlWith(web.manifest(), "replace")
	restamp.restart()
	ns.wantRollouts(rollouts{web: 0, reverted: 0})
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting")
	restamp.awaitOldestDue("hold", due)

	web.edit(noAnnotation(holdKey))
	reverted.edit(annotation(holdKey, "false"))
	ns.wantRollouts(rollouts{web: 1, reverted: 1})
	web.wantChangeCause(causeOf(db))
	must(t, web.recorded(db))
	restamp.awaitSample(0, "restamp_oldest_due_seconds")
}

func TestNewTemplateEndsTheWaitOfAHeldChange(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(holdKey, "true")).create()
	db.change()
	web.wantWaiting("hold")

	web.edit(image("2"))
	web.edit(noAnnotation(holdKey))
	web.wantRollouts(1)
	must(t, web.recorded(db))
}

// The release has Roles only, which is enough to read these two namespaces.
func TestHoldAnywhereHolds(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(holdKey, "false"), annotation(windowKey, openWindow())).create()

	ns.setPolicy(ns.name, holdKey, "true")
	db.change()
	web.wantWaiting("hold")
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", "namespace "+ns.name, holdKey)
	ns.setPolicy(ns.name, holdKey, "false")
	web.wantRollouts(1)

	ns.setPolicy(restamp.name(), holdKey, "yes")
	db.change()
	web.wantWaiting("hold")
	restamp.restart()
	ns.setPolicy(restamp.name(), holdKey, "")
	web.wantRollouts(2)
}

func TestRoleThatCannotReadNamespacesSaysSo(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	restamp.forbidNamespace()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	held := ns.deployment("held", envFrom(db), annotation(holdKey, "true")).create()

	ns.setPolicy(ns.name, holdKey, "true")
	ns.wantRolledBy(db, web)
	held.wantWaiting("hold")
	wantText(t, restamp.logs(), "holds and windows on this namespace have no effect")
}

// forbidNamespace takes away the right to read the Namespace object that the release serves.
func (p *privateRelease) forbidNamespace() {
	t, client := p.ns.t, suite.cluster.Client
	t.Helper()
	suite.stripped.Store(p.User(), true)
	role, err := client.RbacV1().Roles(p.ns.name).Get(t.Context(), p.name(), metav1.GetOptions{})
	must(t, err)
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "namespaces") })
	_, err = client.RbacV1().Roles(p.ns.name).Update(t.Context(), role, metav1.UpdateOptions{})
	must(t, err)

	question := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               p.User(),
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "namespaces", Namespace: p.ns.name, Name: p.ns.name},
	}}
	eventually(t, func() error {
		answer, err := client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), question, metav1.CreateOptions{})
		if err == nil && answer.Status.Allowed {
			return errors.New("restamp may still read the namespace")
		}
		return err
	})
}

// Windows count in minutes, so this is the one test that waits for the clock.
func TestWindowOpensByItself(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(windowKey, shutWindow())).create()
	awaitDatedPods(web) // or else a new leader may find that they have the change already

	db.change()
	web.wantWaiting("window")
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", db.ref(), "window of this workload", "opens at")
	web.edit(label("team", "payments"))
	restamp.restart()
	web.wantRollouts(0)
	restamp.awaitOldestDue("window", web.timing().Due)

	zone, err := time.LoadLocation("Asia/Kathmandu")
	must(t, err)
	opens := time.Now().Add(time.Minute + 2*time.Second).Truncate(time.Minute)
	web.edit(annotation(windowKey, windowFrom(opens.In(zone))))
	web.wantRollouts(1)
	if started := web.timing().Rollout.At; started.Before(opens) {
		t.Errorf("%v rolled at %v, before its window opened at %v", web, started, opens)
	}
}

func TestWindowThatIsNearestWins(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	plain := ns.deployment("plain", envFrom(db)).create()
	open := ns.deployment("open", envFrom(db), annotation(windowKey, openWindow())).create()
	shut := ns.deployment("shut", envFrom(db), annotation(windowKey, shutWindow())).create()

	ns.setPolicy(restamp.name(), windowKey, shutWindow())
	db.change()
	open.awaitRollouts(1)
	plain.wantWaiting("window")
	plain.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", "namespace "+restamp.name())

	ns.setPolicy(ns.name, windowKey, openWindow())
	ns.wantRollouts(rollouts{plain: 1, open: 1, shut: 0})
	shut.wantWaiting("window")
}

func TestWindowThatIsUnreadableHoldsAndSaysWhy(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	own := ns.deployment("own", envFrom(db), annotation(windowKey, "02:00-04:00 Europe/Atlantis")).create()
	own.wantWarning(windowKey, "Europe/Atlantis")
	plain := ns.deployment("plain", envFrom(db)).create()
	ns.setPolicy(ns.name, windowKey, "after lunch")

	db.change()
	own.wantWaiting("window")
	plain.wantWaiting("window")
	own.wantOneEvent(corev1.EventTypeWarning, "RolloutWaiting", "this workload", "Europe/Atlantis")
	plain.wantOneEvent(corev1.EventTypeWarning, "RolloutWaiting", "namespace "+ns.name, "after lunch")

	own.edit(annotation(windowKey, openWindow()))
	ns.setPolicy(ns.name, windowKey, "")
	ns.wantRollouts(rollouts{own: 1, plain: 1})
}

func TestUndoWarnsOfAHoldAndAWindow(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(holdKey, "true")).create()
	web.wantRollouts(0)

	web.edit(image("2"), noAnnotation(holdKey), annotation(windowKey, "Sat"))
	web.wantWarning("removes " + holdKey)
	web.wantWarning("sets " + windowKey)
	web.wantRollouts(1)

	wantText(t, ns.kubectl("rollout", "undo", web.String()), "Warning", "sets "+holdKey, "removes "+windowKey)
	web.wantRollouts(2)
	db.change()
	web.wantWaiting("hold")
}

func TestNoSettingOfOneWorkloadBreaksAListing(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db, admin := ns.secret("db").save(), ns.administrator()
	held := ns.deployment("held", envFrom(db), annotation("restamp.io/hold-until", "9999-12-31")).create()
	db.change()
	held.wantWaiting("hold")
	wantText(t, admin.ask("status", "-A", "-o", "json"), `"until": "9999-12-31T23:59:59Z"`)

	admin.ask("hold", db.ref(), "--until", "9999-12-31")
	wantText(t, admin.ask("status", "-o", "json"), `"name": "db"`)
}

func TestAKeyThatIsOnlySpelledLikeAHoldDoesNotHold(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation("restamp.io/roll", "true")).create()
	web.wantWarning("unknown key", "restamp.io/roll")
	web.wantRolledBy(db)
}
