package decide

import (
	"cmp"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/source"
)

// The record takes the pods to have the content that their template was stamped with.
// This file is for when a source may have had other content as some container read it.

// Pods is what has been listed of a workload's pods. A decision says what it still needs.
type Pods struct {
	// Staying are those that the workload is going to keep, if they have been Listed.
	Staying []pods.Pod
	Listed  bool
	// Holders is nil until the pods of the whole namespace have been listed.
	Holders pods.Holders
	// Unknowable is whether they cannot be listed. restamp then goes by the record alone.
	Unknowable bool
}

// HistoryOf is what an entry's doubt and the source's metadata say of when the source had the recorded content.
// The pins are the template's, and the key is that of the entry.
func HistoryOf(entry api.Entry, meta source.Meta, pins api.PinList, key api.KeyID) pods.History {
	asCreated := meta.Untouched && entry.Doubt.Period == api.Before(api.SecondAfter(meta.Written))
	history := pods.History{Doubtful: entry.Doubt.Period, AsCreated: asCreated, Digest: entry.Digest}
	if pin, pinned := pins.Find(entry); pinned && pins.Key != key {
		// The pods know the recorded content by its digest from before the key was replaced.
		history.Digest = pin.Digest
	}
	return history
}

// MissedWrite reports whether the pod template has got another hash while the webhook was away.
func MissedWrite(record *api.Record, hash api.Hash) bool {
	return record != nil && record.Hash != "" && record.Hash != hash
}

// judgeByPods corrects what the comparison with the record has found.
func (f *Facts) judgeByPods(found *finding, stored *api.Record) {
	hidden := found.Use.Namespace != f.Namespace && (found.Depth == source.Unseen || found.Presence != source.Present)
	if found.Use.Kind == api.SecretProviderClass || IsRootCA(found.Use.Ref) || hidden {
		return
	}
	then, recorded := found.Use.Find(stored, f.Namespace)
	f.inherit(found, then, stored)

	switch f.Occasion {
	case OptIn:
		found.doubtUntilWritten(false)
	case Reconcile:
		f.noteDoubt(found, then, recorded, stored)
		switch {
		case found.verdict == changed && found.replacesImmutable(then):
			f.judgeReplacement(found)
		case found.verdict == changed:
			f.judgeChange(found, then, stored)
		case found.hasLiveContent():
			f.judgeDoubt(found, stored)
		}
		f.judgeCached(found)
	default:
	}
}

// inherit keeps what the stored entry says of the pods, for as long as that holds.
func (f *Facts) inherit(found *finding, then api.Entry, stored *api.Record) {
	found.ifNoRollout.Doubt = api.Doubt{}
	if !found.Use.Excluded && (f.Occasion != Undo || then.SameContent(found.ifNoRollout)) {
		found.ifNoRollout.Doubt = then.Doubt
	}
	if found.ifRolled == nil {
		return
	}
	rolled := found.ifRolled
	rolled.Doubt = api.Doubt{}
	if then.SameContent(*rolled) {
		rolled.Earlier = then.Earlier
	}
	rolled.CachedOn = found.cachedOn(then, stored)
	// A release's pods may start from their node's cache while the source is missing.
	if found.hasLiveContent() || f.Occasion != Reconcile {
		found.ifNoRollout.Earlier = rolled.Earlier
		found.ifNoRollout.CachedOn = rolled.CachedOn
	}
}

// hasLiveContent reports whether the record would have the source's content even with no rollout.
func (found *finding) hasLiveContent() bool {
	if found.verdict == blocks || found.ifRolled == nil {
		return false
	}
	return found.ifNoRollout.SameContent(*found.ifRolled) || found.ifNoRollout.SameRemainder(*found.ifRolled)
}

// noteDoubt adds the time in which the source may have had other content than the record's.
func (f *Facts) noteDoubt(found *finding, then api.Entry, recorded bool, stored *api.Record) {
	watched := triggers(found.Use, found.Meta.Watch)
	since := cmp.Or(found.Writes.Since, api.Beginning)
	if dueWithoutDoubt(stored, then.Ref) {
		since = api.Beginning
	}
	doubt := &found.ifNoRollout.Doubt

	switch {
	case !recorded && f.podsMayPredate(found.Use, stored):
		found.doubtUntilWritten(f.missedAdmission(stored))
	case !recorded:
		// Only the settings have changed, or a template that starts no pod.
	case MissedWrite(stored, f.Hash) && watched && found.hasLiveContent():
		found.doubtUntilWritten(true)
	case MissedWrite(stored, f.Hash) && watched:
		found.doubt(api.Period{From: api.Beginning}, true)
	case found.verdict == changed, found.verdict == vanished:
		found.doubt(api.Period{From: since}, true)
		if doubt.From != api.Beginning && f.hashStandsForContent(stored) {
			found.ifRolled.Earlier = api.Earlier{Digest: then.Digest, Hash: f.Hash, Until: doubt.From}
		}
	default:
		f.noteInterruption(found, then, since)
	}
	if found.hasLiveContent() && doubt.Ongoing() {
		doubt.Until = api.SecondAfter(f.Now) + pods.Skew
	}
}

