package main

import (
	"bytes"
	"encoding/pem"
	"testing"

	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func TestOnlyUnconstrainedRootsAreIncluded(t *testing.T) {
	roots := publicRoots()
	for root := range bundle.Roots() {
		encoded := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})
		if got, want := bytes.Contains(roots, encoded), root.Constraint == nil; got != want {
			t.Errorf("included is %t, want %t, for:\n%s", got, want, encoded)
		}
	}
}
