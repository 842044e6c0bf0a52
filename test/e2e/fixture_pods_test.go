package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// clockSkew is what restamp allows for between its own clock and the API server's.
const clockSkew = 5 * time.Second

// awaitDatedPods returns once a later write can be told from the start of the workloads' pods, by whole seconds.
// That holds for a write in a later outage too, which restamp takes to have begun a settle time earlier.
func awaitDatedPods(workloads ...*workload) {
	for _, w := range workloads {
		w.livePods()
	}
	awaitNextSecond()
	time.Sleep(defaultSettle)
}

// awaitOldPods is the same for a write that leaves no time in managedFields, such as a deletion or an edit of metadata.
func awaitOldPods(workloads ...*workload) {
	awaitDatedPods(workloads...)
	time.Sleep(clockSkew)
}

// restartContainer reports what a kubelet would after the container of the workload's only pod has crashed.
func (w *workload) restartContainer() {
	t := w.ns.t
	t.Helper()
	pod := w.livePods()[0]
	status, now := &pod.Status.ContainerStatuses[0], metav1.Now()
	status.RestartCount++
	status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, StartedAt: status.State.Running.StartedAt, FinishedAt: now}
	status.State.Running.StartedAt = now
	_, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).UpdateStatus(t.Context(), &pod, metav1.UpdateOptions{})
	must(t, err)
}

// neverStarting binds the pods to a node that has no kubelet, so they stay as a pod is while its image is pulled.
func neverStarting(m *manifest) { m.pod().NodeName = "no-kubelet" }

// awaitStartingPod returns such a pod of the workload, other than those given.
func (w *workload) awaitStartingPod(others ...corev1.Pod) (found corev1.Pod) {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		list, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(t.Context(), w.selectOwn())
		must(t, err)
		for _, found = range list.Items {
			known := slices.ContainsFunc(others, func(other corev1.Pod) bool { return other.UID == found.UID })
			if found.Spec.NodeName == "no-kubelet" && found.DeletionTimestamp == nil && !known {
				return nil
			}
		}
		return fmt.Errorf("%v has no further pod that is starting", w)
	})
	return found
}

// removeEvicted does what the kubelet would, so that a successor can take the pod's name.
func (w *workload) removeEvicted(pod corev1.Pod) {
	t, pods := w.ns.t, suite.cluster.Client.CoreV1().Pods(w.ns.name)
	t.Helper()
	eventually(t, func() error {
		live, err := pods.Get(t.Context(), pod.Name, metav1.GetOptions{})
		if err == nil && live.DeletionTimestamp == nil {
			return fmt.Errorf("the pod %s has not been evicted", pod.Name)
		}
		return err
	})
	must(t, pods.Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
}

// applyFolder has kubectl apply the manifests from one folder, in this order.
func (ns *namespace) applyFolder(flags []string, manifests ...*unstructured.Unstructured) {
	ns.t.Helper()
	folder := ns.t.TempDir()
	for i, m := range manifests {
		must(ns.t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".json")), toJSON(ns.t, m), 0o600))
	}
	ns.kubectl(append([]string{"apply", "-f", folder}, flags...)...)
}

// createImmutable creates the source in that form.
func (s *source) createImmutable() *source {
	s.ns.t.Helper()
	m := s.manifest()
	m.Object["immutable"] = true
	var err error
	s.saved, err = s.client().Create(s.ns.t.Context(), m, metav1.CreateOptions{})
	must(s.ns.t, err)
	return s
}

// podRequests counts the requests for pods and revisions by the release that serves the namespace.
// It leaves out those for a witness, whose second source can change just as it rolls for the first.
func (ns *namespace) podRequests() (n int) {
	for _, e := range ns.requests() {
		if slices.Contains([]string{"pods", "replicasets", "controllerrevisions"}, e.Resource) && !strings.Contains(e.URI, "witness-") {
			n++
		}
	}
	return n
}

// refresh takes in a write that went past the source's own methods.
func (s *source) refresh() *source {
	s.ns.t.Helper()
	var err error
	s.saved, err = s.client().Get(s.ns.t.Context(), s.name, metav1.GetOptions{})
	must(s.ns.t, err)
	return s
}
