package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestOrdinaryChangeListsNoPod(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db)).create()
		web.wantRollouts(0)
		before := ns.podRequests()

		web.wantRolledBy(db)
		db.touch()
		web.wantRollouts(1)
		if got := ns.podRequests() - before; got != 0 {
			t.Errorf("restamp made %d requests for pods or revisions", got)
		}
	})
}

func TestFolderMakesOneRevision(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		flags   []string
		release []option
	}{
		"client-side with a new image":  {release: []option{image("2")}},
		"server-side with a new image":  {flags: []string{"--server-side"}, release: []option{image("2")}},
		"server-side with config alone": {flags: []string{"--server-side"}},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			// The shared release's settle time is shorter than a busy machine takes from one file to the next.
			ns.privateRelease().install("--settle=5s")
			gate := ns.gate()
			flags, db := ns.configMap("flags"), ns.secret("db")
			web := ns.deployment("web", envFrom(flags), envFrom(db), gated)
			ns.applyFolder(test.flags, flags.manifest(), db.manifest(), web.manifest())
			gate.shutBehind(web)

			ns.applyFolder(test.flags, flags.with(mainKey, "second").manifest(), web.manifest(test.release...), db.with(mainKey, "second").manifest())
			web.awaitRecorded(flags.refresh(), db.refresh())
			gate.awaitStuck(web)
			gate.open()
			gate.free(web)
			web.wantRollouts(1)
			ns.administrator().wantWait(0, []string{web.String()})
		})
	}
}

func TestStartingPodIsEvictedInPlaceOfASecondRollout(t *testing.T) {
	t.Parallel()
	for _, kind := range []workloadKind{deployment, statefulSet} {
		t.Run(string(kind), func(t *testing.T) {
			ns := newNamespace(t)
			db := ns.secret("db").save()
			web := ns.workload(kind, "web", envFrom(db)).create()
			web.livePods()
			web.edit(image("2"), neverStarting, annotation(settleKey, "1h"))
			first := web.awaitStartingPod()

			web.awaitRecorded(db.change())
			web.removeEvicted(first)
			web.awaitStartingPod(first)
			web.wantOneEvent(corev1.EventTypeNormal, "PodsReplaced", first.Name, db.ref())
			web.wantRolloutsSoFar(1)
		})
	}
}

func TestGoingBackFromAReleaseThatPickedUpConfigRevivesNoOldPod(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	old := web.livePods()[0]
	web.edit(image("2"), neverStarting)
	web.awaitStartingPod()
	web.awaitRecorded(db.change())

	admitted := web.edit(image("1"), func(m *manifest) { m.pod().NodeName = "" })
	if admitted.hash() == old.Annotations[hashKey] {
		t.Errorf("the first template is back with its hash, and so keeps the pod %s on the old password", old.Name)
	}
}

func TestHoldKeepsAStartingPod(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(holdKey, "true")).create()
	web.livePods()
	web.edit(image("2"), neverStarting)
	first := web.awaitStartingPod()
	web.wantRolloutsSoFar(1)

	db.change()
	web.wantWaiting("hold")
	if still := web.awaitStartingPod(); still.UID != first.UID {
		t.Errorf("the pod %s was replaced under a hold", first.Name)
	}
}

func TestReleaseWithAReadyPodRollsAgain(t *testing.T) {
	ns := newNamespace(t)
	gate := ns.gate()
	db := ns.secret("db").save()
	// The old pod stays, so the status alone does not show that a new one is ready.
	web := gate.workload(deployment, "web", envFrom(db))
	gate.shutBehind(web)
	web.patchSpec(`{"minReadySeconds":500}`)
	web.edit(image("2"))
	gate.free(web)
	web.awaitReadyPods()

	db.change()
	ns.wantNewTemplates(rollouts{web: 2})
	if replaced := web.events(corev1.EventTypeNormal, "PodsReplaced"); len(replaced) > 0 {
		t.Errorf("restamp evicted a ready pod: %q", replaced)
	}
}

