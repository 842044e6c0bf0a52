package e2e

import (
	"errors"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/test/hook"
)

// addWebhook installs somebody else's mutating webhook, for this namespace alone.
// The API server starts to call it a little later.
func (ns *namespace) addWebhook(operation registrationv1.OperationType, resource schema.GroupVersionResource, reviewer hook.Reviewer) {
	t := ns.t
	t.Helper()
	client, stop := hook.Start(reviewer)
	t.Cleanup(stop)
	_, err := suite.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(t.Context(), &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "other-"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:              "other.example.com",
			ClientConfig:      client,
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: ns.name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{operation},
				Rule:       registrationv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{resource.Version}, Resources: []string{resource.Resource}},
			}},
			// The configuration stays after the test has stopped the server.
			FailurePolicy:           new(registrationv1.Ignore),
			TimeoutSeconds:          new(int32(30)),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{})
	must(t, err)
}

// mutateOnUpdate has a webhook add a label to the pod template, so that the workload's next update rolls it.
func (w *workload) mutateOnUpdate() {
	const key = "injected"
	t := w.ns.t
	t.Helper()
	w.ns.addWebhook(registrationv1.Update, w.kind.resource(), func(request *admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
		response := admissionv1.AdmissionResponse{Allowed: true}
		if request.Name == w.name {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
			response.Patch = []byte(`[{"op":"add","path":"/spec/template/metadata/labels/` + key + `","value":"true"}]`)
		}
		return response, nil
	})
	eventually(t, func() error {
		tried, err := w.client().Patch(t.Context(), w.name, types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		must(t, err)
		if fromJSON[*manifest](t, toJSON(t, tried)).Spec.Template.Labels[key] == "" {
			return errors.New("the webhook adds no label yet")
		}
		return nil
	})
}

// keepPods has a webhook refuse to delete pods in the workload's namespace. A finalizer
// would not do: a ReplicaSet stops counting a pod as soon as its deletion begins.
func (w *workload) keepPods() (letGo func()) {
	t := w.ns.t
	t.Helper()
	var allowed atomic.Bool
	w.ns.addWebhook(registrationv1.Delete, corev1.SchemeGroupVersion.WithResource("pods"), func(*admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
		return admissionv1.AdmissionResponse{Allowed: allowed.Load()}, nil
	})
	pod := w.awaitPods()[0].Name
	eventually(t, func() error {
		if suite.cluster.Client.CoreV1().Pods(w.ns.name).Delete(t.Context(), pod, metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) == nil {
			return errors.New("the webhook refuses no deletion yet")
		}
		return nil
	})
	return func() { allowed.Store(true) }
}
