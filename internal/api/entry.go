package api

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// An Entry is the record of one use.
type Entry struct {
	// Ref is spelled from the workload's namespace.
	Ref    string      `json:"ref"`
	Keys   Fingerprint `json:"keys,omitempty"`
	Digest Digest      `json:"digest,omitempty"`
	Watch  Watch       `json:"watch"`
	Version
	// Seal shows that a source in another namespace has consented at some time.
	Seal Seal `json:"seal,omitempty"`
	// Lacking is whether the pods need the source, or a key of it, and it is missing.
	Lacking bool `json:"lacking,omitempty"`
	// Skipped is whether the source was created after the pods, which --ignore-created has left without it.
	Skipped bool `json:"skipped,omitempty"`
	// Doubt is zero unless some container may have read other content than the digest's.
	Doubt Doubt `json:"doubt,omitzero"`
	// Earlier lets restamp tell whether pods are fresh once that content is back. It is zero if it is not known.
	Earlier Earlier `json:"earlier,omitzero"`
	// Immutable is the source's field of that name. CachedOn has the nodes that
	// still serve the content of an immutable source which this one has replaced.
	Immutable bool  `json:"immutable,omitempty"`
	CachedOn  Nodes `json:"cachedOn,omitempty"`
	// Remainder is zero unless the workload excludes some of the keys.
	Remainder Remainder `json:"remainder,omitzero"`
	// Tags only serve to name the keys that change. They never decide a rollout or a write.
	Tags Tags `json:"tags,omitempty"`
}

// A Remainder is the consumed content without the keys that the workload excludes.
type Remainder struct {
	// Except has those keys, joined by commas.
	Except string `json:"except"`
	Digest Digest `json:"digest"`
	// Seen is the latest version of the source, if that differs from the entry's only in those keys.
	Seen Version `json:"seen,omitzero"`
}

// A Digest stands for consumed content. It is empty when there is none.
type Digest string

// A Hash is the value on the pod template.
type Hash string

// A Seal is what a tenant cannot write into a record unaided.
type Seal string

// A KeyID tells keys apart without revealing them.
type KeyID string

// A Version identifies one state of a source. Versions are only ever equal or
// not: a restored backup carries another cluster's numbers.
type Version struct {
	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"rv,omitempty"`
}

// IsZero reports whether there was no source to have a version.
func (v Version) IsZero() bool { return v == Version{} }

// Watch says whether a change to a source rolls its dependents.
type Watch string

// The states of Watch, as the record spells them.
const (
	Watched   Watch = "yes"
	Unwatched Watch = "no"
	Never     Watch = "never" // unwatched on purpose, so not worth a warning
)

// A Fingerprint stands for a KeySet in the record, where space is short.
type Fingerprint string

// SameContent reports whether two entries are known to stand for the same
// content. Equal versions prove it even across a change of key.
func (e Entry) SameContent(other Entry) bool {
	return e.Digest == other.Digest || !e.IsZero() && e.Version == other.Version
}

// SameRemainder reports whether a later entry differs in nothing but excluded keys.
func (e Entry) SameRemainder(later Entry) bool {
	then, now := e.Remainder, later.Remainder
	if now.Except == "" {
		return false
	}
	if then.Except == now.Except && then.Digest == now.Digest {
		return true
	}
	// An unchanged source proves it for another key, and for a wider exclusion.
	narrowed := len(Without(strings.Split(then.Except, ","), strings.Split(now.Except, ","))) > 0
	return !then.Seen.IsZero() && then.Seen == later.Version && !narrowed
}
