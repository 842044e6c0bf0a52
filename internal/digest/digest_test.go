package digest

import (
	"bytes"
	"testing"

	"github.com/restamp/restamp/internal/api"
)

func keyOf(t *testing.T, fill byte) *Key {
	t.Helper()
	key, err := NewKey(bytes.Repeat([]byte{fill}, KeySize))
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func TestHashNeverRepeats(t *testing.T) {
	key, seen := keyOf(t, 1), map[api.Hash]bool{}
	var hash api.Hash
	for _, digest := range []api.Digest{"good", "bad", "good", "bad"} {
		if hash = key.Next(hash, []api.Digest{digest}); seen[hash] {
			t.Fatalf("%s came again", hash)
		}
		seen[hash] = true
	}
}

func TestShortKey(t *testing.T) {
	if _, err := NewKey([]byte("short")); err == nil {
		t.Error("a short key was accepted")
	}
}
