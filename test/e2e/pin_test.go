package e2e

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// everyReference has a source of each kind for each way to refer to one, and pins them all.
func (ns *namespace) everyReference() (sources []*source, options []option) {
	pins := "configmap/*"
	for name, consume := range map[string]func(*source) option{
		"env":       func(s *source) option { return env(s) },
		"from":      func(s *source) option { return envFrom(s, optional) },
		"whole":     func(s *source) option { return volume(s) },
		"items":     func(s *source) option { return volume(s, items) },
		"sub":       func(s *source) option { return volume(s, subPath) },
		"projected": func(s *source) option { return projected(s) },
	} {
		flags, db := ns.configMap("flags-"+name).save(), ns.secret("db-"+name).save()
		sources, options, pins = append(sources, flags, db), append(options, consume(flags), consume(db)), pins+", "+db.ref()
	}
	early, beside := ns.configMap("early").save(), ns.configMap("beside").save()
	return append(sources, early, beside), append(options, initContainer(envFrom(early)), sidecar(env(beside)), annotation(pinKey, pins))
}

// wantPinnedThroughHoldAndUndo takes the workload's kind's way to undo, and any more options that the kind needs.
func (ns *namespace) wantPinnedThroughHoldAndUndo(kind workloadKind, undo func(*workload), more ...option) {
	t, admin := ns.t, ns.administrator()
	sources, options := ns.everyReference()
	token := ns.secret("token").save()
	web := ns.workload(kind, "web", slices.Concat(options, more, []option{envFrom(token), annotation(holdKey, "true")})...).create()
	web.wantWarnings(0)
	web.livePods()

	for _, s := range sources {
		s.with(mainKey, "bad").save()
	}
	web.wantWaiting("hold")
	pod := web.newPod()
	wantValue(t, pod, "first", sources...)
	if token.nameIn(pod) != token.name {
		t.Error("a Secret that is not named is pinned")
	}

	web.edit(noAnnotation(holdKey))
	ns.wantNewTemplates(rollouts{web: 1})
	wantValue(t, web.livePods()[0], "bad", sources...)

	undo(web)
	// A Deployment's undo brings the revision's hold back.
	web.edit(noAnnotation(holdKey))
	wantValue(t, web.newPod(), "first", sources...)
	web.wantOneEvent(corev1.EventTypeWarning, "RolledBack", "stay pinned")
	for _, s := range sources {
		wantText(t, ns.kubectl("get", s.ref(), "--output=jsonpath={.metadata.resourceVersion}"), s.saved.GetResourceVersion())
	}

	token.with(mainKey, "rotated").save()
	ns.wantNewTemplates(rollouts{web: 3})
	pod = web.livePods()[0]
	wantValue(t, pod, "first", sources...)
	wantValue(t, pod, "rotated", token)
	ns.private.restart()
	admin.awaitState(web, "rolled-back", "RolledBack")

	sources[0].with(mainKey, "mended").save()
	ns.wantNewTemplates(rollouts{web: 4})
	pod = web.livePods()[0]
	wantValue(t, pod, "mended", sources[0])
	wantValue(t, pod, "first", sources[1:]...)
}

func TestPinnedPodsKeepTheirRevisionsContent(t *testing.T) {
	t.Parallel()
	for _, kind := range workloadKinds() {
		t.Run(string(kind), func(t *testing.T) {
			newPinningNamespace(t).wantPinnedThroughHoldAndUndo(kind, func(w *workload) { w.undo() })
		})
	}
}

func TestCopyHasTheConsumedKeysAndNothingElse(t *testing.T) {
	ns := newPinningNamespace(t, `configSelector: ""`)
	t.Log("every source is watched, so a copy would match too")
	db := ns.secret("db").with("other", "x").labelled("team", "shop").annotated("example.com/note", "x").save()
	flags := ns.configMap("flags").withBinary("logo", "\xff").save()
	never, reloaded := ns.configMap("never").labelled(watchKey, "false").save(), ns.configMap("reloaded").save()
	web := ns.deployment("web", env(db), envFrom(flags), envFrom(never), volume(reloaded),
		annotation(pinKey, "cm/*, secret/db"), annotation(excludeKey, "volumes")).create()
	pod := web.livePods()[0]
	if never.nameIn(pod) != never.name || reloaded.nameIn(pod) != reloaded.name {
		t.Error("an unwatched or excluded source is pinned")
	}
	if got := db.dataIn(pod); !maps.Equal(got, map[string]string{mainKey: "first"}) {
		t.Errorf("the copy has %v", got)
	}
	copied := ns.kubectl("get", "secret/"+db.nameIn(pod), "configmap/"+flags.nameIn(pod), "--output=yaml")
	wantText(t, copied, "immutable: true", "kind: ReplicaSet", "binaryData:\n    logo: /w==")
	wantNoText(t, copied, "team", "example.com/note", watchKey)

	// A workload that names a copy is not rolled by it.
	named := ns.configMap(flags.nameIn(pod))
	other := ns.deployment("other", annotation(includeKey, named.ref()), pinned()).create()
	if got := other.record().of(named).Watch; got != "never" {
		t.Errorf("a copy is recorded as watched: %q", got)
	}
}

