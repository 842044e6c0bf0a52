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

func values(pairs ...string) Data {
	m := map[string][]byte{}
	for pair := range slices.Chunk(pairs, 2) {
		m[pair[0]] = []byte(pair[1])
	}
	return Data{Values: m}
}

func TestEverythingThatCountsChangesTheDigest(t *testing.T) {
	key, whole := keyOf(t, 1), Selection{}
	seen := map[api.Digest]string{"": "no content"}
	for name, content := range map[string]Content{
		"plain":       whole.Content(key, db, values("a", "bc")),
		"value":       whole.Content(key, db, values("a", "bd")),
		"boundary":    whole.Content(key, db, values("ab", "c")),
		"empty value": whole.Content(key, db, values("a", "bc", "d", "")),
		"no keys":     whole.Content(key, db, values()),
		"key":         whole.Content(keyOf(t, 2), db, values("a", "bc")),
		"namespace":   whole.Content(key, api.Ref{Namespace: "other", Kind: api.Secret, Name: "db"}, values("a", "bc")),
		"kind":        whole.Content(key, api.Ref{Namespace: "ns", Kind: api.ConfigMap, Name: "db"}, values("a", "bc")),
		"name":        whole.Content(key, api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db2"}, values("a", "bc")),
	} {
		if other, ok := seen[content.Digest]; ok {
			t.Errorf("%s has the digest of %s", name, other)
		}
		seen[content.Digest] = name
	}
}

func TestSelection(t *testing.T) {
	key, selection := keyOf(t, 1), Selection{Keys: "a,b", Needs: "b"}
	if a, b := selection.Content(key, db, values("b", "1", "z", "1")), selection.Content(key, db, values("b", "1")); a != b || a.Lacks != "" {
		t.Errorf("an unconsumed key made %+v of %+v", a, b)
	}
	if got := selection.Content(key, db, values("z", "1")); got != (Content{Lacks: "b"}) {
		t.Errorf("with no consumed key: got %+v", got)
	}
}

func TestTagsNameTheKeysThatChange(t *testing.T) {
	key := keyOf(t, 1)
	then := Selection{}.Content(key, db, values("same", "1", "edited", "1", "removed", "1"))
	now := Selection{}.Content(key, db, values("same", "1", "edited", "2", "added", "1"))
	changed, removed := now.Tags.Since(then.Tags)
	if got := now.Named(changed); !slices.Equal(got, []string{"added", "edited"}) || removed != 1 {
		t.Errorf("got %q and %d removed", got, removed)
	}
	for name, other := range map[string]Content{
		"key":    Selection{}.Content(keyOf(t, 2), db, values("same", "1")),
		"source": Selection{}.Content(key, flags, values("same", "1")),
	} {
		if got := now.Named(other.Tags); len(got) > 0 {
			t.Errorf("the tags under another %s give away %q", name, got)
		}
	}
}

// A change to any of these would restart pods on upgrade. They were worked out with another implementation of HMAC.
func TestPinnedValues(t *testing.T) {
	key := keyOf(t, 1)
	content := Selection{}.Content(key, db, values("b", "2", "a", "1")).Digest
	got := []string{string(key.ID()), string(content), string(key.Next("before", []api.Digest{content, ""})), string(KeysOf("b", "a").Fingerprint())}
	if want := []string{"6fcaf013", "NLhDQ1WlcTn-FSAFkedk0A", "4e1e4a1680df4e2011e3226dd08dfce9", "HrfFTVKD"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
