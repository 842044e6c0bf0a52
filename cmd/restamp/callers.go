package main

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/restamp/restamp/internal/token"
)

// An authenticator tells the API server from the webhook's other callers.
type authenticator interface {
	Run(context.Context)
	Ready() error
	Accepts(*http.Request) bool
}

func newAuthenticator(o *options, c *cluster, log *slog.Logger) authenticator {
	if o.clientCAFile != "" {
		return clientCertificates{}
	}
	return token.NewKeeper(
		token.Config{Instance: o.Instance, Namespace: c.namespace, GivenSecret: o.tokenSecret},
		c.kube,
		log,
	)
}

// clientCertificates leaves the work to the TLS handshake.
type clientCertificates struct{}

func (clientCertificates) Run(context.Context) {}
func (clientCertificates) Ready() error        { return nil }

func (clientCertificates) Accepts(r *http.Request) bool { return len(r.TLS.VerifiedChains) > 0 }