func TestPassingValueRollsOnlyWhereAContainerStarted(t *testing.T) {
	t.Parallel()
	for name, wait := range map[string]struct{ begin, end option }{
		"within the settle time": {annotation(settleKey, "1h"), noAnnotation(settleKey)},
		"under a hold":           {annotation(holdKey, "true"), noAnnotation(holdKey)},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			admin, db := ns.administrator(), ns.secret("db").save()
			steady := ns.deployment("steady", envFrom(db), wait.begin).create()
			replaced := ns.deployment("replaced", envFrom(db), wait.begin).create()
			restarted := ns.workload(statefulSet, "restarted", envFrom(db), wait.begin).create()
			awaitDatedPods(steady, replaced, restarted)

			db.change()
			ns.awaitDecisions(defaultSettle)
			pod := replaced.newPod()
			restarted.restartContainer()
			db.with(mainKey, "first").save()

			steady.wantWaiting("")
			admin.wantWait(0, []string{steady.String()})
			admin.awaitLines([]string{"explain", replaced.String()}, pod.Name+" "+db.ref()+" in-doubt")
			for _, w := range []*workload{replaced, restarted} {
				if _, _, status := admin.run("wait", "-n", ns.name, "--timeout=3s", w.String()); status == 0 {
					t.Errorf("wait passes %v, whose container has the passing value", w)
				}
			}
			for _, w := range []*workload{steady, replaced, restarted} {
				w.edit(wait.end)
			}
			ns.wantRollouts(rollouts{steady: 0, replaced: 1, restarted: 1})
			admin.wantWait(0, []string{db.ref()})
		})
	}
}

func TestPassingValueInAnOutageRollsOnlyWhereAContainerStarted(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	steady, replaced := ns.deployment("steady", envFrom(db)).create(), ns.deployment("replaced", envFrom(db)).create()
	awaitDatedPods(steady, replaced)

	restamp.whileDown(func() {
		db.change()
		replaced.newPod()
		db.with(mainKey, "first").save()
	})
	ns.wantRollouts(rollouts{steady: 0, replaced: 1})
}

func TestRevertEndsAHaltWithNoRestart(t *testing.T) {
	ns := newNamespace(t)
	gate, flags := ns.gate(), ns.oneAtATime("flags").save()
	failed, halted := gate.workload(deployment, "failed", envFrom(flags)), gate.workload(deployment, "halted", envFrom(flags))
	awaitDatedPods(failed, halted)
	gate.halt(flags, failed, halted)

	gate.open()
	flags.with(mainKey, "first").save()
	halted.wantOneEvent(corev1.EventTypeNormal, "RolloutCancelled", flags.ref())
	ns.wantRollouts(rollouts{failed: 2, halted: 0})
}

func TestRestoringAPinnedSourceAfterAnUndoRestartsNothing(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.livePods()
	web.wantRolledBy(flags)
	web.undo()
	web.livePods()

	web.awaitRecorded(flags.with(mainKey, "first").save())
	web.wantRollouts(2)
	ns.administrator().awaitState(web, "current")
	web.wantRolledBy(flags)
}

func TestRestoringASourceAfterAnUndoRollsOnlyPodsThatStartedSince(t *testing.T) {
	ns := newNamespace(t)
	gate, flags := ns.gate(), ns.configMap("flags").save()
	kept, replaced := gate.workload(deployment, "kept", envFrom(flags)), ns.deployment("replaced", envFrom(flags)).create()
	gate.shutBehind(kept)
	awaitDatedPods(kept, replaced)
	flags.change()
	ns.wantNewTemplates(rollouts{kept: 1, replaced: 1})
	replaced.livePods()
	for _, w := range []*workload{kept, replaced} {
		w.undo()
		w.livePods()
	}

	awaitNextSecond()
	flags.with(mainKey, "first").save()
	ns.wantRollouts(rollouts{kept: 2, replaced: 3})
	ns.administrator().awaitState(kept, "current")
}

