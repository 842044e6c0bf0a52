package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
)

// Decide compares the stored record with the sources as they are now. Except for
// Reconcile, every source must have been read.
func Decide(f Facts) Decision {
	stored := cmp.Or(f.Remembered, f.Record)
	basis := stored
	f.pins = f.Pins.Parse()
	if f.Occasion != Reconcile {
		basis = nil
	}

	d := Decision{
		Outcome:    Keep,
		Reason:     Current,
		Hash:       f.Hash,
		Pins:       f.Pins,
		Previous:   stored,
		stored:     f.Record,
		storedHash: f.Hash,
		storedPins: f.Pins,
	}
	findings := make([]finding, len(f.Sources))
	for i, s := range f.Sources {
		findings[i] = f.examine(s, basis)
		if findings[i].verdict == unread {
			d.Unread = append(d.Unread, s.Use.Ref)
		}
	}
	if len(d.Unread) > 0 {
		return Decision{Outcome: Keep, Reason: Unread, Unread: slices.Compact(d.Unread)}
	}

	d.recordIfNoRollout = f.newRecord(len(findings))
	for i := range findings {
		found := &findings[i]
		f.judgeByPods(found, stored)
		d.NeedsPods = d.NeedsPods || found.needsPods
		d.NeedsHolders = d.NeedsHolders || found.needsHolders
		d.Troubles.note(*found)
		found.ifNoRollout.Lacking = found.verdict == blocks
		d.recordIfNoRollout.Add(found.ifNoRollout)
	}
	d.Record = d.recordIfNoRollout

	switch f.Occasion {
	case Start:
		f.start(&d, stored, findings)
	case Undo:
		d.Outcome = Record
		d.Reason = Undone
		d.Hash = f.Revision.Hash
		d.Pins = f.Revision.Pins
		d.Record.Rollout = rollout.Undo(f.Revision, f.Hash, stored, d.Record, f.Now)
		if d.Record.RolledBack() {
			d.Record.Changes = stored.Changes
		}
	case OptIn:
		d.Outcome, d.Reason = Record, OptedIn
		for _, found := range findings {
			if found.Meta.Written.After(f.SpecWritten) && !found.Use.Excluded && !f.justLabelled(found.State) {
				d.Troubles.Newer = append(d.Troubles.Newer, found.State)
			}
		}
	case Reconcile:
		f.reconcile(&d, stored, findings)
	}
	if d.Record != nil && d.Record != stored {
		d.Record.Hash = d.Hash
	}
	return d
}

// justLabelled reports whether the release that opts the workload in has labelled the source too,
// which moves its time as a change would.
func (f *Facts) justLabelled(s source.State) bool {
	const oneRelease = 5 * time.Minute
	return s.Snapshot != nil && s.Snapshot.LabelledBy(f.Manager) && f.Now.Sub(s.Meta.Written) < oneRelease
}

// start leaves the hash alone if the config is what it was: the API server may
// yet drop the field that made the template differ.
func (f *Facts) start(d *Decision, stored *api.Record, findings []finding) {
	d.Outcome, d.Reason = Record, PodsStart
	same := stored != nil && stored.Due.IsZero() && !stored.RolledBack() && len(api.ChangedSources(stored, d.Record)) == 0
	// The template could be that of a revision whose pods still run on earlier content.
	unfinished := f.Unfinished || stored.LastRollout().Reloading()
	same = same && (!stored.HashReused || !unfinished) && !MissedWrite(stored, f.Hash)
	for i, entry := range d.Record.Entries {
		_, recorded := stored.Find(entry)
		same = same && (recorded || f.Sources[i].Use.Via == source.Include)
	}
	d.Record.Rollout = rollout.Release(stored, d.Record, unfinished, f.Now)
	f.pin(d, nil)
	if same && d.Pins == f.Pins {
		return
	}

	for i := range d.Record.Entries {
		d.Record.Entries[i].Doubt = api.Doubt{}
	}
	d.Record.HashReused = f.DryRun && f.Hash != ""
	if !f.DryRun && !f.adoptOrphans(d, findings) {
		d.Outcome = Roll
		d.Hash = f.Key.Next(f.Hash, d.Record.Digests())
	}
}

// missedAdmission reports whether a source that the record lacks shows that the webhook has missed a write.
// A record that is there but unreadable shows that the webhook did see the workload.
func (f *Facts) missedAdmission(stored *api.Record) bool {
	return f.WebhookShouldHaveSeen && (stored != nil || !f.Damaged)
}

