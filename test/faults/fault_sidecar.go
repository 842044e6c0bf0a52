package faults

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/hook"
)

// injectSidecar has a second webhook give some apps a container with a Secret of its own.
func injectSidecar(ctx context.Context, e *episode) error {
	changeSidecar := func(ctx context.Context, s *site, a *app) error { return s.set(ctx, a.sidecarSecret, "") }
	changeAndReplace := func(ctx context.Context, s *site, a *app) error {
		return errors.Join(changeSidecar(ctx, s, a), replaceUnchanged(ctx, s, a))
	}
	actions := []action{changeSidecar, changeAndReplace, replaceUnchanged, releaseBy((*site).replace)}

	// The API server calls webhooks in the order of their names: one comes before restamp's, and one after.
	var injected []*app
	for _, name := range []string{"injector", "sidecar-injector"} {
		apps := e.apps[len(injected):][:len(actions)]
		injected = append(injected, apps...)
		for _, a := range apps {
			a.sidecar = name
		}
		if err := e.ensureInjector(ctx, apps[0]); err != nil {
			return err
		}
	}
	if err := errors.Join(e.wave(ctx, injected, []action{replaceUnchanged})(), e.rest(ctx)); err != nil {
		return err
	}
	before, after := e.wave(ctx, injected[:len(actions)], actions), e.wave(ctx, injected[len(actions):], actions)
	if err := errors.Join(e.wave(ctx, e.apps[len(injected):], everyday())(), before(), after(), e.rest(ctx)); err != nil {
		return err
	}
	for _, a := range injected {
		a.sidecar = ""
	}
	return e.wave(ctx, injected, []action{replaceUnchanged})()
}

// ensureInjector returns once the webhook that the app's label names is at work.
func (s *site) ensureInjector(ctx context.Context, a *app) error {
	configurations := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	if _, err := configurations.Get(ctx, a.sidecar, metav1.GetOptions{}); err == nil {
		return nil
	}
	injector, stop := hook.Start(addSidecar)
	s.onClose(stop)
	if _, err := configurations.Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: a.sidecar},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:           "sidecar.example.com",
			ClientConfig:   injector,
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{sidecarKey: a.sidecar}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"deployments", "statefulsets", "daemonsets"}},
			}},
			SideEffects:             new(registrationv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}, metav1.CreateOptions{}); err != nil {
		return err
	}

	manifest, err := a.manifest(a.workloads[0], nil).unstructured()
	if err != nil {
		return err
	}
	return await(ctx, "the injector", func(ctx context.Context) error {
		admitted, err := s.client(a.workloads[0].kind).Update(ctx, manifest, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil && !strings.Contains(admitted.GetAnnotations()[recordKey], a.sidecarSecret.name) {
			return errors.New("restamp has not recorded the sidecar's Secret")
		}
		return err
	})
}

func addSidecar(request *admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
	response := admissionv1.AdmissionResponse{Allowed: true}
	var workload document
	err := json.Unmarshal(request.Object.Raw, &workload)
	if err != nil || workload.Metadata.Labels[sidecarKey] == "" || len(workload.Spec.Template.Spec.Containers) != 1 {
		return response, err
	}

	type operation struct {
		Op    string           `json:"op"`
		Path  string           `json:"path"`
		Value corev1.Container `json:"value"`
	}
	sidecar := corev1.Container{Name: "sidecar", Image: "sidecar", Env: envFrom(workload.Metadata.Labels[appKey] + "-sidecar")}
	response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	response.Patch, err = json.Marshal([]operation{{"add", "/spec/template/spec/containers/-", sidecar}})
	return response, err
}
