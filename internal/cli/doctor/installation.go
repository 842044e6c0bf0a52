package doctor

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
	"github.com/restamp/restamp/internal/workload"
)

// clockSkew is how far the caller's clock may be ahead of the leader's.
const clockSkew = 30 * time.Second

// checkInstallations checks each whose Deployment the caller can read, and says why if there is none.
func checkInstallations(
	ctx context.Context, reader *cluster.Reader, installations []*inspect.Installation, namespace string,
) []inspect.Check {
	var d inspect.Diagnosis
	for _, installation := range installations {
		if installation.Deployment != nil {
			d.Checks = append(d.Checks, examiner{installation, reader}.check(ctx)...)
		}
	}
	switch {
	case len(d.Checks) > 0:
	case !reader.Installations.Complete:
		for _, name := range []string{"installation", "certificate", "admission", "rbac", "leader"} {
			d.Add(name, inspect.Unchecked.Checkf("you cannot read restamp's Deployment"))
		}
	case len(reader.Installations.Known) > 0:
		d.Add("installation", inspect.Fault.Checkf("no installation serves namespace %s", namespace))
	default:
		const message = "restamp is not installed: no Deployment is labelled %s"
		d.Add("installation", inspect.Fault.Checkf(message, cluster.ChartLabel))
	}
	return d.Checks
}

// An examiner checks one installation. All checks but that of the scope need its Deployment.
type examiner struct {
	*inspect.Installation
	reader *cluster.Reader
}

func (e examiner) check(ctx context.Context) []inspect.Check {
	var d inspect.Diagnosis
	d.Add("installation", e.checkReplicas())
	if e.DryRun {
		d.Add("installation", inspect.Warning.Checkf("it is a dry run, so it rolls nothing"))
	}
	d.Add("installation", e.checkCRDs(ctx)...)

	webhooks := e.readWebhooks(ctx)
	d.Add("certificate", e.checkCertificate(ctx, webhooks))
	d.Add("admission", e.checkAdmission(ctx, webhooks))
	if e.Pinning.On() {
		d.Add("pinning", checkPodWebhook(webhooks))
	}
	d.Add("rbac", e.checkRights(ctx))
	d.Add("leader", e.checkLeader(ctx))

	for i := range d.Checks {
		d.Checks[i].Installation = e.String()
	}
	return d.Checks
}

// kubectl spells a command that acts on the Deployment.
func (e examiner) kubectl(verb string, args ...string) inspect.Command {
	name := inspect.Name{Namespace: e.Deployment.Namespace, Kind: "deployment", Name: e.Deployment.Name}
	return inspect.Kubectl(name, verb, args...)
}

func (e examiner) replicas() int32 { return ptr.Deref(e.Deployment.Spec.Replicas, 1) }

func (e examiner) checkReplicas() inspect.Check {
	available := e.Deployment.Status.AvailableReplicas
	count := func(result inspect.Result) inspect.Check {
		return result.Checkf("%d of %d replicas are available, with the image %s", available, e.replicas(), e.Container.Image)
	}
	switch {
	case e.replicas() == 0:
		return inspect.Fault.Checkf("it is scaled to zero").MendedBy(e.kubectl("scale", "--replicas=1"))
	case available == 0:
		return count(inspect.Fault).MendedBy(e.kubectl("describe"))
	case available < e.replicas():
		return count(inspect.Warning).MendedBy(e.kubectl("describe"))
	default:
		return count(inspect.OK)
	}
}

// checkCRDs has a check only for a kind that the API server may not serve.
func (e examiner) checkCRDs(ctx context.Context) []inspect.Check {
	var checks []inspect.Check
	for _, kind := range e.Kinds {
		switch err := e.reader.Locate(ctx, kind); {
		case errors.Is(err, workload.ErrNotServed):
			checks = append(checks, inspect.Warning.Checkf("it waits for the kind %s: %v", kind, err))
		case err != nil:
			checks = append(checks, inspect.Unchecked.Checkf("the kind %s: %s", kind, cluster.Why(err)))
		}
	}
	if e.CSI {
		group := api.SecretProviderClass.API().GroupVersion().String()
		if _, err := e.reader.Kube.Discovery().ServerResourcesForGroupVersion(group); apierrors.IsNotFound(err) {
			checks = append(checks, inspect.Warning.Checkf("it waits for the CRDs of the Secrets Store CSI driver: "+
				"install those, or unset the chart's csi.enabled"))
		}
	}
	return checks
}

func (e examiner) checkLeader(ctx context.Context) inspect.Check {
	if !e.LeaderElect {
		if e.replicas() > 1 {
			scaleDown := e.kubectl("scale", "--replicas=1")
			return inspect.Fault.Checkf("several replicas run with --leader-elect=false").MendedBy(scaleDown)
		}
		return inspect.OK.Checkf("one replica runs with no election")
	}

	lease, err := e.reader.Kube.CoordinationV1().Leases(e.OwnNamespace).Get(ctx, e.Instance, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return inspect.Unchecked.Checkf("reading the Lease: %s", cluster.Why(err))
	}
	if err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") == "" || lease.Spec.RenewTime == nil {
		return inspect.Fault.Checkf("no replica leads, so nothing rolls").MendedBy(e.kubectl("logs"))
	}

	holder := *lease.Spec.HolderIdentity
	renewed := lease.Spec.RenewTime.UTC()
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if e.reader.Now.Sub(renewed) > duration+clockSkew {
		const message = "%s last renewed the Lease at %s, so nothing rolls"
		return inspect.Fault.Checkf(message, holder, renewed.Format(time.RFC3339)).MendedBy(e.kubectl("logs"))
	}
	return inspect.OK.Checkf("%s leads", holder)
}

// namespaces lists those that the installation serves.
func (e examiner) namespaces(ctx context.Context) ([]string, error) {
	if len(e.Scope.Namespaces) > 0 {
		return e.Scope.Namespaces, nil
	}
	matching, err := e.reader.Namespaces(ctx, e.Scope.NamespaceSelector.String())
	var names []string
	for _, namespace := range matching {
		if e.Serves(namespace) {
			names = append(names, namespace.Name)
		}
	}
	return names, err
}
