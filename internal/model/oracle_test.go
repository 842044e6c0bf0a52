package model

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// pods are those of a workload's current template.
type pods struct {
	uses [sourceCount]usage
	// started is false while something that they require is missing.
	started bool
	// since indexes each source's state when the template was written, and got its state when the pods started.
	since, got [sourceCount]int
	// stamped indexes each source's state when the webhook last saw pods start.
	stamped [sourceCount]int
	// unknowable marks a source that one of the manual's limits has hidden from restamp.
	unknowable [sourceCount]bool
}

func recordOf(d *object) *api.Record {
	r, _ := api.ParseRecord(d.Annotations[api.RecordAnnotation])
	return r
}

func entryOf(d *object, c *config, use usage) (api.Entry, bool) {
	if r := recordOf(d); r != nil {
		for _, e := range r.Entries {
			if e.Ref == c.ref.From(home) && (e.Keys != "") == (use == byKey) {
				return e, true
			}
		}
	}
	return api.Entry{}, false
}

func (c *config) indexOf(version string) int {
	return slices.IndexFunc(c.states, func(s state) bool { return version != "" && s.meta.ResourceVersion == version })
}

// templateChanged replaces the pods.
func (w *world) templateChanged(a *app, uses [sourceCount]usage, admitted bool) {
	a.pods = pods{uses: uses, stamped: a.pods.stamped}
	for i, c := range w.sources {
		if a.pods.since[i] = len(c.states) - 1; admitted {
			// A write may have come between the webhook's read and now.
			a.pods.stamped[i] = max(len(c.states)-2, 0)
		}
	}
	w.tryStart(a)
}

func (w *world) tryStart(a *app) {
	if a.stored == nil || a.pods.started || w.blocked(a) {
		return
	}
	a.pods.started = true
	for i, c := range w.sources {
		if a.pods.got[i] = w.pinnedIn(a.stored, c, a.pods.uses[i]); a.pods.got[i] < 0 {
			a.pods.got[i] = len(c.states) - 1
		}
	}
}

func (w *world) blocked(a *app) bool {
	for i, c := range w.sources {
		if _, ok := a.pods.uses[i].content(c.now()); !ok {
			return true
		}
	}
	return false
}

func (w *world) sourceChanged(a *app) {
	if a.stored == nil {
		return
	}
	w.tryStart(a)
	w.noteLimits(a)
}

// noteLimits excuses what the manual says that restamp cannot know. Each excuse lasts until the next pods.
func (w *world) noteLimits(a *app) {
	for i, c := range w.sources {
		use := a.pods.uses[i]
		now, _ := use.content(c.now())
		got, _ := use.content(c.states[a.pods.got[i]])
		// A pin leaves nothing to guess.
		if use == unused || !a.pods.started || now == got || w.pinnedIn(a.stored, c, use) >= 0 {
			continue
		}
		// With nothing to compare, the guess needs a watched source that was written after the template.
		_, compares := c.recordedIn(a.stored, use)
		unguessed := !compares && (!c.now().watched() || !c.now().meta.ManagedFields[0].Time.After(a.stored.ManagedFields[0].Time.Time))
		// The pods started on content that has been reverted to what the record has.
		reverted := slices.ContainsFunc(a.bases(), func(basis *object) bool {
			at, compares := c.recordedIn(basis, use)
			then, _ := use.content(c.states[max(at, 0)])
			return compares && at < a.pods.got[i] && then == now
		})
		a.pods.unknowable[i] = a.pods.unknowable[i] || unguessed || reverted
	}
}

// recordedIn indexes the state that the workload's record names, or is -1 for none. It reports whether restamp can compare with that.
func (c *config) recordedIn(d *object, use usage) (at int, compares bool) {
	entry, recorded := entryOf(d, c, use)
	return c.indexOf(entry.ResourceVersion), recorded && (use == optional || entry.Digest != "")
}

