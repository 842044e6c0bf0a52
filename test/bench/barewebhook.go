package bench

import (
	"context"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/hook"
	"github.com/restamp/restamp/test/process"
)

const bareMark = "example.com/seen"

// bareWebhook reads nothing, and adds one annotation to each object of the resource.
// That is what the API server spends on any mutating webhook.
func bareWebhook(resource string) subject {
	sub := floor()
	sub.name = report.BareWebhook
	sub.prepare = func(ctx context.Context, p *plane) error {
		client, stop := hook.Start(func(*admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error) {
			patch := `[{"op":"add","path":"/metadata/annotations","value":{"` + bareMark + `":"true"}}]`
			return admissionv1.AdmissionResponse{
				Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(patch),
			}, nil
		})
		p.background(func(ctx context.Context) error {
			<-ctx.Done()
			stop()
			return nil
		})
		return p.registerBareWebhook(ctx, client, resource)
	}
	return sub
}

// registerBareWebhook returns once the API server calls it, which a dry run for a LimitRange shows.
func (p *plane) registerBareWebhook(ctx context.Context, client registrationv1.WebhookClientConfig, resource string) error {
	config := &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "bare"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:                    "bare.example.com",
			AdmissionReviewVersions: []string{"v1"},
			FailurePolicy:           new(registrationv1.Fail),
			SideEffects:             new(registrationv1.SideEffectClassNone),
			ClientConfig:            client,
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule: registrationv1.Rule{
					APIGroups: []string{"*"}, APIVersions: []string{"v1"}, Resources: []string{resource, "limitranges"},
				},
			}},
		}},
	}
	configs := p.client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	if _, err := configs.Create(ctx, config, metav1.CreateOptions{}); err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return process.Await(ctx, func(ctx context.Context) error {
		probe := &corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}
		dryRun := metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}
		probe, err := p.client.CoreV1().LimitRanges(namespace).Create(ctx, probe, dryRun)
		if err == nil && !metav1.HasAnnotation(probe.ObjectMeta, bareMark) {
			return errors.New("the API server has yet to call the bare webhook")
		}
		return err
	})
}
