package decide

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
)

// A decision to roll ends in one of four ways: it starts, settles or waits, or a dry run reports it.

// Started notes the rollout in the record, where a new leader finds it.
func (d Decision) Started(started api.Rollout) Decision {
	started.PinnedToOld = d.pinnedToOld
	next := *d.Record
	next.Rollout = &started
	d.Record = &next
	if started.Reload != nil {
		next.Entries = d.entriesIfReloaded
	}
	if started.KeepsTemplate() {
		d.Hash = d.storedHash
		d.Pins = d.storedPins
		next.Hash = d.storedHash
		next.HashReused = d.storedHash != ""
	}
	return d
}

// RolledBack goes back to the revision, whatever was decided.
func (d Decision) RolledBack(to rollout.Revision) Decision {
	d.Outcome, d.Reason = Roll, Undone
	d.Hash = to.Hash
	d.Pins = to.Pins
	d.Record = to.Record
	return d
}

// Settling leaves the record as it is while the change settles, but for the result of the last rollout.
// A doubt is written at once, since nothing else would show the commands that the pods are not current.
// So is the time of a change that lasts, which the next leader would otherwise have to guess.
func (d Decision) Settling(lasts bool) Decision {
	// Recording a source that may be newer than the pods would hide that.
	lasts = lasts && (d.Reason == Changed || d.Reason == Vanished) && d.Previous != nil
	d.Outcome = Keep
	d.Reason = Reason(api.WaitSettling)
	d.Unread = nil
	d.Hash = d.storedHash
	d.Record = nil
	switch {
	case len(d.Doubted) > 0, lasts:
		next := *d.recordIfNoRollout
		if !next.Due.IsZero() {
			next.Waits, next.HaltedBy = d.Previous.Waits, d.Previous.HaltedBy
		}
		d.Record = &next
		if reason := d.upkeep(&next); reason != Current && reason != VersionsMoved {
			d.Outcome = Record
		}
	case d.Previous != nil:
		next := *d.Previous
		next.Rollout = d.recordIfNoRollout.Rollout
		d.Record = &next
		if d.stored.LastRollout().Result != next.LastRollout().Result {
			d.Outcome = Record
		}
	}
	return d
}

// Postponed marks the rollout as due, so that it outlasts a restart or a revert.
func (d Decision) Postponed(reason api.Wait, by string, now time.Time) Decision {
	next := *d.recordIfNoRollout
	next.Waits = reason
	next.HaltedBy = by
	next.DueFor = d.Causes
	next.Changes = d.Record.Changes
	if next.Due.IsZero() {
		next.Due = api.Instant(now)
	}
	return d.instead(&next)
}

// DryRun notes which change a dry run has reported. It marks nothing as due
// that the digests can tell, so that ending the dry run rolls only what is stale.
func (d Decision) DryRun(now time.Time) Decision {
	next := *d.recordIfNoRollout
	if d.Reason == MissedAdmission && next.Due.IsZero() {
		next.Due = api.Instant(now)
		next.DueFor = d.Causes
	}
	next.Waits = api.WaitDryRun
	next.Reported = d.Change()
	next.Changes = d.Record.Changes
	return d.instead(&next)
}

// Change fingerprints the content that calls for the rollout. It is empty if the digests show none.
func (d Decision) Change() string {
	if d.Reason != Changed && d.Reason != Vanished {
		return ""
	}
	sum := sha256.New()
	for _, trigger := range d.Triggers {
		sum.Write([]byte(trigger.Use.String() + "=" + string(trigger.Content.Digest) + ","))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// instead writes next in place of the rollout, unless the stored record says as much.
func (d Decision) instead(next *api.Record) Decision {
	outcome := Record
	if reason := d.upkeep(next); reason == Current || reason == VersionsMoved {
		outcome = Keep
	}
	d.Outcome = outcome
	d.Reason = Reason(next.Waits)
	d.Unread = nil
	d.Hash = d.storedHash
	d.Record = next
	return d
}

// Checked is the record for someone who asks how the workload stands. It has the live version of
// each source whose content the pods have, and waits to settle if the watcher has yet to act on a change.
func (d Decision) Checked() *api.Record {
	next := *d.recordIfNoRollout
	next.Checked = true
	if d.Outcome == Roll {
		next.DueFor = d.Causes
		next.Waits = cmp.Or(d.Previous.Waits, api.WaitSettling)
		next.HaltedBy = d.Previous.HaltedBy
	}
	return &next
}
