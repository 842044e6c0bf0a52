package e2e

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// undo goes back one revision, asserts that exactly that template returns, and returns what kubectl printed.
func (w *workload) undo() string {
	t := w.ns.t
	t.Helper()
	templates := w.templates()
	out := w.ns.kubectl("rollout", "undo", w.String())
	if got, want := w.live().hash(), templates[len(templates)-2].Annotations[hashKey]; got != want {
		t.Fatalf("%v has the hash %q after an undo, want %q; kubectl printed:\n%s", w, got, want, out)
	}
	w.ns.wantNewTemplates(rollouts{w: len(templates)})
	return out
}

// podsWith lists the workload's pods that have the hash.
func (w *workload) podsWith(hash string) map[string]types.UID {
	w.ns.t.Helper()
	pods, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(w.ns.t.Context(), w.selectOwn())
	must(w.ns.t, err)
	uids := map[string]types.UID{}
	for _, pod := range pods.Items {
		if pod.Annotations[hashKey] == hash && pod.DeletionTimestamp == nil {
			uids[pod.Name] = pod.UID
		}
	}
	return uids
}

// surging keeps a DaemonSet's one pod until its replacement is ready.
func surging(m *manifest) {
	m.Spec.UpdateStrategy = map[string]any{"rollingUpdate": map[string]any{"maxSurge": 1, "maxUnavailable": 0}}
}

func TestUndoKeepsTheGoodPods(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		restamp, gate, db := ns.privateRelease().install(), ns.gate(), ns.secret("db").save()
		size := replicas(2)
		if kind == daemonSet {
			size = surging
		}
		web := gate.workload(kind, "web", envFrom(db), size)
		gate.shutBehind(web)
		awaitDatedPods(web)
		first := web.live().hash()
		db.change()
		gate.awaitStuck(web)
		good, bad := web.podsWith(first), web.live().hash()
		if len(good) == 0 {
			t.Fatal("no good pod is left")
		}

		gate.open()
		wantText(t, web.undo(), "Warning", db.ref(), "any pod that starts gets the live content")
		if kind == statefulSet {
			// Its controller waits for ever on a pod that is not ready.
			for name := range web.podsWith(bad) {
				must(t, suite.cluster.Client.CoreV1().Pods(ns.name).Delete(t.Context(), name, metav1.DeleteOptions{}))
			}
		}
		eventually(t, func() error {
			if left := web.podsWith(bad); len(left) > 0 {
				return fmt.Errorf("the bad revision still has the pods %v", left)
			}
			return nil
		})
		web.awaitUnavailable(0)
		web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", db.ref())

		restamp.restart()
		db.touch()
		ns.wantNewTemplates(rollouts{web: 2})
		ns.administrator().awaitState(web, "rolled-back", "RolledBack")
		if now := slices.Collect(maps.Values(web.podsWith(first))); slices.ContainsFunc(slices.Collect(maps.Values(good)), func(uid types.UID) bool { return !slices.Contains(now, uid) }) {
			t.Errorf("the good pods were %v, and are %v", good, now)
		}
		if events := web.events(corev1.EventTypeNormal, "RolloutCompleted"); len(events) > 0 {
			t.Errorf("the rollout that was undone is reported as complete: %q", events)
		}

		db.with(mainKey, "first").save()
		if kind == statefulSet {
			// The pod that it got in place of the stuck one has started on the bad value.
			web.wantRollouts(3)
			if web.live().hash() == first {
				t.Error("restoring the source reused the first hash")
			}
		} else {
			web.wantRollouts(2)
		}
		ns.administrator().awaitState(web, "current")
	})
}

// A pod that starts during an outage may have read anything. A rollout for it would bring all the others the bad value.
func TestUndoOutlastsAPodInDoubt(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, db := ns.privateRelease().install(), ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	// A busy controller makes no revision of a template that is replaced at once.
	eventually(t, web.rolledOut)
	web.wantRolledBy(db)
	eventually(t, web.rolledOut)
	web.undo()
	eventually(t, web.rolledOut)

	restamp.whileDown(func() {
		web.restartContainer()
		db.touch()
	})
	ns.wantNewTemplates(rollouts{web: 2})
	ns.administrator().awaitState(web, "rolled-back", "RolledBack")
}

// rolledFromNoHash opts a running workload in and rolls it once, so that its previous revision has no hash.
func (ns *namespace) rolledFromNoHash(kind workloadKind) *workload {
	ns.t.Helper()
	db := ns.secret("db").save()
	web := ns.workload(kind, "web", envFrom(db))
	ns.kubectlWith(web.manifest(optedOut()), "apply")
	ns.kubectlWith(web.manifest(), "apply")
	web.wantRollouts(0)
	web.wantRolledBy(db)
	return web
}

