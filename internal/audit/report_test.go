package audit

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
)

func name(kind, name string) inspect.Name {
	return inspect.Name{Namespace: home, Kind: kind, Name: name}
}

func TestTheCommandFitsTheOwner(t *testing.T) {
	nightly := meta("nightly-1", 0)
	nightly.OwnerReferences = controlledBy("batch/v1", "CronJob", "nightly")
	canary := meta("canary-1", 0)
	canary.OwnerReferences = controlledBy("argoproj.io/v1alpha1", "Rollout", "canary")
	old := func(apiVersion, kind, owner string) *pod { return running("p", 200).ownedBy(apiVersion, kind, owner) }
	const deletePod = "kubectl -n shop delete pod/p"

	for title, c := range map[string]struct {
		web     *app
		pod     *pod
		owner   string
		command inspect.Command
	}{
		"a Deployment":  {web(), webPod("p", 200), "deployment/web", "kubectl -n shop rollout restart deployment/web"},
		"a due rollout": {web().recorded(dueSince500), webPod("p", 200), "deployment/web", "kubectl restamp roll deployment/web -n shop"},
		"a running rollout": {
			web().with(func(w *app) { w.Status.Replicas = 2 }), webPod("p", 200), "deployment/web", "kubectl -n shop rollout status deployment/web",
		},
		"a paused one": {
			web().with(func(w *app) { w.Spec.Paused = true }), webPod("p", 200), "deployment/web", "kubectl -n shop rollout resume deployment/web",
		},
		"an operator's": {
			web().with(func(w *app) { w.OwnerReferences = controlledBy("example.com/v1", "Shop", "main") }), webPod("p", 200), "deployment/web", deletePod,
		},
		"a terminating pod": {web(), webPod("p", 200).terminating(), "deployment/web", "kubectl -n shop wait --for=delete pod/p"},
		"a ReplicaSet that is newer than the listing": {
			web(), old("apps/v1", "ReplicaSet", "web-abc").with(func(p *pod) {
				p.Labels = map[string]string{appsv1.DefaultDeploymentUniqueLabelKey: "abc"}
			}), "deployment/web", "kubectl -n shop rollout restart deployment/web",
		},
		"a bare pod":        {web(), running("p", 200), "pod/p", deletePod},
		"a bare ReplicaSet": {web(), old("apps/v1", "ReplicaSet", "set"), "replicaset/set", deletePod},
		"a CronJob":         {web(), old("batch/v1", "Job", "nightly-1"), "cronjob.batch/nightly", deletePod},
		"an operator's pod": {web(), old("example.com/v1", "Database", "main"), "database.example.com/main", deletePod},
		"an Argo Rollout": {
			web(), old("apps/v1", "ReplicaSet", "canary-1"), "rollout.argoproj.io/canary", "kubectl argo rollouts restart canary -n shop",
		},
		"a name that a shell would act on": {
			web(), old("apps/v1", "DaemonSet", "a;b"), "daemonset/a;b", "kubectl -n shop rollout restart 'daemonset/a;b'",
		},
	} {
		t.Run(title, func(t *testing.T) {
			all := cluster{secrets: []*secret{db(500)}, workloads: []*app{c.web}, pods: []*pod{c.pod}}
			all.controllers = []metav1.ObjectMeta{nightly, canary}
			if got := all.audit(t).Sources[0].Findings[0]; got.Owner.Local() != c.owner || got.Command != c.command {
				t.Errorf("%s gets %q, want %s and %q", got.Owner.Local(), got.Command, c.owner, c.command)
			}
		})
	}
}

