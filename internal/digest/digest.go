// Package digest turns consumed content into values that are safe to publish.
//
// Everything is keyed: with a plain hash, whoever can view a pod could confirm
// a guessed password.
package digest

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"

	"github.com/restamp/restamp/internal/api"
)

// KeySize is the least number of bytes in a key.
const KeySize = 32

// Sums are cut to 128 bits, since the record holds one for each source.
const sumSize = 16

// A guess at a seal takes a write to a workload, so fewer bits do.
const sealSize = 9

// A Key makes digests and hashes.
type Key struct {
	secret []byte
	id     api.KeyID
}

// NewKey checks the secret's length.
func NewKey(secret []byte) (*Key, error) {
	if len(secret) < KeySize {
		return nil, fmt.Errorf("the key has %d bytes, and needs at least %d", len(secret), KeySize)
	}
	key := &Key{secret: slices.Clone(secret)}
	key.id = api.KeyID(hex.EncodeToString(key.begin("id").sum()[:4]))
	return key, nil
}

// ID identifies the key in records.
func (k *Key) ID() api.KeyID { return k.id }

// Content digests those keys of a source's data, in the order given. The digest is
// bound to the source, so that equal values in two places do not show as equal.
func (k *Key) Content(ref api.Ref, keys []string, data map[string][]byte) api.Digest {
	m := k.begin("content", ref.Namespace, ref.Kind.String(), ref.Name)
	for _, key := range keys {
		m.add([]byte(key))
		m.add(data[key])
	}
	return api.Digest(base64.RawURLEncoding.EncodeToString(m.sum()))
}

// Tags tells those keys of a source's data apart, in the order given. The hashes are short, since
// a collision only costs the name of a key in a message.
func (k *Key) Tags(ref api.Ref, keys []string, data map[string][]byte) api.Tags {
	part := base64.RawURLEncoding.DecodedLen(api.TagPart)
	var sums []byte
	for _, key := range keys {
		m := k.begin("tag", ref.String(), key)
		sums = append(sums, m.sum()[:part]...)
		m.add(data[key])
		sums = append(sums, m.sum()[:part]...)
	}
	return api.Tags(base64.RawURLEncoding.EncodeToString(sums))
}

// Next derives the hash that follows previous. Chaining keeps a hash from ever
// repeating: a revert that returned to the old ReplicaSet would keep any pod
// that had started there on the bad config.
func (k *Key) Next(previous api.Hash, digests []api.Digest) api.Hash {
	m := k.begin("hash", string(previous))
	for _, d := range digests {
		m.add([]byte(d))
	}
	return api.Hash(hex.EncodeToString(m.sum()))
}

// IsHash reports whether Next could have made the value.
func IsHash(value api.Hash) bool {
	sum, err := hex.DecodeString(string(value))
	return err == nil && len(sum) == sumSize
}

// Seal attests that a source has consented to workloads in the namespace.
func (k *Key) Seal(ref api.Ref, namespace string) api.Seal {
	return api.Seal(base64.RawURLEncoding.EncodeToString(k.begin("seal", ref.String(), namespace).sum()[:sealSize]))
}

// A message is a sequence of length-prefixed fields, so that no two differ only
// in where a field ends.
type message struct{ mac hash.Hash }

func (k *Key) begin(fields ...string) message {
	m := message{hmac.New(sha256.New, k.secret)}
	for _, field := range fields {
		m.add([]byte(field))
	}
	return m
}

func (m message) add(field []byte) {
	m.mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(field))))
	m.mac.Write(field)
}

func (m message) sum() []byte { return m.mac.Sum(nil)[:sumSize] }