// noteInterruption is for a source that calls for no rollout, but may have been missing or different for a while.
func (f *Facts) noteInterruption(found *finding, then api.Entry, since api.Second) {
	watched := triggers(found.Use, found.Meta.Watch)
	switch {
	case watched && found.restoredAndWritten(then):
		// The record knows nothing of what it had between its creation and its last write.
		found.doubtUntilWritten(true)
	case f.IgnoreDeleted && found.hasJustGone(then):
		found.doubt(api.Period{From: since}, !f.IgnoreCreated)
	case watched && found.wasMissingUnwatched(then):
		found.doubtUntilWritten(!f.IgnoreCreated)
	case found.mayHavePassed(then):
		found.doubt(api.Period{From: since}, true)
	}
}

// hashStandsForContent reports whether every pod with the present hash was stamped with the record's digests.
func (f *Facts) hashStandsForContent(stored *api.Record) bool {
	return !stored.HashReused && stored.Key == f.Key.ID() && !stored.RolledBack()
}

// podsMayPredate reports whether pods may have started on a use that the record lacks, at a time that it does not say.
func (f *Facts) podsMayPredate(use source.Use, stored *api.Record) bool {
	return stored == nil || use.Via != source.Include && (!f.KeepsPods || MissedWrite(stored, f.Hash))
}

// restoredAndWritten reports whether the source was created again and then written, all before restamp first ran.
func (found *finding) restoredAndWritten(then api.Entry) bool {
	return found.Writes.Unwatched && found.hasLiveContent() && found.Meta.UID != then.UID && !found.Meta.Untouched
}

// mayStartWithout reports whether a container can start with none of the recorded content, while the source is missing.
func (found *finding) mayStartWithout(then api.Entry) bool {
	return then.Digest != "" && !found.Use.Required && found.Use.Via != source.Include
}

// hasJustGone reports whether a watched source is missing, and the record has yet to say so.
func (found *finding) hasJustGone(then api.Entry) bool {
	missing := found.Depth == source.Read && found.Presence == source.Missing
	return missing && triggers(found.Use, then.Watch) && found.mayStartWithout(then)
}

// wasMissingUnwatched reports whether the source was deleted at a time that nobody saw, and has its content again.
func (found *finding) wasMissingUnwatched(then api.Entry) bool {
	recreated := found.Meta.UID != then.UID && found.hasLiveContent()
	// An ongoing doubt covers the deletion already.
	return recreated && then.Watch != api.Watched && !then.Doubt.Ongoing() && found.mayStartWithout(then)
}

// dueWithoutDoubt reports whether a rollout is due for the source, and the record does not say since when it differed.
func dueWithoutDoubt(stored *api.Record, ref string) bool {
	noted := func(e api.Entry) bool { return e.Ref == ref && !e.Doubt.Empty() }
	return stored != nil && slices.Contains(stored.DueFor, ref) && !slices.ContainsFunc(stored.Entries, noted)
}

// mayHavePassed reports whether the source has the recorded content again, after a version that may have had other.
func (found *finding) mayHavePassed(then api.Entry) bool {
	if !found.Writes.Uncompared || found.Use.Excluded || !found.hasLiveContent() {
		return false
	}
	if then.Digest != found.ifRolled.Digest && !then.SameRemainder(*found.ifRolled) {
		return false
	}
	if found.Presence == source.Missing {
		return then.IsZero()
	}
	return found.Meta.Watch == api.Watched && found.Meta.Version != then.Version
}

// doubt adds a period to the entry's doubt.
func (found *finding) doubt(period api.Period, rolls bool) {
	doubt := &found.ifNoRollout.Doubt
	doubt.NoRollout = !rolls && (doubt.Empty() || doubt.NoRollout)
	doubt.Period = doubt.Join(period)
}

// doubtUntilWritten is for when nothing is known of the time before the source's last write.
func (found *finding) doubtUntilWritten(rolls bool) {
	if found.Use.Excluded || found.Snapshot == nil || found.Presence != source.Present || found.verdict == blocks {
		return
	}
	rolls = rolls && found.Use.Via != source.Include && triggers(found.Use, found.Meta.Watch)
	found.doubt(api.Before(found.arrived()), rolls)
}

// arrived is the first second in which a new pod is sure to get the source's last write.
func (found *finding) arrived() api.Second {
	written := found.Snapshot.KeysWritten(found.Use.Keys)
	if found.Writes.Order == source.JustBeforeTemplate {
		// The template's pods from that same second came after the write.
		return api.SecondOf(written)
	}
	return api.SecondAfter(written)
}

// judgeDoubt is for a source that has the recorded content.
func (f *Facts) judgeDoubt(found *finding, stored *api.Record) {
	entry := &found.ifNoRollout
	switch {
	case entry.Doubt.Empty():
	case f.pinnedToOld(found.State, *entry):
		// The pods have their copy whatever has passed, and a rollout would bring them what an undo has declined.
		entry.Doubt = api.Doubt{}
		found.cleared = true
	case slices.Contains(stored.Declined(), entry.Ref) && !MissedWrite(stored, f.Hash):
		// A rollout would bring every pod what the undo has declined.
		// The doubt stays, since a second undo would return to the pods that it is about.
		found.cleared = true
	case f.Pods.Unknowable:
		entry.Doubt = api.Doubt{}
	case !f.Pods.Listed && f.Forced:
		found.verdict = doubted
	case !f.Pods.Listed:
		found.needsPods = true
	default:
		found.verdict = quiet
		found.behind = pods.NotFresh(f.Pods.Staying, found.Use, HistoryOf(*entry, found.Meta, f.pins, f.Key.ID()))
		switch {
		case len(found.behind) == 0:
			entry.Doubt = api.Doubt{}
			found.cleared = true
		case !entry.Doubt.NoRollout:
			found.verdict = doubted
		}
	}
}
