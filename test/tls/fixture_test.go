package tls

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/pki"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
)

const (
	expiryMetric = "restamp_certificate_expiry_timestamp_seconds"
	checkMetric  = "restamp_admission_check_success"

	stampAnnotation = "restamp.io/hash"

	patience = time.Minute
)

// A site is a release, whose name is also that of its namespace and of its
// objects, and one more namespace that is its whole scope.
type site struct {
	*release.Release
	t        *testing.T
	cluster  *cluster.Cluster
	name     string
	replicas []*release.Replica
}

func install(t *testing.T, c *cluster.Cluster, name string, opts release.Options) *site {
	t.Helper()
	s := &site{t: t, cluster: c, name: "restamp-" + name}
	s.install(s.options(opts))
	return s
}

func (s *site) install(opts release.Options) {
	t, c := s.t, s.cluster
	t.Helper()
	_, err := c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: s.apps()}}, metav1.CreateOptions{})
	must(t, err)
	_, err = c.Client.CoreV1().ConfigMaps(s.apps()).Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "config", Labels: map[string]string{"restamp.io/watch": "true"}},
		Data:       map[string]string{"A": "1"},
	}, metav1.CreateOptions{})
	must(t, err)

	s.Release, err = release.Install(t.Context(), c, opts)
	must(t, err)
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		for i, replica := range s.replicas {
			if t.Failed() {
				t.Logf("replica %d:\n%s", i, replica.Logs())
			}
		}
	})
}

func (s *site) options(opts release.Options) release.Options {
	opts.Name, opts.Namespace, opts.Binary = s.name, s.name, suite.binary
	opts.Set = append(opts.Set, "namespaces={"+s.apps()+"}")
	return opts
}

func (s *site) apps() string { return s.name + "-apps" }
func (s *site) host() string { return s.name + "." + s.name + ".svc" }

// start runs more replicas, all at once.
func (s *site) start(n int) {
	s.t.Helper()
	replicas, errs := make([]*release.Replica, n), make([]error, n)
	var group wait.Group
	for i := range n {
		group.Start(func() { replicas[i], errs[i] = s.Start(s.t.Context()) })
	}
	group.Wait()
	must(s.t, errors.Join(errs...))
	s.replicas = append(s.replicas, replicas...)
}

func (s *site) await(what string, condition func(context.Context) error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	if err := process.Await(ctx, condition); err != nil {
		s.t.Fatalf("waiting for %s: %v", what, err)
	}
}

func (s *site) awaitMetric(name string, want float64) {
	s.t.Helper()
	for _, replica := range s.replicas {
		s.await(name, func(ctx context.Context) error {
			metrics, err := replica.Metrics(ctx)
			if got := metrics.Sum(name); err == nil && got != want {
				return fmt.Errorf("it is %v, want %v", got, want)
			}
			return err
		})
	}
}

func (s *site) logged(phrase string) (times int) {
	for _, replica := range s.replicas {
		times += strings.Count(replica.Logs(), phrase)
	}
	return times
}

func (s *site) awaitLog(phrase string) {
	s.t.Helper()
	s.await("the log", func(context.Context) error {
		if s.logged(phrase) == 0 {
			return fmt.Errorf("it lacks %q", phrase)
		}
		return nil
	})
}

var errUnstamped = errors.New("a new workload came back without a stamp")

func (s *site) createStamped(ctx context.Context) error {
	pods := map[string]string{"app": "app"}
	config := corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "config"}}}
	created, err := s.cluster.Client.AppsV1().Deployments(s.apps()).Create(ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "app-", Labels: map[string]string{"restamp.io/enabled": "true"}},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: pods},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: pods},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app", EnvFrom: []corev1.EnvFromSource{config}}}},
			},
		},
	}, metav1.CreateOptions{})
	if err == nil && created.Spec.Template.Annotations[stampAnnotation] == "" {
		return errUnstamped
	}
	return err
}

// reconnect makes the API server shake hands again, which it does only for a new connection.
func (s *site) reconnect() {
	s.Disconnect()
	s.Reconnect()
}

