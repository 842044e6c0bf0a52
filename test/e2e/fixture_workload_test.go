package e2e

import (
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

type workloadKind string

const (
	deployment  workloadKind = "Deployment"
	statefulSet workloadKind = "StatefulSet"
	daemonSet   workloadKind = "DaemonSet"
	argoRollout workloadKind = "Rollout"
	cronJob     workloadKind = "CronJob"
	job         workloadKind = "Job"
)

func workloadKinds() []workloadKind { return []workloadKind{deployment, statefulSet, daemonSet} }

func (k workloadKind) name() string { return strings.ToLower(string(k)) }

func (k workloadKind) resource() schema.GroupVersionResource {
	if k == argoRollout {
		return schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "rollouts"}
	}
	if k == cronJob || k == job {
		return schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: k.name() + "s"}
	}
	return appsv1.SchemeGroupVersion.WithResource(k.name() + "s")
}

// forEachKind runs a subtest per workload kind, each in its own namespace.
func forEachKind(t *testing.T, test func(t *testing.T, ns *namespace, kind workloadKind)) {
	t.Helper()
	t.Parallel()
	for _, kind := range workloadKinds() {
		t.Run(string(kind), func(t *testing.T) { test(t, newNamespace(t), kind) })
	}
}

// A workload is a Deployment, StatefulSet or DaemonSet whose rollouts are
// counted, whoever creates it.
type workload struct {
	ns      *namespace
	kind    workloadKind
	name    string
	options []option

	history *history
	// expected is the count of rollouts that the test last asserted.
	expected int
	// warnings are those of the latest create or edit.
	warnings []string
}

func (ns *namespace) deployment(name string, options ...option) *workload {
	ns.t.Helper()
	return ns.workload(deployment, name, options...)
}

// workload describes an opted-in workload with one pod. It creates nothing.
func (ns *namespace) workload(kind workloadKind, name string, options ...option) *workload {
	ns.t.Helper()
	w := &workload{ns: ns, kind: kind, name: name, options: options}
	w.history = watchHistory(ns.t, w.client(), name)
	return w
}

// String is the workload's name as kubectl takes it.
func (w *workload) String() string { return w.kind.name() + "/" + w.name }

// manifest is the workload as its author keeps it, with nothing of restamp's in it.
func (w *workload) manifest(extra ...option) *unstructured.Unstructured {
	w.ns.t.Helper()
	podLabels := map[string]string{"app": w.name}
	var m manifest
	m.APIVersion, m.Kind, m.Name, m.Namespace = w.kind.resource().GroupVersion().String(), string(w.kind), w.name, w.ns.name
	m.Spec.Selector = &metav1.LabelSelector{MatchLabels: podLabels}
	m.Spec.Template.Labels = podLabels
	m.pod().Containers = []corev1.Container{{Name: "app"}}
	m.apply(image("1"), optedIn())
	if w.ns.private != nil {
		m.apply(w.ns.private.claim())
	}
	m.apply(w.options...)
	m.apply(extra...)
	return fromJSON[*unstructured.Unstructured](w.ns.t, toJSON(w.ns.t, m))
}

func (w *workload) create() *workload {
	w.ns.t.Helper()
	_, err := w.client().Create(w.collectWarnings(), w.manifest(), metav1.CreateOptions{})
	must(w.ns.t, err)
	return w
}

// edit patches what the options change in the running workload, and returns it as admitted.
func (w *workload) edit(options ...option) *manifest {
	t := w.ns.t
	t.Helper()
	m := w.live()
	before := toJSON(t, m)
	m.apply(options...)
	patch, err := jsonpatch.CreateMergePatch(before, toJSON(t, m))
	must(t, err)
	admitted, err := w.client().Patch(w.collectWarnings(), w.name, types.MergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	return fromJSON[*manifest](t, toJSON(t, admitted))
}

// live is the workload as stored.
func (w *workload) live() *manifest {
	t := w.ns.t
	t.Helper()
	stored, err := w.client().Get(t.Context(), w.name, metav1.GetOptions{})
	must(t, err)
	return fromJSON[*manifest](t, toJSON(t, stored))
}

// unstamped is the workload as stored, less its stamp and what the API server and the controllers write.
func (w *workload) unstamped() map[string]any {
	t := w.ns.t
	t.Helper()
	stored, err := w.client().Get(t.Context(), w.name, metav1.GetOptions{})
	must(t, err)
	for _, path := range [][]string{
		{"spec", "template", "metadata", "annotations", hashKey},
		{"metadata", "annotations", recordKey},
		{"metadata", "annotations", changeCauseKey},
		{"metadata", "annotations", revisionKey},
		{"metadata", "annotations", appsv1.DeprecatedTemplateGeneration},
		{"metadata", "generation"},
		{"metadata", "managedFields"},
		{"metadata", "resourceVersion"},
		{"status"},
	} {
		unstructured.RemoveNestedField(stored.Object, path...)
	}
	return stored.Object
}

// inOneSettle makes the writes fall within one settle time, however slow the machine is.
func (w *workload) inOneSettle(writes func()) {
	w.ns.t.Helper()
	w.edit(annotation(settleKey, "1h"))
	writes()
	w.edit(noAnnotation(settleKey))
}

func (w *workload) wantChangeCause(want string) {
	w.ns.t.Helper()
	if got := w.live().changeCause(); got != want {
		w.ns.t.Errorf("%v has the change-cause %q, want %q", w, got, want)
	}
}

func (w *workload) client() dynamic.ResourceInterface {
	return suite.dynamic.Resource(w.kind.resource()).Namespace(w.ns.name)
}

func causeOf(s *source) string { return "restamp: " + s.ref() + " changed" }
