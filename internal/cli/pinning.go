package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/pin"
)

// addMissedPins looks at the pods, since restamp has no record of one that started while its webhook was down.
func (in *inspector) addMissedPins(ctx context.Context, d *description) {
	if d.view.Pins == "" {
		return
	}
	pods, err := once(&in.mu, in.missed, d.Namespace, func() (missed []metav1.ObjectMeta, err error) {
		err = eachItem(
			ctx,
			in.metadata.Resource(pin.Pods()).Namespace(d.Namespace).List,
			pin.Unpinned,
			func(pod *metav1.PartialObjectMetadata) error {
				if pin.Missed(&pod.ObjectMeta) {
					missed = append(missed, pod.ObjectMeta)
				}
				return nil
			},
		)
		return missed, err
	})
	if err != nil {
		in.skip("whether pods in namespace %s have missed their pins: %s", d.Namespace, why(err))
	}
	var reason string
	for _, pod := range pods {
		if d.runs(&pod) {
			d.MissedPins, reason = append(d.MissedPins, pod.Name), cmp.Or(reason, pin.Cause(&pod))
		}
	}
	if len(d.MissedPins) == 0 {
		return
	}
	missed := "started on live config in spite of the pins: " + advice.Names(d.MissedPins)
	d.Detail = strings.TrimPrefix(d.Detail+"; "+missed, "; ")
	d.trouble("PinMissed", fmt.Sprintf("%s (%s). Once the cause is mended, "+
		"deleting them starts pinned pods", missed, reason),
		shell(append([]string{"kubectl", "-n", d.Namespace, "delete", "pod"}, d.MissedPins...)...))
}

// addUndo claims only the copies that exist.
func (in *inspector) addUndo(ctx context.Context, d *description) {
	undo := *d.stored.Rollout
	withoutCopy, err := pin.WithoutCopy(ctx, in.metadata, d.view, undo)
	if err != nil {
		in.skip("whether the copies of %s still exist: %s", d.from(""), why(err))
	}
	notice := advice.RolledBack(undo, withoutCopy)
	d.trouble(string(notice.Topic), notice.String(), "")
}

// runs reports whether the pod is the workload's. A ReplicaSet is named after its owner and the hash of its template.
func (d *description) runs(pod *metav1.ObjectMeta) bool {
	owner := ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{})
	if d.view.Kind.IsDeployment() && owner.Name == d.view.Name+"-"+pod.Labels["pod-template-hash"] {
		return true
	}
	return owner.UID == d.view.UID || owner.Name == d.runner().Name+"-"+pod.Labels["rollouts-pod-template-hash"]
}

// checkPodWebhook looks for the entry.
// It shares its address and certificate with the one that the admission check calls.
func (in *inspector) checkPodWebhook(ctx context.Context, i *installation) Check {
	config, err := in.kube.AdmissionregistrationV1().
		MutatingWebhookConfigurations().
		Get(ctx, i.Instance, metav1.GetOptions{})
	if err != nil {
		return unchecked("reading the MutatingWebhookConfiguration: %s", why(err))
	}
	sendsPods := func(entry admissionv1.MutatingWebhook) bool {
		return slices.ContainsFunc(entry.Rules, func(rule admissionv1.RuleWithOperations) bool {
			return slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Operations, admissionv1.Create)
		})
	}
	if !slices.ContainsFunc(config.Webhooks, sendsPods) {
		return fault("no webhook entry sends it pods, so every pod misses its pins: set the chart's pinning.enabled, " +
			"and not the flag alone")
	}
	return ok("the API server sends it the pods of pinned revisions")
}
