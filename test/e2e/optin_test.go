package e2e

import (
	"slices"
	"testing"

	"github.com/restamp/restamp/test/cluster"
)

func TestAnnotationModeReadsThePodTemplate(t *testing.T) {
	ns := newNamespaceWithModes(t, "annotation")
	podLabel := func(m *manifest) {
		m.Spec.Template.Labels = map[string]string{"app": m.Name, enabledKey: "true"}
	}
	onPod := podAnnotation(enabledKey, "true")

	ns.wantSelections(map[string]selection{
		"none":           {withoutLabel(), ""},
		"annotation":     {withoutLabel(annotation(enabledKey, "true")), "db"},
		"pod-label":      {withoutLabel(podLabel), "db"},
		"pod-annotation": {withoutLabel(onPod), "db"},
		"pod-settings":   {withoutLabel(onPod, podAnnotation(excludeKey, "secret/db"), podAnnotation(includeKey, "cm/flags")), "flags"},
		"nearest-wins":   {withoutLabel(onPod, annotation(enabledKey, "false")), ""},
	}, []*source{ns.secret("db").save()}, ns.configMap("flags").save())
}

func TestEnrollingANamespaceRestartsNothing(t *testing.T) {
	ns := newNamespaceWithModes(t, "namespace")
	db := ns.secret("db").save()
	awaitNextSecond() // so that the workloads are younger than the key
	web := ns.deployment("web", envFrom(db), withoutLabel()).create()
	store := ns.workload(statefulSet, "store", envFrom(db), withoutLabel()).create()
	declined := ns.deployment("declined", envFrom(db), label(enabledKey, "false")).create()
	// Not even pods that are stale restart.
	awaitNextSecond()
	db.change()
	web.wantIgnored()

	ns.setLabel(enabledKey, new("true"))
	web.awaitRecorded(db)
	store.awaitRecorded(db)
	ns.wantRollouts(rollouts{web: 0, store: 0})
	ns.wantRolledBy(db, web, store)
	declined.wantIgnored()

	ns.setLabel(enabledKey, nil)
	// Only the listing that follows the namespace's change brings a new witness.
	ns.awaitDecisions(2 * defaultSettle)
	db.change()
	ns.wantRollouts(rollouts{web: 1, store: 1})
}

func TestChangingTheModesRestartsNothing(t *testing.T) {
	ns := newNamespaceWithModes(t, "label")
	switchTo := func(names ...string) {
		t.Helper()
		ns.private.whileDown(func() {
			must(t, ns.private.Upgrade(t.Context(), ns.private.options(listed("namespaces", ns), modes(names...))))
		})
	}
	db := ns.secret("db").save()
	awaitNextSecond() // so that the workloads are younger than the key
	want := rollouts{}
	var all []*workload
	for name, optIn := range map[string]option{
		"label":      byLabel(),
		"annotation": withoutLabel(podAnnotation(enabledKey, "true")),
		"namespace":  withoutLabel(),
		"reloader":   withoutLabel(annotation(reloaderAutoKey, "true")),
		"wave":       withoutLabel(annotation(waveUpdateKey, "true")),
	} {
		w := ns.deployment(name, env(db), optIn).create()
		all, want[w] = append(all, w), 0
	}
	ns.setLabel(enabledKey, new("true"))
	// No pod consumes this, yet by its time the source is newer than they are.
	awaitDatedPods(all...)
	db.with("unconsumed", "value").save()

	switchTo("annotation", "namespace", "reloader", "wave")
	for _, w := range all {
		w.awaitRecorded(db)
	}
	ns.wantRollouts(want)
	ns.wantRolledBy(db, all...)

	switchTo("label")
	for _, w := range all {
		w.edit(label("team", "payments"))
		want[w] = 1
	}
	ns.wantRollouts(want)
}

func TestModesCostOnlyTheirOwnWatches(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		modes          []string
		workloadLabels string
	}{
		"label":       {[]string{"label"}, enabledKey},
		"annotations": {[]string{"annotation", "reloader", "wave"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespaceWithModes(t, tc.modes...)
			db := ns.secret("db").save()
			ns.deployment("web", envFrom(db)).create().wantRolledBy(db)

			ns.private.wantWatches(scopeWatches(ns.name, tc.workloadLabels, ""))
			if slices.ContainsFunc(ns.private.requests(), func(e cluster.AuditEvent) bool {
				return e.Resource == "namespaces" && e.Verb == "list"
			}) {
				t.Error("restamp listed the namespaces")
			}
		})
	}
}
