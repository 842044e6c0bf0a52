package digest

import (
	"bytes"
	"slices"
	"testing"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

var db = api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db"}

func keyOf(t *testing.T, fill byte) *Key {
	t.Helper()
	key, err := NewKey(bytes.Repeat([]byte{fill}, KeySize))
	if err != nil {
		t.Fatal(err)
	}
	return key
}

func data(pairs ...string) map[string][]byte {
	m := map[string][]byte{}
	for pair := range slices.Chunk(pairs, 2) {
		m[pair[0]] = []byte(pair[1])
	}
	return m
}

func TestEverythingThatCountsChangesTheDigest(t *testing.T) {
	key, whole := keyOf(t, 1), source.Selection{}
	seen := map[api.Digest]string{"": "no content"}
	for name, content := range map[string]Content{
		"plain":       key.Content(db, whole, data("a", "bc")),
		"value":       key.Content(db, whole, data("a", "bd")),
		"boundary":    key.Content(db, whole, data("ab", "c")),
		"empty value": key.Content(db, whole, data("a", "bc", "d", "")),
		"no keys":     key.Content(db, whole, nil),
		"key":         keyOf(t, 2).Content(db, whole, data("a", "bc")),
		"namespace":   key.Content(api.Ref{Namespace: "other", Kind: api.Secret, Name: "db"}, whole, data("a", "bc")),
		"kind":        key.Content(api.Ref{Namespace: "ns", Kind: api.ConfigMap, Name: "db"}, whole, data("a", "bc")),
		"name":        key.Content(api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db2"}, whole, data("a", "bc")),
	} {
		if other, ok := seen[content.Digest]; ok {
			t.Errorf("%s has the digest of %s", name, other)
		}
		seen[content.Digest] = name
	}
}

func TestSelection(t *testing.T) {
	key, selection := keyOf(t, 1), source.Selection{Keys: "a,b", Needs: "b"}
	if a, b := key.Content(db, selection, data("b", "1", "z", "1")), key.Content(db, selection, data("b", "1")); a != b || a.Lacks != "" {
		t.Errorf("an unconsumed key made %+v of %+v", a, b)
	}
	if got := key.Content(db, selection, data("z", "1")); got != (Content{Lacks: "b"}) {
		t.Errorf("with no consumed key: got %+v", got)
	}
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

// A change to any of these would restart pods on upgrade. They were worked out with another implementation of HMAC.
func TestPinnedValues(t *testing.T) {
	key := keyOf(t, 1)
	content := key.Content(db, source.Selection{}, data("b", "2", "a", "1")).Digest
	got := []string{string(key.ID()), string(content), string(key.Next("before", []api.Digest{content, ""})), string(source.KeysOf("b", "a").Fingerprint())}
	if want := []string{"6fcaf013", "NLhDQ1WlcTn-FSAFkedk0A", "4e1e4a1680df4e2011e3226dd08dfce9", "HrfFTVKD"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
