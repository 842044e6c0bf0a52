package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/restamp/restamp/certs"
	"github.com/restamp/restamp/internal/admit"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/selfcheck"
)

// certificateSource is self-managed unless --cert-dir is given.
func certificateSource(o *options, c *cluster, m *metrics.Metrics, log *slog.Logger) *certs.Source {
	if o.certDir != "" {
		return certs.FromFiles(o.certDir, m.CertificateExpiry, log)
	}
	instance := certs.Instance{Name: o.instance, Namespace: c.namespace, Client: c.kube}
	return certs.SelfManaged(instance, m.CertificateExpiry, log)
}

func (r *replica) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: r.certs.Certificate}
	if r.clientCAFile != "" {
		if err := certs.RequireClients(config, r.clientCAFile); err != nil {
			return nil, fmt.Errorf("--client-ca-file: %w", err)
		}
	}
	return config, nil
}

// admissionRoutes are what the API server calls. The check shares the listener
// of the workloads, so that it fails when they would.
func (r *replica) admissionRoutes(workloads http.Handler) http.Handler {
	mux := route("POST /mutate", workloads)
	mux.Handle("POST /check", admit.Handler(selfcheck.Answer, r.metrics.Admissions.WithLabelValues("keep", "over-limit")))
	return mux
}

func (r *replica) checkAdmission(ctx context.Context) {
	selfcheck.Run(ctx, r.cluster.kube.CoordinationV1().Leases(r.cluster.namespace), r.instance, r.metrics.AdmissionCheck, r.log)
}
