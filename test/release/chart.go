package release

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/toolbox"
)

// An installation is what Helm last put in the cluster, and why.
type installation struct {
	opts       Options
	deployment *appsv1.Deployment
	webhook    admissionv1.MutatingWebhook
}

// deploy installs or upgrades. The command is Helm's.
func (r *Release) deploy(ctx context.Context, opts Options, command ...string) (err error) {
	if opts.Plain != "" {
		err = r.applyPlain(ctx, opts.Plain)
	} else {
		err = r.runHelm(ctx, opts, command)
	}
	if err != nil {
		return err
	}

	installed, err := r.inspect(ctx, opts)
	if err != nil {
		return err
	}
	r.mu.Lock()
	r.installed = installed
	r.mu.Unlock()
	if opts.TLS != OwnSecret {
		return nil
	}
	return r.IssueCertificate(ctx, CertificateLife)
}

func (r *Release) runHelm(ctx context.Context, opts Options, command []string) error {
	root, err := toolbox.Root()
	if err != nil {
		return err
	}
	// The certificate comes first, so that the caller's values can replace it.
	tlsValues := filepath.Join(r.dir, "tls-"+rand.Text()+".yaml")
	if err := os.WriteFile(tlsValues, r.tlsValues(opts), 0o600); err != nil {
		return err
	}
	helm := r.cluster.Helm(ctx, command...)
	helm.Args = append(helm.Args, opts.Name, cmp.Or(opts.Chart, filepath.Join(root, "manifests", "chart")),
		"--namespace", opts.Namespace, "--values", tlsValues, "--values", "-")
	helm.Stdin = strings.NewReader(opts.Values)
	for _, set := range opts.Set {
		helm.Args = append(helm.Args, "--set", set)
	}
	// The Service comes last, so that nothing can: with an external name the API
	// server calls loopback, yet still verifies the Service's own name.
	helm.Args = append(helm.Args, "--set", fmt.Sprintf("service.externalName=localhost,service.port=%d", r.service.port()))
	return process.Run(helm)
}

// inspect reads back what the chart rendered, so that its naming rules are not
// repeated here.
func (r *Release) inspect(ctx context.Context, opts Options) (installation, error) {
	deployments, err := r.cluster.Client.AppsV1().Deployments(opts.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector: "app.kubernetes.io/instance=" + opts.Name,
	})
	if err != nil {
		return installation{}, err
	}
	if n := len(deployments.Items); n != 1 {
		return installation{}, fmt.Errorf("the release has %d Deployments, want 1", n)
	}
	deployment := &deployments.Items[0]
	config, err := r.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, deployment.Name, metav1.GetOptions{})
	if err != nil {
		return installation{}, err
	}
	if len(config.Webhooks) == 0 || config.Webhooks[0].ClientConfig.Service == nil {
		return installation{}, fmt.Errorf("the webhook configuration %s calls no Service", config.Name)
	}
	return installation{opts: opts, deployment: deployment, webhook: config.Webhooks[0]}, nil
}
