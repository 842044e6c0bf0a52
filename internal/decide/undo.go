package decide

import (
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A Revision is what an undo brings back.
type Revision struct {
	Hash api.Hash
	Pins api.Pins
	// Record is nil unless the revision has kept its own, as only a Deployment's do.
	Record *api.Record
}

// Restored is the rollout to record when a workload goes back to the revision from the
// hash left. The record live has the sources as they are now.
func (r Revision) Restored(left api.Hash, stored, live *api.Record, now time.Time) *api.Rollout {
	last := stored.LastRollout()
	pending := api.Union(api.ChangedSources(stored, live), stored.DueFor)

	var declined []string
	switch {
	case r.Record != nil:
		declined = api.Union(api.ChangedSources(r.Record, live), r.Record.DueFor)
		if r.Record.RolledBack() {
			declined = api.Union(declined, r.Record.Rollout.For)
		}
	case last.Left != "" && last.Left == r.Hash:
		// This takes the last undo back.
		declined = pending
	case len(last.For) > 0:
		declined = api.Union(last.For, pending)
	}
	for _, entry := range live.Entries {
		// Where nothing says whether a source differed, it may have.
		if _, followed := stored.Find(entry); r.Record == nil && (!followed || len(last.For) == 0) {
			declined = api.Union(declined, []string{entry.Ref})
		}
	}
	// Pins say exactly what the revision has.
	pins := r.Pins.Parse()
	kept := pins.Differing(live)
	if declined = api.Union(api.Without(declined, pins.Refs()), kept); len(declined) == 0 {
		return retried(last, now)
	}

	// Whoever goes back has found the content bad, so it halts a limited source's other dependents.
	undo := &api.Rollout{At: Instant(now), For: declined, Halts: declined, Kept: kept, Streak: last.Streak, Result: api.ResultUndone, Evicts: last.Evicts}
	if len(pending) == 0 && !stored.RolledBack() {
		undo.Left = left
	}
	return undo
}

// retried follows the pods as they start on content that had halted others, so that the halts last until they are up.
func retried(last api.Rollout, now time.Time) *api.Rollout {
	if len(last.Halts) == 0 {
		return nil
	}
	return &api.Rollout{At: Instant(now), For: last.For, Halts: last.Halts, Streak: last.Streak, Evicts: last.Evicts}
}

// RolledBack undoes the record's failed rollout. It keeps that one's halts, and whatever is due.
func RolledBack(stored *api.Record, left api.Hash, now time.Time) Decision {
	next, failed := *stored, stored.LastRollout()
	kept := failed.Fallback.Pins.Parse().Differing(stored)
	next.Rollout = &api.Rollout{
		At: Instant(now), For: api.Union(failed.For, kept), Halts: api.Union(failed.Halts, kept), Kept: kept,
		Streak: failed.Streak, Result: api.ResultUndone, Left: left, Automatic: true, Evicts: failed.Evicts,
	}
	return Decision{Outcome: Roll, Reason: Undone, Hash: failed.Fallback.Hash, Pins: failed.Fallback.Pins, Record: &next, Previous: stored}
}
