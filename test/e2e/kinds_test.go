package e2e

import (
	"fmt"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// awaitPods lists the workload's pods, once it has any.
func (w *workload) awaitPods() (pods []corev1.Pod) {
	t := w.ns.t
	t.Helper()
	eventually(t, func() error {
		list, err := suite.cluster.Client.CoreV1().Pods(w.ns.name).List(t.Context(), w.selectOwn())
		must(t, err)
		if pods = list.Items; len(pods) == 0 {
			return fmt.Errorf("%v has no pod", w)
		}
		return nil
	})
	return pods
}

func TestOnDeleteGetsItsTemplateAndAWarning(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	onDelete := func(m *manifest) { m.Spec.UpdateStrategy = map[string]any{"type": "OnDelete"} }
	for _, kind := range []workloadKind{statefulSet, daemonSet} {
		w := ns.workload(kind, kind.name(), envFrom(db), onDelete).create()
		old := w.awaitPods()[0]

		db.change()
		ns.wantNewTemplates(rollouts{w: 1})
		w.wantOneEvent(corev1.EventTypeWarning, "PodsStale", db.ref(), "OnDelete")
		if pod := w.awaitPods()[0]; pod.UID != old.UID || pod.DeletionTimestamp != nil {
			t.Errorf("the pod of %v was replaced", w)
		}

		ns.kubectl("delete", "pod", old.Name)
		w.wantRollouts(1)
	}
}

func TestCronJobStartsNoJob(t *testing.T) {
	ns := newNamespace(t)
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	like := fromJSON[*manifest](t, toJSON(t, web.manifest()))
	like.pod().RestartPolicy = corev1.RestartPolicyNever
	batch := suite.cluster.Client.BatchV1()
	created, err := batch.CronJobs(ns.name).Create(t.Context(), &batchv1.CronJob{
		ObjectMeta: like.ObjectMeta,
		Spec: batchv1.CronJobSpec{
			Schedule:    "@yearly",
			Suspend:     new(true),
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: like.Spec.Template}},
		},
	}, metav1.CreateOptions{})
	must(t, err)

	web.wantRolledBy(db)
	jobs, err := batch.Jobs(ns.name).List(t.Context(), metav1.ListOptions{})
	must(t, err)
	stored, err := batch.CronJobs(ns.name).Get(t.Context(), created.Name, metav1.GetOptions{})
	must(t, err)
	if len(jobs.Items) != 0 || stored.ResourceVersion != created.ResourceVersion {
		t.Errorf("there are %d Jobs, and the CronJob went from version %s to %s", len(jobs.Items), created.ResourceVersion, stored.ResourceVersion)
	}
}

// installCRD returns once the API server serves the file's kinds.
func (ns *namespace) installCRD(file string) {
	ns.t.Helper()
	must(ns.t, suite.cluster.InstallCRD(ns.t.Context(), file))
}

func TestCustomKindWhoseCRDArrivesLate(t *testing.T) {
	ns := newNamespace(t)
	ns.privateRelease().installWith(listed("namespaces", ns),
		"customKinds: [{group: example.com, kind: Colony, resource: colonies, templatePath: spec.workers.pod}]")
	db := ns.secret("db").save()
	web := ns.deployment("web", envFrom(db)).create()
	web.wantRolledBy(db)

	ns.installCRD("testdata/colony-crd.yaml")
	colonies := suite.dynamic.Resource(schema.GroupVersionResource{Group: "example.com", Version: "v2", Resource: "colonies"}).Namespace(ns.name)
	like := web.manifest().Object
	template, _, err := unstructured.NestedMap(like, "spec", "template")
	must(t, err)
	created, err := colonies.Create(t.Context(), &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v2", "kind": "Colony", "metadata": like["metadata"],
		// A familiar name may hold anything.
		"spec": map[string]any{"template": "large", "workers": map[string]any{"pod": template}},
	}}, metav1.CreateOptions{})
	must(t, err)
	hashOf := func(colony *unstructured.Unstructured) string {
		hash, _, _ := unstructured.NestedString(colony.Object, "spec", "workers", "pod", "metadata", "annotations", hashKey)
		return hash
	}
	if hashOf(created) == "" {
		t.Fatalf("the Colony was created without a hash: %v", created)
	}
	live := func() *unstructured.Unstructured {
		colony, err := colonies.Get(t.Context(), created.GetName(), metav1.GetOptions{})
		must(t, err)
		return colony
	}

	db.change()
	eventually(t, func() error {
		if hash := hashOf(live()); hash == hashOf(created) {
			return fmt.Errorf("the Colony still has the hash %s", hash)
		}
		return nil
	})
	web.wantRollouts(2)
	if got := live().GetGeneration(); got != 2 {
		t.Errorf("the Colony's spec is at generation %d, want 2", got)
	}
}