// leaves returns what the replicas serve, after verifying each as a new
// connection would: against the Service's name and every entry's caBundle.
func (s *site) leaves(ctx context.Context) ([]*x509.Certificate, error) {
	config, err := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, s.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	var leaves []*x509.Certificate
	for _, entry := range config.Webhooks {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(entry.ClientConfig.CABundle)
		dialer := tls.Dialer{Config: &tls.Config{ServerName: s.host(), RootCAs: roots, MinVersion: tls.VersionTLS12}}
		for _, replica := range s.replicas {
			conn, err := dialer.DialContext(ctx, "tcp", replica.WebhookAddr)
			if err != nil {
				return nil, fmt.Errorf("with the caBundle of %s: %w", entry.Name, err)
			}
			leaves = append(leaves, conn.(*tls.Conn).ConnectionState().PeerCertificates[0])
			_ = conn.Close()
		}
	}
	return leaves, nil
}

// wantSeamlessRenewal streams new workloads from before renew until no replica
// serves the old certificate. Each must be stamped, and no handshake may fail.
func (s *site) wantSeamlessRenewal(renew func()) {
	s.t.Helper()
	before, err := s.leaves(s.t.Context())
	must(s.t, err)

	streaming, stop := context.WithCancel(s.t.Context())
	var stream wait.Group
	defer stream.Wait()
	defer stop()
	created := 0
	stream.Start(func() {
		wait.UntilWithContext(streaming, func(context.Context) {
			_, err := s.leaves(s.t.Context())
			if err := errors.Join(err, s.createStamped(s.t.Context())); err != nil {
				s.t.Errorf("workload %d: %v", created, err)
			}
			created++
		}, 100*time.Millisecond)
	})

	renew()
	s.await("the renewal", func(ctx context.Context) error {
		leaves, err := s.leaves(ctx)
		for _, leaf := range leaves {
			if leaf.Equal(before[0]) {
				return errors.New("a replica serves the old certificate")
			}
		}
		return err
	})
	stop()
	stream.Wait()
	if created == 0 {
		s.t.Fatal("no workload was created during the renewal")
	}
	s.t.Logf("created %d workloads during the renewal", created)

	s.reconnect()
	s.await("the API server to accept the new certificate", s.createStamped)
}

func (s *site) setCABundle(bundle []byte) {
	s.t.Helper()
	configs := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations()
	var operations []string
	for i := range s.entries() {
		operations = append(operations, fmt.Sprintf(`{"op": "add", "path": "/webhooks/%d/clientConfig/caBundle", "value": %q}`,
			i, base64.StdEncoding.EncodeToString(bundle)))
	}
	patch := []byte("[" + strings.Join(operations, ",") + "]")
	_, err := configs.Patch(s.t.Context(), s.name, types.JSONPatchType, patch, metav1.PatchOptions{})
	must(s.t, err)
}

func (s *site) entries() []admissionv1.MutatingWebhook {
	s.t.Helper()
	config, err := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(s.t.Context(), s.name, metav1.GetOptions{})
	must(s.t, err)
	return config.Webhooks
}

func (s *site) caBundle(ctx context.Context) ([]byte, error) {
	config, err := s.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, s.name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return config.Webhooks[0].ClientConfig.CABundle, nil
}

func newAuthority(t *testing.T) *pki.Authority {
	t.Helper()
	ca, err := pki.NewAuthority(rand.Text())
	must(t, err)
	return ca
}

// putCertificate stores a leaf of ca whose validity is given relative to now.
func (s *site) putCertificate(secretName string, ca *pki.Authority, from, until time.Duration, moreCAs []byte) {
	s.t.Helper()
	pair, err := ca.IssueBetween(s.host(), time.Now().Add(from), time.Now().Add(until))
	must(s.t, err)
	secret := corev1apply.Secret(secretName, s.name).WithType(corev1.SecretTypeTLS).
		WithData(map[string][]byte{"ca.crt": slices.Concat(ca.PEM, moreCAs), "tls.crt": pair.Cert, "tls.key": pair.Key})
	_, err = s.cluster.Client.CoreV1().Secrets(s.name).Apply(s.t.Context(), secret, metav1.ApplyOptions{FieldManager: "test", Force: true})
	must(s.t, err)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
