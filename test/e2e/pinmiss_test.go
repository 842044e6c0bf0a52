package e2e

import (
	"fmt"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// wantMissed asserts that the pod is on the live source, that restamp reports it, and that the advice mends it.
func (w *workload) wantMissed(pod corev1.Pod, s *source, why string, mend func()) {
	ns, t := w.ns, w.ns.t
	t.Helper()
	if s.nameIn(pod) != s.name {
		t.Fatalf("the pod %s refers to %s", pod.Name, s.nameIn(pod))
	}
	ns.private.awaitSample(1, "restamp_missed_pin_pods")
	ns.viewer().awaitLines([]string{"status"}, "in spite of the pins: "+pod.Name)
	missed := ns.administrator().awaitState(w, "current", "PinMissed").Troubles[0]
	wantText(t, missed.Message, why)

	mend()
	missed.paste(t)
	ns.private.awaitSample(0, "restamp_missed_pin_pods")
	if s.nameIn(w.livePods()[0]) == s.name {
		t.Error("the new pod is not pinned")
	}
}

func TestPodStartsWhileTheWebhookIsDown(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	web := ns.workload(statefulSet, "web", envFrom(flags), pinned()).create()
	web.livePods()
	var pod corev1.Pod
	ns.private.whileUnreachable(func() { pod = web.newPod() })
	web.wantMissed(pod, flags, "webhook was not called", func() {})
}

func TestPodStartsWithTheQuotaFull(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	lift := ns.refuseConfigMaps()
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.wantMissed(web.livePods()[0], flags, "a quota is full", lift)
}

func (ns *namespace) refuseConfigMaps() (lift func()) {
	ns.t.Helper()
	suite.stripped.Store(ns.private.User(), true)
	return ns.refuse("configmaps", "create", "configmap", "probe")
}

func TestPodStartsWithARightMissingAndDoctorNamesIt(t *testing.T) {
	ns := newPinningNamespace(t)
	admin, flags, restamp := ns.administrator(), ns.configMap("flags").save(), ns.private
	admin.awaitChecks(restamp.name(), map[string]string{"pinning": "ok", "rbac": "ok"})
	web := ns.deployment("web", envFrom(flags), pinned()).create()
	web.livePods()
	var pod corev1.Pod
	restamp.whileUnauthorized(func() { pod = web.newPod() })
	web.wantMissed(pod, flags, "forbidden", func() {})

	values := restamp.options(listed("namespaces", ns), "extraArgs: [--pin=configmaps]")
	must(t, restamp.Upgrade(t.Context(), values))
	admin.awaitChecks("sends it pods", map[string]string{"pinning": "fault"})
	admin.awaitChecks("create configmaps", map[string]string{"rbac": "fault"})
}

func TestPinsOutlastTheKey(t *testing.T) {
	ns := newPinningNamespace(t)
	flags, token := ns.configMap("flags").save(), ns.secret("token").save()
	web := ns.deployment("web", envFrom(flags), envFrom(token), pinned()).create()
	web.livePods()
	web.wantRolledBy(flags)
	web.undo()

	key := web.record().Key
	ns.private.whileDown(ns.private.loseKey)
	web.awaitKeyOtherThan(key)
	ns.wantNewTemplates(rollouts{web: 2})
	wantValue(t, web.newPod(), "first", flags)
	web.wantRolledBy(token)
	wantValue(t, web.livePods()[0], "first", flags)
}

func TestForgedPodReviewCreatesNothing(t *testing.T) {
	ns := newPinningNamespace(t)
	flags, db := ns.configMap("flags").save(), ns.secret("db").save()
	web := ns.deployment("web", envFrom(flags), envFrom(db), pinned()).create()
	idle := ns.deployment("idle", envFrom(db), annotation(pinKey, db.ref()), replicas(0)).create()
	genuine := web.livePods()[0]
	var idleSet metav1.OwnerReference
	eventually(t, func() error {
		sets, err := suite.cluster.Client.AppsV1().ReplicaSets(ns.name).List(t.Context(), idle.selectOwn())
		if err != nil || len(sets.Items) == 0 {
			return fmt.Errorf("%v has no ReplicaSet", idle)
		}
		idleSet = metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: sets.Items[0].Name, UID: sets.Items[0].UID, Controller: new(true)}
		return nil
	})
	otherUID := genuine.OwnerReferences[0]
	otherUID.UID = "forged"

	// Each claims the Secret's right digest, which any viewer can read.
	for _, owners := range [][]metav1.OwnerReference{nil, {otherUID}, genuine.OwnerReferences, {idleSet}} {
		template := idle.live().Spec.Template
		template.OwnerReferences = owners
		response := callReplica(t, ns.private.name(), ns.private.replica().WebhookAddr+webhookPath(t, ns.private.name()), &admissionv1.AdmissionRequest{
			UID: "forged", Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: ns.name, Operation: admissionv1.Create, Object: runtime.RawExtension{Raw: toJSON(t, template)},
		})
		if !response.Allowed || len(response.Patch) == 0 {
			t.Errorf("with the owners %v, the answer is %+v", owners, response)
		}
		wantNoText(t, string(response.Patch), `"db-`)
	}
	if got := ns.copies(); len(got) != 1 {
		t.Errorf("the copies are %q, want the ConfigMap's alone", got)
	}
}

func TestOnlyPinnedPodsReachTheWebhookAndADryRunCopiesNothing(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").save()
	// The webhook labels or annotates every pod that it sees.
	plain := ns.deployment("plain", envFrom(flags)).create().livePods()[0]
	wantNoText(t, string(toJSON(t, plain.ObjectMeta)), "restamp.io/pin")

	web := ns.deployment("web", envFrom(flags), pinned()).create()
	running := web.livePods()[0]
	ns.kubectl("delete", "configmap", flags.nameIn(running))
	template := web.live().Spec.Template
	template.Name, template.OwnerReferences = "trial", running.OwnerReferences
	trial, err := suite.cluster.Client.CoreV1().Pods(ns.name).
		Create(t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	if wantText(t, trial.Annotations["restamp.io/pin-missed"], "dry run"); len(ns.copies()) > 0 {
		t.Error("a dry run has made a copy")
	}
	wantValue(t, web.newPod(), "first", flags)
	ns.awaitCopies(1)
}

func TestInjectedContainerKeepsTheLiveSource(t *testing.T) {
	ns := newPinningNamespace(t)
	flags := ns.configMap("flags").with("other", "x").save()
	web := ns.deployment("web", env(flags), pinned()).create()
	running, template := web.livePods()[0], web.live().Spec.Template
	template.Name, template.OwnerReferences = "trial", running.OwnerReferences
	whole := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: flags.name}}}
	template.Spec.Containers = append(template.Spec.Containers, corev1.Container{Name: "injected", Image: "proxy", EnvFrom: []corev1.EnvFromSource{whole}})

	trial, err := suite.cluster.Client.CoreV1().Pods(ns.name).
		Create(t.Context(), &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	must(t, err)
	wantText(t, trial.Annotations["restamp.io/pin-missed"], "injected consumes it")
	own, injected := trial.Spec.Containers[0].Env[0].ValueFrom.ConfigMapKeyRef.Name, trial.Spec.Containers[1].EnvFrom[0].ConfigMapRef.Name
	if own != flags.nameIn(running) || injected != flags.name {
		t.Errorf("the template's container refers to %s, and the injected one to %s", own, injected)
	}
}
