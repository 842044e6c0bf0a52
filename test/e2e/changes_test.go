package e2e

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// patchAs merges the JSON into the source, as that field manager.
func (s *source) patchAs(manager, patch string) {
	s.ns.t.Helper()
	s.ns.kubectl("patch", s.ref(), "--type=merge", "--field-manager="+manager, "--patch", patch)
}

func TestWhatChangedAndWhoChangedIt(t *testing.T) {
	ns := newNamespace(t)
	flags := ns.configMap("flags").with("colour", "red").with("size", "1").with("legacy", "1").save()
	whole := ns.deployment("whole", envFrom(flags), annotation(holdKey, "true")).create()
	keyed := ns.deployment("keyed", env(flags), annotation(settleKey, "1h")).create()

	flags.patchAs("rotator", `{"data":{"value":"second","colour":"blue","legacy":null}}`)
	whole.wantOneEvent(corev1.EventTypeNormal, "RolloutWaiting", "configmap/flags: keys colour, value, 1 key removed, written by rotator at 20")
	// The latest writer has changed nothing that the second workload consumes.
	awaitNextSecond()
	flags.patchAs("some one", `{"data":{"size":"2"}}`)
	keyed.edit(noAnnotation(settleKey))
	keyed.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", "configmap/flags: key value, written by rotator at 20")

	viewer, all := ns.viewer(), "configmap/flags: keys colour, size, value, 1 key removed, written by some_one at 20"
	viewer.awaitLines([]string{"explain", whole.String()}, "What changed: "+all)
	whole.edit(noAnnotation(holdKey))
	whole.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", all)
	viewer.awaitLines([]string{"explain", whole.String(), "-o", "json"}, `"keys": [ "colour", "size", "value" ], "removedKeys": 1, "writer": "some_one"`)
}

func TestOnlyTheWatcherNamesKeys(t *testing.T) {
	ns := newPatientNamespace(t)
	db := ns.secret("db").with("hidden-name", "1").save()
	web := ns.deployment("web", envFrom(db))
	ns.kubectlWith(web.manifest(), "apply", "--server-side")
	db.patchAs("rotator", `{"stringData":{"hidden-name":"2"}}`)

	// This is the webhook's answer, which whoever may write the workload can get.
	answer := ns.kubectlWith(web.manifest(), "apply", "--server-side", "--output=json")
	wantText(t, answer, causeOf(db))
	wantNoText(t, answer, "hidden-name", "rotator")
	web.wantOneEvent(corev1.EventTypeNormal, "RolloutStarted", "secret/db: key hidden-name, written by rotator")
	ns.administrator().awaitLines([]string{"explain", web.String()}, "What changed: secret/db: key hidden-name, written by rotator")
}

func TestExplainPreviewsAnEditOfASource(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	admin, db := ns.administrator(), ns.secret("db").annotated(maxRolloutsKey, "2").with("other", "1").save()
	rolls := []*workload{ns.deployment("keyed", env(db)).create(), ns.deployment("whole", envFrom(db)).create()}
	stays := []*workload{
		ns.deployment("held", envFrom(db), annotation(holdKey, "true")).create(),
		ns.deployment("excluding", envFrom(db), annotation(excludeKey, db.ref())).create(),
		ns.deployment("outside", envFrom(db), optedOut()).create(),
	}
	ns.deployment("unrelated").create()

	admin.awaitLines([]string{"explain", "secret", "db"}, "roll 2 at a time",
		"If any key changes: deployment/excluding stays: it excludes the source deployment/held waits: held deployment/outside stays: it lacks the label",
		"deployment/whole rolls If the key value changes: deployment/keyed rolls")
	wantNoText(t, admin.ask("explain", db.ref()), "unrelated")
	db.change()
	ns.wantRollouts(rollouts{rolls[0]: 1, rolls[1]: 1, stays[0]: 0, stays[1]: 0, stays[2]: 0})

	admin.ask("hold", db.ref())
	admin.awaitLines([]string{"explain", db.ref()}, "deployment/keyed waits: held by secret/db")
	if _, stderr, status := admin.run("explain", "secret/nosuch", "-n", ns.name); status != 1 || !strings.Contains(stderr, "not found") {
		t.Errorf("explain of a mistyped source exited with %d: %s", status, stderr)
	}
}
