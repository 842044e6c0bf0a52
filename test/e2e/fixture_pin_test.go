package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	pinKey       = "restamp.io/pin"
	pinsKey      = "restamp.io/pins"
	onFailureKey = "restamp.io/on-failure"
	copyKey      = "restamp.io/copy"
	// pinning is the line of values that switches it on.
	pinning = "pinning: {enabled: true, secrets: true}"
)

func newPinningNamespace(t *testing.T, values ...string) *namespace {
	t.Helper()
	ns := newNamespace(t)
	ns.privateRelease().installWith(append(values, listed("namespaces", ns), pinning)...)
	return ns
}

func pinned() option { return annotation(pinKey, "true") }

// nameIn is the name under which the pod refers to the source. It fails unless the pod has just one.
func (s *source) nameIn(pod corev1.Pod) string {
	t := s.ns.t
	t.Helper()
	names := regexp.MustCompile(`"(?:name|secretName)":"(`+s.name+`(?:-[0-9a-f]{10})?)"`).FindAllStringSubmatch(string(toJSON(t, pod.Spec)), -1)
	if len(names) != 1 {
		t.Fatalf("the pod %s refers to %s as %q", pod.Name, s.ref(), names)
	}
	return names[0][1]
}

// dataIn is what the kubelet would give the pod of the source.
func (s *source) dataIn(pod corev1.Pod) map[string]string {
	t, core := s.ns.t, suite.cluster.Client.CoreV1()
	t.Helper()
	if s.kind == configMap {
		object, err := core.ConfigMaps(s.ns.name).Get(t.Context(), s.nameIn(pod), metav1.GetOptions{})
		must(t, err)
		return object.Data
	}
	object, err := core.Secrets(s.ns.name).Get(t.Context(), s.nameIn(pod), metav1.GetOptions{})
	must(t, err)
	data := map[string]string{}
	for key, value := range object.Data {
		data[key] = string(value)
	}
	return data
}

// livePods waits until the workload has pods, all of its present revision and ready.
func (w *workload) livePods() (pods []corev1.Pod) {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		m := w.live()
		list, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(t.Context(), w.selectOwn())
		must(t, err)
		want := 1
		if m.Spec.Replicas != nil {
			want = max(int(*m.Spec.Replicas), 1)
		}
		if pods = list.Items; len(pods) != want || slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
			return pod.Annotations[hashKey] != m.hash() || pod.Status.Phase != corev1.PodRunning || pod.DeletionTimestamp != nil
		}) {
			return fmt.Errorf("%v has %d pods, want %d that run its present revision", w, len(pods), want)
		}
		return nil
	})
	return pods
}

// newPod deletes the workload's pods, and returns one that has come in their place.
func (w *workload) newPod() corev1.Pod {
	t := w.ns.t
	t.Helper()
	for _, pod := range w.livePods() {
		must(t, suite.cluster.Client.CoreV1().Pods(w.ns.name).Delete(t.Context(), pod.Name, *metav1.NewDeleteOptions(0)))
	}
	return w.livePods()[0]
}

// wantValue asserts the main key's value in the pod, for each of the sources.
func wantValue(t *testing.T, pod corev1.Pod, want string, sources ...*source) {
	t.Helper()
	for _, s := range sources {
		if got := s.dataIn(pod)[mainKey]; got != want {
			t.Errorf("the pod %s has %q of %s, want %q; its annotations are %v", pod.Name, got, s.ref(), want, pod.Annotations)
		}
	}
}

func (ns *namespace) copies() []string {
	ns.t.Helper()
	return strings.Fields(ns.kubectl("get", "configmaps,secrets", "--selector", copyKey, "--output=name", "--ignore-not-found"))
}

func (ns *namespace) awaitCopies(want int) {
	ns.t.Helper()
	eventually(ns.t, func() error {
		if got := ns.copies(); len(got) != want {
			return fmt.Errorf("the copies are %q, want %d", got, want)
		}
		return nil
	})
}
