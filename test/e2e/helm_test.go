package e2e

import "testing"

// An app is a release of the chart in testdata/app.
type app struct{ *workload }

func installApp(ns *namespace, values ...string) app {
	ns.t.Helper()
	a := app{ns.deployment("web")}
	a.upgrade(values...)
	return a
}

// upgrade changes the given values, and keeps the others.
func (a app) upgrade(values ...string) {
	a.ns.t.Helper()
	var optIn manifest
	if optIn.apply(optedIn()); a.ns.private != nil {
		optIn.apply(a.ns.private.claim())
	}
	args := []string{"upgrade", "--install", "--reuse-values", "app", "testdata/app", "--set-json", "optIn=" + string(toJSON(a.ns.t, optIn.ObjectMeta))}
	if labels := suite.profile.watched; labels != nil {
		args = append(args, "--set-json", "sourceLabels="+string(toJSON(a.ns.t, labels)))
	}
	for _, value := range values {
		args = append(args, "--set-string", value)
	}
	a.ns.helm(args...)
}

func TestHelmConfigAndImageRollOnce(t *testing.T) {
	web := installApp(newNamespace(t))

	web.upgrade("greeting=hi", "password=second", "tag=2")
	web.wantRollouts(1)

	web.ns.helm("rollback", "app")
	web.wantRollouts(2)
}

func TestHelmTwoSourcesRollOnce(t *testing.T) {
	web := installApp(newNamespace(t))

	web.upgrade("greeting=hi", "password=second")
	web.wantRollouts(1)
	wantText(t, web.live().changeCause(), "configmap/settings", "secret/db")

	web.ns.helm("rollback", "app")
	web.wantRollouts(2)
}

func TestHelmUpgradeWithoutChangesRollsNothing(t *testing.T) {
	web := installApp(newNamespace(t))

	web.upgrade()
	web.wantRollouts(0)

	web.upgrade("password=second")
	web.wantRollouts(1)
}

// Helm applies server-side, and fails on a field that another manager owns.
func TestHelmTakesOverTheChangeCause(t *testing.T) {
	web := installApp(newNamespace(t))
	web.upgrade("password=second")
	web.wantRollouts(1)
	web.wantChangeCause("restamp: secret/db changed")

	web.upgrade("changeCause=release 2", "tag=2")
	web.wantRollouts(2)
	web.wantChangeCause("release 2")
}
