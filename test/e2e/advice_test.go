package e2e

import (
	"strings"
	"testing"
)

func TestExplainNamesThePodThatAStatefulSetWaitsFor(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, gate, db := ns.administrator(), ns.gate(), ns.secret("db").save()
	web := gate.workload(statefulSet, "web", envFrom(db), replicas(2))
	gate.shutBehind(web)
	db.change()
	gate.awaitStuck(web)
	gate.open()
	db.change()
	web.awaitRollouts(2)

	stuck := admin.awaitState(web, "stale", "PodStuck").Troubles[0]
	wantText(t, stuck.Command, "delete pod web-1")
	admin.wantWait(1, []string{web.String()}, "waits for the pod web-1")
	stuck.paste(t)
	admin.wantWait(0, []string{web.String()})
}

func TestDeletedUnwatchedSourceIsStale(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, theme := ns.administrator(), ns.configMap("theme").unwatched().save()
	web := ns.deployment("web", envFrom(theme, optional)).create()
	admin.wantWait(0, []string{web.String()})
	theme.delete()
	admin.wantWait(1, []string{web.String()}, "stale", theme.ref())
}

func TestDoctorTakesAPeerForRightDuringTheDryRun(t *testing.T) {
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns), modes("reloader"), "dryRun: true")
	ns.deployment("beside", optedOut(), func(m *manifest) { m.container().Image = "ghcr.io/stakater/reloader:v1.4.0" }).create()
	check := ns.administrator().awaitChecks(ns.name+"/deployment/beside", map[string]string{"peers": "ok"})[0]
	if wantText(t, check.Message, "dry run", "then set the chart's dryRun to false"); check.Command != "" {
		t.Errorf("doctor suggests %q", check.Command)
	}
}

func TestAddingOnlyTheLabelsEarnsNoWarning(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	db, flags := ns.secret("db").unwatched(), ns.configMap("flags").unwatched()
	web, api := ns.deployment("web", envFrom(db)), ns.deployment("api", envFrom(flags))
	release := []string{"apply", "--server-side", "--field-manager=helm"}
	ns.kubectlWith(db.manifest(), release...)
	ns.kubectlWith(flags.manifest(), release...)
	ns.kubectlWith(web.manifest(optedOut()), release...)
	ns.kubectlWith(api.manifest(optedOut()), release...)

	awaitNextSecond()
	ns.kubectlWith(db.watched().manifest(), release...)
	wantNoText(t, ns.kubectlWith(web.manifest(), release...), "Warning")
	ns.kubectlWith(flags.watched().manifest(), release...)
	flags.patchAs("someone", `{"data":{"more":"x"}}`)
	awaitNextSecond()
	flags.patchAs("someone", `{"data":{"more":"y"}}`)
	wantText(t, ns.kubectlWith(api.manifest(), release...), "pods may be stale")
}

func TestCommandsFitATerminalAndUsePlainWords(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("payments-database-credentials").save()
	web := ns.deployment("checkout-frontend", envFrom(db), envFrom(ns.secret("extras"), optional), volume(ns.configMap("theme").unwatched().save()),
		annotation(holdKey, "true"), annotation("restamp.io/hold-reason", "the freeze for the end of the year, agreed with the shop")).create()
	db.change()
	web.wantWaiting("hold")

	for _, args := range [][]string{{"status"}, {"status", "--by-source"}, {"explain", web.String()}, {"explain", db.ref()}, {"doctor"}} {
		out, _, _ := admin.run(append(args, "-n", ns.name)...)
		wantNoText(t, out, "BASIS", "held, for")
		for line := range strings.Lines(out) {
			// A command, or a name that is longer than the room, stays whole.
			if len(line) > 81 && !strings.HasPrefix(strings.TrimSpace(line), "kubectl ") && len(strings.Fields(line)) > 3 {
				t.Errorf("%v prints a line of %d columns:\n%s", args, len(line)-1, line)
			}
		}
	}
	admin.awaitLines([]string{"status", "-o", "wide"}, "secret/extras (optional, and not there)")
	if _, stderr, status := admin.run("status", "-n", "nosuch"); status != 1 || !strings.Contains(stderr, `"nosuch" not found`) {
		t.Errorf("status -n nosuch exited with %d: %s", status, stderr)
	}
}

func TestPodsThatStayBehindAreStale(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db, theme := ns.administrator(), ns.secret("db").save(), ns.configMap("theme").save()
	parted, unlabelled := ns.workload(statefulSet, "parted", envFrom(db), replicas(2)).create(), ns.deployment("web", envFrom(theme)).create()
	parted.awaitUnavailable(0)
	parted.patchSpec(`{"updateStrategy":{"rollingUpdate":{"partition":1}}}`)
	db.change()
	theme.unwatched().change()

	wantText(t, admin.awaitState(parted, "stale", "PodsStale").Troubles[0].Message, "partition is 1", "restarts them")
	wantText(t, admin.awaitState(unlabelled, "stale", "SourceUnwatched").Troubles[0].Message, "restarts the pods")
}
