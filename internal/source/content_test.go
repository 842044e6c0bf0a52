package source

import (
	"bytes"
	"slices"
	"testing"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
)

func keyOf(t *testing.T, fill byte) *digest.Key {
	t.Helper()
	key, err := digest.NewKey(bytes.Repeat([]byte{fill}, digest.KeySize))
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
	key, whole := keyOf(t, 1), Selection{}
	seen := map[api.Digest]string{"": "no content"}
	for name, content := range map[string]Content{
		"plain":       whole.content(key, db, data("a", "bc")),
		"value":       whole.content(key, db, data("a", "bd")),
		"boundary":    whole.content(key, db, data("ab", "c")),
		"empty value": whole.content(key, db, data("a", "bc", "d", "")),
		"no keys":     whole.content(key, db, nil),
		"key":         whole.content(keyOf(t, 2), db, data("a", "bc")),
		"namespace":   whole.content(key, api.Ref{Namespace: "other", Kind: api.Secret, Name: "db"}, data("a", "bc")),
		"kind":        whole.content(key, api.Ref{Namespace: "ns", Kind: api.ConfigMap, Name: "db"}, data("a", "bc")),
		"name":        whole.content(key, api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db2"}, data("a", "bc")),
	} {
		if other, ok := seen[content.Digest]; ok {
			t.Errorf("%s has the digest of %s", name, other)
		}
		seen[content.Digest] = name
	}
}

func TestSelection(t *testing.T) {
	key, selection := keyOf(t, 1), Selection{Keys: "a,b", Needs: "b"}
	if a, b := selection.content(key, db, data("b", "1", "z", "1")), selection.content(key, db, data("b", "1")); a != b || a.Lacks != "" {
		t.Errorf("an unconsumed key made %+v of %+v", a, b)
	}
	if got := selection.content(key, db, data("z", "1")); got != (Content{Lacks: "b"}) {
		t.Errorf("with no consumed key: got %+v", got)
	}
}

// A change to any of these would restart pods on upgrade. They were worked out with another implementation of HMAC.
func TestPinnedValues(t *testing.T) {
	key := keyOf(t, 1)
	content := Selection{}.content(key, db, data("b", "2", "a", "1")).Digest
	got := []string{string(key.ID()), string(content), string(key.Next("before", []api.Digest{content, ""})), string(KeysOf("b", "a").Fingerprint())}
	if want := []string{"6fcaf013", "NLhDQ1WlcTn-FSAFkedk0A", "4e1e4a1680df4e2011e3226dd08dfce9", "HrfFTVKD"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
