package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// fails runs a command that has to exit with 1, and returns all that it printed.
func (c *caller) fails(args ...string) string {
	c.ns.t.Helper()
	stdout, stderr, status := c.run(append(args, "-n", c.ns.name)...)
	if status != 1 {
		c.ns.t.Fatalf("%v exited with %d, want 1: %s%s", args, status, stdout, stderr)
	}
	return stdout + stderr
}

func (w *workload) wantHash(want string) {
	w.ns.t.Helper()
	if got := w.live().hash(); got != want {
		w.ns.t.Errorf("%v has the hash %q, want %q", w, got, want)
	}
}

func TestIncidentIsSeenStoppedAndConfirmed(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, gate, shared := ns.administrator(), ns.gate(), ns.configMap("shared").with("other", "1").save()
	web := gate.workload(deployment, "web", envFrom(shared), replicas(2))
	queue := gate.workload(statefulSet, "queue", envFrom(shared), replicas(2))
	late := ns.deployment("late", envFrom(shared), annotation(settleKey, "1h")).create()
	ns.deployment("out", envFrom(shared), optedOut()).create()
	gate.shutBehind(web, queue)
	goodWeb, goodQueue, goodLate := web.live().hash(), queue.live().hash(), late.live().hash()

	ns.kubectl("patch", shared.ref(), "--field-manager=pipeline", "-p", `{"data":{"`+mainKey+`":"bad"}}`)
	gate.awaitStuck(queue)
	web.passDeadline()
	for _, command := range []string{"explain", "history"} {
		admin.awaitLines([]string{command, shared.ref()}, "Last change: key "+mainKey+", written by pipeline at",
			"deployment/web failed", "statefulset/queue rolling", "deployment/late waiting", "deployment/out unmanaged",
			"kubectl restamp undo configmap/shared")
	}

	held := admin.ask("hold", shared.ref(), "--until=1h")
	wantText(t, held, "these rollouts have started, and go on: deployment/web, statefulset/queue", "kubectl restamp undo configmap/shared")

	badWeb := web.live().hash()
	plan := admin.ask("undo", shared.ref(), "--dry-run")
	wantText(t, plan, "deployment/web goes back to revision 1; it is not pinned", "statefulset/queue goes back to revision 1",
		"deployment/late stays: it has not rolled", "deployment/out stays")
	web.wantHash(badWeb)

	admin.ask("undo", shared.ref())
	wantText(t, admin.ask("undo", shared.ref()), "deployment/web stays: it has been rolled back already")
	late.edit(noAnnotation(settleKey))
	late.wantWaiting("hold")
	ns.awaitDecisions(defaultSettle)
	web.wantHash(goodWeb)
	queue.wantHash(goodQueue)
	late.wantHash(goodLate)
	wantNoText(t, ns.kubectl("get", shared.ref(), "-o", "jsonpath={.metadata.annotations}"), "hold-until")

	admin.awaitLines([]string{"status", shared.ref()}, "deployment/web rolled-back", "statefulset/queue rolled-back", "deployment/late waiting")
	admin.awaitLines([]string{"explain", web.String()}, "What changed: configmap/shared: key "+mainKey+", written by pipeline")
	admin.awaitLines([]string{"history", web.String()}, "it failed; it was undone", "back from the rollout for configmap/shared")

	// A new pod would get the bad value too, so deleting the stuck one is no advice yet.
	stuck := admin.awaitState(queue, "rolled-back", "Held", "PodStuck", "RolledBack").Troubles[1]
	if stuck.Command != "" || !strings.Contains(stuck.Message, "restore configmap/shared first") {
		t.Errorf("the advice for the stuck pod is %+v", stuck)
	}
}

func TestUndoLeavesReleasesAndEarlierChangesAlone(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, shared := ns.administrator(), ns.configMap("shared").with("other", "1").save()
	released, plain := ns.deployment("released", envFrom(shared)).create(), ns.deployment("plain", envFrom(shared)).create()
	narrow := ns.deployment("narrow", env(shared)).create()
	ns.wantRolledBy(shared, released, plain, narrow)
	good, narrowHash := plain.live().hash(), narrow.live().hash()

	awaitNextSecond()
	shared.with("other", "2").save()
	ns.wantRollouts(rollouts{released: 2, plain: 2, narrow: 1})
	release := released.edit(image("2")).hash()

	out := admin.fails("undo", shared.ref())
	wantText(t, out, "deployment/released cannot be taken back", "deployment/narrow stays: the last change has not rolled it")
	wantText(t, admin.fails("undo", released.String()), "kubectl rollout undo")
	plain.wantHash(good)
	narrow.wantHash(narrowHash)
	released.wantHash(release)
	if got := released.live().container().Image; got != "app:2" {
		t.Errorf("the release's image has become %s", got)
	}
}

