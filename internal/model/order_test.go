package model

import (
	"github.com/restamp/restamp/internal/api"
)

// checkOrder judges the start of a rollout: no workload that comes first may still have to roll for the same change.
func (w *world) checkOrder(a *app, next *object) {
	first := a.after
	// restamp goes by its watch for a workload that it knows.
	if first == nil || !first.stored.optedIn() || w.logs[first.kind.resource()].lags() {
		return
	}
	for i, isCause := range w.causes(a, next) {
		c, use := w.sources[i], first.written.uses[i]
		mine, _ := c.recordedIn(next, a.written.uses[i])
		theirs, compares := c.recordedIn(first.stored, use)
		if !isCause || use == unused || !compares || mine < 0 || theirs >= mine {
			continue
		}
		now, ok := use.content(c.states[mine])
		then, _ := use.content(c.states[max(theirs, 0)])
		if ok && now != then {
			w.failf("%s rolls for %s before %s", a.name, c.ref, first.name)
		}
	}
}

// waitsForGood reports whether the app comes after one that cannot roll, or that has gone back from a change.
func (w *world) waitsForGood(a *app) bool {
	record := recordOf(a.stored)
	if record == nil || record.Waits != api.WaitOrder {
		return false
	}
	for first := a.after; first != nil && first.stored.optedIn(); first = first.after {
		if w.blocked(first) || len(recordOf(first.stored).Declined()) > 0 {
			return true
		}
	}
	return false
}
