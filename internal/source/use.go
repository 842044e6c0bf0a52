package source

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/restamp/restamp/internal/api"
)

// A KeySet is a set of a source's keys, held as one string so that it is small
// and comparable. No valid key has a comma.
type KeySet string

// KeysOf makes a set.
func KeysOf(keys ...string) KeySet {
	return KeySet(strings.Join(slices.Compact(slices.Sorted(slices.Values(keys))), ","))
}

// List returns the keys in order.
func (s KeySet) List() []string {
	if s == "" {
		return nil
	}
	return strings.Split(string(s), ",")
}

func (s KeySet) union(other KeySet) KeySet {
	return KeysOf(append(s.List(), other.List()...)...)
}

// Fingerprint is empty for the empty set.
func (s KeySet) Fingerprint() api.Fingerprint {
	if s == "" {
		return ""
	}
	sum := sha256.Sum256([]byte(s))
	return api.Fingerprint(base64.RawURLEncoding.EncodeToString(sum[:6]))
}

// A Selection is the part of a source that is consumed.
type Selection struct {
	// Keys is empty when all are consumed.
	Keys KeySet
	// Needs are the keys without which a container does not start.
	Needs KeySet
	// NeedsText are those of them that a variable takes from a ConfigMap, which binaryData cannot supply.
	NeedsText KeySet
	// Except are the consumed keys whose changes roll nothing.
	Except KeySet
	// FormerKeys are those that the first release recorded, if it recorded others. See migration.go.
	FormerKeys KeySet
}

// Compare orders selections.
func (s Selection) Compare(other Selection) int {
	return cmp.Or(
		cmp.Compare(s.Keys, other.Keys),
		cmp.Compare(s.Needs, other.Needs),
		cmp.Compare(s.NeedsText, other.NeedsText),
		cmp.Compare(s.Except, other.Except),
		cmp.Compare(s.FormerKeys, other.FormerKeys),
	)
}

// Via is a set of ways in which content reaches a pod.
type Via uint8

// The ways.
const (
	Env     Via = 1 << iota // read once, as the container starts
	SubPath                 // likewise
	Volume                  // refreshed in place by the kubelet
	Include                 // named by the workload's annotation
)

// A Use is one selection of one source that a workload consumes.
//
// What is read once, what the kubelet refreshes and what is included stay
// separate uses if their keys differ. That way, editing an include or an
// exclusion never changes what a recorded digest covers.
type Use struct {
	api.Ref
	Selection
	Via Via
	// Required is whether some container fails to start without the source.
	Required bool
	// Gates is whether every container that consumes the source does.
	Gates bool
	// Excluded is whether the workload asks that this never trigger.
	Excluded bool
	// Pinned is whether the workload asks that its revisions keep their content of this.
	Pinned bool
	// Reloads is whether the workload's app can take a change of this with no restart.
	Reloads   bool
	Condition Condition
}

// A Condition lets Reloader's annotations on a source decide whether a use triggers.
type Condition uint8

// The conditions, from the widest to the narrowest.
const (
	Always Condition = iota
	UnlessIgnored
	IfMatch
)

// Met reports whether a source with that metadata meets the condition.
func (c Condition) Met(meta Meta) bool {
	return c == Always || !meta.Ignored && (c == UnlessIgnored || meta.Match)
}

// Merge sorts uses, and joins those of the same keys of the same source.
func Merge(uses []Use) []Use {
	slices.SortFunc(uses, func(a, b Use) int { return cmp.Or(a.Ref.Compare(b.Ref), cmp.Compare(a.Keys, b.Keys)) })
	var merged []Use
	for _, use := range uses {
		if n := len(merged) - 1; n >= 0 && merged[n].Ref == use.Ref && merged[n].Keys == use.Keys {
			merged[n].absorb(use)
		} else {
			merged = append(merged, use)
		}
	}
	return merged
}

// OnlyListed reports whether nothing but one of Reloader's reload lists names the source.
// As with Reloader, its deletion rolls nothing.
func (u Use) OnlyListed() bool { return u.Via == Include && u.Condition == UnlessIgnored }

func (u *Use) absorb(other Use) {
	if u.Keys == "" || other.Keys == "" {
		u.Keys = ""
	} else {
		u.Keys = u.Keys.union(other.Keys)
	}
	u.Needs = u.Needs.union(other.Needs)
	u.NeedsText = u.NeedsText.union(other.NeedsText)
	u.FormerKeys = cmp.Or(u.FormerKeys, other.FormerKeys)
	u.Via |= other.Via
	u.Required = u.Required || other.Required
	u.Gates = u.Gates || other.Gates
	u.Pinned = u.Pinned || other.Pinned
	u.Excluded = u.Excluded && other.Excluded
	u.Condition = min(u.Condition, other.Condition)
}

// Entry is the use's place in the record of a workload in home, with no content yet.
func (u Use) Entry(home string) api.Entry {
	return api.Entry{Ref: u.From(home), Keys: u.Keys.Fingerprint(), Watch: api.Unwatched}
}