func TestUndoGoesPastAFailedFixToARevisionWithNoHash(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		admin, gate, shared := ns.administrator(), ns.gate(), ns.configMap("shared").save()
		awaitNextSecond()
		w := gate.workload(kind, "app", envFrom(shared), optedOut())
		gate.shutBehind(w)
		w.edit(optedIn())
		w.awaitRecorded(shared)

		shared.change()
		w.awaitRollouts(1)
		gate.awaitStuck(w)
		if kind == deployment {
			w.passDeadline()
		} else {
			w.expireDeadline()
		}
		w.wantOneEvent("Warning", "RolloutFailed")
		shared.change()
		w.awaitRollouts(2)

		wantText(t, admin.ask("undo", w.String()), "goes back to revision 1")
		ns.awaitDecisions(defaultSettle)
		w.wantHash("")
		admin.awaitLines([]string{"status"}, w.String()+" rolled-back")
	})
}

func TestDiffPrintsTheOldContentAsAManifest(t *testing.T) {
	ns := newPinningNamespace(t)
	admin := ns.administrator()
	shared := ns.configMap("shared").with("text", "a: 1\n\x1b[2J\n").with("gone", "010").withBinary("logo", "\xff").save()
	before := ns.kubectl("get", shared.ref(), "-o", "jsonpath={.data}{.binaryData}{.metadata.labels}")
	w := ns.deployment("web", volume(shared), pinned()).create()
	w.livePods()
	wantText(t, admin.fails("diff", shared.ref(), "--manifest"), "no copy has earlier content")

	shared.with("text", "b").with("added", "x").without("gone").withBinary("logo", "\xfe").save()
	w.wantRollouts(1)
	beforeUndo := admin.ask("diff", shared.ref(), "--manifest")
	wantText(t, admin.ask("undo", shared.ref()), "new pods get the old configmap/shared")
	w.livePods()
	if afterUndo := admin.ask("diff", w.String(), "--manifest"); afterUndo != beforeUndo {
		t.Errorf("the manifest was\n%s\nand after the undo is\n%s", beforeUndo, afterUndo)
	}

	file := filepath.Join(t.TempDir(), "old.yaml")
	must(t, os.WriteFile(file, []byte(beforeUndo), 0o600))
	ns.kubectl("apply", "-f", file)
	if after := ns.kubectl("get", shared.ref(), "-o", "jsonpath={.data}{.binaryData}{.metadata.labels}"); after != before {
		t.Errorf("the ConfigMap has %s, want %s", after, before)
	}
	admin.ask("release", shared.ref())
	admin.ask("wait", shared.ref())
}

func TestRollArmsPinsAndRollback(t *testing.T) {
	ns := newPinningNamespace(t)
	admin, gate, flags := ns.administrator(), ns.gate(), ns.configMap("flags").save()
	armed, unarmed := gate.workload(deployment, "armed", envFrom(flags)), gate.workload(deployment, "unarmed", envFrom(flags))
	for _, w := range []*workload{armed, unarmed} {
		w.awaitUp()
		w.edit(rollsBack())
	}
	admin.awaitLines([]string{"status", armed.String()}, "not armed")
	admin.awaitChecks("deployment/unarmed: pinning and rollback are not armed", map[string]string{"pins": "warning"})

	admin.awaitState(armed, "current", "PinPending").Troubles[0].paste(t)
	admin.awaitState(armed, "current")
	wantText(t, admin.ask("roll", armed.String()), "no rollout waits")
	armed.wantRollouts(1)
	armed.wantChangeCause("restamp: restamp.io/pin was set")

	gate.shutBehind(armed, unarmed)
	flags.change()
	armed.awaitRollouts(2)
	armed.passDeadline()
	armed.wantOneEvent("Warning", "RolledBack")
	unarmed.passDeadline()
	unarmed.wantOneEvent("Warning", "RolloutFailed", "rollback was not armed")
	admin.awaitLines([]string{"status", unarmed.String()}, "rollback was not armed")
}

func TestApplyWarnsThatItsConfigWaits(t *testing.T) {
	for name, tc := range map[string]struct {
		option option
		want   string
	}{
		"a hold":   {annotation(holdKey, "true"), "the rollout is held"},
		"a window": {annotation(windowKey, shutWindow()), "the rollout is outside its window"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			flags := ns.configMap("flags").save()
			w := ns.deployment("web", envFrom(flags), tc.option)
			apply := func() string { return ns.kubectlWith(w.manifest(), "apply", "--server-side") }
			apply()
			wantNoText(t, apply(), "Warning")
			flags.change()
			wantText(t, apply(), "Warning: restamp: deployment/web: the pods keep the old configmap/flags", tc.want)
			ns.awaitDecisions(defaultSettle)
			wantText(t, apply(), tc.want)
		})
	}
}