func (f *Facts) reconcile(d *Decision, stored *api.Record, findings []finding) {
	with := func(v verdict) (states []source.State) {
		for _, found := range findings {
			if found.verdict == v {
				states = append(states, found.State)
			}
		}
		return states
	}
	var suspects []source.State
	if f.missedAdmission(stored) {
		suspects = with(suspect)
	}
	if stored != nil {
		d.recordIfNoRollout.Due = stored.Due
		d.recordIfNoRollout.DueFor = stored.DueFor
		d.recordIfNoRollout.Rollout = stored.Rollout
		d.recordIfNoRollout.Changes = f.named(stored.Changes)
	}
	d.recordIfNoRollout.Rollout = cmp.Or(f.Ended, d.recordIfNoRollout.Rollout)
	settle(d.recordIfNoRollout, findings)
	d.Triggers = slices.Concat(with(changed), with(vanished), suspects, with(doubted))
	for _, s := range with(doubted) {
		d.Doubted = append(d.Doubted, s.Use.Ref)
	}
	for _, trigger := range d.Triggers {
		d.Causes = append(d.Causes, trigger.Use.From(f.Namespace))
	}
	d.Causes = api.Union(d.Causes, d.recordIfNoRollout.DueFor)

	switch {
	case len(with(blocks)) > 0:
		if !d.recordIfNoRollout.Due.IsZero() {
			d.recordIfNoRollout.Waits = api.WaitBlocked
		}
		d.Reason = Blocked
		if len(suspects) > 0 {
			// Recording a source that may be newer than the pods would hide that, so the record waits too.
			d.Record = stored
		} else if d.upkeep(d.recordIfNoRollout) != Current {
			d.Outcome = Record
		}
	case len(with(vanished)) > 0:
		f.roll(d, Vanished, findings)
	case len(with(changed)) > 0:
		f.roll(d, Changed, findings)
		if d.recordIfNoRollout.Due.IsZero() {
			d.Evictable = f.evictable(findings)
		}
	case len(suspects) > 0, slices.ContainsFunc(findings, doubtedFromTheStart):
		f.roll(d, MissedAdmission, findings)
	case len(d.Doubted) > 0:
		f.roll(d, Reverted, findings)
	case !d.recordIfNoRollout.Due.IsZero():
		f.roll(d, Due, findings)
	case f.armsPins(stored, findings):
		f.roll(d, Unpinned, findings)
	default:
		d.Reason = d.upkeep(d.recordIfNoRollout)
		if d.Reason != Current {
			d.Outcome = Record
		}
	}
}

func doubtedFromTheStart(found finding) bool {
	return found.verdict == doubted && found.ifNoRollout.Doubt.From == api.Beginning
}

// roll refreshes every entry, since new pods get the unwatched sources too.
func (f *Facts) roll(d *Decision, reason Reason, findings []finding) {
	d.Outcome = Roll
	d.Reason = reason
	d.Record = f.newRecord(len(findings))
	d.Record.HashReused = false
	d.Record.Changes = f.changes(d.Previous, findings, d.Causes)
	for _, found := range findings {
		if found.ifRolled == nil {
			d.Unread = append(d.Unread, found.Use.Ref)
		} else {
			d.Record.Add(*found.ifRolled)
		}
	}
	d.Unread = slices.Compact(d.Unread)
	if len(d.Unread) == 0 {
		// What an undo has declined stays out of the pods until it changes again.
		f.pin(d, api.Without(d.Previous.LastRollout().PinnedToOld, d.Causes))
		d.entriesIfReloaded = f.entriesIfReloaded(d, findings)
	}
	d.Hash = f.Key.Next(f.Hash, d.Record.Digests())
}

// upkeep says why the stored record should give way to next, if it should.
func (d Decision) upkeep(next *api.Record) Reason {
	same := func(a, b api.Entry) bool {
		a.Tags, a.Earlier = b.Tags, b.Earlier
		return a == b
	}
	sameButVersion := func(a, b api.Entry) bool {
		a.Version, a.Immutable = b.Version, b.Immutable
		return same(a, b)
	}
	sameButPods := func(a, b api.Entry) bool {
		a.Doubt, a.CachedOn = b.Doubt, b.CachedOn
		return sameButVersion(a, b)
	}
	switch stored := d.stored; {
	case stored == nil:
		return FirstRecord
	case stored.Key != next.Key:
		return Rekeyed
	case !slices.EqualFunc(stored.Entries, next.Entries, sameButPods), stored.Referrer != next.Referrer:
		return SourcesMoved
	case stored.Waits != next.Waits, stored.HaltedBy != next.HaltedBy, stored.Reported != next.Reported,
		!stored.Due.Equal(next.Due), !slices.Equal(stored.DueFor, next.DueFor):
		return WaitMoved
	case !slices.EqualFunc(stored.Entries, next.Entries, sameButVersion), MissedWrite(stored, d.storedHash):
		return PodsJudged
	case stored.LastRollout().Result != next.LastRollout().Result, stored.Starting != next.Starting:
		return RolloutEnded
	case !slices.EqualFunc(stored.Changes, next.Changes, api.Change.Equal):
		return ChangesMoved
	case !slices.EqualFunc(stored.Entries, next.Entries, same):
		return VersionsMoved
	default:
		return Current
	}
}

func (f *Facts) newRecord(entries int) *api.Record {
	stored := cmp.Or(f.Remembered, f.Record)
	exists := !f.SpecWritten.IsZero()
	unhashed := stored != nil && stored.Unhashed || exists && f.Hash == ""
	return &api.Record{
		Format:     api.RecordFormat,
		Key:        f.Key.ID(),
		Hash:       f.Hash,
		HashReused: stored == nil || stored.HashReused || MissedWrite(stored, f.Hash),
		Unhashed:   unhashed,
		Starting:   f.Starting,
		Referrer:   f.Referrer,
		Entries:    make([]api.Entry, 0, entries),
	}
}