func TestASurveyCountsEachWorkloadOnce(t *testing.T) {
	rootCA := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "kube-root-ca.crt"}}}
	theme := corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "theme"}}}
	vault := corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "secrets-store.csi.k8s.io"}}
	report := cluster{
		selection: Selection{Namespace: home},
		secrets:   []*secret{db(500)},
		workloads: []*app{web().recorded(rolledAt500)},
		unlisted:  []string{"configmap", "statefulset"},
		pods: []*pod{
			webPod("web-new", 505),
			webPod("web-old", 200).hashed("earlier"),
			running("doubt", 200).reads("user").mounts(dbVolume(), ""),
			running("files", 499).reads().mounts(dbVolume(), ""),
			running("helm", 500),
			running("themed", 600).mounts(theme, ""),
			running("fresh", 600).mounts(vault, ""),
			running("optional", 600).optional().with(func(p *pod) { p.variable().Name = "extra" }),
			running("plain", 200).reads().mounts(rootCA, ""),
		},
	}.audit(t)

	report.Sources = nil
	want := &Report{
		Format:    1,
		Namespace: home,
		Summary:   Summary{Pods: 8, Workloads: 7, Stale: 2, Refreshed: 1, SameSecond: 1, Unchecked: 1, Fresh: 2},
		Unchecked: []string{"every configmap in the cluster: forbidden"},
		NotCovered: []string{
			"the volumes of the Secrets Store CSI driver in pod/fresh",
			"optional sources that do not exist, since nothing shows whether they once did: secret/extra",
		},
	}
	if diff := cmp.Diff(want, report); diff != "" {
		t.Errorf("the report (-want +got):\n%s", diff)
	}
}

func TestAnOwnerThatCannotBeListedIsNoPass(t *testing.T) {
	for _, kind := range []string{"deployment", "replicaset"} {
		report := cluster{secrets: []*secret{db(100)}, workloads: []*app{web()}, pods: []*pod{webPod("p", 200)}, unlisted: []string{kind}}.audit(t)
		if report.Pass || report.Summary.Unchecked != 1 {
			t.Errorf("without %s, the report is %+v", kind, report)
		}
	}
}

func TestAVolumeIsToldApartFromWhatIsReadOnce(t *testing.T) {
	both := func(name string) *pod { return webPod(name, 200).mounts(dbVolume(), "").mounts(dbVolume(), "user") }
	report := cluster{secrets: []*secret{db(500)}, workloads: []*app{web()}, pods: []*pod{both("b"), both("a")}}.audit(t)

	readOnce := Finding{
		Owner:   name("deployment", "web"),
		Verdict: InDoubt,
		Reason:  Written,
		Message: "The containers may have read the source before it was written, at 1970-01-01T00:08:20Z.",
		Via:     []Via{Variable, SubPath},
		Pods:    []PodReport{{"a", "node-a", []string{"app"}}, {"b", "node-a", []string{"app"}}},
		Remedy:  "Restart the workload.",
		Command: "kubectl -n shop rollout restart deployment/web",
	}
	files := readOnce
	files.Via = []Via{Volume}
	files.Refreshed = true
	files.Message += " The kubelet refreshes the files, but the app may not have read them again."
	want := []SourceReport{{name("secret", "db"), api.Second(500).Time(), []Finding{readOnce, files}}}
	if diff := cmp.Diff(want, report.Sources); diff != "" {
		t.Errorf("the sources (-want +got):\n%s", diff)
	}
}

func TestASelectionTakesAnyOwnerOfAPod(t *testing.T) {
	for selected, want := range map[inspect.Name][]string{
		name("deployment", "web"):        {"a: in-doubt written"},
		name("replicaset", "web-1"):      {"a: in-doubt written"},
		name("shop.example.com", "main"): {"a: in-doubt written"},
		name("pod", "b"):                 {"b: in-doubt written"},
		name("deployment", "b"):          nil,
	} {
		report := cluster{
			selection: Selection{Owners: []inspect.Name{selected}},
			secrets:   []*secret{db(500)},
			workloads: []*app{web().with(func(w *app) { w.OwnerReferences = controlledBy("example.com/v1", "Shop", "main") })},
			pods:      []*pod{webPod("a", 200), running("b", 200)},
		}.audit(t)
		if diff := cmp.Diff(want, verdicts(report)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", selected.Local(), diff)
		}
	}
}