func TestOptingInAfterAChangeIsNotCurrent(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		admin, flags, steady := ns.administrator(), ns.configMap("flags").save(), ns.configMap("steady").save()
		awaitNextSecond()
		behind := ns.workload(kind, "behind", envFrom(flags), optedOut()).create()
		fresh := ns.workload(kind, "fresh", envFrom(steady), optedOut()).create()
		pod := behind.livePods()[0]
		awaitDatedPods(behind, fresh)
		flags.change()

		behind.edit(optedIn())
		fresh.edit(optedIn())
		behind.wantOneEvent(corev1.EventTypeWarning, "PodsStale", flags.ref(), pod.Name)
		ns.wantRollouts(rollouts{behind: 0, fresh: 0})
		admin.awaitState(fresh, "current")
		admin.wantWait(1, []string{behind.String()}, "stale", pod.Name)
		admin.ask("roll", fresh.String())

		admin.awaitState(behind, "stale", "PodsStale").Troubles[0].paste(t)
		ns.wantRollouts(rollouts{behind: 1, fresh: 0})
		admin.awaitState(behind, "current")
	})
}

func TestNamespaceThatOptsInAfterAChangeIsNotCurrent(t *testing.T) {
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns), modes("namespace"))
	admin, flags := ns.administrator(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags), withoutLabel()).create()
	awaitDatedPods(web)
	flags.change()

	ns.setLabel("restamp.io/enabled", new("true"))
	web.wantOneEvent(corev1.EventTypeWarning, "PodsStale", flags.ref())
	admin.awaitState(web, "stale", "PodsStale")

	// It is the pods that count, however they came to be replaced.
	awaitNextSecond()
	web.newPod()
	admin.awaitState(web, "current")
	web.wantRollouts(0)
}

func TestReplacedImmutableSourceIsNotCurrentWhileItsNodeServesTheOld(t *testing.T) {
	ns := newNamespace(t)
	admin, db, flags := ns.administrator(), ns.secret("db").createImmutable(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()
	awaitDatedPods(web)

	web.awaitRecorded(db.delete().with(mainKey, "second").createImmutable())
	web.wantOneEvent(corev1.EventTypeWarning, "SourceCached", db.ref(), "new name")
	web.wantRollouts(0)
	admin.wantWait(1, []string{web.String()}, "stale")

	// Only the pods of the first workload show that a later one gets the old content too.
	later := ns.deployment("later", envFrom(db)).create()
	admin.awaitState(later, "stale", "SourceCached")
	ns.kubectl("delete", later.String(), "--cascade=foreground")

	web.wantRolledBy(flags)
	admin.awaitState(web, "stale", "SourceCached")

	web.edit(replicas(0))
	admin.wantWait(0, []string{web.String()})
	web.edit(replicas(1))
	web.livePods()
	admin.wantWait(0, []string{web.String()})
}

func TestReplacedImmutableSourceRollsAPinnedWorkload(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").createImmutable()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.livePods()

	flags.delete().with(mainKey, "second").createImmutable()
	web.wantRollouts(1)
	wantValue(t, web.livePods()[0], "second", flags)
	ns.administrator().awaitState(web, "current")
}

func TestCommandsOnASourceSayWhichPodsTheyLeaveOut(t *testing.T) {
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	ns.deployment("web", envFrom(db)).create()

	advice := "kubectl restamp audit " + db.ref()
	_, stderr, status := admin.run("wait", "-n", ns.name, db.ref())
	if status != 0 {
		t.Fatalf("wait exited with %d: %s", status, stderr)
	}
	wantText(t, stderr, "Not checked", advice)
	for _, command := range []string{"wait", "explain"} {
		unchecked := fromJSON[struct{ Unchecked []string }](t, []byte(admin.ask(command, db.ref(), "-o", "json"))).Unchecked
		wantText(t, fmt.Sprint(unchecked), "bare pods", advice)
	}
}

func TestWorkloadCreatedOverItsOrphansKeepsThemWhileTheConfigIsTheSame(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		kind workloadKind
		// meanwhile runs while there is no workload.
		meanwhile func(*namespace, *source)
		restarts  bool
	}{
		"a StatefulSet": {kind: statefulSet},
		"a DaemonSet":   {kind: daemonSet},
		"without the revision that its hash was made from": {kind: statefulSet, meanwhile: func(ns *namespace, _ *source) {
			ns.kubectl("delete", "controllerrevision", ns.kubectl("get", "controllerrevisions", "-o", "jsonpath={.items[?(@.revision==1)].metadata.name}"))
		}},
		"after a change": {kind: statefulSet, restarts: true, meanwhile: func(_ *namespace, db *source) { db.change() }},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			db := ns.secret("db").save()
			web := ns.workload(test.kind, "web", envFrom(db), annotation(settleKey, "1s")).create()
			web.wantRolledBy(db)
			before := web.livePods()[0]
			ns.kubectl("delete", web.String(), "--cascade=orphan")
			if test.meanwhile != nil {
				test.meanwhile(ns, db)
			}

			web.create()
			ns.administrator().wantWait(0, []string{web.String()})
			ns.awaitDecisions(defaultSettle)
			if restarted := web.livePods()[0].UID != before.UID; restarted != test.restarts {
				t.Errorf("its pod restarted: %t, want %t", restarted, test.restarts)
			}
		})
	}
}

