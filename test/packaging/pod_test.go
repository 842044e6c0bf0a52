package packaging_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/restamp/restamp/test/cluster"
	"github.com/restamp/restamp/test/loopback"
	"github.com/restamp/restamp/test/pki"
	"github.com/restamp/restamp/test/process"
	"github.com/restamp/restamp/test/release"
)

const rootsFile = "/etc/ssl/certs/ca-certificates.crt"

func TestImageHasThePublicRoots(t *testing.T) {
	roots, err := certutil.CertsFromFile(filepath.Join(unpackImage(t).Root, rootsFile))
	check(t, err)
	for _, name := range []string{"ISRG Root X1", "DigiCert Global Root G2", "Amazon Root CA 1"} {
		if !slices.ContainsFunc(roots, func(c *x509.Certificate) bool { return c.IsCA && c.Subject.CommonName == name }) {
			t.Errorf("%s is not among the %d roots", name, len(roots))
		}
	}
}

func TestImageNotifiesOverHTTPSAsAPod(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	check(t, err)
	t.Cleanup(func() { check(t, c.Stop()) })
	private, err := pki.NewAuthority("private")
	check(t, err)

	t.Run("signed by the private CA", func(t *testing.T) {
		notifies(t, c, "private", unpackImage(t), private, private)
	})

	// No public CA signs for loopback, so one more root in the image's file stands in for them.
	t.Run("signed by a root of the image", func(t *testing.T) {
		public, err := pki.NewAuthority("public")
		check(t, err)
		unpacked := unpackImage(t)
		roots, err := os.OpenFile(filepath.Join(unpacked.Root, rootsFile), os.O_WRONLY|os.O_APPEND, 0)
		check(t, err)
		_, err = roots.Write(public.PEM)
		check(t, err)
		check(t, roots.Close())
		notifies(t, c, "public", unpacked, private, public)
	})
}

// notifies runs the image in a release whose notifications.caBundle is private,
// and waits until an endpoint with a certificate from signer hears of a rollout.
func notifies(t *testing.T, c *cluster.Cluster, namespace string, unpacked release.Image, private, signer *pki.Authority) {
	var heard atomic.Bool
	address := serveHTTPS(t, signer, func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && strings.Contains(string(body), `"secret/db"`) {
			heard.Store(true)
		}
	})
	ports, err := loopback.ReserveN(3)
	check(t, err)
	defer ports.Release()

	kubectl := kubectlIn(t, c, namespace)
	kubectl("create", "namespace", namespace)
	name := "restamp-" + namespace
	r, err := release.Install(t.Context(), c, release.Options{
		Name: name, Namespace: name,
		Values: fmt.Sprintf("notifications: {secretName: chat, caBundle: %q}", private.PEM),
		Set: []string{
			"namespaces=" + namespace, "settle=0",
			fmt.Sprintf("webhook.port=%d,health.port=%d,metrics.port=%d", ports[0].Number, ports[1].Number, ports[2].Number),
		},
	})
	check(t, err)
	defer func() { check(t, r.Close()) }()
	kubectlIn(t, c, name)("create", "secret", "generic", "chat", "--from-literal=url="+address)
	replica, err := r.StartImage(t.Context(), unpacked)
	check(t, err)

	rollApp(kubectl, "testdata/app.yaml")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	check(t, process.Await(ctx, func(context.Context) error {
		if !heard.Load() {
			return fmt.Errorf("no notification arrived; restamp's log:\n%s", replica.Logs())
		}
		return nil
	}))
}

// serveHTTPS starts a server on loopback, and returns its URL.
func serveHTTPS(t *testing.T, signer *pki.Authority, handler http.HandlerFunc) string {
	t.Helper()
	pair, err := signer.Issue(loopback.Host)
	check(t, err)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	check(t, err)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}