// checkPatch judges a write of the watcher's, before it is stored.
func (w *world) checkPatch(a *app, next *object) {
	before, after := recordOf(a.stored), recordOf(next)
	rolls := a.stored.Spec.Template.Annotations[api.HashAnnotation] != next.Spec.Template.Annotations[api.HashAnnotation]
	if (rolls || !after.Due.IsZero()) && !slices.ContainsFunc(a.bases(), func(d *object) bool { return w.hasCause(a, d) }) {
		w.failf("%s rolls for no cause: %s -> %s", a.name, before, after)
	}
	if !rolls {
		return
	}
	// The manual gives a namespace's hold a second to reach a change that came before it.
	if a.stored.Annotations[api.HoldAnnotation] == "true" || !w.namespaceHeld.IsZero() && time.Since(w.namespaceHeld) >= time.Second {
		w.failf("%s rolls in spite of a hold", a.name)
	}
	w.checkOrder(a, next)
	if a.healthy() {
		w.checkLimits(a, next)
	}
}

// noteSeen keeps the records that may be the last that the watcher saw: the one that a
// write drops, and any that is replaced while events are delayed.
func (w *world) noteSeen(a *app, next *object) {
	switch delayed := w.logs[a.kind.resource()].lags(); {
	case a.stored == nil, !delayed && recordOf(next) != nil:
		a.seen = nil
	case recordOf(a.stored) != nil:
		a.seen = append(a.seen, a.stored)
	}
}

// bases are the versions whose record the watcher may go by.
func (a *app) bases() []*object {
	if recordOf(a.stored) != nil {
		return []*object{a.stored}
	}
	return append(slices.Clone(a.seen), a.stored)
}

// hasCause reports whether a rollout was due, or a source, watched at some time since it was recorded, has had other content.
func (w *world) hasCause(a *app, basis *object) bool {
	if r := recordOf(basis); r != nil && !r.Due.IsZero() {
		return true
	}
	for i, c := range w.sources {
		use := a.pods.uses[i]
		entry, recorded := entryOf(basis, c, use)
		from := c.indexOf(entry.ResourceVersion)
		if from < 0 {
			from = a.pods.stamped[i]
		}
		if !recorded {
			// The guess goes by any write.
			from, use = a.pods.since[i], min(use, 1)*whole
		}
		if pinned := w.pinnedIn(basis, c, a.pods.uses[i]); pinned >= 0 && !slices.Contains(recordOf(basis).LastRollout().PinnedToOld, c.ref.From(home)) {
			// The pods have what the pin says, even if the record does not.
			if behind, _ := a.pods.uses[i].content(c.states[pinned]); slices.ContainsFunc(c.states[pinned:], func(s state) bool {
				content, _ := a.pods.uses[i].content(s)
				return content != behind
			}) && slices.ContainsFunc(c.states[pinned:], state.watched) {
				return true
			}
		}
		then, _ := use.content(c.states[from])
		differs := func(s state) bool {
			content, _ := use.content(s)
			return content != then || use != unused && !recorded && s.meta.UID != c.states[from].meta.UID
		}
		if slices.ContainsFunc(c.states[from:], differs) && (slices.ContainsFunc(c.states[from:], state.watched) || entry.Watch == "yes") {
			return true
		}
	}
	return false
}

// checkAtRest wants every pod on the content of its watched sources.
func (w *world) checkAtRest() {
	w.checkEvictingAtRest()
	w.checkRunnerAtRest()
	for _, a := range w.apps {
		if a.stored == nil || w.blocked(a) || w.waitsForGood(a) {
			continue
		}
		if r := recordOf(a.stored); r == nil || !r.Due.IsZero() {
			w.failf("%s is left with the record %s", a.name, r)
		}
		for i, c := range w.sources {
			use, since := a.pods.uses[i], c.states[a.pods.got[i]:]
			now, _ := use.content(c.now())
			got, _ := use.content(since[0])
			// A source that is gone counts if it was watched for all the pods' life.
			watched := c.now().watched() || c.now().data == nil && w.recordedWatched(a, i) &&
				!slices.ContainsFunc(since, func(s state) bool { return s.data != nil && !s.watched() })
			if watched && now != got && !a.pods.unknowable[i] && !w.keepsDeclined(a, i) {
				w.failf("%s is stale: it has %q of %s, which is %q; its record is %s", a.name, got, c.ref, now, recordOf(a.stored))
			}
		}
	}
}

// recordedWatched reports whether the source was watched in every state that the record can stem from.
func (w *world) recordedWatched(a *app, i int) bool {
	return !slices.ContainsFunc(w.sources[i].states[a.pods.stamped[i]:], func(s state) bool { return s.data != nil && !s.watched() })
}
