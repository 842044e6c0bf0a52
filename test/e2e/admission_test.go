package e2e

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCreateIsStampedAndRollsNothing(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db, flags := ns.secret("db").save(), ns.configMap("flags").save()
		// The watch has had no time to deliver this.
		db.change()
		web := ns.workload(kind, "web", envFrom(db), volume(flags)).create()

		web.wantWarnings(0)
		must(t, web.recorded(db, flags))
		if web.templates()[0].Annotations[hashKey] == "" {
			t.Errorf("%v was created without a hash", web)
		}
		web.wantChangeCause("")
		web.wantRollouts(0)
		web.wantRolledBy(db)
	})
}

func TestConfigAndImageTogetherRollOnce(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db)).create()
		before := web.live().hash()

		web.inOneSettle(func() {
			db.change()
			if web.edit(image("2")).hash() == before {
				t.Errorf("%v kept its hash with new config", web)
			}
			must(t, web.recorded(db))
		})
		web.wantRollouts(1)
		web.wantRolledBy(db)
	})
}

func TestImageAloneKeepsTheHash(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRolledBy(db)
	before := web.live().hash()

	if got := web.edit(image("2")).hash(); got != before {
		t.Errorf("the hash went from %q to %q with the same config", before, got)
	}
	web.wantChangeCause("")
	web.wantRollouts(2)
}

func TestTemplateChangeFollowsNewReferences(t *testing.T) {
	ns := newNamespace(t)
	old, next := ns.secret("old").save(), ns.secret("next").save()
	web := ns.deployment("web", envFrom(old)).create()

	web.edit(func(m *manifest) { m.container().EnvFrom = nil }, envFrom(next))
	must(t, web.recorded(next))
	old.change()
	web.wantRollouts(1)
	web.wantRolledBy(next)
}

// The API server drops the fields of disabled features after admission, so a template may only seem to change.
func TestFieldThatTheServerDropsRollsNothing(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	stamped := ns.deployment("stamped", envFrom(db)).create()
	adopted := ns.deployment("adopted", envFrom(db), optedOut()).create()
	awaitDatedPods(adopted)
	adopted.edit(optedIn())
	// A template that may still be rolling out gets a new hash.
	adopted.wantRollouts(0)
	adopted.awaitUnavailable(0)

	for _, w := range []*workload{stamped, adopted} {
		admitted := w.edit(func(m *manifest) {
			m.pod().HostnameOverride = new("web")
		})
		if admitted.pod().HostnameOverride != nil {
			t.Fatal("this API server keeps hostnameOverride: the test needs a field whose feature is off")
		}
	}
	ns.wantRollouts(rollouts{stamped: 0, adopted: 0})
	ns.wantRolledBy(db, stamped, adopted)
}

func TestStampIsPutBack(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db)).create()
		web.wantRolledBy(db)
		want := web.live().stamp()

		db.wantReads(0, func() {
			for name, edits := range map[string][]option{
				"dropped": {noPodAnnotation(hashKey), noAnnotation(recordKey), noAnnotation(changeCauseKey)},
				"altered": {podAnnotation(hashKey, "mine"), annotation(recordKey, "{}")},
			} {
				if diff := cmp.Diff(want, web.edit(edits...).stamp()); diff != "" {
					t.Errorf("a stamp that was %s (-want +got):\n%s", name, diff)
				}
			}
			web.wantRollouts(1)
		})
		web.wantRolledBy(db)
	})
}

func TestUnrelatedWriteStartsNoPendingRollout(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()

	web.inOneSettle(func() {
		db.change()
		web.edit(label("team", "payments"), replicas(2))
		ns.awaitDecisions(defaultSettle)
		web.wantRolloutsSoFar(0)
	})
	web.wantRollouts(1)
}

func TestOptInAndOutRollNothing(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db), optedOut()).create()

		if hash := web.edit(optedIn()).hash(); hash != "" {
			t.Errorf("opting in wrote the hash %q", hash)
		}
		web.wantWarnings(0)
		must(t, web.recorded(db))
		web.wantRollouts(0)
		web.wantRolledBy(db)

		hash := web.live().hash()
		for _, optOut := range []option{optedOut(), label(enabledKey, "false")} {
			if got := web.edit(optOut, noPodAnnotation(hashKey)).stamp(); got.Hash != hash || got.Record != "" {
				t.Errorf("opting out left %+v, want the hash %q and no record", got, hash)
			}
			db.change()
			web.wantRollouts(1)
			web.edit(optedIn())
			web.wantRollouts(1)
		}
		web.wantRolledBy(db)
	})
}

func TestOptInWarnsOfConfigNewerThanThePods(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), optedOut()).create()
	awaitNextSecond()
	db.change()

	web.edit(optedIn())
	web.wantWarning(db.ref())
	web.wantRollouts(0)
	web.wantRolledBy(db)
}

func TestRolloutChangesOnlyTheStamp(t *testing.T) {
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		db := ns.secret("db").save()
		web := ns.workload(kind, "web", envFrom(db), annotation("example.com/owner", "me"), podAnnotation("example.com/scrape", "true")).create()
		web.wantRollouts(0)

		before := web.unstamped()
		web.wantRolledBy(db)
		if diff := cmp.Diff(before, web.unstamped()); diff != "" {
			t.Errorf("%v (-before +after):\n%s", web, diff)
		}
	})
}

func TestPausedDeploymentStaysPaused(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRollouts(0)
	web.edit(paused(true))

	web.wantRolledBy(db)
	if is, revision := web.live().Spec.Paused, web.revision(); !is || revision != 1 {
		t.Errorf("%v is paused: %t, at revision %d; want it paused at the first", web, is, revision)
	}
	web.edit(paused(false))
	web.wantRollouts(1)
}

func TestOthersChangeCauseIsKept(t *testing.T) {
	const cause = "release 42"
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(changeCauseKey, cause)).create()

	web.wantRolledBy(db)
	web.wantChangeCause(cause)
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", db.ref())
}

func TestOwnChangeCauseFollowsTheConfig(t *testing.T) {
	ns := newNamespace(t)
	db, flags := ns.secret("db").save(), ns.configMap("flags").save()
	web := ns.deployment("web", envFrom(db), envFrom(flags)).create()
	web.wantRolledBy(db)
	web.wantChangeCause(causeOf(db))

	web.inOneSettle(func() {
		flags.change()
		web.edit(image("2"))
	})
	web.wantChangeCause("restamp: a new pod template, which also picks up changes to " + flags.ref())
	web.wantRollouts(2)
}

func TestDryRunIsStampedAndLeavesNoEvent(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), envFrom(ns.secret("absent")))

	admitted, err := web.client().Create(t.Context(), web.manifest(), metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	if admitted.GetAnnotations()[recordKey] == "" {
		t.Error("the dry run came back without a record")
	}
	ns.awaitDecisions(defaultSettle)
	if events := ns.kubectl("get", "events", "--field-selector=involvedObject.name="+web.name, "--output=name"); events != "" {
		t.Errorf("a dry run left the Events:\n%s", events)
	}
}
