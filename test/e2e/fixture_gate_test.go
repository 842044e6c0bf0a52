package e2e

import (
	"fmt"
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
)

// A gate stands in for config that an app cannot start on, since no container
// runs here. A pod that is created while it is shut stays unready until it is freed.
type gate struct {
	ns *namespace

	mu     sync.Mutex
	isShut bool
	// stuck has the names of pods, by workload.
	stuck map[string][]string
}

// gate starts out open.
func (ns *namespace) gate() *gate {
	g := &gate{ns: ns, stuck: map[string][]string{}}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(suite.cluster.Client.CoreV1().RESTClient(), "pods", ns.name, fields.Everything()),
		ObjectType:    &corev1.Pod{},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
			if pod, ok := object.(*corev1.Pod); ok && len(pod.Spec.SchedulingGates) > 0 {
				g.arrive(pod)
			}
		}},
	})
	go informer.RunWithContext(ns.t.Context())
	return g
}

func gated(m *manifest) {
	m.pod().SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/gate"}}
}

// workload creates one whose pods go through the gate.
func (g *gate) workload(kind workloadKind, name string, options ...option) *workload {
	g.ns.t.Helper()
	return g.ns.workload(kind, name, append(options, gated)...).create()
}

// dependents creates n Deployments that consume the source.
func (g *gate) dependents(s *source, n int) []*workload {
	g.ns.t.Helper()
	all := make([]*workload, n)
	for i := range all {
		all[i] = g.workload(deployment, fmt.Sprint(s.name, "-", i), envFrom(s))
	}
	return all
}

// shutBehind shuts the gate once the workloads are up, and their status says so.
func (g *gate) shutBehind(workloads ...*workload) {
	g.ns.t.Helper()
	for _, w := range workloads {
		w.awaitReadyPods()
		w.awaitUnavailable(0)
	}
	g.setShut(true)
}

// open lets new pods pass. The stuck ones stay so.
func (g *gate) open() { g.setShut(false) }

func (g *gate) setShut(shut bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isShut = shut
}

// free waits for the workload to have a stuck pod, and lets all that it has start.
func (g *gate) free(w *workload) {
	g.ns.t.Helper()
	g.awaitStuck(w)
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, pod := range g.stuck[w.name] {
		g.pass(pod)
	}
	delete(g.stuck, w.name)
}

func (g *gate) awaitStuck(w *workload) {
	g.ns.t.Helper()
	eventually(g.ns.t, func() error {
		g.mu.Lock()
		defer g.mu.Unlock()
		if len(g.stuck[w.name]) == 0 {
			return fmt.Errorf("%v has no pod at the gate", w)
		}
		return nil
	})
}

func (g *gate) arrive(pod *corev1.Pod) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if owner := pod.Labels["app"]; g.isShut {
		g.stuck[owner] = append(g.stuck[owner], pod.Name)
	} else {
		g.pass(pod.Name)
	}
}

func (g *gate) pass(pod string) {
	// The pod may be gone, or the test over. Any other failure shows as a rollout that never ends.
	_, _ = suite.cluster.Client.CoreV1().Pods(g.ns.name).
		Patch(g.ns.t.Context(), pod, types.MergePatchType, []byte(`{"spec":{"schedulingGates":null}}`), metav1.PatchOptions{})
}

// awaitReadyPods waits until the workload has pods, and all of them run.
func (w *workload) awaitReadyPods() {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		pods, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(t.Context(), w.selectOwn())
		must(t, err)
		if len(pods.Items) == 0 {
			return fmt.Errorf("%v has no pod", w)
		}
		for _, pod := range pods.Items {
			if pod.Status.Phase != corev1.PodRunning {
				return fmt.Errorf("pod %s is %s", pod.Name, pod.Status.Phase)
			}
		}
		return nil
	})
}

// passDeadline has a stuck Deployment fail now. Its deadline is short for no
// longer than that, so that a slow machine fails no other rollout.
func (w *workload) passDeadline() {
	w.ns.t.Helper()
	w.shortenDeadline()
	w.wantOneEvent(corev1.EventTypeWarning, "RolloutFailed", "deadline")
	w.patchSpec(`{"progressDeadlineSeconds":600}`)
}

func (w *workload) shortenDeadline() {
	w.ns.t.Helper()
	w.awaitTimed()
	w.patchSpec(`{"progressDeadlineSeconds":1}`)
}

// awaitTimed waits until the controller times the rollout. It does not repeat the status update that
// begins that if it conflicts, and a Deployment that still seems complete never fails. So this makes up for it.
func (w *workload) awaitTimed() {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		d, err := suite.cluster.Client.AppsV1().Deployments(w.ns.name).Get(t.Context(), w.name, metav1.GetOptions{})
		must(t, err)
		timed := slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
			return c.Type == appsv1.DeploymentProgressing && c.Reason != "NewReplicaSetAvailable"
		})
		observed := d.Status.ObservedGeneration >= d.Generation
		if !timed && observed && d.Status.UnavailableReplicas > 0 {
			lost := fmt.Sprintf(`{"status":{"conditions":[{"type":"Progressing","reason":"NewReplicaSetCreated","lastUpdateTime":%s}]}}`, toJSON(t, metav1.Now()))
			w.ns.kubectl("patch", "deployment", w.name, "--subresource=status", "--patch", lost)
		}
		if !timed || !observed {
			return fmt.Errorf("the controller does not time the rollout of %v: %+v", w, d.Status)
		}
		return nil
	})
}

// patchSpec is for the fields that only some kinds have.
func (w *workload) patchSpec(spec string) {
	w.ns.t.Helper()
	_, err := w.client().Patch(w.ns.t.Context(), w.name, types.MergePatchType, []byte(`{"spec":`+spec+`}`), metav1.PatchOptions{})
	must(w.ns.t, err)
}
