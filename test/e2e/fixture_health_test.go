package e2e

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// health is what the workload kinds say of their pods. Each kind fills only its own fields.
type health struct {
	Metadata struct{ Generation int64 }
	Spec     struct{ Replicas int }
	Status   struct {
		ObservedGeneration                      int64
		UpdatedReplicas, AvailableReplicas      int
		DesiredNumberScheduled, NumberAvailable int
		Conditions                              []appsv1.DeploymentCondition
	}
}

// awaitHealth waits until the status is about the present spec, and is as wanted.
func (w *workload) awaitHealth(want string, is func(health) bool) {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		stored, err := w.client().Get(t.Context(), w.name, metav1.GetOptions{})
		must(t, err)
		if h := fromJSON[health](t, toJSON(t, stored)); h.Status.ObservedGeneration < h.Metadata.Generation || !is(h) {
			return fmt.Errorf("%v has %+v, want %s", w, h, want)
		}
		return nil
	})
}

func (w *workload) awaitUnavailable(n int) {
	w.ns.t.Helper()
	w.awaitHealth(fmt.Sprint(n, " unavailable pods"), func(h health) bool {
		if w.kind == daemonSet {
			return h.Status.DesiredNumberScheduled-h.Status.NumberAvailable == n
		}
		return h.Spec.Replicas-h.Status.AvailableReplicas == n
	})
}

func (w *workload) awaitDeadlineExceeded() {
	w.ns.t.Helper()
	const reason = "ProgressDeadlineExceeded"
	w.awaitHealth(reason, func(h health) bool {
		return slices.ContainsFunc(h.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Reason == reason })
	})
}

// awaitUp waits until the pods are ready, and restamp has no more to write about that.
func (w *workload) awaitUp() {
	w.ns.t.Helper()
	w.awaitUnavailable(0)
	eventually(w.ns.t, func() error {
		if w.record().Starting {
			return fmt.Errorf("the record of %v says that it is starting", w)
		}
		return nil
	})
}

// breakPod has one pod of a healthy workload turn unready, as a failing probe
// would. Breaking the node would affect every other test.
func (w *workload) breakPod() {
	t := w.ns.t
	t.Helper()
	w.awaitUp()
	unready := []byte(`{"status":{"conditions":[{"type":"Ready","status":"False"}]}}`)
	_, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).
		Patch(t.Context(), w.awaitPods()[0].Name, types.StrategicMergePatchType, unready, metav1.PatchOptions{}, "status")
	must(t, err)
	w.awaitUnavailable(1)
}

// expireDeadline gives a StatefulSet or DaemonSet a deadline that has passed by the time that it returns.
func (w *workload) expireDeadline() {
	w.ns.t.Helper()
	w.edit(annotation(deadlineKey, "1ms"))
	// The last change of the status counts until the end of its second.
	awaitNextSecond()
}

// halt changes a source with a limit of one, so that a Deployment fails on it and halts another dependent.
func (g *gate) halt(s *source, failed, halted *workload) {
	g.ns.t.Helper()
	g.shutBehind(failed, halted)
	// The hold decides which of the two goes first.
	halted.edit(annotation(holdKey, "true"))
	s.change()
	halted.wantWaiting("hold")
	g.awaitStuck(failed)
	failed.passDeadline()
	failed.wantRolloutsSoFar(1)
	halted.edit(noAnnotation(holdKey))
	halted.wantWaiting("halted")
}

func recreating() option {
	return func(m *manifest) { m.Spec.Strategy = map[string]any{"type": "Recreate"} }
}

// oneAtATime describes a ConfigMap whose dependents roll one after another.
func (ns *namespace) oneAtATime(name string) *source {
	return ns.configMap(name).annotated(maxRolloutsKey, "1")
}
