package inspect

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
)

// An assessment is how one use stands for someone who has neither the key nor the
// source's data. Its values are part of the commands' JSON.
type assessment struct {
	Presence Presence
	Trigger  Trigger
	Basis    Basis
	// Blocks is whether no new pod could start for want of it.
	Blocks bool
	// Written is whether the watcher has yet to compare a new version with the record.
	Written bool
	// Unfollowed is whether it has a new version, or has gone, and nobody will compare it, since it is unwatched.
	Unfollowed bool
	// Skipped is whether it was created after the pods, and rolled nothing.
	Skipped bool
}

// Presence is whether a source exists.
type Presence string

// The presences.
const (
	Present         Presence = "present"
	Missing         Presence = "missing"
	Incomplete      Presence = "incomplete" // it lacks a required key
	Withheld        Presence = "withheld"   // it is in another namespace, and does not consent
	PresenceUnknown Presence = "unknown"
)

// A Trigger is whether a change to a source rolls the workload, or why not.
type Trigger string

// The triggers.
const (
	Watched        Trigger = "watched"
	Unwatched      Trigger = "unwatched"
	Ignored        Trigger = "ignored"  // by the source's own choice
	Excluded       Trigger = "excluded" // by the workload's
	TriggerUnknown Trigger = "unknown"
)

// A Basis is where what is said of a source comes from.
type Basis string

// The bases.
const (
	FromMetadata Basis = "metadata"
	FromRecord   Basis = "record"
	FromTemplate Basis = "template" // only that the workload names it
)

// assessByRecord goes by the record alone, which may be nil.
func assessByRecord(use source.Use, home string, record *api.Record) assessment {
	entry, recorded := use.Find(record, home)
	a := assessment{
		Presence: PresenceUnknown,
		Trigger:  TriggerUnknown,
		Basis:    FromRecord,
		Blocks:   entry.Lacking,
		Skipped:  entry.Skipped,
	}
	switch {
	case !recorded:
		a.Basis = FromTemplate
	case use.Kind == api.SecretProviderClass:
		a.Presence = Present
		a.Trigger = triggerOf(entry.Watch)
	case entry.IsZero() && use.Namespace != home:
		// The record does not give away whether it is missing or withheld.
	case entry.IsZero():
		a.Presence = Missing
	case entry.Lacking:
		// The version is the one that the pods have, and it may since have lost a key or gone.
		a.Trigger = triggerOf(entry.Watch)
	default:
		a.Presence = Present
		a.Trigger = triggerOf(entry.Watch)
	}
	if use.Excluded {
		a.Trigger = Excluded
	}
	return a
}

// assessByMetadata goes by the source's metadata too, by the same rules as the watcher.
// The state is Unseen if there is no such source.
func assessByMetadata(s source.State, home string, record *api.Record) assessment {
	if s.Use.Kind == api.SecretProviderClass {
		// Its metadata says nothing of a rotation.
		return assessByRecord(s.Use, home, record)
	}
	entry, recorded := s.Use.Find(record, home)
	a := assessment{
		Presence: Present,
		Trigger:  TriggerUnknown,
		Basis:    FromMetadata,
		Blocks:   entry.Lacking,
		Skipped:  entry.Skipped,
	}
	s = decide.AsTrigger(s, home)
	switch {
	case s.Depth == source.Unseen:
		a.Presence = Missing
	case s.Presence == source.Withheld:
		a.Presence = Withheld
	default:
		a.Trigger = triggerOf(s.Meta.Watch)
		if entry.Lacking && s.Use.Needs != "" {
			a.Presence = Incomplete
		}
	}
	if s.Use.Excluded {
		a.Trigger = Excluded
	} else {
		a.Written = recorded && !a.Blocks && decide.NeedsRead(s, entry)
		unwatched := a.Trigger == Unwatched || a.Presence == Missing && entry.Watch == api.Unwatched && !s.Use.OnlyListed()
		a.Unfollowed = recorded && !a.Blocks && unwatched && s.Meta.Version != entry.Version && !decide.IsRootCA(s.Use.Ref)
	}
	return a
}

func triggerOf(watch api.Watch) Trigger {
	switch watch {
	case api.Watched:
		return Watched
	case api.Never:
		return Ignored
	default:
		return Unwatched
	}
}