func TestUndoThatTheWebhookMissedLeavesNoStalePod(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	gate, db := ns.gate(), ns.secret("db").save()
	// Its rollout stops at the first of its two pods, so the other keeps the old password.
	set := gate.workload(statefulSet, "set", envFrom(db), replicas(2))
	gate.shutBehind(set)
	db.change()
	gate.awaitStuck(set)

	restamp.whileUnreachable(func() {
		ns.kubectl("rollout", "undo", set.String())
		ns.wantNewTemplates(rollouts{set: 3})
	})
}

func TestWorkloadAndSourceWrittenInOneOutageEndOnTheNewContent(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	awaitNextSecond() // so that the workloads are younger than the key
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	behind, fresh := ns.deployment("behind", envFrom(db)).create(), ns.deployment("fresh", envFrom(flags)).create()
	behind.livePods()

	restamp.whileDown(func() {
		db.change()
		flags.change()
		awaitNextSecond()
		// Each write drops the record, and dates the template after the change. Only the second starts a pod.
		behind.edit(noAnnotation(recordKey), label("team", "payments"), byLabel())
		fresh.edit(image("2"))
	})
	ns.wantRollouts(rollouts{behind: 1, fresh: 1})
}

func TestDueRolloutOutlastsTheLeaderBesideAMutatingWebhook(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRollouts(0)
	web.mutateOnUpdate()
	ns.setPolicy(ns.name, holdKey, "true")
	db.change()
	web.wantWaiting("hold")
	web.newPod()
	db.with(mainKey, "first").save()
	awaitDatedPods(web)

	restamp.restart()
	web.wantRolloutsSoFar(0)
	ns.setPolicy(ns.name, holdKey, "")
	web.wantRollouts(1)
}

// revoke takes the rules for some resources out of the release's Role in the test's namespace.
func (p *privateRelease) revoke(resources ...string) {
	t, roles := p.ns.t, suite.cluster.Client.RbacV1().Roles(p.ns.name)
	t.Helper()
	suite.stripped.Store(p.User(), true)
	role, err := roles.Get(t.Context(), p.name(), metav1.GetOptions{})
	must(t, err)
	var revoked rbacv1.PolicyRule
	role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool {
		if slices.Contains(resources, rule.Resources[0]) {
			revoked = rule
			return true
		}
		return false
	})
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	must(t, err)
	eventually(t, func() error {
		resource, subresource, _ := strings.Cut(revoked.Resources[0], "/")
		canI := []string{"auth", "can-i", revoked.Verbs[0], resource, "--subresource", subresource, "--namespace", p.ns.name, "--as", p.User()}
		if suite.cluster.Kubectl(t.Context(), canI...).Run() == nil {
			return fmt.Errorf("%s still has %v", p.User(), revoked)
		}
		return nil
	})
}

func TestWithoutRightsToPodsRestampGoesByTheRecord(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().install()
	admin := ns.administrator()
	restamp.revoke("pods", "pods/eviction")
	admin.awaitChecks("list pods in namespace "+ns.name, map[string]string{"rbac": "warning"})

	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	held := ns.deployment("held", envFrom(db), annotation(holdKey, "true")).create()
	released := ns.deployment("released", envFrom(flags)).create()
	awaitDatedPods(held, released)
	db.change()
	held.wantWaiting("hold")
	db.with(mainKey, "first").save()
	held.edit(noAnnotation(holdKey))
	released.edit(neverStarting)
	released.awaitStartingPod()
	flags.change()

	ns.wantNewTemplates(rollouts{held: 1, released: 2})
}