func TestUndoReturnsToARevisionWithoutAHash(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		web, admin := ns.rolledFromNoHash(kind), ns.administrator()

		web.undo()
		admin.awaitState(web, "rolled-back", "RolledBack")
		eventually(t, web.rolledOut)
		// A second undo takes the first one back.
		web.undo()
		admin.awaitState(web, "current")
	})
}

func TestExportedManifestWithAnOldHashIsNoUndo(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	old := web.live().stamp()
	web.wantRolledBy(db)

	exported := web.manifest(podAnnotation(hashKey, old.Hash), annotation(recordKey, old.Record))
	for _, write := range [][]string{{"apply"}, {"replace"}, {"apply", "--server-side", "--force-conflicts"}} {
		ns.kubectlWith(exported, write...)
	}
	web.wantRollouts(1)
}

func TestUndoSilencesOnlyWhatItDeclined(t *testing.T) {
	ns := newNamespace(t)
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()
	web.wantRollouts(0)
	web.wantRolledBy(flags)

	out := web.undo()
	wantText(t, out, flags.ref())
	wantNoText(t, out, db.ref())
	web.wantRolledBy(db)

	web.undo()
	before := web.live().hash()
	if web.edit(image("2")).hash() == before {
		t.Error("a release after an undo kept the old revision's hash")
	}
	web.wantWarning("live content", db.ref(), "undo")
	web.wantRollouts(5)
}

func TestUndoHaltsTheOtherDependentsOfALimitedSource(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.oneAtATime("flags").save()
	first := ns.deployment("first", envFrom(flags)).create()
	second := ns.deployment("second", envFrom(flags), annotation(holdKey, "true")).create()
	ns.wantRollouts(rollouts{first: 0, second: 0})
	first.wantRolledBy(flags)

	first.undo()
	eventually(t, first.rolledOut)
	second.edit(noAnnotation(holdKey))
	second.wantWaiting("halted")
	ns.wantRolledBy(flags, first, second)
}

func TestHistoryTellsAReleaseFromARollout(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.inOneSettle(func() {
		db.change()
		web.edit(image("2"))
	})
	web.wantChangeCause("restamp: a new pod template, which also picks up changes to secret/db")
}

// put replaces the workload as client-go and Python do, naming no field manager.
func (w *workload) put(options ...option) {
	w.ns.t.Helper()
	_, err := w.client().Update(w.collectWarnings(), w.manifest(options...), metav1.UpdateOptions{})
	must(w.ns.t, err)
}

func TestManifestThatIsPutWithNoFieldManagerIsNoUndo(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(_ *testing.T, ns *namespace, kind workloadKind) {
		web, admin := ns.rolledFromNoHash(kind), ns.administrator()

		// Its template is that of the first revision.
		web.put()
		web.wantWarnings(0)
		web.wantRollouts(1)
		admin.awaitState(web, "current")
	})
}

func TestTemplateThatIsCopiedWithItsHashIsNoUndo(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.oneAtATime("flags").save()
	primary, canary := ns.deployment("primary", envFrom(flags)).create(), ns.deployment("canary", envFrom(flags)).create()
	ns.wantRolledBy(flags, primary, canary)
	canary.edit(image("2"), envFrom(ns.secret("db").save()))

	// Flagger promotes a canary in this way.
	primary.put(image("2"), podAnnotation(hashKey, canary.live().hash()))
	primary.wantWarnings(0)
	primary.wantRollouts(2)
	ns.administrator().awaitState(primary, "current")
	if result := primary.timing().Rollout.Result; result != "" {
		t.Errorf("the record has a rollout that is %s", result)
	}
}

func TestUndoReturnsToARevisionFromBeforeTheOptIn(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db))
	ns.kubectlWith(web.manifest(optedOut()), "apply")
	web.awaitUnavailable(0)
	ns.kubectlWith(web.manifest(optedOut(), image("2")), "apply")
	web.awaitUnavailable(0)
	ns.kubectlWith(web.manifest(image("2")), "apply")
	web.wantRollouts(1)
	web.wantRolledBy(db)

	ns.kubectl("rollout", "undo", web.String(), "--to-revision=1")
	if m := web.live(); m.hash() != "" || m.container().Image != "app:1" {
		t.Errorf("got the hash %q and the image %s, want the first revision", m.hash(), m.container().Image)
	}
	ns.administrator().awaitState(web, "rolled-back", "RolledBack")
}
