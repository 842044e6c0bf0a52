package certs

import (
	"crypto/tls"

	certutil "k8s.io/client-go/util/cert"
)

// RequireClients makes a server admit only callers with a certificate from a CA in the
// file. It reads the file for each connection, which follows a renewal and fails closed.
func RequireClients(server *tls.Config, caFile string) error {
	if _, err := certutil.NewPool(caFile); err != nil {
		return err
	}
	strict := server.Clone()
	// A resumed session could outlast the trust in its CA.
	strict.ClientAuth = tls.RequireAndVerifyClientCert
	strict.SessionTicketsDisabled = true
	server.GetConfigForClient = func(*tls.ClientHelloInfo) (config *tls.Config, err error) {
		config = strict.Clone()
		config.ClientCAs, err = certutil.NewPool(caFile)
		return config, err
	}
	return nil
}
