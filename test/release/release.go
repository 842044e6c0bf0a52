// Package release runs restamp on a local cluster. Helm installs the real chart,
// and since no container runs there, the built binary stands in for its pods,
// with their arguments and their ServiceAccount.
package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/pki"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/proxy"
	"github.com/restamp/restamp/test/toolbox"
)

const defaultName = "restamp"

// Build compiles restamp as it is in the checkout and returns the binary's path.
func Build(ctx context.Context, race bool) (string, error) {
	box, err := toolbox.Open(os.Stderr)
	if err != nil {
		return "", err
	}
	return box.Build(ctx, "./cmd/restamp", race)
}

// Options configure a release.
type Options struct {
	// Name and Namespace are Helm's. Both default to "restamp", and the
	// namespace is created if need be.
	Name, Namespace string
	// Binary is what replicas run, usually the result of [Build].
	Binary string
	// Chart is the chart's folder. It defaults to the checkout's, in an upgrade too.
	Chart string
	// Plain, if set, is a folder of plain YAML for kubectl to apply in place of the chart.
	// Name, Namespace and TLS must be those that it was rendered with.
	Plain string
	// TLS defaults to [OwnSecret].
	TLS TLSMode
	// Set holds arguments of helm --set.
	Set []string
	// Values is a values file, in YAML.
	Values string
	// Args follow the Deployment's arguments, and so override them.
	Args []string
	// Env, as KEY=value, follows the Deployment's environment.
	Env []string
	// Proxy, if set, stands between the replicas and the API server.
	Proxy *proxy.Proxy
}

// A Release is an installed chart and the processes that stand in for its pods.
// Its methods may be called concurrently.
type Release struct {
	cluster *cluster.Cluster
	dir     string
	ca      *pki.Authority
	service *service

	mu        sync.Mutex
	installed installation
	replicas  []*Replica
}

// Install installs the chart. It starts no process: see [Release.Start]. The
// caller must call [Release.Close].
func Install(ctx context.Context, c *cluster.Cluster, opts Options) (*Release, error) {
	opts.Name = cmp.Or(opts.Name, defaultName)
	opts.Namespace = cmp.Or(opts.Namespace, defaultName)
	opts.TLS = cmp.Or(opts.TLS, OwnSecret)

	r := &Release{cluster: c}
	var err error
	if r.dir, err = os.MkdirTemp(c.Dir, "release-"); err != nil {
		return nil, err
	}
	if r.ca, err = pki.NewAuthority("restamp webhook"); err != nil {
		return nil, err
	}
	if r.service, err = listen(r.readyEndpoints); err != nil {
		return nil, err
	}
	if err := r.deploy(ctx, opts, "install", "--create-namespace"); err != nil {
		r.service.close()
		return nil, fmt.Errorf("installing %s: %w", opts.Name, err)
	}
	return r, nil
}

// Upgrade runs helm upgrade. The new options replace the old, except that Name,
// Namespace, Binary and TLS stay if they are empty. Running replicas are left
// alone; those started later follow the new Deployment.
func (r *Release) Upgrade(ctx context.Context, opts Options) error {
	old := r.current().opts
	opts.Name = cmp.Or(opts.Name, old.Name)
	opts.Namespace = cmp.Or(opts.Namespace, old.Namespace)
	opts.Binary = cmp.Or(opts.Binary, old.Binary)
	opts.TLS = cmp.Or(opts.TLS, old.TLS)
	if opts.Name != old.Name || opts.Namespace != old.Namespace {
		return fmt.Errorf("an upgrade cannot move %s/%s to %s/%s", old.Namespace, old.Name, opts.Namespace, opts.Name)
	}
	if err := r.deploy(ctx, opts, "upgrade"); err != nil {
		return fmt.Errorf("upgrading %s: %w", opts.Name, err)
	}
	return nil
}

// Follow takes in a helm upgrade that someone else has run, and reports whether that would replace the pods.
func (r *Release) Follow(ctx context.Context) (bool, error) {
	before := r.current()
	after, err := r.inspect(ctx, before.opts)
	if err != nil {
		return false, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.installed = after
	return !equality.Semantic.DeepEqual(before.deployment.Spec.Template, after.deployment.Spec.Template), nil
}

// Uninstall stops the replicas, as deleting their pods would, and runs helm
// uninstall.
func (r *Release) Uninstall(ctx context.Context) error {
	opts := r.current().opts
	return errors.Join(
		r.stopReplicas(),
		process.Run(r.cluster.Helm(ctx, "uninstall", opts.Name, "--namespace", opts.Namespace)),
	)
}

// Retire deletes the Deployment and the webhook configuration, if they are still there. That is cheaper than
// uninstalling, and as good for a shared cluster, where each would slow every write and every command.
func (r *Release) Retire(ctx context.Context) error {
	deployment, client := r.current().deployment, r.cluster.Client
	return utilerrors.FilterOut(utilerrors.NewAggregate([]error{
		client.AdmissionregistrationV1().MutatingWebhookConfigurations().Delete(ctx, deployment.Name, metav1.DeleteOptions{}),
		client.AppsV1().Deployments(deployment.Namespace).Delete(ctx, deployment.Name, metav1.DeleteOptions{}),
	}), apierrors.IsNotFound)
}

// Close stops the replicas and the stand-in for the Service, and leaves the chart
// installed. It reports what [Replica.Stop] does, for those not yet stopped.
func (r *Release) Close() error {
	defer r.service.close()
	return r.stopReplicas()
}

// User returns the name under which the replicas appear in the audit log.
func (r *Release) User() string {
	deployment := r.current().deployment
	return "system:serviceaccount:" + deployment.Namespace + ":" + deployment.Spec.Template.Spec.ServiceAccountName
}

// Disconnect makes the webhook unreachable while the replicas run on. Open
// connections are cut before it returns.
func (r *Release) Disconnect() { r.service.disconnect() }

// Reconnect undoes Disconnect.
func (r *Release) Reconnect() { r.service.reconnect() }

func (r *Release) current() installation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.installed
}

// running returns the replicas that nobody has stopped or killed.
func (r *Release) running() []*Replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replicas = slices.DeleteFunc(r.replicas, func(p *Replica) bool { return p.ended.Load() })
	return slices.Clone(r.replicas)
}

func (r *Release) stopReplicas() error {
	var errs []error
	for _, replica := range r.running() {
		errs = append(errs, replica.Stop())
	}
	return errors.Join(errs...)
}

func (r *Release) readyEndpoints(ctx context.Context) []string {
	var addrs []string
	for _, replica := range r.running() {
		if !replica.frozen.Load() && replica.Ready(ctx) == nil {
			addrs = append(addrs, replica.WebhookAddr)
		}
	}
	return addrs
}
