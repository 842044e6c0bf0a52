package cli

import (
	"context"
	"crypto/x509"
	"errors"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/selfcheck"
	"github.com/restamp/restamp/internal/token"
	"github.com/restamp/restamp/internal/workload"
)

const (
	// expiryNotice is well inside the time at which issuers renew.
	expiryNotice = 7 * 24 * time.Hour
	// clockSkew is how far the caller's clock may be ahead of the leader's.
	clockSkew = 30 * time.Second
)

func (in *inspector) checkInstallation(ctx context.Context, d *Diagnosis, i *installation) {
	d.add("installation", i, i.checkReplicas())
	if i.DryRun {
		d.add("installation", i, warning("it is a dry run, so it rolls nothing"))
	}
	for _, kind := range i.Kinds {
		if err := in.locate(ctx, kind); errors.Is(err, workload.ErrNotServed) {
			d.add("installation", i, warning("it waits for the kind %s: %v", kind, err))
		} else if err != nil {
			d.add("installation", i, unchecked("the kind %s: %s", kind, why(err)))
		}
	}
	if i.CSI {
		_, err := in.kube.Discovery().ServerResourcesForGroupVersion(api.SecretProviderClass.API().GroupVersion().String())
		if apierrors.IsNotFound(err) {
			d.add("installation", i, warning("it waits for the CRDs of the Secrets Store CSI driver: install those, "+
				"or unset the chart's csi.enabled"))
		}
	}
	d.add("certificate", i, in.checkCertificate(ctx, i))
	d.add("admission", i, in.checkAdmission(ctx, i))
	if i.Pinning.On() {
		d.add("pinning", i, in.checkPodWebhook(ctx, i))
	}
	d.add("rbac", i, in.checkRights(ctx, i))
	d.add("leader", i, in.checkLeader(ctx, i))
}

func (i *installation) name() Name {
	return Name{Namespace: i.deployment.Namespace, Kind: "deployment", Name: i.deployment.Name}
}

func (i *installation) checkReplicas() Check {
	ready, wanted := i.deployment.Status.AvailableReplicas, ptr.Deref(i.deployment.Spec.Replicas, 1)
	check := ok("%d of %d replicas are available, with the image %s", ready, wanted, i.container.Image)
	switch {
	case wanted == 0:
		return fault("it is scaled to zero").mendedBy(kubectl(i.name(), "scale", "--replicas=1"))
	case ready == 0:
		check.Result = Fault
	case ready < wanted:
		check.Result = Warning
	default:
		return check
	}
	return check.mendedBy(kubectl(i.name(), "describe"))
}

func webhooksAPI() schema.GroupVersionResource {
	return admissionv1.SchemeGroupVersion.WithResource("mutatingwebhookconfigurations")
}

// checkCertificate judges what is public. The serving certificate shares a Secret
// with its private key, so that is left for the admission check to prove.
func (in *inspector) checkCertificate(ctx context.Context, i *installation) Check {
	config, err := in.kube.AdmissionregistrationV1().
		MutatingWebhookConfigurations().
		Get(ctx, i.Instance, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err), err == nil && len(config.Webhooks) == 0:
		return fault("the MutatingWebhookConfiguration %s is missing or empty: apply the chart again", i.Instance)
	case err != nil:
		return unchecked("reading the MutatingWebhookConfiguration: %s", why(err))
	}
	if name := i.certificateSecret(); name != "" {
		if _, err := in.lookUp(ctx, api.Secret.API(), i.deployment.Namespace, name); apierrors.IsNotFound(err) {
			return fault("the certificate's Secret %s is missing: look at what issues it", name)
		} else if err != nil {
			in.skip("whether the Secret %s/%s exists: %s", i.deployment.Namespace, name, why(err))
		}
	}

	var expires time.Time
	for _, entry := range config.Webhooks {
		authorities, err := cert.ParseCertsPEM(entry.ClientConfig.CABundle)
		if err != nil {
			return fault("the caBundle of %s holds no certificate: see that cert-manager's CA injector runs, "+
				"or look at the chart's tls values", entry.Name)
		}
		newest := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		if expires.IsZero() || newest.NotAfter.Before(expires) {
			expires = newest.NotAfter
		}
	}
	switch date := expires.Format(time.RFC3339); {
	case expires.Before(in.now):
		return fault("the CA that the API server trusts expired at %s: renew it", date)
	case expires.Before(in.now.Add(expiryNotice)):
		return warning("the CA that the API server trusts expires at %s: renew it", date)
	default:
		return ok("the API server trusts a CA that is valid until %s", date)
	}
}

// certificateSecret is empty if the certificate comes from something other than a Secret.
func (i *installation) certificateSecret() string {
	if i.CertDir == "" {
		return i.Instance + "-certs"
	}
	for _, mount := range i.container.VolumeMounts {
		for _, volume := range i.deployment.Spec.Template.Spec.Volumes {
			if mount.MountPath == i.CertDir && volume.Name == mount.Name && volume.Secret != nil {
				return volume.Secret.SecretName
			}
		}
	}
	return ""
}

func (in *inspector) checkAdmission(ctx context.Context, i *installation) Check {
	// The dry run below goes through one entry only. checkCertificate reports a configuration that cannot be read.
	config, err := in.kube.AdmissionregistrationV1().
		MutatingWebhookConfigurations().
		Get(ctx, i.Instance, metav1.GetOptions{})
	if err == nil && i.ClientCAFile == "" {
		if lacking := token.Lacking(config.Webhooks); len(lacking) > 0 {
			return fault("the path of %s lacks the webhook's token, "+
				"so workloads are admitted without a stamp", advice.Names(lacking)).
				mendedBy(kubectl(i.name(), "logs"))
		}
	}
	switch err := selfcheck.Check(ctx, in.kube.CoordinationV1().Leases(i.OwnNamespace), i.Instance); {
	case apierrors.IsForbidden(err):
		return unchecked("a dry-run write of restamp's Lease: %s", why(err))
	case err != nil:
		return fault("%v", err).mendedBy(kubectl(i.name(), "logs"))
	}
	return ok("the API server reached the webhook in a dry run, and each accepted the other's credential")
}

func (in *inspector) checkLeader(ctx context.Context, i *installation) Check {
	if !i.LeaderElect {
		if ptr.Deref(i.deployment.Spec.Replicas, 1) > 1 {
			return fault("several replicas run with --leader-elect=false").mendedBy(kubectl(i.name(), "scale", "--replicas=1"))
		}
		return ok("one replica runs with no election")
	}
	lease, err := in.kube.CoordinationV1().Leases(i.OwnNamespace).Get(ctx, i.Instance, metav1.GetOptions{})
	switch {
	case err != nil && !apierrors.IsNotFound(err):
		return unchecked("reading the Lease: %s", why(err))
	case err != nil, ptr.Deref(lease.Spec.HolderIdentity, "") == "", lease.Spec.RenewTime == nil:
		return fault("no replica leads, so nothing rolls").mendedBy(kubectl(i.name(), "logs"))
	}
	holder, renewed := *lease.Spec.HolderIdentity, lease.Spec.RenewTime.UTC()
	if in.now.Sub(renewed) > time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0))*time.Second+clockSkew {
		return fault(
			"%s last renewed the Lease at %s, so nothing rolls",
			holder,
			renewed.Format(time.RFC3339),
		).mendedBy(kubectl(i.name(), "logs"))
	}
	return ok("%s leads", holder)
}
