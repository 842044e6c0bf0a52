package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestStatusForAnAdministratorAndAViewer(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db, theme := ns.secret("db").save(), ns.configMap("theme").unwatched().save()
	ns.deployment("api", env(db), volume(theme)).create()
	held := ns.workload(statefulSet, "held", envFrom(db), annotation(holdKey, "true")).create()
	ns.deployment("short", envFrom(ns.secret("absent"))).create()
	ns.deployment("other", optedOut()).create()
	db.change()
	held.wantWaiting("hold")

	admin, viewer := ns.administrator(), ns.viewer()
	for _, c := range []*caller{admin, viewer} {
		c.awaitLines([]string{"status"}, "deployment/api current", "not watched: configmap/theme", "deployment/short waiting", "statefulset/held waiting", "held; secret/db changed")
		c.awaitLines([]string{"status", "-o", "wide"}, "configmap/theme (unwatched), secret/db", "secret/absent (missing)")
		c.awaitLines([]string{"status", "--by-source"}, "secret/db (present) deployment/api watched current statefulset/held watched waiting")
		c.awaitLines([]string{"explain", "deploy/api"}, "Last cause: "+causeOf(db), "label configmap/theme restamp.io/watch=true")
		if out := c.ask("status"); strings.Contains(out, "deployment/other") {
			t.Errorf("status lists a workload that has not opted in:\n%s", out)
		}
	}
	admin.awaitLines([]string{"status", "-A"}, ns.name+" deployment/api current")
	viewer.awaitLines([]string{"explain", "sts", "held"}, "secret/db watched; all keys, by env; as last recorded",
		"Not checked:", "the secrets in namespace "+ns.name+": you lack the right", "you cannot read its Deployment")

	if out, _, _ := viewer.run("status"); !strings.Contains(out, "deployment/api") {
		t.Errorf("without -n, status does not use the context's namespace:\n%s", out)
	}
	for want, args := range map[string][]string{
		"forbidden":                {"status", "-A"},
		`"nowhere" does not exist`: {"status", "--context", "nowhere"},
		`"nothing" not found`:      {"explain", "deploy/nothing"},
		`"pod" is no kind`:         {"explain", "pod/api"},
		`write "api" as KIND/NAME`: {"explain", "api"},
	} {
		if _, stderr, status := viewer.run(args...); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%v exited with %d and %q, want 1 and %q", args, status, stderr, want)
		}
	}
	viewer.awaitLines([]string{"explain", "--help"}, "Usage: kubectl restamp explain (KIND/NAME ...")

	viewer.ask("explain", db.ref())
	events, err := suite.cluster.Audit()
	must(t, err)
	lookUps := 0
	for _, e := range events {
		if e.User == "system:serviceaccount:"+ns.name+":viewer" && (e.Resource == secret.resource() || e.Resource == configMap.resource()) {
			if lookUps++; !strings.HasSuffix(e.UserAgent, "(metadata)") {
				t.Errorf("a command asked for a source's data: %+v", e)
			}
		}
	}
	if lookUps == 0 {
		t.Error("the audit log shows no look-up of a source")
	}
}

// Scripts depend on this output, so a field may be added here but not changed.
func TestStatusKeepsItsJSON(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	w := ns.deployment("api", env(ns.secret("db").save())).create()
	admin := ns.administrator()
	admin.awaitState(w, "current")
	for flag, text := range map[string]string{
		"--by-source=false": `"workloads": [{"namespace": %[1]q, "kind": "deployment", "name": "api", "state": "current",
			"installation": "restamp/restamp", "troubles": [], "sources": [{"namespace": %[1]q, "kind": "secret", "name": "db",
			"via": ["env"], "keys": ["value"], "required": true, "presence": "present", "trigger": "watched", "basis": "metadata"}]}]`,
		"--by-source": `"sources": [{"namespace": %[1]q, "kind": "secret", "name": "db", "presence": "present",
			"dependents": [{"namespace": %[1]q, "kind": "deployment", "name": "api", "state": "current", "trigger": "watched"}]}]`,
	} {
		want := fromJSON[any](t, fmt.Appendf(nil, `{"format": 1, "unchecked": [], `+text+`}`, ns.name))
		if out := admin.ask("status", flag, "-o", "json"); !reflect.DeepEqual(fromJSON[any](t, []byte(out)), want) {
			t.Errorf("status %s gives\n%s\nwant %v", flag, out, want)
		}
	}
}

func TestExplainGivesCommandsThatMend(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").unwatched().save()
	w := ns.deployment("api", optedOut(), env(db), annotation(reloaderAutoKey, "true")).create()

	out := admin.awaitState(w, "not-opted-in", "NotOptedIn", "SourceUnwatched", "InvalidSetting").Troubles
	if !strings.Contains(out[0].Message, "needs reloader among the chart's optIn") {
		t.Errorf("explain does not name the mode that is off: %+v", out[0])
	}
	out[0].paste(t)
	out[1].paste(t)
	w.edit(noAnnotation(reloaderAutoKey))
	admin.awaitState(w, "current")

	w.edit(env(ns.configMap("absent")))
	admin.awaitState(w, "blocked", "SourceMissing").Troubles[0].paste(t)
	admin.awaitState(w, "current", "SourceUnwatched").Troubles[0].paste(t)
	admin.awaitState(w, "current")

	ns.setPolicy(ns.name, holdKey, "true")
	db.watched().change()
	admin.awaitState(w, "due", "RolloutWaiting", "Held").Troubles[1].paste(t)
	admin.awaitState(w, "current")

	w.edit(paused(true))
	db.change()
	admin.awaitState(w, "stale", "PodsStale").Troubles[0].paste(t)
	admin.awaitState(w, "current")

	admin.awaitState(ns.deployment("foreign", label(privateLabel, "nobody")).create(), "out-of-scope", "OutOfScope")
}

func TestExplainFollowsARolloutThatFails(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	viewer, gate, theme := ns.viewer(), ns.gate(), ns.configMap("theme").save()
	w := gate.workload(deployment, "web", envFrom(theme), annotation(settleKey, "1h"))
	gate.shutBehind(w)
	theme.change()
	viewer.awaitState(w, "pending")
	w.edit(noAnnotation(settleKey))
	viewer.awaitState(w, "rolling")
	w.shortenDeadline()
	viewer.awaitState(w, "failed", "RolloutFailed")
}

func TestExplainNamesCSIVolumesAndKeepsTextPlain(t *testing.T) {
	ns := newNamespace(t)
	w := ns.deployment("api", annotation(changeCauseKey, "one\x1b[2J\ttwo\n\u009b\u202e"), mount(corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{
		Driver: "secrets-store.csi.k8s.io", VolumeAttributes: map[string]string{"secretProviderClass": "vault"},
	}}, "")).create()
	viewer := ns.viewer()
	viewer.awaitLines([]string{"explain", w.String()}, `one\x1b[2J\ttwo\n\u009b\u202e`, "(driver secrets-store.csi.k8s.io)", "SecretProviderClass vault")
	viewer.awaitLines([]string{"explain", w.String(), "-o", "json"}, `one\u001b[2J\ttwo\n\u009b\u202e`)
}
