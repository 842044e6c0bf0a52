package doctor

import (
	"context"
	"crypto/x509"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/selfcheck"
	"github.com/restamp/restamp/internal/token"
)

// expiryNotice is well inside the time at which issuers renew.
const expiryNotice = 7 * 24 * time.Hour

// webhooks are the entries of an installation's MutatingWebhookConfiguration, or why those could not be read.
type webhooks struct {
	entries []admissionv1.MutatingWebhook
	err     error
}

func (e examiner) readWebhooks(ctx context.Context) webhooks {
	configurations := e.reader.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations()
	configuration, err := configurations.Get(ctx, e.Instance, metav1.GetOptions{})
	if err != nil {
		return webhooks{err: err}
	}
	return webhooks{entries: configuration.Webhooks}
}

func (w webhooks) unchecked() inspect.Check {
	return inspect.Unchecked.Checkf("reading the MutatingWebhookConfiguration: %s", cluster.Why(w.err))
}

// checkCertificate judges what is public. The serving certificate shares a Secret
// with its private key, so that is left for the admission check to prove.
func (e examiner) checkCertificate(ctx context.Context, w webhooks) inspect.Check {
	if w.err != nil && !apierrors.IsNotFound(w.err) {
		return w.unchecked()
	}
	if len(w.entries) == 0 {
		const message = "the MutatingWebhookConfiguration %s is missing or empty: apply the chart again"
		return inspect.Fault.Checkf(message, e.Instance)
	}
	if name := e.certificateSecret(); name != "" {
		secret := api.Ref{Namespace: e.Deployment.Namespace, Kind: api.Secret, Name: name}
		switch _, err := e.reader.Meta(ctx, cluster.SourceTarget(secret)); {
		case apierrors.IsNotFound(err):
			return inspect.Fault.Checkf("the certificate's Secret %s is missing: look at what issues it", name)
		case err != nil:
			e.reader.Unchecked.Addf("whether the Secret %s/%s exists: %s", secret.Namespace, name, cluster.Why(err))
		}
	}
	return checkAuthorities(w.entries, e.reader.Now)
}

// certificateSecret is empty if the certificate comes from something other than a Secret.
func (e examiner) certificateSecret() string {
	if e.CertDir == "" {
		return e.Instance + "-certs"
	}
	for _, mount := range e.Container.VolumeMounts {
		for _, volume := range e.Deployment.Spec.Template.Spec.Volumes {
			if mount.MountPath == e.CertDir && volume.Name == mount.Name && volume.Secret != nil {
				return volume.Secret.SecretName
			}
		}
	}
	return ""
}

// checkAuthorities goes by the entry whose newest CA expires first.
func checkAuthorities(entries []admissionv1.MutatingWebhook, now time.Time) inspect.Check {
	byExpiry := func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }
	var newest []*x509.Certificate
	for _, entry := range entries {
		authorities, err := cert.ParseCertsPEM(entry.ClientConfig.CABundle)
		if err != nil {
			return inspect.Fault.Checkf("the caBundle of %s holds no certificate: "+
				"see that cert-manager's CA injector runs, or look at the chart's tls values", entry.Name)
		}
		newest = append(newest, slices.MaxFunc(authorities, byExpiry))
	}

	expires := slices.MinFunc(newest, byExpiry).NotAfter
	date := expires.Format(time.RFC3339)
	switch {
	case expires.Before(now):
		return inspect.Fault.Checkf("the CA that the API server trusts expired at %s: renew it", date)
	case expires.Before(now.Add(expiryNotice)):
		return inspect.Warning.Checkf("the CA that the API server trusts expires at %s: renew it", date)
	default:
		return inspect.OK.Checkf("the API server trusts a CA that is valid until %s", date)
	}
}

// checkAdmission looks at the path of every entry, since the dry run goes through only one.
func (e examiner) checkAdmission(ctx context.Context, w webhooks) inspect.Check {
	if lacking := token.Lacking(w.entries); len(lacking) > 0 && e.ClientCAFile == "" {
		const message = "the path of %s lacks the webhook's token, so workloads are admitted without a stamp"
		return inspect.Fault.Checkf(message, advice.Names(lacking)).MendedBy(e.kubectl("logs"))
	}
	leases := e.reader.Kube.CoordinationV1().Leases(e.OwnNamespace)
	switch err := selfcheck.Check(ctx, leases, e.Instance); {
	case apierrors.IsForbidden(err):
		return inspect.Unchecked.Checkf("a dry-run write of restamp's Lease: %s", cluster.Why(err))
	case err != nil:
		return inspect.Fault.Checkf("%v", err).MendedBy(e.kubectl("logs"))
	}
	return inspect.OK.Checkf("the API server reached the webhook in a dry run, and each accepted the other's credential")
}

// checkPodWebhook only looks for the entry.
// That shares its address and certificate with the one that the admission check calls.
func checkPodWebhook(w webhooks) inspect.Check {
	if w.err != nil {
		return w.unchecked()
	}
	for _, entry := range w.entries {
		for _, rule := range entry.Rules {
			if slices.Contains(rule.Resources, "pods") && slices.Contains(rule.Operations, admissionv1.Create) {
				return inspect.OK.Checkf("the API server sends it the pods of pinned revisions")
			}
		}
	}
	return inspect.Fault.Checkf("no webhook entry sends it pods, so every pod misses its pins: " +
		"set the chart's pinning.enabled, and not the flag alone")
}
