package e2e

import (
	"strings"
	"testing"
)

const (
	settingsPrefix  = "settings.restamp.io/"
	settingsManager = "--field-manager=restamp-settings"
	settingsUnknown = "so this goes by the workloads' records"
)

func TestEditorLearnsTheSettingsFromTheWebhook(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().installWith(listed("namespaces", ns), "configSelector: team=shop", "ignoreSecrets: true")
	editor, installation := ns.editor(), restamp.name()+"/"+restamp.name()

	// Any workload will do to ask through, even one that has not opted in.
	out := ns.deployment("out", optedOut(), envFrom(ns.configMap("theme").save())).create()
	editor.awaitLines([]string{"explain", out.String()}, "Installation: "+installation, `make the labels match "team=shop"`, "every Secret")

	web := ns.deployment("web", annotation("restamp.io/after", out.String())).create()
	wantText(t, editor.awaitState(web, "current", "InvalidSetting").Troubles[0].Message, "it takes --order")
	wantNoText(t, editor.ask("status", "-o", "json"), settingsUnknown)
	wantNoText(t, ns.kubectl("get", "deployments", "--output=json"), settingsPrefix)
}

func TestEditorLearnsTheSettingsOfEachShard(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	shared := ns.deployment("shared").create()
	restamp := ns.privateRelease().installWith(listed("namespaces", ns), "workloadSelector: "+privateLabel)
	private := ns.deployment("private").create()

	editor := ns.editor()
	editor.awaitLines([]string{"explain", shared.String()}, "Installation: restamp/restamp")
	editor.awaitLines([]string{"explain", private.String()}, "Installation: "+restamp.name()+"/"+restamp.name())
}

func TestWebhookTellsItsSettingsOnlyToADryRunAndNamesNoOtherTenant(t *testing.T) {
	ns := newNamespace(t)
	other := ns.neighbour()
	ns.privateRelease().installWith(listed("namespaces", ns, other))
	web := ns.deployment("web").create()

	ask := []string{"patch", web.String(), "--type=merge", "--patch={}", settingsManager, "--output=json"}
	answer := ns.kubectl(append(ask, "--dry-run=server")...)
	wantText(t, answer, settingsPrefix, "--config-selector=")
	wantNoText(t, answer, other.name, "token", "cert")
	wantNoText(t, ns.kubectl(ask...), settingsPrefix)
}

func TestTenantGoesByTheRecordWhereItCannotLearnTheSettings(t *testing.T) {
	ns := newNamespace(t)
	restamp := ns.privateRelease().installWith(listed("namespaces", ns), modes("reloader"))
	viewer, editor, flags := ns.viewer(), ns.editor(), ns.configMap("flags").save()
	// Only the mode reloader gives it a source, and only a webhook may give it an answer.
	web := ns.deployment("web", optedOut(), annotation("configmap.reloader.stakater.com/reload", flags.name),
		annotation(settingsPrefix+"stored", `["--instance=stored"]`)).create()
	viewer.awaitState(web, "current")
	viewer.awaitLines([]string{"explain", web.String()}, flags.ref()+" watched", settingsUnknown)
	// Pinning is off, so it would be wrong to say that the pin takes effect at the next rollout.
	viewer.awaitState(ns.deployment("pinned", envFrom(ns.configMap("theme").save()), pinned()).create(), "current")

	restamp.whileDown(func() {
		flags.change()
		for _, tenant := range []*caller{viewer, editor} {
			tenant.awaitState(web, "pending")
			tenant.awaitLines([]string{"explain", web.String()}, settingsUnknown)
		}
	})

	events, err := suite.cluster.Audit()
	must(t, err)
	for _, e := range events {
		if strings.HasSuffix(e.User, ":"+ns.name+":viewer") && e.Verb == "patch" {
			t.Errorf("a command has tried a write that its caller may not make: %+v", e)
		}
	}
}
