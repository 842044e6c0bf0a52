package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

const (
	lifetime = 90 * 24 * time.Hour
	// backdate allows for clocks that run behind the issuer's.
	backdate = time.Hour
)

// issue makes a new CA and its one leaf. The CA's key is thrown away: nobody can
// steal it, and renewal has a single path, which is taken every time.
func issue(host string, now time.Time, trusted []*x509.Certificate) (keySet, error) {
	notBefore := now.Add(-backdate)
	notAfter := now.Add(lifetime)
	ca, caKey, err := sign(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "restamp webhook CA " + now.UTC().Format(time.RFC3339)},
		NotBefore:             notBefore,
		NotAfter:              notAfter,
		KeyUsage:              x509.KeyUsageCertSign,
		IsCA:                  true,
		MaxPathLenZero:        true,
		BasicConstraintsValid: true,
	}, nil, nil)
	if err != nil {
		return keySet{}, err
	}
	leaf, leafKey, err := sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: "restamp webhook"},
		DNSNames:    []string{host},
		NotBefore:   notBefore,
		NotAfter:    notAfter,
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, ca, caKey)
	if err != nil {
		return keySet{}, err
	}
	key, err := keyutil.MarshalPrivateKeyToPEM(leafKey)
	if err != nil {
		return keySet{}, err
	}

	bundle := []*x509.Certificate{ca}
	for _, old := range trusted {
		if now.Before(old.NotAfter) && !slices.ContainsFunc(bundle, old.Equal) {
			bundle = append(bundle, old)
		}
	}
	return keySet{bundle: encode(bundle...), cert: encode(leaf), key: key}, nil
}

// sign certifies a new key. Without a parent, the certificate signs itself.
func sign(
	template, parent *x509.Certificate,
	parentKey *ecdsa.PrivateKey,
) (*x509.Certificate, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if parent == nil {
		parent, parentKey = template, key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), parentKey)
	if err != nil {
		return nil, nil, err
	}
	cert, err := x509.ParseCertificate(der)
	return cert, key, err
}

func encode(certs ...*x509.Certificate) []byte {
	var text []byte
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: cert.Raw})...)
	}
	return text
}

// decode takes a damaged bundle for an empty one.
func decode(bundle []byte) []*x509.Certificate {
	certs, err := certutil.ParseCertsPEM(bundle)
	if err != nil {
		return nil
	}
	return certs
}
