package source

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
)

// Depth is how much is known of a source.
type Depth uint8

// The depths.
const (
	// Unseen means that no watch delivers it: it is unwatched or absent.
	Unseen Depth = iota
	// Listed means that its metadata is known.
	Listed
	// Read means that its content is known, or that it is not there.
	Read
)

// Presence is what a read found.
type Presence uint8

// The presences.
const (
	Present Presence = iota
	Missing
	// Withheld is a source in another namespace that restamp may not read, or that does not consent.
	Withheld
)

// A State is a use, with what is known of its source now.
type State struct {
	Use      Use
	Depth    Depth
	Presence Presence
	Meta     Meta
	Content  Content
	// Snapshot is the read that found the content, or nil.
	Snapshot *Snapshot
	// AsCreated is whether a watch delivered this very version as the source's creation.
	AsCreated bool
	// Writes is zero unless the watcher has seen some.
	Writes Writes
	// Mounts stand in for the content of a SecretProviderClass. They are those of the pods of the present template.
	Mounts []Mount
}

// Writes are what is known of a source's writes since a workload's record was last found to match it.
type Writes struct {
	// Since is no later than the first of them, or zero if that is not known.
	Since api.Second
	// Uncompared is whether a version before the latest may have had other content than the record's.
	Uncompared bool
	// Unwatched is whether no leader has run before this one, as in a cluster that a backup was restored to.
	Unwatched bool
	Order     Order
}

// An Order says how a source's last write lies to the write that gave a workload its pod template.
type Order uint8

// The orders.
const (
	AfterTemplate Order = iota
	MaybeBeforeTemplate
	// JustBeforeTemplate is known to be before it, and within the same second.
	JustBeforeTemplate
)

// SeenFrom hides all that a workload in the namespace may not learn.
func (s State) SeenFrom(namespace string) State {
	switch {
	case s.Use.Namespace == namespace:
		return s
	case s.Depth == Unseen, s.Presence != Present:
		return State{Use: s.Use, Depth: s.Depth, Presence: s.Presence}
	case !s.Meta.Allows(namespace):
		return State{Use: s.Use, Depth: Read, Presence: Withheld}
	}
	return s
}

// Lacking is whether a new pod would fail to start for want of the source or a key.
func (s State) Lacking() bool {
	return s.Use.Required && s.Depth == Read && (s.Presence != Present || s.Content.Lacks != "")
}

// OnlyLostKeys reports whether a read has found the entry's content, less some keys.
// Such a write moves no time in managedFields.
func (s State) OnlyLostKeys(entry api.Entry) bool {
	if s.Depth != Read || entry.Digest == "" || s.Meta.UID != entry.UID {
		return false
	}
	changed, removed := s.Content.Tags.Since(entry.Tags)
	return s.Content.Digest == "" || removed > 0 && changed == ""
}

// Rule is the source's hold, as a workload in home may know it.
func (s State) Rule(home string) setting.Rule {
	return setting.Rule{
		Policy:    setting.Policy{Hold: s.SeenFrom(home).Meta.Hold},
		Namespace: s.Use.Namespace,
		Kind:      s.Use.Kind.String(),
		Name:      s.Use.Name,
	}
}
