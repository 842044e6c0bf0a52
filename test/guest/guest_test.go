package guest

import (
	"io"
	"strings"
	"testing"
)

func TestMissingQEMUNamesItsPackage(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := Prepare(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), "install the package qemu-system-x86") {
		t.Errorf("got %v, want the name of the package", err)
	}
}
