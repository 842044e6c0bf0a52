package e2e

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

func TestDeadlineCountsFromTheLastProgress(t *testing.T) {
	defaultProfileOnly(t)
	// A pod takes a third of the deadline, so the rollout as a whole outlasts it.
	const pods, deadline = 5, 36 * time.Second
	ns := newPinningNamespace(t)
	gate, flags := ns.gate(), ns.configMap("flags").save()
	store := gate.workload(statefulSet, "store", envFrom(flags), replicas(pods), rollsBack(), annotation(deadlineKey, deadline.String()))
	store.awaitUp()
	gate.shutBehind(store)

	flags.with(mainKey, "good").save()
	gate.awaitStuck(store)
	started := store.timing().Rollout.At
	for i := range pods - 1 {
		eventually(t, func() error {
			if left := time.Until(started.Add(time.Duration(i+1) * deadline / 3)); left > 0 {
				return fmt.Errorf("the pod takes another %v", left)
			}
			return nil
		})
		gate.free(store)
	}
	gate.awaitStuck(store)
	ns.administrator().awaitState(store, "rolling")
	gate.free(store)

	store.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	store.wantRollouts(1)
	wantValue(t, store.livePods()[0], "good", flags)
	if failures := store.events(corev1.EventTypeWarning, "RolloutFailed"); len(failures) > 0 {
		t.Errorf("a rollout that made progress has failed: %q", failures)
	}
}

func TestWorkloadSetsItsDeadline(t *testing.T) {
	defaultProfileOnly(t)
	forEachKind(t, func(_ *testing.T, ns *namespace, kind workloadKind) {
		gate, db := ns.gate(), ns.secret("db").save()
		web := gate.workload(kind, "web", envFrom(db), annotation(deadlineKey, "2 sec"))
		if kind == deployment {
			web.wantWarning(deadlineKey, "spec.progressDeadlineSeconds")
			return
		}
		web.wantWarnings(0)
		gate.shutBehind(web)
		db.change()
		web.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "deadline")

		web.edit(annotation(deadlineKey, "soon"))
		web.wantWarning(deadlineKey, "cannot read")
	})
}
