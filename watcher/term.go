package watcher

import (
	"cmp"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/source"
)

// A TermEnd is what one leader leaves for the next.
type TermEnd struct {
	// HandedOver is whether it stopped cleanly. The records then know of every write before At.
	// Otherwise At is when it was last known to run, and a change may have been settling then.
	// It is zero if there has been no leader.
	HandedOver bool
	At         time.Time
}

// termEnd is for a watcher whose workers have stopped, and whose cache has yet to be emptied.
func (w *watcher) termEnd(stopped time.Time) TermEnd {
	undelivered, inherited := w.cache.Backlog()
	if inherited {
		return w.LastTerm
	}
	// The watch may be behind by a moment.
	end := TermEnd{HandedOver: true, At: stopped.Add(-w.Settle)}
	for _, write := range append(undelivered, w.states.unrecordedWrites()...) {
		if since := write.Since.Time(); since.Before(end.At) {
			end.At = since
		}
	}
	return end
}

// addOutage is for the first comparison under a new leader.
func (r *reconciler) addOutage(s *source.State) {
	entry, _ := s.Use.Find(r.workload.Record, r.workload.Namespace)
	s.Writes.Unwatched = r.LastTerm.At.IsZero()
	end := cmp.Or(r.LastTerm.At, r.leading)
	before := func(d time.Duration) api.Second { return api.SecondOf(end.Add(-d)) }
	var timing gate.Timing
	if !r.LastTerm.HandedOver {
		timing = gate.Timing{Settle: r.settleTime()}
	}
	since := before(timing.Settle)
	if !entry.Doubt.Ongoing() && !r.LastTerm.HandedOver {
		since = before(timing.Unrecorded())
	}
	// A source that is missing has no time.
	if written := api.SecondOf(s.Meta.Written); written != 0 {
		// The last leader would have noted an earlier removal, and the source's time is that of some other write.
		if followed := !s.Writes.Unwatched && entry.Watch == api.Watched; !followed || !s.OnlyLostKeys(entry) {
			since = min(since, written)
		}
		s.Writes.Uncompared = s.Writes.Uncompared || written >= before(timing.Settle)
	}
	s.Writes.Since = min(cmp.Or(s.Writes.Since, since), since)
}
