package e2e

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	holdKey        = "restamp.io/hold"
	deadlineKey    = "restamp.io/progress-deadline"
	windowKey      = "restamp.io/window"
	maxRolloutsKey = "restamp.io/max-rollouts"
)

// timing is what a record says of the rollout that waits, and of the last one.
type timing struct {
	Due     time.Time `json:"due"`
	Waits   string    `json:"waits"`
	Rollout struct {
		At     time.Time `json:"at"`
		Streak int       `json:"streak"`
		Result string    `json:"result"`
	} `json:"rollout"`
}

func (w *workload) timing() timing {
	w.ns.t.Helper()
	return fromJSON[timing](w.ns.t, []byte(w.live().Annotations[recordKey]))
}

// wantWaiting waits until the record gives the reason, and asserts that there
// has been no rollout since the count was last asserted.
func (w *workload) wantWaiting(reason string) {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error {
		if got := w.timing().Waits; got != reason && w.history.latest() <= w.expected {
			return fmt.Errorf("%v waits for %q, want %q", w, got, reason)
		}
		return nil
	})
	w.wantRolloutsSoFar(w.expected)
}

// wantStarted asserts that exactly n of the workloads have rolled since their
// counts were last asserted, and that the rest wait for the reason.
func (ns *namespace) wantStarted(workloads []*workload, n int, reason string) (started, waiting []*workload) {
	ns.t.Helper()
	hasRolled := func(w *workload) bool { return w.history.latest() > w.expected }
	eventually(ns.t, func() error {
		waiting = slices.DeleteFunc(slices.Clone(workloads), hasRolled)
		if got := len(workloads) - len(waiting); got < n {
			return fmt.Errorf("%d of %v have rolled, want %d", got, workloads, n)
		}
		return nil
	})
	ns.awaitDecisions(defaultSettle)
	started = slices.DeleteFunc(slices.Clone(workloads), func(w *workload) bool { return slices.Contains(waiting, w) })
	if len(started) != n {
		ns.t.Fatalf("%v have rolled, want %d of them", started, n)
	}
	for _, w := range waiting {
		w.wantWaiting(reason)
	}
	return started, waiting
}

// setPolicy sets the hold or window of any namespace. An empty value removes it.
func (ns *namespace) setPolicy(namespace, key, value string) {
	ns.t.Helper()
	annotations := map[string]any{key: value}
	if value == "" {
		annotations[key] = nil
	}
	patch := toJSON(ns.t, map[string]any{"metadata": map[string]any{"annotations": annotations}})
	_, err := suite.cluster.Client.CoreV1().Namespaces().Patch(ns.t.Context(), namespace, types.MergePatchType, patch, metav1.PatchOptions{})
	must(ns.t, err)
}

// windowFrom is open for two hours from that minute on, every day.
func windowFrom(opens time.Time) string {
	return opens.Format("15:04") + "-" + opens.Add(2*time.Hour).Format("15:04") + " " + opens.Location().String()
}

func openWindow() string { return windowFrom(time.Now().UTC().Add(-time.Hour)) }
func shutWindow() string { return windowFrom(time.Now().UTC().Add(6 * time.Hour)) }

// handOver starts another replica, and returns when that has taken the lease from the present one.
func (p *privateRelease) handOver() {
	p.ns.t.Helper()
	leader := p.replica()
	p.start()
	must(p.ns.t, leader.Stop())
	p.awaitSample(1, "restamp_leader")
}

// sample reads a metric of the current replica. The labels go key, value.
func (p *privateRelease) sample(name string, labels ...string) float64 {
	p.ns.t.Helper()
	metrics, err := p.replica().Metrics(p.ns.t.Context())
	must(p.ns.t, err)
	return metrics.Sum(name, labels...)
}

func (p *privateRelease) awaitSample(want float64, name string, labels ...string) {
	p.ns.t.Helper()
	eventually(p.ns.t, func() error {
		if got := p.sample(name, labels...); got != want {
			return fmt.Errorf("%s%q is %v, want %v", name, labels, got, want)
		}
		return nil
	})
}

// awaitOldestDue waits until the gauge for the reason counts from the given time, or an earlier one.
func (p *privateRelease) awaitOldestDue(reason string, due time.Time) {
	p.ns.t.Helper()
	age := time.Since(due).Seconds()
	eventually(p.ns.t, func() error {
		if got := p.sample("restamp_oldest_due_seconds", "reason", reason); got < age {
			return fmt.Errorf("the oldest rollout that waits for %q is %vs old, want %vs or more", reason, got, age)
		}
		return nil
	})
}
