package main

import (
	"encoding/pem"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// rootsFile is the first place where Go looks for root certificates on Linux.
const rootsFile = "etc/ssl/certs/ca-certificates.crt"

// publicRoots returns Mozilla's root certificates as PEM. They come from a module
// that go.mod pins, so the image does not depend on the machine that builds it.
func publicRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// PEM cannot express a constraint such as "distrusted after this date",
		// so such a root would be trusted further than Mozilla trusts it.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
