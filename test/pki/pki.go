// Package pki issues throwaway certificates for servers on loopback.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// An Authority is a self-signed certificate authority.
type Authority struct {
	// PEM is the certificate that clients trust.
	PEM []byte

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// A KeyPair is a certificate and its private key, both in PEM.
type KeyPair struct {
	Cert, Key []byte
}

// NewAuthority creates an authority with a new key.
func NewAuthority(name string) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	cert, err := certutil.NewSelfSignedCACert(certutil.Config{CommonName: name, NotBefore: time.Now().Add(-time.Hour)}, key)
	if err != nil {
		return nil, fmt.Errorf("creating the authority %s: %w", name, err)
	}
	encoded, err := certutil.EncodeCertificates(cert)
	if err != nil {
		return nil, err
	}
	return &Authority{PEM: encoded, cert: cert, key: key}, nil
}

// Issue returns a certificate for DNS names or IP addresses. It suits a client too.
func (a *Authority) Issue(hosts ...string) (KeyPair, error) {
	return a.issue(hosts, a.cert.NotBefore, a.cert.NotAfter)
}

// IssueBetween is Issue with a chosen period of validity.
func (a *Authority) IssueBetween(host string, notBefore, notAfter time.Time) (KeyPair, error) {
	return a.issue([]string{host}, notBefore, notAfter)
}

func (a *Authority) issue(hosts []string, notBefore, notAfter time.Time) (KeyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return KeyPair{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "server"},
		NotBefore:   notBefore,
		NotAfter:    notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	if err != nil {
		return KeyPair{}, fmt.Errorf("issuing a certificate for %s: %w", hosts, err)
	}
	var pair KeyPair
	if pair.Cert, err = certutil.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return KeyPair{}, err
	}
	pair.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}
