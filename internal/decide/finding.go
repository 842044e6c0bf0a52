package decide

import (
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// A verdict is what one use contributes to a decision.
type verdict uint8

const (
	quiet    verdict = iota // no reason to roll
	unread                  // no telling without its content
	blocks                  // no pod could start
	changed                 // roll
	vanished                // roll, unless it comes back
	suspect                 // unrecorded, and written after the template; it stands in for pods that cannot be listed
	doubted                 // as recorded, but some container may have read other content
)

// A finding compares one use with its entry in the stored record.
type finding struct {
	source.State
	verdict verdict
	// ifNoRollout is the entry if no pod restarts. It never trades a digest for that
	// of other content, which would erase a pending change.
	ifNoRollout api.Entry
	// ifRolled is the entry if pods start now. It is nil if that takes a read.
	ifRolled *api.Entry

	// needsPods and needsHolders are whether those listings could change the verdict.
	needsPods, needsHolders bool
	// behind are the pods that have been found stale or in doubt.
	behind []pods.Pod
	// cleared is whether the pods, or an undo, have shown that no rollout is owed,
	// and accepted whether the record therefore takes new content.
	cleared, accepted bool
}

// AsTrigger is the source as it bears on a workload in home, given its consent and the use's condition.
func AsTrigger(s source.State, home string) source.State {
	s = s.SeenFrom(home)
	if !s.Use.Condition.Met(s.Meta) {
		s.Meta.Watch = api.Never
	}
	return s
}

func (f *Facts) examine(s source.State, stored *api.Record) finding {
	s = AsTrigger(s, f.Namespace)
	if s.Use.Kind == api.SecretProviderClass {
		return f.examineClass(s)
	}
	blank := s.Use.Entry(f.Namespace)
	entry, recorded := s.Use.Find(stored, f.Namespace)
	if recorded && stored.Key != f.Key.ID() {
		// Under the new key, they would show every key as removed.
		entry.Tags = ""
	}
	if s.Use.Namespace != f.Namespace {
		if seal := f.Key.Seal(s.Use.Ref, f.Namespace); s.Depth != source.Unseen && s.Presence == source.Present {
			entry.Seal, blank.Seal = seal, seal
		} else if entry.Seal != seal {
			// A tenant may have forged this entry, and how restamp treats it would tell whether the source exists.
			entry = blank
		}
	}
	entry, recorded = f.asPinned(entry, blank, recorded, stored)
	switch {
	case s.Depth == source.Read && recorded:
		return f.compare(s, s.Use.Migrated(entry, s.Content), f.entryOf(s, blank))
	case s.Depth == source.Read:
		return f.adopt(s, f.entryOf(s, blank))
	case !recorded,
		stored == nil,
		entry.Keys != blank.Keys,
		entry.Remainder.Except != string(s.Use.Except) && entry.Digest != "" && s.Meta.Version == entry.Version,
		stored.Key != f.Key.ID(),
		entry.Lacking,
		s.Use.Required && entry.Digest == "",
		s.Writes.Uncompared && entry.IsZero(),
		!entry.Doubt.Empty(),
		s.Meta.Immutable && !entry.Immutable && s.Meta.Version == entry.Version,
		MissedWrite(stored, f.Hash),
		f.mustName(s.Use, stored):
		return finding{State: s, verdict: unread}
	default:
		return compareMetadata(s, entry)
	}
}

func (f *Facts) entryOf(s source.State, entry api.Entry) api.Entry {
	if s.Presence == source.Present {
		entry.Version, entry.Watch = s.Meta.Version, s.Meta.Watch
		entry.Immutable = s.Meta.Immutable
		if !s.Lacking() {
			entry.Digest = s.Content.Digest
			entry.Remainder = s.Content.Remainder
		}
		if !s.Lacking() && s.Use.Namespace == f.Namespace {
			entry.Tags = s.Content.Tags
		}
	}
	return entry
}

// NeedsRead reports whether the source's metadata leaves open that it calls for a rollout.
func NeedsRead(s source.State, entry api.Entry) bool {
	return compareMetadata(s, entry).verdict == unread
}

// compareMetadata judges by metadata alone, and asks for a read only where a rollout may follow.
func compareMetadata(s source.State, entry api.Entry) finding {
	found := finding{State: s, ifNoRollout: entry}
	if s.Depth == source.Unseen {
		if entry.Watch == api.Watched {
			// Only a read tells whether it was deleted or has lost its label.
			found.verdict = unread
		}
		return found
	}
	found.ifNoRollout.Watch = s.Meta.Watch
	if s.Meta.Version == entry.Version {
		fresh := found.ifNoRollout
		fresh.Skipped = false
		found.ifRolled = &fresh
	} else if triggers(s.Use, s.Meta.Watch) && !differsOnlyInExcludedKeys(s, entry) {
		found.verdict = unread
	}
	return found
}

func differsOnlyInExcludedKeys(s source.State, entry api.Entry) bool {
	return entry.Remainder.Except == string(s.Use.Except) && entry.Remainder.Seen == s.Meta.Version
}

// adopt takes a use into the record, assuming that the pods have today's content.
func (f *Facts) adopt(s source.State, now api.Entry) finding {
	found := finding{State: s, ifNoRollout: now, ifRolled: &now}
	switch {
	case s.Lacking():
		found.verdict = blocks
	case s.Use.Via != source.Include && triggers(s.Use, now.Watch) && s.Meta.Written.After(f.SpecWritten):
		found.verdict = suspect
	}
	return found
}

func (f *Facts) compare(s source.State, then, now api.Entry) finding {
	found := finding{State: s, ifNoRollout: then, ifRolled: &now}
	pinnedToOld := f.pinnedToOld(s, now)
	created := then.IsZero() && then.Digest == "" && (s.AsCreated || s.Meta.Untouched)
	switch {
	case s.Lacking() && pinnedToOld:
		// New pods get a copy of the earlier content, so they need nothing of the live source.
	case s.Lacking():
		found.verdict = blocks
	case then.SameContent(now), f.firstArrival(s, then) && !pinnedToOld:
		found.ifNoRollout = now
		found.ifNoRollout.Skipped = then.Skipped
	case then.SameRemainder(now):
		// The digest stays that of what the pods started with, so that lifting the exclusion rolls them.
		found.ifNoRollout.Watch = now.Watch
		found.ifNoRollout.Remainder = now.Remainder
		found.ifNoRollout.Remainder.Seen = now.Version
	case f.IgnoreCreated && created && triggers(s.Use, now.Watch):
		found.ifNoRollout = now
		found.ifNoRollout.Skipped = !s.Use.Gates
	case s.Presence == source.Missing && triggers(s.Use, then.Watch) && !s.Use.OnlyListed() && !f.IgnoreDeleted:
		found.verdict = vanished
	case s.Presence != source.Present && s.Use.Namespace != f.Namespace:
		// From here on, the entry looks the same whether the source exists or not.
		found.ifNoRollout = now
		found.ifNoRollout.Digest, found.ifNoRollout.Seal = then.Digest, then.Seal
	default:
		found.ifNoRollout.Watch = now.Watch
		if triggers(s.Use, now.Watch) {
			found.verdict = changed
		}
	}
	return found
}

// firstArrival is whether a source that had no recorded content may be taken
// to have reached the pods as it is now.
func (f *Facts) firstArrival(s source.State, then api.Entry) bool {
	switch {
	case then.Digest != "":
		return false
	case s.Use.Namespace != f.Namespace:
		// It may have been there all along, and only its consent is new.
		return then.IsZero() && !s.AsCreated && s.Meta.Written.Before(f.SpecWritten)
	case s.Use.Required && !triggers(s.Use, s.Meta.Watch):
		return true
	default:
		// Any later version may be one that the pods missed, and so may a source that has come and gone before this one.
		return s.Use.Gates && s.AsCreated && then.IsZero() && !s.Writes.Uncompared
	}
}

func triggers(use source.Use, watch api.Watch) bool {
	return watch == api.Watched && !use.Excluded
}