func (ns *namespace) wantCopiesCollected(kind workloadKind, more ...option) {
	flags := ns.configMap("flags").save()
	web := ns.workload(kind, "web", append(more, envFrom(flags), pinned())...).create()
	web.livePods()
	for n := 1; n <= 2; n++ {
		flags.change()
		ns.wantNewTemplates(rollouts{web: n})
		web.livePods()
	}
	ns.awaitCopies(3)
	web.patchSpec(`{"revisionHistoryLimit":0}`)
	ns.awaitCopies(1)
	wantValue(ns.t, web.newPod(), flags.data[mainKey], flags)
	ns.kubectl("delete", web.String())
	ns.awaitCopies(0)
}

func TestCopiesGoWithTheirRevisionsAndTheirWorkload(t *testing.T) {
	t.Parallel()
	for _, kind := range workloadKinds() {
		t.Run(string(kind), func(t *testing.T) { newPinningNamespace(t).wantCopiesCollected(kind) })
	}
}

func TestSwitchingPinningOnInTheChartRestartsNothing(t *testing.T) {
	ns := newNamespaceWith(t)
	flags := ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.wantWarning(pinKey, "pinning.enabled")
	running := web.livePods()[0]

	suite.pinning.Store(ns.private.User(), true)
	must(t, ns.private.Upgrade(t.Context(), ns.private.options(listed("namespaces", ns), pinning)))
	ns.private.restart()
	web.wantRollouts(0)
	if web.livePods()[0].UID != running.UID {
		t.Error("the pod has been replaced")
	}
	ns.administrator().awaitState(web, "current", "PinPending")
	web.wantRolledBy(flags)
	if flags.nameIn(web.livePods()[0]) == flags.name {
		t.Error("the pod of the next rollout is not pinned")
	}
}

func TestPinningTurnsOnAndOffAtTheNextRollout(t *testing.T) {
	ns := newPinningNamespace(t)
	admin, flags := ns.administrator(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(flags)).create()
	wantPinned := func(want bool) {
		t.Helper()
		if got := flags.nameIn(web.newPod()) != flags.name; got != want {
			t.Fatalf("a new pod is pinned: %t, want %t", got, want)
		}
	}
	web.edit(pinned())
	web.wantRollouts(0)
	admin.awaitState(web, "current", "PinPending")
	wantPinned(false)
	web.wantRolledBy(flags)
	wantPinned(true)

	web.edit(noAnnotation(pinKey))
	web.wantRollouts(1)
	wantPinned(true)
	web.wantRolledBy(flags)
	wantPinned(false)

	web.edit(pinned(), image("2"))
	web.wantRollouts(3)
	wantPinned(true)
	// Nothing rolls a workload that has opted out, so its pods must get the live content.
	web.edit(optedOut())
	flags.change()
	web.wantRollouts(3)
	wantPinned(false)
	// Opting in again would pin it to content that is gone, so that rolls.
	web.edit(optedIn())
	web.wantRollouts(4)
	wantValue(t, web.newPod(), flags.data[mainKey], flags)

	running := web.livePods()[0]
	must(t, ns.private.Upgrade(t.Context(), ns.private.options(listed("namespaces", ns))))
	suite.stripped.Store(ns.private.User(), true)
	ns.private.restart()
	ns.kubectlWith(web.manifest(pinned(), image("2")), "replace")
	web.wantRollouts(4)
	web.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "pinning.enabled")
	must(t, ns.private.Uninstall(t.Context()))
	wantValue(t, running, flags.data[mainKey], flags)
	wantPinned(false)
	web.wantRolloutsSoFar(4)
}

func TestPinnedWorkloadShowsNoDrift(t *testing.T) {
	ns := newPinningNamespace(t)
	for name, mode := range map[string]string{"client": "--server-side=false", "server": "--server-side"} {
		flags := ns.configMap(name).save()
		web := ns.deployment(name+"-side", envFrom(flags), pinned())
		ns.kubectlWith(web.manifest(), "apply", mode)
		web.wantRolledBy(flags)
		web.wantNoDriftAfterRollout(mode)
		ns.kubectlWith(web.manifest(), "apply", mode)
		ns.kubectlWith(web.manifest(), "replace")
		web.wantRollouts(1)
		if flags.nameIn(web.newPod()) == flags.name {
			t.Errorf("%v is not pinned", web)
		}
	}
}

func TestHelmUpgradesAPinnedWorkloadWithoutDrift(t *testing.T) {
	ns := newPinningNamespace(t)
	web := installApp(ns, "pin=true")
	web.upgrade("greeting=second")
	web.wantRollouts(1)
	web.upgrade("greeting=second")
	web.wantRollouts(1)
	if settings := ns.configMap("settings"); settings.nameIn(web.newPod()) == settings.name {
		t.Error("the pod is not pinned")
	}
}

func TestPinSettingsThatCannotWorkAreNamed(t *testing.T) {
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns), "pinning: {enabled: true}")
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags), replicas(0)).create()
	for value, want := range map[string]string{
		"secret/db": "pinning.secrets", "secret/*": "name each Secret in full", "configmap/flagz": "do not consume", "volumes": "cannot read", "ture": "cannot read",
	} {
		web.edit(annotation(pinKey, value))
		web.wantWarning(pinKey, want)
	}
	web.edit(noAnnotation(pinKey), annotation(onFailureKey, "rollback"))
	web.wantWarning(onFailureKey, "only a workload with")
	web.edit(pinned(), annotation(onFailureKey, "retry"))
	web.wantWarning(onFailureKey, "cannot read")
}
