package main

import (
	"crypto/tls"
	"fmt"
	"log/slog"

	"github.com/restamp/restamp/certs"
	"github.com/restamp/restamp/internal/metrics"
)

// certificateSource is self-managed unless --cert-dir is given.
func certificateSource(o *options, c *cluster, m *metrics.Metrics, log *slog.Logger) *certs.Source {
	if o.certDir != "" {
		return certs.FromFiles(o.certDir, m.CertificateExpiry, log)
	}
	instance := certs.Instance{Name: o.Instance, Namespace: c.namespace, Client: c.kube}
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
