package bench

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/bench/report"
	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/pki"
	"github.com/restamp/restamp/test/process"
)

// The peers listen on these ports, on every interface, and have no flag to say otherwise.
const (
	waveWebhookPort = 9443
	waveMetricsPort = 8080
	reloaderPort    = 9090
)

// wave has its webhook on, and a rate limit that nothing reaches. It logs at restamp's level.
func wave(program Program) subject {
	w := peer{
		name: "wave", path: program.Path, ports: []int{waveWebhookPort, waveMetricsPort},
		args: []string{"--enable-webhooks", "--update-rate=1e9", "--update-burst=1000000000", "--zap-devel=false"},
	}
	return subject{
		name:  report.Wave,
		stamp: "wave.pusher.com/config-hash",
		optIn: annotate("wave.pusher.com/update-on-config-change"),
		install: func(ctx context.Context, p *plane) (installation, error) {
			in, err := w.install(ctx, p)
			if err != nil {
				return in, err
			}
			return in, registerWaveWebhook(ctx, p, w.name)
		},
	}
}

func reloader(program Program, name string, args ...string) subject {
	r := peer{name: "reloader", path: program.Path, args: args, ports: []int{reloaderPort}}
	return subject{name: name, optIn: annotate("reloader.stakater.com/auto"), install: r.install}
}

func annotate(key string) func(*metav1.ObjectMeta) {
	return func(meta *metav1.ObjectMeta) { metav1.SetMetaDataAnnotation(meta, key, "true") }
}

// A peer is another project's controller.
type peer struct {
	// name is also that of its namespace and ServiceAccount.
	name  string
	path  string
	args  []string
	ports []int
}

func (pe peer) install(ctx context.Context, p *plane) (installation, error) {
	kubeconfig, err := p.authorize(ctx, pe.name)
	return installation{
		user:  "system:serviceaccount:" + pe.name + ":" + pe.name,
		close: func() error { return nil },
		launch: func(ctx context.Context) (daemon, error) {
			if err := pe.checkPorts(ctx); err != nil {
				return nil, err
			}
			d, err := process.Start(process.Spec{
				Path: pe.path, Args: pe.args,
				Env:     []string{"KUBECONFIG=" + kubeconfig, "HOME=" + p.cluster.Dir, "TMPDIR=" + p.cluster.Dir},
				LogFile: filepath.Join(p.cluster.Dir, pe.name+".log"),
			})
			if err != nil {
				return nil, err
			}
			return peerDaemon{d}, nil
		},
	}, err
}

// checkPorts keeps the API server from calling whatever else holds a peer's port.
func (pe peer) checkPorts(ctx context.Context) error {
	for _, port := range pe.ports {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback.Host, strconv.Itoa(port)))
		if err != nil {
			return fmt.Errorf("it needs port %d: %w", port, err)
		}
		if err := listener.Close(); err != nil {
			return err
		}
	}
	return nil
}

type peerDaemon struct{ *process.Daemon }

// Stop does not judge how a peer takes SIGTERM.
func (d peerDaemon) Stop() error {
	defer d.Kill()
	return d.Alive()
}

// registerWaveWebhook has the API server reach Wave as it does restamp: through an ExternalName Service.
func registerWaveWebhook(ctx context.Context, p *plane, name string) error {
	ca, err := pki.NewAuthority(name)
	if err != nil {
		return err
	}
	pair, err := ca.Issue(name + "." + name + ".svc")
	if err != nil {
		return err
	}
	// Where controller-runtime looks, under TMPDIR.
	dir := filepath.Join(p.cluster.Dir, "k8s-webhook-server", "serving-certs")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for file, content := range map[string][]byte{corev1.TLSCertKey: pair.Cert, corev1.TLSPrivateKeyKey: pair.Key} {
		if err := os.WriteFile(filepath.Join(dir, file), content, 0o600); err != nil {
			return err
		}
	}

	meta := metav1.ObjectMeta{Name: name}
	service := &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}}
	if _, err := p.client.CoreV1().Services(name).Create(ctx, service, metav1.CreateOptions{}); err != nil {
		return err
	}
	_, err = p.client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(ctx, &admissionv1.MutatingWebhookConfiguration{
		ObjectMeta: meta,
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:                    "deployments.wave.pusher.com",
			AdmissionReviewVersions: []string{"v1"},
			FailurePolicy:           new(admissionv1.Ignore),
			SideEffects:             new(admissionv1.SideEffectClassNoneOnDryRun),
			ClientConfig: admissionv1.WebhookClientConfig{
				CABundle: ca.PEM,
				Service:  &admissionv1.ServiceReference{Namespace: name, Name: name, Port: new(int32(waveWebhookPort)), Path: new("/mutate-apps-v1-deployment")},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{"apps"}, APIVersions: []string{"v1"}, Resources: []string{"deployments"}},
			}},
		}},
	}, metav1.CreateOptions{})
	return err
}