func TestWaitingIsNotifiedAndStatesAreCounted(t *testing.T) {
	chat := newChat(t)
	ns := newNamespace(t)
	release := ns.privateRelease().install(chat.flag)
	gate, flags := ns.gate(), ns.configMap("flags").save()
	ns.deployment("calm").create()
	held := ns.deployment("held", envFrom(flags), annotation(holdKey, "true")).create()
	web := gate.workload(deployment, "web", envFrom(flags))
	gate.shutBehind(web)
	awaitCount := func(state string, want int) {
		t.Helper()
		awaitSample(t, release.replica(), want, "restamp_workloads", "workload_namespace", ns.name, "state", state)
	}
	awaitCount("current", 3)

	flags.change()
	held.wantWaiting("hold")
	web.passDeadline()
	posted := chat.await(t, `"event":"failed"`)
	if strings.Count(posted, `"event":"waiting"`) != 1 || !strings.Contains(posted, `"waitsFor":"hold"`) {
		t.Errorf("want one notification of the hold: %s", posted)
	}
	release.restart()
	for _, state := range []string{"current", "waiting", "failed"} {
		awaitCount(state, 1)
	}
	ns.administrator().ask("undo", web.String())
	awaitCount("rolled-back", 1)
	awaitCount("failed", 0)
}

// A folder, as a release has it.
func (ns *namespace) folderOf(objects ...json.Marshaler) string {
	dir := ns.t.TempDir()
	files := map[string]string{
		"service.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n---\n# nothing\n",
		"README.md":    "{",
	}
	for _, object := range objects {
		files["app.yaml"] += "---\n" + string(toJSON(ns.t, object)) + "\n"
	}
	for name, text := range files {
		must(ns.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestEveryCommandSelectsAsKubectlDoes(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	a, b := ns.deployment("a", env(db), label("team", "shop")).create(), ns.deployment("b", env(db), label("team", "shop")).create()
	other := ns.deployment("other").create()
	ns.deployment("out", optedOut()).create()
	folder, kustomization := ns.folderOf(a.manifest(), b.manifest()), ns.folderOf(a.manifest(), b.manifest())
	must(t, os.WriteFile(filepath.Join(kustomization, "kustomization.yaml"), []byte("resources: [app.yaml]\n"), 0o600))
	admin.ask("wait", "--all")

	must(t, os.Symlink(suite.cluster.Kubectl(t.Context()).Path, filepath.Join(admin.plugins, "kubectl")))
	for _, args := range [][]string{
		{"status", "-k", kustomization},
		{"explain", "deploy", "a", "b"},
		{"history", "-l", "team=shop"},
		{"wait", "-f", folder},
		{"roll", "deploy/a", "deploy/b"},
		{"roll", "deploy", "-l", "team=shop"},
		{"audit", "-f", folder, "-o", "json"},
		{"undo", "--dry-run", "-f", folder},
		{"hold", "-f", folder},
		{"release", "-k", kustomization},
	} {
		want := []string{a.String(), b.String()}
		if args[0] == "audit" {
			want = []string{`"workloads": 2`}
		}
		stdout, stderr, _ := admin.run(append(args, "-n", ns.name)...)
		if !containsAll(stdout, want) || strings.Contains(stdout, other.String()) {
			t.Errorf("%v does not take just a and b:\n%s%s", args, stdout, stderr)
		}
	}
	wantText(t, admin.ask("status", "--all"), other.String())
	wantText(t, admin.ask("status", "--state", "not-opted-in"), "deployment/out")
	wantText(t, admin.fails("roll"), "select with -l, --all, -f or -k")
	wantText(t, admin.fails("wait", "-f", filepath.Join(folder, "absent.yaml")), "absent.yaml")

	admin.ask("hold", db.ref())
	ns.kubectl("patch", db.ref(), "-p", `{"stringData":{"`+mainKey+`":"second"}}`)
	a.wantWaiting("hold")
	b.wantWaiting("hold")
	admin.ask("roll", db.ref())
	ns.wantRollouts(rollouts{a: 1, b: 1, other: 0})
}

func TestHelpShowsACommandsOwnFlagsFirst(t *testing.T) {
	defaultProfileOnly(t)
	help := newNamespace(t).administrator().ask("undo", "--help")
	own, connection, _ := strings.Cut(help, "Connecting, as in kubectl:")
	wantText(t, own, "--dry-run")
	wantNoText(t, own, "--kubeconfig")
	wantText(t, connection, "--kubeconfig")
}

func TestExplainDoesNotCallAWatchedSecretUnwatchedForACronJob(t *testing.T) {
	defaultProfileOnly(t)
	// Under this selector, only the installation can tell that the Secret is watched.
	ns := newNamespaceWith(t, "configSelector: owner!=helm")
	db := ns.secret("db").unwatched().save()
	ns.kubectl("create", "cronjob", "nightly", "--image=app", "--schedule=0 0 1 1 *")
	ns.kubectl("label", "cronjob/nightly", "restamp.io/enabled=true")
	ns.kubectl("set", "env", "cronjob/nightly", "--from="+db.ref())
	out := ns.administrator().ask("explain", "cronjob/nightly")
	wantText(t, out, "jobs.enabled", db.ref())
	wantNoText(t, out, "unwatched", "not watched")
}

func TestHoldWarnsOfASecretThatTheCSIDriverRewrites(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	synced := ns.secret("db").labelled("secrets-store.csi.k8s.io/managed", "true").save()
	wantText(t, ns.administrator().ask("hold", synced.ref()), "secretObjects")
}
