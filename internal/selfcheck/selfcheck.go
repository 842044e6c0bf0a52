// Package selfcheck finds out whether the API server can call the webhook, which failurePolicy: Ignore would hide.
// A replica sends a dry-run write of its Lease with a label that the webhook configuration matches,
// and looks for the webhook's mark on the result.
package selfcheck

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/review"
)

// A Mark is the annotation that the webhook answers with.
type Mark string

// The marks.
const (
	Checked Mark = "restamp.io/checked"
	// Anonymous answers a call that lacks the credential.
	Anonymous Mark = "restamp.io/checked-without-token"
)

const (
	checkLabel = "restamp.io/check"

	checkInterval = 10 * time.Second
	// checkTimeout outlasts the API server's longest wait for a webhook.
	checkTimeout = 35 * time.Second

	// A lone failure is not logged: a new pod takes a moment to join its Service.
	failuresToReport = 2
	failuresToRepeat = 30
)

// KeepChecking checks at intervals until ctx ends, and keeps the last result in success.
func KeepChecking(
	ctx context.Context,
	leases coordinationv1client.LeaseInterface,
	instance string,
	success prometheus.Gauge,
	log *slog.Logger,
) {
	failures := 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(checkInterval):
		}
		switch err := Check(ctx, leases, instance); {
		case ctx.Err() != nil:
			return
		case err != nil:
			success.Set(0)
			failures++
			if failures%failuresToRepeat == failuresToReport {
				log.Error("the admission check fails", "webhookConfiguration", instance, "error", err)
			}
		default:
			success.Set(1)
			if failures >= failuresToReport {
				log.Info("the admission check passes again")
			}
			failures = 0
		}
	}
}

// Check makes one dry run, and returns why the webhook did not answer it.
func Check(ctx context.Context, leases coordinationv1client.LeaseInterface, instance string) error {
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()

	dryRun := []string{metav1.DryRunAll}
	patch := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q},"annotations":{%q:null,%q:null}}}`,
		checkLabel, instance, Checked, Anonymous)
	lease, err := leases.Patch(ctx, instance, types.MergePatchType, patch, metav1.PatchOptions{DryRun: dryRun})
	if apierrors.IsNotFound(err) {
		// Without an election there is no lease.
		lease = &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: instance, Labels: map[string]string{checkLabel: instance}},
		}
		lease, err = leases.Create(ctx, lease, metav1.CreateOptions{DryRun: dryRun})
	}
	if err != nil {
		return fmt.Errorf("dry-run write of the lease: %w", err)
	}
	if metav1.HasAnnotation(lease.ObjectMeta, string(Anonymous)) {
		return errors.New("the API server's calls lack the webhook's token, so workloads are admitted without a stamp; " +
			"see that restamp may write the path in its webhook configuration, and that nothing resets it")
	}
	if !metav1.HasAnnotation(lease.ObjectMeta, string(Checked)) {
		return errors.New("the API server did not reach the webhook, so workloads are admitted without a stamp; " +
			"look at the caBundle, the certificate, the Service's endpoints and the network path")
	}
	return nil
}

// Matches reports whether the request is a check.
func Matches(req *admissionv1.AdmissionRequest) bool {
	return req.Kind.Group == coordinationv1.GroupName
}

// Answer is the webhook's side of the check. It marks dry runs only, so that it never changes a stored Lease.
func Answer(req *admissionv1.AdmissionRequest, mark Mark) review.Reply {
	if !ptr.Deref(req.DryRun, false) {
		return review.Reply{}
	}
	add := jsonpatch.NewOperation("add", "/metadata/annotations", map[Mark]string{mark: "true"})
	return review.Reply{Patch: []jsonpatch.Operation{add}}
}
