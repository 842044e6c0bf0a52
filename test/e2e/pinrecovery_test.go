package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestPinnedStatefulSetGetsPastItsFailedPod(t *testing.T) {
	t.Parallel()
	for name, cameUp := range map[string]bool{"after a change": true, "from the start": false} {
		t.Run(name, func(t *testing.T) {
			ns := newPinningNamespace(t)
			g, flags := ns.gate(), ns.configMap("flags").save()
			g.setShut(!cameUp)
			db := g.workload(statefulSet, "db", envFrom(flags), pinned())
			if cameUp {
				g.shutBehind(db)
				flags.with(mainKey, "bad").save()
			}
			g.awaitStuck(db)

			g.open()
			flags.with(mainKey, "fixed").save()
			ns.wantEvictions("db-0")
			wantValue(t, db.livePods()[0], "fixed", flags)
		})
	}
}

func TestBudgetThatKeepsAFailedPodIsNamedAndHidesNoFix(t *testing.T) {
	ns := newPinningNamespace(t)
	g, flags := ns.gate(), ns.configMap("flags").save()
	db := g.workload(statefulSet, "db", envFrom(flags), rollsBack())
	ns.kubectl("create", "poddisruptionbudget", "guard", "--selector=app=db", "--min-available=1")
	g.shutBehind(db)
	flags.with(mainKey, "bad").save()
	g.awaitStuck(db)
	// No budget covers a pod that is still pending.
	ns.kubectl("patch", "pod", "db-0", "--subresource=status", "--patch", `{"status":{"phase":"Running"}}`)
	db.expireDeadline()
	db.wantOneEvent(corev1.EventTypeWarning, "EvictionRefused", "db-0", "budget guard", "AlwaysAllow")

	db.edit(noAnnotation(deadlineKey))
	flags.with(mainKey, "fixed").save()
	ns.wantNewTemplates(rollouts{db: 3})
	g.open()
	ns.kubectl("patch", "poddisruptionbudget", "guard", "--patch", `{"spec":{"unhealthyPodEvictionPolicy":"AlwaysAllow"}}`)
	wantValue(t, db.livePods()[0], "fixed", flags)
}

func TestUndoneWorkloadRollsWithTheCopyOfWhatIsGone(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*source){
		"a renamed key":      func(s *source) { s.without(mainKey).with("renamed", "x").save() },
		"a pruned ConfigMap": func(s *source) { s.delete() },
	} {
		t.Run(name, func(t *testing.T) {
			ns := newPinningNamespace(t)
			flags, next, db := ns.configMap("flags").save(), ns.configMap("next").save(), ns.secret("db").save()
			web := ns.deployment("web", env(flags), envFrom(db), pinned()).create()
			web.livePods()
			web.edit(func(m *manifest) { m.container().Env = nil }, envFrom(next))
			web.livePods()
			remove(flags)
			web.undo()

			web.wantRolledBy(db)
			wantValue(t, web.livePods()[0], "first", flags)
			ns.administrator().awaitLines([]string{"status", web.String()}, "rolled-back")

			flags.with(mainKey, "back").save()
			web.wantRollouts(4)
			wantValue(t, web.livePods()[0], "back", flags)
		})
	}
}

func TestCopyIsMadeForAPodThatTheWebhookMissed(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags), pinned(), replicas(0)).create()
	ns.private.whileUnreachable(func() {
		ns.kubectl("scale", web.String(), "--replicas=1")
		web.livePods()
	})
	web.wantOneEvent(corev1.EventTypeWarning, "PinMissed", "webhook was not called")
	ns.awaitCopies(1)

	web.wantRolledBy(flags)
	web.livePods()
	wantText(t, web.undo(), "stay pinned")
	wantValue(t, web.livePods()[0], "first", flags)
}

func TestUndoClaimsNoCopyThatWasNeverMade(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	ns.refuseConfigMaps()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.wantOneEvent(corev1.EventTypeWarning, "PinMissed", "a quota is full")
	flags.change()
	web.awaitRollouts(1)
	web.livePods()

	const truth = "no copy has the earlier configmap/flags"
	warning := ns.kubectl("rollout", "undo", web.String())
	web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", truth)
	for _, message := range []string{warning, ns.administrator().ask("explain", web.String(), "-o", "json")} {
		wantText(t, message, truth)
		wantNoText(t, message, "stay pinned")
	}
}

func TestWorkloadThatIsCreatedAgainOverItsOrphansStaysPinned(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	copied := flags.nameIn(web.livePods()[0])

	export := fromJSON[*unstructured.Unstructured](t, []byte(ns.kubectl("get", web.String(), "--output=json")))
	export.SetResourceVersion("")
	export.SetUID("")
	ns.kubectl("delete", web.String(), "--cascade=orphan")
	ns.kubectlWith(export, "create")
	web.awaitUnavailable(0)
	if got := flags.nameIn(web.newPod()); got != copied {
		t.Errorf("the new pod refers to %s, want %s", got, copied)
	}
}

func TestObjectUnderACopysNameIsNotTakenForIt(t *testing.T) {
	ns := newPinningNamespace(t)
	flags, configMaps := ns.configMap("flags").save(), suite.cluster.Client.CoreV1().ConfigMaps(ns.name)
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	forged, err := configMaps.Get(t.Context(), flags.nameIn(web.livePods()[0]), metav1.GetOptions{})
	must(t, err)
	must(t, configMaps.Delete(t.Context(), forged.Name, metav1.DeleteOptions{}))
	forged.ResourceVersion, forged.UID, forged.Data[mainKey] = "", "", "forged"
	_, err = configMaps.Create(t.Context(), forged, metav1.CreateOptions{})
	must(t, err)

	pod := web.newPod()
	wantValue(t, pod, "first", flags)
	if why := pod.Annotations["restamp.io/pin-missed"]; !strings.Contains(why, forged.Name+" is in the way") {
		t.Errorf("the pod says %q", why)
	}
}
