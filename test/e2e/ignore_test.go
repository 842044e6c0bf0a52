package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestIgnoredKindIsNeitherReadNorWatched(t *testing.T) {
	t.Parallel()
	for value, kinds := range map[string][2]sourceKind{"ignoreSecrets": {secret, configMap}, "ignoreConfigMaps": {configMap, secret}} {
		t.Run(value, func(t *testing.T) {
			ns := newNamespaceWith(t, value+": true")
			ignored, followed := ns.source(kinds[0], "ignored").save(), ns.source(kinds[1], "followed").save()
			web := ns.deployment("web", envFrom(ignored), envFrom(followed), annotation(includeKey, ignored.ref()+"-too")).create()
			web.wantWarning(ignored.ref()+"-too", "--ignore-"+kinds[0].resource())
			for n := 1; n <= 2; n++ {
				ignored.change()
				web.awaitRecorded(followed.change())
				web.wantRolloutsSoFar(n)
			}
			for _, e := range ns.requests() {
				if e.Resource == kinds[0].resource() {
					t.Errorf("restamp asked for %s %s", e.Verb, e.URI)
				}
			}
			ns.administrator().awaitLines([]string{"explain", web.String()}, "every "+string(kinds[0]), "ignores that kind")
		})
	}
}

func TestIgnoredCreationAndDeletionShowAsStale(t *testing.T) {
	ns := newNamespaceWith(t, "ignoreCreated: true", "ignoreDeleted: true")
	admin, coming, going := ns.administrator(), ns.configMap("coming"), ns.configMap("going").save()
	gains := ns.deployment("gains", envFrom(coming, optional)).create()
	loses := ns.deployment("loses", envFrom(going, optional)).create()
	restarted := ns.deployment("restarted", envFrom(going, optional)).create()
	awaitOldPods(loses, restarted)
	gains.awaitRecorded(coming.save())
	going.delete()
	restarted.restartContainer()
	for _, w := range []*workload{gains, loses} {
		admin.awaitLines([]string{"status", w.String()}, "stale", "set to ignore")
	}
	ns.private.restart()
	coming.touch()
	ns.wantRollouts(rollouts{gains: 0, loses: 0})
	admin.wantWait(1, []string{gains.String()}, "set to ignore")

	gains.wantRolledBy(coming)
	admin.awaitState(gains, "current")
	// The pods still have this content.
	going.save()
	ns.wantRollouts(rollouts{loses: 0, restarted: 0})
	admin.awaitState(loses, "current")
	admin.awaitLines([]string{"status", restarted.String()}, "stale", "may have")
	ns.wantRolledBy(going, loses, restarted)
}

func TestSettingOfAFeatureThatIsOffSaysSo(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	config := ns.configMap("config").save()
	db := ns.workload(statefulSet, "db", envFrom(config), evicting, annotation(afterKey, "deploy/other"), runOnChange()).create()
	db.wantWarning("restamp.io/strategy", "eviction.enabled")
	db.wantWarning(afterKey, "ordering.enabled")
	db.wantWarning(onChangeKey, "Job or CronJob")
	config.change()
	db.wantOneEvent(corev1.EventTypeWarning, "PodsStale")
	ns.wantEvictions()

	task := ns.runner(cronJob, "task", envFrom(config), runOnChange())
	ns.administrator().awaitState(task.workload, "out-of-scope", "OutOfScope")
}
