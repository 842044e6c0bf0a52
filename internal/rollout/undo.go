package rollout

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A Revision is what an undo brings back.
type Revision struct {
	Hash api.Hash
	Pins api.Pins
	// Record is nil unless the revision has kept its own, as only a Deployment's do.
	Record *api.Record
}

// Undo is the rollout to record when a workload goes back to the revision from the hash that it leaves.
// The record live has the sources as they are now.
func Undo(to Revision, leaves api.Hash, stored, live *api.Record, now time.Time) *api.Rollout {
	last := stored.LastRollout()
	pending := api.Union(api.ChangedSources(stored, live), stored.DueFor)

	// Pins say exactly what the revision has.
	pins := to.Pins.Parse()
	pinnedToOld := pins.Differing(live)
	declined := api.Union(api.Without(to.lacks(stored, live, pending), pins.Refs()), pinnedToOld)
	if len(declined) == 0 {
		return retry(last, now)
	}

	undo := &api.Rollout{
		At:     api.Instant(now),
		Result: api.ResultUndone,
		For:    declined,
		// Whoever goes back has found the content bad, so it halts a limited source's other dependents.
		Halts:       declined,
		PinnedToOld: pinnedToOld,
		Streak:      last.Streak,
		Evicts:      last.Evicts,
	}
	if len(pending) == 0 && !stored.RolledBack() {
		undo.UndoneFromHash = leaves
	}
	return undo
}

// lacks names the sources whose live content the revision's pods did not start with.
// The pending ones have changed since the stored record.
func (r Revision) lacks(stored, live *api.Record, pending []string) (refs []string) {
	if r.Record != nil {
		refs = api.Union(api.ChangedSources(r.Record, live), r.Record.DueFor)
		if r.Record.RolledBack() {
			refs = api.Union(refs, r.Record.Rollout.For)
		}
		return refs
	}

	last := stored.LastRollout()
	switch {
	case last.UndoneFromHash != "" && last.UndoneFromHash == r.Hash:
		// This takes the last undo back.
		refs = pending
	case len(last.For) > 0:
		refs = api.Union(last.For, pending)
	}
	for _, entry := range live.Entries {
		// Where nothing says whether a source differed, it may have.
		if _, followed := stored.Find(entry); !followed || len(last.For) == 0 {
			refs = api.Union(refs, []string{entry.Ref})
		}
	}
	return refs
}

// Release is the rollout to record when someone else changes the pod template, or nil.
// With unfinished set, the stored template is still rolling out, or has failed to.
// The record live has the sources as they are now.
func Release(stored, live *api.Record, unfinished bool, now time.Time) *api.Rollout {
	last := stored.LastRollout()
	if last.At.IsZero() {
		return nil
	}
	// A rollout that goes on answers for what the release brings too, so that an undo declines that.
	last.For = api.Union(last.For, api.ChangedSources(stored, live))
	switch {
	case last.Result == api.ResultFailed, last.Result == "" && unfinished:
		// Otherwise restarting a failed workload would lift the halt that it caused.
		last.PinnedToOld = nil
		last.Reload = nil
		return &last
	case stored.RolledBack():
		return retry(last, now)
	}
	return nil
}

// Accept is the last rollout once the pods turn out to have the live content of some sources.
// An undo no longer declines those, and a rollout under way answers for them too. The result may be nil.
func Accept(last *api.Rollout, sources []string) *api.Rollout {
	if last == nil {
		return nil
	}
	next := *last
	next.PinnedToOld = api.Without(last.PinnedToOld, sources)
	next.Halts = api.Without(last.Halts, sources)
	if last.Result != api.ResultUndone {
		next.For = api.Union(last.For, sources)
		return &next
	}
	next.For = api.Without(last.For, sources)
	if len(next.For) == 0 {
		return nil
	}
	return &next
}

// retry follows the pods as they start on content that had halted others, so that the halts last until they are up.
func retry(last api.Rollout, now time.Time) *api.Rollout {
	if len(last.Halts) == 0 {
		return nil
	}
	return &api.Rollout{At: api.Instant(now), For: last.For, Halts: last.Halts, Streak: last.Streak, Evicts: last.Evicts}
}

// fallback is where a rollout that starts now goes back to if it fails, or nil. That is the present
// revision if it has come up, or an undo has chosen it. Otherwise it is the unfinished rollout's own fallback.
func fallback(view *workload.View, unfinished api.Rollout, now time.Time) *api.Fallback {
	switch {
	case !view.RollsBack:
		return nil
	case view.Pins != "" && (Phase(view, now) == workload.Complete || view.Record.RolledBack()):
		return &api.Fallback{Hash: view.Hash, Pins: view.Pins, Template: uint64(view.Template)}
	default:
		return unfinished.Fallback
	}
}

// CanRollBack reports whether a failure of the last rollout is to be undone. Only a rollout of restamp's
// has a fallback, and an undo has none, so this neither loops nor undoes anyone's release.
func CanRollBack(view *workload.View) bool {
	to := view.Record.LastRollout().Fallback
	if !view.RollsBack || view.Enrolment != workload.In || to == nil {
		return false
	}
	return to.Template == uint64(view.Template) && to.Hash != view.Hash
}

// RollBack returns the revision to go back to from the failed rollout, with the record that says so.
// That keeps the failure's halts, and whatever is due.
func RollBack(view *workload.View, failed api.Rollout, now time.Time) Revision {
	to := view.Record.Rollout.Fallback
	pinnedToOld := to.Pins.Parse().Differing(view.Record)
	record := *view.Record
	record.Hash = to.Hash
	record.Rollout = &api.Rollout{
		At:             api.Instant(now),
		Result:         api.ResultUndone,
		Automatic:      true,
		For:            api.Union(failed.For, pinnedToOld),
		Halts:          api.Union(failed.Halts, pinnedToOld),
		PinnedToOld:    pinnedToOld,
		UndoneFromHash: view.Hash,
		Streak:         failed.Streak,
		Evicts:         failed.Evicts,
	}
	return Revision{Hash: to.Hash, Pins: to.Pins, Record: &record}
}
