package tls

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
	"github.com/restamp/restamp/test/toolbox"
)

// madeUpReview takes a namespace, and asks about the Secret db there.
const madeUpReview = `{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
	"uid": "made-up", "kind": {"group": "apps", "version": "v1", "kind": "Deployment"},
	"namespace": %[1]q, "name": "probe", "operation": "CREATE",
	"object": {
		"metadata": {"namespace": %[1]q, "name": "probe", "labels": {"restamp.io/enabled": "true"}},
		"spec": {"template": {"spec": {"containers": [{"name": "app", "envFrom": [{"secretRef": {"name": "db"}}]}]}}}
	}
}}`

// The end-to-end tests try every kind of review, in the TLS modes that need no cert-manager.
func TestTokenWithCertManager(t *testing.T) {
	t.Parallel()
	c := startCertManager(t)

	t.Run("the chart, with namespaces", func(t *testing.T) {
		s := install(t, c, "token", release.Options{TLS: release.CertManager})
		s.start(1)
		s.wantOnlyTheAPIServerServed()
	})

	t.Run("the plain YAML, over the last release's", func(t *testing.T) {
		last, err := release.BuildAt(t.Context(), release.LastCommit)
		must(t, err)
		root, err := toolbox.Root()
		must(t, err)
		s := installPlain(t, c, last)
		s.start(1)
		s.await("the last release to serve", s.createStamped)

		old := s.replicas[0]
		s.replicas = nil
		must(t, s.Upgrade(t.Context(), release.Options{Plain: filepath.Join(root, "manifests", "plain"), Binary: suite.binary}))
		s.start(1)
		must(t, old.Stop())
		s.wantOnlyTheAPIServerServed()

		// It exits with 1 if there is a difference.
		must(t, process.Run(c.Kubectl(t.Context(), "diff", "--kustomize", s.Kustomization())))
	})
}

// installPlain serves the whole cluster.
func installPlain(t *testing.T, c *cluster.Cluster, product toolbox.Product) *site {
	t.Helper()
	s := &site{t: t, cluster: c, name: "restamp"}
	s.install(release.Options{Namespace: "restamp-system", TLS: release.CertManager, Plain: product.Plain, Binary: product.Binary})
	return s
}

// wantOnlyTheAPIServerServed asserts that a reply depends on a Secret only at the path that the API server calls.
func (s *site) wantOnlyTheAPIServerServed() {
	s.t.Helper()
	s.awaitMetric(checkMetric, 1)
	s.await("the API server to be served", s.createStamped)

	secretPath := *s.entries()[0].ClientConfig.Service.Path
	absent := map[string]string{}
	for _, path := range []string{"/", "/mutate", "/pin", "/check", secretPath + "0", secretPath} {
		absent[path] = s.postMadeUpReview(s.t.Context(), path)
	}
	db := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "db"}, StringData: map[string]string{"password": "1"}}
	_, err := s.cluster.Client.CoreV1().Secrets(s.apps()).Create(s.t.Context(), db, metav1.CreateOptions{})
	must(s.t, err)
	for path, without := range absent {
		if with := s.postMadeUpReview(s.t.Context(), path); (with != without) != (path == secretPath) {
			s.t.Errorf("at %s, the reply with the Secret is\n%s\nand without it\n%s", path, with, without)
		}
	}
}

func (s *site) postMadeUpReview(ctx context.Context, path string) string {
	s.t.Helper()
	target, roots := s.entries()[0].ClientConfig, x509.NewCertPool()
	roots.AppendCertsFromPEM(target.CABundle)
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: target.Service.Name + "." + target.Service.Namespace + ".svc"},
	}}
	review := strings.NewReader(fmt.Sprintf(madeUpReview, s.apps()))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+s.replicas[0].WebhookAddr+path, review)
	must(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	must(s.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(s.t, err)
	return string(body)
}
