package e2e

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestChangeRollsDependentsOnly(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db, cache := ns.secret("db").save(), ns.secret("cache").save()
		namesake := ns.configMap("db").save()
		web := ns.workload(kind, "web", envFrom(db)).create()
		bystander := ns.workload(kind, "bystander", envFrom(cache), envFrom(namesake)).create()
		outsider := ns.workload(kind, "outsider", envFrom(db), optedOut()).create()

		db.change()
		ns.wantRollouts(rollouts{web: 1, bystander: 0, outsider: 0})
		web.wantChangeCause(causeOf(db))
		web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", db.ref())
		wantText(t, ns.kubectl("rollout", "history", web.String()), causeOf(db))

		bystander.wantRolledBy(namesake)
		ns.wantRollouts(rollouts{web: 1, outsider: 0})
	})
}

func TestNamesakeInAnotherNamespaceRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db, namesake := ns.secret("db").save(), ns.neighbour().secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()

	namesake.change()
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestEachKindOfReference(t *testing.T) {
	t.Parallel()
	for _, kind := range []sourceKind{configMap, secret} {
		t.Run(string(kind), func(t *testing.T) {
			ns := newNamespace(t)
			s := ns.source(kind, "config").with("other", "first").save()
			references := []struct {
				name    string
				consume option
				whole   bool
			}{
				{name: "env", consume: env(s)},
				{name: "env-from", consume: envFrom(s), whole: true},
				{name: "volume", consume: volume(s), whole: true},
				{name: "volume-items", consume: volume(s, items)},
				{name: "sub-path", consume: volume(s, items, subPath)},
				{name: "projected", consume: projected(s), whole: true},
				{name: "projected-items", consume: projected(s, items)},
				{name: "init-container", consume: initContainer(env(s))},
				{name: "sidecar", consume: sidecar(envFrom(s)), whole: true},
				{name: "include", consume: annotation(includeKey, s.ref()), whole: true},
			}
			var all []*workload
			afterOtherKey := rollouts{}
			for _, r := range references {
				w := ns.deployment(r.name, r.consume).create()
				all, afterOtherKey[w] = append(all, w), 0
				if r.whole {
					afterOtherKey[w] = 1
				}
			}

			s.with("other", "second").save()
			ns.wantRollouts(afterOtherKey)
			ns.wantRolledBy(s, all...)
		})
	}
}

func TestSourceConsumedInManyWaysRollsOnce(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	ns.deployment("web", env(db), envFrom(db), volume(db), sidecar(env(db)), annotation(includeKey, db.ref())).
		create().wantRolledBy(db)
}

func TestWhatCountsAsContent(t *testing.T) {
	ns := newNamespace(t)
	files := ns.configMap("files").withBinary("logo", "\x00\x01").with("a", "bc").save()
	web := ns.deployment("web", volume(files)).create()

	files.withBinary("logo", "\x00\x02").save()
	web.wantRollouts(1)
	files.with("empty", "").save()
	web.wantRollouts(2)
	files.without("empty").save()
	web.wantRollouts(3)
	// The same bytes, split differently between key and value.
	files.without("a").with("ab", "c").save()
	web.wantRollouts(4)
}

func TestSourceMetadataRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), volume(flags)).create()
	awaitOldPods(web)

	for _, s := range []*source{db, flags} {
		s.labelled("team", "payments").save().touch()
	}
	web.wantRollouts(0)
	if events := web.rolloutEvents(); len(events) != 0 {
		t.Errorf("%v has the Events %q, want none", web, events)
	}
	web.wantRolledBy(db)
}

func TestImagePullSecretRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db, registry := ns.secret("db").save(), ns.secret("registry").save()
	web := ns.deployment("web", envFrom(db), imagePullSecret(registry)).create()

	registry.change()
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestRevertRollsOnceToANewHash(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").with(mainKey, "good").save()
		web := ns.workload(kind, "web", envFrom(db)).create()

		for i, value := range []string{"bad", "good", "bad"} {
			db.with(mainKey, value).save()
			web.wantRollouts(i + 1)
		}
		hashes := map[string]bool{}
		for _, template := range web.templates() {
			hashes[template.Annotations[hashKey]] = true
		}
		if len(hashes) != 4 {
			t.Errorf("four templates have the hashes %v, want no repeat", hashes)
		}
	})
}

func TestOneReadServesAllDependents(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	var dependents []*workload
	for i := range 5 {
		dependents = append(dependents, ns.deployment(fmt.Sprint("web-", i), envFrom(db)).create())
	}
	ns.awaitDecisions(defaultSettle)

	db.wantReads(1, func() { ns.wantRolledBy(db, dependents...) })
}
