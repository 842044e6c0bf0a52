package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestMetricsFollowTheWatcher(t *testing.T) {
	defaultProfileOnly(t)
	ns := newNamespace(t)
	replica := ns.privateRelease().install().replica()
	await := func(want int, name string, labels ...string) {
		t.Helper()
		awaitSample(t, replica, want, name, labels...)
	}
	await(1, "restamp_leader")
	await(watchesPerScope, "restamp_watches")
	await(1, "restamp_watches", "resource", "secrets")

	ns.secret("unused").save()
	db, flags, absent := ns.secret("db").save(), ns.configMap("flags").unwatched().save(), ns.configMap("absent")
	web := ns.deployment("web", envFrom(db)).create()
	store := ns.workload(statefulSet, "store", envFrom(db)).create()
	troubled := ns.deployment("troubled", envFrom(flags), envFrom(absent)).create()
	for kind, want := range map[string]int{"deployment": 2, "statefulset": 1, "secret": 1, "configmap": 2} {
		await(want, "restamp_objects", "kind", kind)
	}
	await(1, "restamp_missing_sources")
	await(suite.profile.unwatchedWarnings(), "restamp_unwatched_sources")

	// Each admission has read the Secret, and a change adds one read for both dependents.
	await(2, "restamp_source_reads_total", "kind", "secret", "result", "found")
	eventually(t, func() error {
		if record := store.live().Annotations[recordKey]; strings.Contains(record, `"starting"`) {
			return fmt.Errorf("%v is about to get a new record, which takes a read of its own: %s", store, record)
		}
		return nil
	})
	db.change()
	await(1, "restamp_rollouts_total", "kind", "deployment")
	await(1, "restamp_rollouts_total", "kind", "statefulset")
	await(2, "restamp_decisions_total", "outcome", "roll")
	await(3, "restamp_source_reads_total", "kind", "secret", "result", "found")
	if sample(t, replica, "restamp_source_reads_total", "kind", "configmap", "result", "missing") == 0 {
		t.Errorf("no read of %s is counted", absent.ref())
	}

	flags.watched().save()
	await(0, "restamp_unwatched_sources")
	absent.save()
	await(0, "restamp_missing_sources")
	absent.delete()
	await(1, "restamp_missing_sources")

	for _, w := range []*workload{web, store, troubled} {
		w.edit(optedOut())
	}
	for _, gauge := range []string{"restamp_objects", "restamp_missing_sources", "restamp_queue_depth"} {
		await(0, gauge)
	}
}
