package e2e

import (
	"fmt"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rollouts gives each workload's total since its creation.
type rollouts map[*workload]int

// wantRollouts asserts exact totals: it waits for them, lets restamp decide on
// all that has happened, and counts again.
func (ns *namespace) wantRollouts(want rollouts) {
	ns.t.Helper()
	ns.wantNewTemplates(want)
	for w := range want {
		eventually(ns.t, w.rolledOut)
	}
}

// wantNewTemplates is wantRollouts for workloads whose pods do not follow.
func (ns *namespace) wantNewTemplates(want rollouts) {
	ns.t.Helper()
	settle := defaultSettle
	for w, n := range want {
		w.awaitRollouts(n)
		if own, err := time.ParseDuration(w.live().Annotations[settleKey]); err == nil {
			settle = max(settle, own)
		}
	}
	ns.awaitDecisions(settle)
	for w, n := range want {
		w.wantRolloutsSoFar(n)
	}
}

// wantRolledBy changes the source, and wants one rollout more than was last
// asserted. After a count of none, it shows that restamp was looking.
func (ns *namespace) wantRolledBy(s *source, dependents ...*workload) {
	ns.t.Helper()
	want := rollouts{}
	for _, w := range dependents {
		want[w] = w.expected + 1
	}
	s.change()
	ns.wantRollouts(want)
	for _, w := range dependents {
		w.awaitRecorded(s)
	}
}

func (w *workload) wantRollouts(n int) {
	w.ns.t.Helper()
	w.ns.wantRollouts(rollouts{w: n})
}

func (w *workload) wantRolledBy(s *source) {
	w.ns.t.Helper()
	w.ns.wantRolledBy(s, w)
}

// wantRolloutsSoFar counts at once, with no regard for what restamp may yet do.
func (w *workload) wantRolloutsSoFar(want int) {
	w.ns.t.Helper()
	if got := len(w.templates()) - 1; got != want {
		w.ns.t.Fatalf("%v rolled %d times, want %d; its change-cause is %q", w, got, want, w.live().changeCause())
	}
	w.expected = want
}

// awaitRollouts waits for at least n rollouts.
func (w *workload) awaitRollouts(n int) {
	w.ns.t.Helper()
	eventually(w.ns.t, func() error {
		if got := w.history.latest(); got < n {
			return fmt.Errorf("%v rolled %d times, want %d", w, got, n)
		}
		return nil
	})
}

// templates returns each pod template that the workload has had, in order.
func (w *workload) templates() (templates []corev1.PodTemplateSpec) {
	w.ns.t.Helper()
	version := w.live().ResourceVersion
	eventually(w.ns.t, func() (err error) {
		templates, err = w.history.through(version)
		return err
	})
	return templates
}

// rolledOut is the controllers' side of the count: the revisions that they
// made, and the pods that they run.
func (w *workload) rolledOut() error {
	m := w.live()
	if m.Spec.Paused {
		return nil
	}
	// A busy controller may never see a short-lived template, so it can count fewer.
	if got := w.revision(); got == 0 || got > int64(w.expected)+1 {
		return fmt.Errorf("%v is at revision %d after %d rollouts", w, got, w.expected)
	}
	pods, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(w.ns.t.Context(), w.selectOwn())
	if err != nil {
		return err
	}
	if len(pods.Items) == 0 {
		return fmt.Errorf("%v has no pod", w)
	}
	for _, pod := range pods.Items {
		if pod.Annotations[hashKey] != m.hash() || pod.Spec.Containers[0].Image != m.container().Image {
			return fmt.Errorf("pod %s is still on an old template of %v", pod.Name, w)
		}
		// Until the node has tried to start it, restamp would take a further change for a part of this release.
		if pod.Status.StartTime == nil && len(pod.Spec.SchedulingGates) == 0 {
			return fmt.Errorf("pod %s has yet to reach its node", pod.Name)
		}
	}
	return nil
}

// revision is the highest among the workload's ReplicaSets or ControllerRevisions.
func (w *workload) revision() (highest int64) {
	t, apps := w.ns.t, suite.cluster.Client.AppsV1()
	t.Helper()
	if w.kind != deployment {
		revisions, err := apps.ControllerRevisions(w.ns.name).List(t.Context(), w.selectOwn())
		must(t, err)
		for _, r := range revisions.Items {
			highest = max(highest, r.Revision)
		}
		return highest
	}
	sets, err := apps.ReplicaSets(w.ns.name).List(t.Context(), w.selectOwn())
	must(t, err)
	for _, set := range sets.Items {
		n, err := strconv.ParseInt(set.Annotations[revisionKey], 10, 64)
		must(t, err)
		highest = max(highest, n)
	}
	return highest
}

func (w *workload) selectOwn() metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: "app=" + w.name}
}

// A witness is a Deployment without pods whose settle time is the longest in
// sight. Watches deliver in order, so by the time that it rolls for a ConfigMap
// and a Secret, restamp has seen every earlier change and outwaited it.
type witness struct {
	*workload
	sources []*source
}

// awaitDecisions returns when restamp has acted on all that has happened to
// workloads with at most that settle time.
func (ns *namespace) awaitDecisions(settle time.Duration) {
	ns.t.Helper()
	w := ns.witnesses[settle]
	if w == nil {
		name := "witness-" + settle.String()
		cm, s := ns.configMap(name).save(), ns.secret(name).save()
		longer := annotation(settleKey, (settle + defaultSettle/2).String())
		w = &witness{ns.deployment(name, envFrom(cm), envFrom(s), replicas(0), longer).create(), []*source{cm, s}}
		w.awaitRecorded(w.sources...)
		ns.witnesses[settle] = w
	}
	before := len(w.templates()) - 1
	for _, s := range w.sources {
		s.change()
	}
	w.awaitRollouts(before + 1)
	w.awaitRecorded(w.sources...)
}
