package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A lapse is a container that has other content of a watched source than today's.
type lapse struct {
	pod    *pod
	source int
}

func (w *world) describe(a *app, l lapse) string {
	c, use := w.sources[l.source], l.pod.revision.uses[l.source]
	got, _ := use.content(c.states[l.pod.got[l.source]])
	now, _ := use.content(c.now())
	return fmt.Sprintf("%s read %q of %s at %.1f, which is %q; the record is %s",
		l.pod.name, got, c.ref, float64(l.pod.readAt.UnixMilli())/1000, now, recordOf(a.stored))
}

// lapses leaves out those that the manual says that restamp cannot know of.
func (w *world) lapses(a *app) (all []lapse) {
	for _, p := range a.pods {
		for i, c := range w.sources {
			use := p.revision.uses[i]
			got, _ := use.content(c.states[p.got[i]])
			now, _ := use.content(c.now())
			if l := (lapse{p, i}); p.phase >= hasRead && got != now && w.counts(a, l) && !w.unknowable(a, l) {
				all = append(all, l)
			}
		}
	}
	return all
}

// counts reports whether the source is watched. One that is gone counts if it was in every state that the record can stem from.
func (w *world) counts(a *app, l lapse) bool {
	c := w.sources[l.source]
	since := c.states[min(l.pod.got[l.source], a.written.stamped[l.source]):]
	return c.now().watched() || c.now().data == nil && !slices.ContainsFunc(since, state.unwatched)
}

// unknowable has the manual's limits.
func (w *world) unknowable(a *app, l lapse) bool {
	// A pin leaves nothing to guess.
	return l.pod.names(l.source) && (w.passedUnnoticed(l) || w.lostWithoutTrace(a, l) || w.cachedUnrecorded(a, l))
}

// hasToday returns a test for the states that would give the pod what the present one would.
func (w *world) hasToday(l lapse) func(state) bool {
	use := l.pod.revision.uses[l.source]
	now, _ := use.content(w.sources[l.source].now())
	return func(s state) bool {
		content, _ := use.content(s)
		return content == now
	}
}

// passedUnnoticed is for a value that has given way to the one before it, in a way that restamp does not count.
func (w *world) passedUnnoticed(l lapse) bool {
	c, got := w.sources[l.source], l.pod.got[l.source]
	read, next := c.states[got], c.states[got+1]
	cameAndWent := got > 0 && c.states[got-1].data == nil && next.data == nil
	if !cameAndWent && !slices.ContainsFunc(c.states[:got], w.hasToday(l)) {
		return false
	}

	// Events that come late are dated in whole seconds.
	shortest := map[bool]time.Duration{false: time.Second, true: 2 * time.Second}[read.unseen]
	fleeting := !read.compared && next.at.Sub(read.at) < shortest
	whileUnwatched := slices.ContainsFunc(c.states[got:], state.unwatched)
	// A removal leaves no time behind, so restamp has to see it happen.
	unseenRemoval := read.unseen && (read.undated || cameAndWent || c.now().data == nil)
	// A new leader takes the last one to have kept up until it stopped.
	lostWithLeader := read.unseen && !read.at.After(w.stoppedBehind)
	return fleeting || whileUnwatched || unseenRemoval || lostWithLeader
}

// lostWithoutTrace is for a key or a source that was removed before restamp had a record to compare with.
func (w *world) lostWithoutTrace(a *app, l lapse) bool {
	c := w.sources[l.source]
	later := c.states[l.pod.got[l.source]+1:]
	untilToday := later[:slices.IndexFunc(later, w.hasToday(l))+1]
	onlyRemovals := c.now().data == nil || !slices.ContainsFunc(untilToday, func(s state) bool { return !s.undated })
	return onlyRemovals && (!a.stored.optedIn() || a.written.optedIn || a.written.missed)
}

// cachedUnrecorded is for a node that serves an immutable source which the workload's record has not had.
func (w *world) cachedUnrecorded(a *app, l lapse) bool {
	s := w.sources[l.source].states[l.pod.got[l.source]]
	return w.sources[l.source].immutable && s.data != nil && !slices.Contains(a.recorded[l.source], s.meta.UID)
}

// noteRecord follows each write of a workload. A record that lacks a source has forgotten its predecessors too.
func (w *world) noteRecord(a *app) {
	var entries []api.Entry
	if a.stored != nil && recordOf(a.stored) != nil {
		entries = recordOf(a.stored).Entries
	}
	for i, c := range w.sources {
		j := slices.IndexFunc(entries, func(e api.Entry) bool { return e.Ref == c.ref.From(home) })
		if j < 0 {
			a.recorded[i] = nil
		} else if entries[j].Immutable {
			a.recorded[i] = append(a.recorded[i], entries[j].UID)
		}
	}
}

// onlyReported is for the stale pods that restamp leaves running, and does not call current.
func (w *world) onlyReported(a *app, l lapse) bool {
	c, i := w.sources[l.source], l.source
	cached := l.pod.names(i) && !w.hasToday(l)(c.states[w.offered(l.pod, i)])
	beforeOptIn := a.written.optedIn && l.pod.got[i] < a.written.known[i]
	return cached || beforeOptIn || w.keepsDeclined(a, i)
}

// checkAtRest wants every pod on the content of its watched sources.
func (w *world) checkAtRest() {
	w.checkEvictingAtRest()
	w.checkRunnerAtRest()
	w.checkStates()
	for _, a := range w.workloads() {
		if a.stored == nil || !a.stored.optedIn() || w.blocked(a) || w.waitsForGood(a) {
			continue
		}
		if r := recordOf(a.stored); r == nil || !r.Due.IsZero() {
			w.failf("%s is left with the record %s", a.name, r)
		}
		for _, l := range w.lapses(a) {
			if !w.onlyReported(a, l) {
				w.failf("%s is left stale: %s", a.name, w.describe(a, l))
			}
		}
	}
}
