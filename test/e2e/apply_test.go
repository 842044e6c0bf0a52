package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// newPatientNamespace has a release whose watcher starts no rollout within a test's time.
func newPatientNamespace(t *testing.T) *namespace {
	t.Helper()
	ns := newNamespace(t)
	options := ns.privateRelease().options(listed("namespaces", ns))
	options.Args = []string{"--settle=1h"}
	ns.private.deploy(options).start()
	return ns
}

func TestServerSideApplyStartsTheRollout(t *testing.T) {
	ns := newPatientNamespace(t)
	for _, kind := range workloadKinds() {
		db := ns.secret(kind.name()).save()
		web := ns.workload(kind, kind.name(), envFrom(db))
		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		db.change()
		web.edit(label("unrelated", "write"))
		ns.kubectlWith(web.manifest(), "apply", "--server-side", "--field-manager=newcomer", "--dry-run=server")
		web.wantRolloutsSoFar(0)

		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		web.wantRolloutsSoFar(1)
		must(t, web.recorded(db))
		web.wantChangeCause(causeOf(db))
		web.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted", db.ref())
		web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", db.ref())
	}
}

func TestServerSideApplyStartsNothingThatShouldWait(t *testing.T) {
	ns := newPatientNamespace(t)
	apply := func(db *source, options ...option) {
		t.Helper()
		web := ns.deployment(db.name, append(options, envFrom(db.save()))...)
		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		db.change()
		ns.kubectlWith(web.manifest(), "apply", "--server-side")
		web.wantRolloutsSoFar(0)
	}
	apply(ns.secret("held"), annotation(holdKey, "true"))
	apply(ns.secret("shut"), annotation(windowKey, shutWindow()))
	apply(ns.secret("settling"), annotation(settleKey, "2h"))
	apply(ns.oneAtATime("limited"))
	apply(ns.secret("source-held").annotated(holdKey, "true"))
	ns.setPolicy(ns.name, holdKey, "true")
	apply(ns.secret("namespace-held"))
	ns.setPolicy(ns.name, holdKey, "")
	ns.setPolicy(ns.private.name(), holdKey, "true")
	apply(ns.secret("all-held"))
}

func TestHelmRollsBackABadConfigOnlyRelease(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	gate := ns.gate()
	web := installApp(ns, "settle=", "gate=example.com/gate")
	gate.shutBehind(web.workload)

	upgrade := suite.cluster.Helm(t.Context(), "upgrade", "--wait", "--rollback-on-failure", "app", "testdata/app", "--namespace", ns.name, "--reuse-values", "--set", "greeting=bad", "--timeout=10s")
	if out, err := upgrade.CombinedOutput(); err == nil || !strings.Contains(string(out), "not ready") {
		t.Errorf("want the upgrade to fail on its pods, got %v:\n%s", err, out)
	}
	wantText(t, ns.kubectl("get", "configmap/settings", "--output=jsonpath={.data.greeting}"), "hello")
	// No pod has started on the bad value, so the watcher needs no new revision if it comes before the rollback's apply.
	web.awaitRecorded(ns.configMap("settings").refresh())
	ns.awaitDecisions(defaultSettle)
	if got := len(web.templates()) - 1; got != 1 && got != 2 {
		t.Errorf("%v rolled %d times, want once for the bad value, and at most once more", web, got)
	}
}
