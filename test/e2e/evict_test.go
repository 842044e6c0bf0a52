package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const eviction = "eviction: {enabled: true}"

func evicting(m *manifest) {
	m.Spec.UpdateStrategy = map[string]any{"type": "OnDelete"}
	m.apply(annotation("restamp.io/strategy", "evict"))
}

// evictions names the pods that restamp has evicted so far, in order.
func (ns *namespace) evictions() (pods []string) {
	ns.t.Helper()
	for _, e := range ns.requests() {
		if e.Subresource == "eviction" && e.Code == http.StatusCreated {
			pods = append(pods, e.Name)
		}
	}
	return pods
}

// wantEvictions asserts exactly which pods restamp has evicted, in order.
func (ns *namespace) wantEvictions(want ...string) {
	ns.t.Helper()
	check := func() error {
		got := ns.evictions()
		if !slices.Equal(got, want) {
			return fmt.Errorf("restamp has evicted %q, want %q", got, want)
		}
		return nil
	}
	eventually(ns.t, check)
	ns.awaitDecisions(defaultSettle)
	must(ns.t, check())
}

func TestEvictionReplacesOnePodAtATime(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	db := g.workload(statefulSet, "db", envFrom(config), replicas(3), evicting)
	db.livePods()
	g.shutBehind(db)

	config.change()
	g.awaitStuck(db)
	ns.wantEvictions("db-2")
	admin.awaitLines([]string{"status"}, "statefulset/db rolling", "one at a time")
	g.free(db)
	g.awaitStuck(db)
	ns.private.handOver()
	ns.wantEvictions("db-2", "db-1")
	g.open()
	g.free(db)

	admin.wantWait(0, []string{db.String()}, "current")
	ns.wantEvictions("db-2", "db-1", "db-0")
	db.wantRollouts(1)
	db.wantOneEvent(corev1.EventTypeNormal, "RolloutCompleted")
	if stale := db.events(corev1.EventTypeWarning, "PodsStale"); len(stale) > 0 {
		t.Errorf("%v is called stale: %q", db, stale)
	}
}

func TestEvictionKeepsToADisruptionBudget(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	config := ns.configMap("config").save()
	db := ns.workload(statefulSet, "db", envFrom(config), replicas(2), evicting).create()
	db.livePods()
	ns.kubectl("create", "poddisruptionbudget", "db", "--selector=app=db", "--min-available=2")
	config.change()
	db.wantOneEvent(corev1.EventTypeWarning, "EvictionRefused", "db-1", "disruption budget")
	ns.wantEvictions()

	ns.kubectl("patch", "poddisruptionbudget", "db", "--patch", `{"spec":{"minAvailable":1}}`)
	ns.wantEvictions("db-1", "db-0")
	db.wantRollouts(1)
}

func TestEvictionIsForConfigAloneAndWaitsForAHold(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	admin, config := ns.administrator(), ns.configMap("config").save()
	agent := ns.workload(daemonSet, "agent", envFrom(config), evicting).create()
	first := agent.livePods()[0]
	agent.edit(image("2"))
	admin.awaitState(agent, "stale", "PodsStale")
	ns.wantEvictions()

	// A new template starts no pod here, so it must not pass for delivering the config.
	agent.edit(annotation(holdKey, "true"))
	config.change()
	agent.edit(image("3"))
	agent.wantRolloutsSoFar(2)
	agent.wantWaiting("hold")
	ns.wantEvictions()
	admin.ask("roll", agent.String())
	admin.wantWait(0, []string{agent.String()})
	ns.wantEvictions(first.Name)
	agent.wantRollouts(3)
}

// failPod has the pod at the gate be unready for longer than the deadline.
func (g *gate) failPod(w *workload, pod string) {
	g.ns.t.Helper()
	g.awaitStuck(w)
	since := time.Now().Add(-11 * time.Minute).UTC().Format(time.RFC3339)
	g.ns.kubectl("patch", "pod", pod, "--subresource=status", "--patch", `{"status":{"conditions":[{"type":"Ready","status":"False","lastTransitionTime":"`+since+`"}]}}`)
	w.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "deadline")
}

func TestEvictionStopsAtAPodThatFailsAndGoesOnWithTheFix(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	g, admin, config := ns.gate(), ns.administrator(), ns.configMap("config").save()
	db := g.workload(statefulSet, "db", envFrom(config), replicas(2), evicting)
	db.livePods()
	g.shutBehind(db)
	config.change()
	g.failPod(db, "db-1")
	admin.wantWait(1, []string{db.String()}, "failed")
	ns.wantEvictions("db-1")

	g.open()
	config.change()
	admin.wantWait(0, []string{db.String()})
	ns.wantEvictions("db-1", "db-1", "db-0")
}

func TestRollbackEvictsOnlyThePodsOfTheFailedRevision(t *testing.T) {
	ns := newPinningNamespace(t, eviction)
	g, config := ns.gate(), ns.configMap("config").save()
	db := g.workload(statefulSet, "db", envFrom(config), replicas(2), evicting, pinned(), annotation(onFailureKey, "rollback"))
	db.livePods()
	g.shutBehind(db)
	config.change()
	g.awaitStuck(db)
	g.open()
	g.failPod(db, "db-1")
	ns.wantEvictions("db-1", "db-1")
	for _, pod := range db.livePods() {
		wantValue(t, pod, "first", config)
	}
	ns.administrator().awaitState(db, "rolled-back", "RolledBack")
}

func TestEvictionFailsWhenAQuotaRefusesTheReplacement(t *testing.T) {
	ns := newNamespaceWith(t, eviction)
	config := ns.configMap("config").save()
	db := ns.workload(statefulSet, "db", envFrom(config), replicas(2), evicting).create()
	db.livePods()
	lift := ns.refuse("pods", "run", "probe", "--image=app")
	config.change()
	ns.wantEvictions("db-1")
	db.awaitUnavailable(1)
	db.expireDeadline()
	db.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "1 of 2 pods", "quota")

	db.edit(noAnnotation(deadlineKey))
	config.change()
	db.awaitRollouts(2)
	lift()
}
