package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

const holdUntilKey = "restamp.io/hold-until"

func TestHoldOnASourceKeepsItsChangeFromEveryDependent(t *testing.T) {
	ns := newNamespace(t)
	admin, db, flags := ns.administrator(), ns.secret("db").save(), ns.configMap("flags").save()
	web, api := ns.deployment("web", envFrom(db), envFrom(flags)).create(), ns.deployment("api", envFrom(db)).create()
	wantText(t, admin.ask("hold", db.ref(), "--reason", "audit: 100%"), "secret/db holds each rollout for its changes")
	web.wantRolledBy(flags)

	db.patchAs("rotator", `{"stringData":{"value":"second"}}`)
	api.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", `while secret/db has restamp.io/hold ("audit: 100%")`)
	// New pods would get the held content too.
	flags.change()
	ns.wantRollouts(rollouts{web: 1, api: 0})
	admin.awaitLines([]string{"status"}, `Holds in force: secret/db holds each rollout for its changes that has yet to start ("audit: 100%")`)
	admin.awaitChecks(db.ref(), map[string]string{"holds": "warning"})[0].paste(t)
	ns.wantRollouts(rollouts{web: 2, api: 1})
}

func TestHoldEndsByItself(t *testing.T) {
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(holdUntilKey, "2001-01-01")).create()
	// The end of an earlier hold does not apply to a new one.
	wantText(t, admin.ask("hold", web.String()), "deployment/web holds its rollouts")
	db.change()
	web.wantWaiting("hold")
	admin.ask("hold", web.String(), "--until", "2999-01-01")
	admin.wantWait(1, []string{web.String()}, "held until 2999-01-02T00:00:00Z")

	admin.ask("hold", "deploy", "web", "--until", "2s")
	admin.wantWait(0, []string{web.String()})
	web.wantRollouts(1)
	wantNoText(t, admin.ask("status"), "Holds in force")
	for want, args := range map[string][]string{
		"has passed": {"hold", "deploy/web", "--until=2001-01-01"}, "or a duration": {"hold", "deploy/web", "--until=soon"},
		"not found": {"hold", "deploy/nosuch"}, "either name": {"release"},
	} {
		if _, stderr, status := admin.run(append(args, "-n", ns.name)...); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%v exited with %d and %q, want 1 and %q", args, status, stderr, want)
		}
	}
}

func TestWhateverLooksLikeAHoldOnANamespaceHolds(t *testing.T) {
	defaultProfileOnly(t)
	t.Parallel()
	for name, test := range map[string]struct{ verb, key, value, waits string }{
		"label":   {"label", holdKey, "true", "hold"},
		"empty":   {"annotate", holdKey, "", "hold"},
		"freeze":  {"annotate", "restamp.io/freeze", "true", "hold"},
		"windows": {"annotate", "restamp.io/windows", shutWindow(), "window"},
	} {
		t.Run(name, func(t *testing.T) {
			ns := newNamespace(t)
			admin, db := ns.administrator(), ns.secret("db").save()
			web := ns.deployment("web", envFrom(db)).create()
			ns.kubectl(test.verb, "namespace", ns.name, test.key+"="+test.value)
			db.change()
			web.wantWaiting(test.waits)
			web.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "namespace/"+ns.name, test.key)
			admin.awaitLines([]string{"status"}, "Settings to mend:", test.key)
			admin.awaitChecks(test.key, map[string]string{"settings": "warning"})
			if test.waits == "hold" {
				admin.ask("release", "ns/"+ns.name)
				web.wantRollouts(1)
			}
		})
	}
}

func TestMisplacedKeysAreReportedWithTheWorkloadsName(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").annotated(windowKey, "Mon").save()
	web := ns.deployment("web", envFrom(db), annotation(maxRolloutsKey, "1")).create()
	web.wantWarning("restamp: deployment/web: ", maxRolloutsKey, "belongs on a ConfigMap or Secret")
	web.wantWarning("restamp: deployment/web: ", "secret/db", windowKey, "belongs on a workload or a namespace")
}

func TestExplainGivesEveryHoldAndTheNarrowestRemedyFirst(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	restamp, admin, db := ns.privateRelease().install(), ns.administrator(), ns.secret("db").save()
	web, api := ns.deployment("web", envFrom(db)).create(), ns.deployment("api", envFrom(db)).create()
	ns.setPolicy(ns.name, holdKey, "true")
	ns.setPolicy(restamp.name(), holdKey, "true")
	db.change()

	troubles := admin.awaitState(web, "due", "RolloutWaiting", "Held", "Held").Troubles
	wantText(t, troubles[1].Message, "namespace/"+ns.name, "every rollout in it")
	wantText(t, troubles[2].Message, "namespace/"+restamp.name(), "every rollout of that installation")
	admin.awaitLines([]string{"status"}, "Holds in force:", "namespace/"+ns.name+" holds", "namespace/"+restamp.name()+" holds")
	wantText(t, admin.ask("release", web.String()), "had no hold", "but namespace/"+ns.name+" still holds")

	troubles[0].paste(t)
	ns.wantRolloutsNow(rollouts{web: 1, api: 0})
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", "restamp roll")
	wantText(t, admin.ask("roll", web.String()), "no rollout waits")
	// Neither command has left anything behind that lets the next change through.
	db.change()
	web.wantWaiting("hold")
	troubles[1].paste(t)
	troubles[2].paste(t)
	ns.wantRollouts(rollouts{web: 2, api: 1})
}

// wantRolloutsNow is for a namespace in which a witness could not roll.
func (ns *namespace) wantRolloutsNow(want rollouts) {
	ns.t.Helper()
	for w, n := range want {
		w.wantRolloutsSoFar(n)
	}
}

func TestRollStartsWhatSettlesAndNothingThatIsBlocked(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(t *testing.T, ns *namespace, kind workloadKind) {
		admin, db, flags := ns.administrator(), ns.secret("db").save(), ns.configMap("flags").save()
		web := ns.workload(kind, "web", envFrom(db), envFrom(flags), annotation(settleKey, "1h")).create()
		db.change()
		wantText(t, admin.ask("roll", web.String()), "the rollout for secret/db has started")
		web.wantRolloutsSoFar(1)

		flags.delete()
		db.change()
		if _, stderr, status := admin.run("roll", web.String(), "-n", ns.name); status != 1 || !strings.Contains(stderr, "waiting: missing") {
			t.Errorf("roll exited with %d: %s", status, stderr)
		}
		web.wantRolloutsSoFar(1)
	})
}

func TestAdviceUnderFluxUsesItsFieldManager(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db := ns.secret("db").unwatched()
	web := ns.deployment("web", envFrom(db))
	ns.kubectlWith(db.manifest(), "apply", "--server-side", "--field-manager=kustomize-controller")
	ns.kubectlWith(web.manifest(), "apply", "--server-side", "--field-manager=kustomize-controller")
	wantText(t, ns.administrator().awaitState(web, "current", "SourceUnwatched").Troubles[0].Command, "--field-manager=flux-client-side-apply")

	wantText(t, ns.kubectl("annotate", web.String(), holdKey+"=true"), "Flux will remove this hold")
	web.wantOneEvent(corev1.EventTypeWarning, "InvalidSetting", "Flux will remove this hold")
	ns.kubectl("annotate", web.String(), holdKey+"-", "--field-manager=kustomize-controller")
	web.wantOneEvent(corev1.EventTypeWarning, "HoldLost", web.String())
}

func TestWindowWithItsDaysLastStaysShut(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db), annotation(windowKey, shutWindow()+" daily")).create()
	web.wantWarnings(0)
	db.change()
	web.wantWaiting("window")
}
