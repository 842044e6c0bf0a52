// Package decide is the one place that says whether a workload rolls. It takes
// values and returns values; the webhook and the watcher gather the facts and
// carry out the result.
package decide

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
)

// An Occasion is why a decision is needed.
type Occasion uint8

// The occasions.
const (
	// Review is the watcher's look at a workload whose pods are running.
	Review Occasion = iota
	// Start is a create or a changed template: pods start whatever restamp does.
	Start
	// OptIn is a running workload joining.
	OptIn
)

// Facts are all that a decision depends on.
type Facts struct {
	Occasion  Occasion
	Namespace string
	Key       *digest.Key
	// Hash and Record are the stored annotations, empty if absent.
	Hash   api.Hash
	Record string
	// LostRecord stands in for a record that was dropped while the webhook could not put it back.
	LostRecord string
	// SpecWritten is when someone other than restamp last wrote the pod template.
	SpecWritten time.Time
	// Expected is whether the webhook should have seen that write: the workload
	// carries its own opt-in and is younger than the key.
	Expected bool
	// Unfinished is whether the stored template is still rolling out, or has failed to.
	Unfinished bool
	// DryRun keeps a Start from making a new hash.
	DryRun  bool
	Sources []Sighting
}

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

// A Sighting is a use, with what is known of its source now.
type Sighting struct {
	Use      source.Use
	Depth    Depth
	Presence Presence
	Meta     source.Meta
	Content  digest.Content
	// AsCreated is whether a watch delivered this very version as the source's creation.
	AsCreated bool
}

// seenFrom hides all that a workload in the namespace may not learn.
func (s Sighting) seenFrom(namespace string) Sighting {
	switch {
	case s.Use.Namespace == namespace:
		return s
	case s.Depth == Unseen, s.Presence != Present:
		return Sighting{Use: s.Use, Depth: s.Depth, Presence: s.Presence}
	case !s.Meta.Allows(namespace):
		return Sighting{Use: s.Use, Depth: Read, Presence: Withheld}
	}
	return s
}

// lacking is whether a new pod would fail to start for want of the source or a key.
func (s Sighting) lacking() bool {
	return s.Use.Required && s.Depth == Read && (s.Presence != Present || s.Content.Lacks != "")
}
