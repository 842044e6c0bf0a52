package model

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// written is what restamp could know when a workload got its present template.
type written struct {
	uses [sourceCount]usage
	// released is whether it was someone's change to an existing workload.
	released bool
	// since indexes each source's state at that time, and stamped its state when the webhook last saw pods start.
	since, stamped [sourceCount]int
	// known indexes the state from which on restamp has followed each source for these pods.
	known [sourceCount]int
	// missed is whether the webhook has missed a write that it needed to see, or pods of an earlier time have come back.
	missed bool
	// optedIn is whether the workload has opted in since.
	optedIn bool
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

// templateChanged starts the first pod of the new template, unless it still has some.
func (w *world) templateChanged(a *app, old *object, uses [sourceCount]usage, manager string, admitted bool) {
	before := a.written
	byWatcher := manager == api.FieldManager
	a.written = written{uses: uses, stamped: before.stamped, released: old != nil && (!byWatcher || isRollback(old, a.stored))}
	for i, c := range w.sources {
		if a.written.since[i] = len(c.states) - 1; admitted && !byWatcher {
			// A write may have come between the webhook's read and now.
			a.written.stamped[i] = max(len(c.states)-2, 0)
		}
	}
	w.noteRecorded(a)
	w.noteTemplate(a, uses)

	cameBack := len(a.presentPods()) > 0
	a.written.missed = cameBack || !admitted && !byWatcher
	if hasDoubt(a.stored) {
		// The record is still about the time before.
		a.written.known, a.written.optedIn = before.known, before.optedIn
		a.written.missed = a.written.missed || before.missed
	}
	if !cameBack {
		w.createPod(a)
	}
}

// noteRecorded follows a write that has renewed the record. An entry with no version is of a source that was missing.
func (w *world) noteRecorded(a *app) {
	for i, c := range w.sources {
		if a.written.known[i], _ = c.recordedIn(a.stored, a.written.uses[i]); a.written.known[i] < 0 {
			a.written.known[i] = len(c.states) - 1
			for a.written.known[i] > 0 && c.states[a.written.known[i]].data != nil {
				a.written.known[i]--
			}
		}
	}
}

func hasDoubt(d *object) bool {
	r := recordOf(d)
	return r != nil && slices.ContainsFunc(r.Entries, func(e api.Entry) bool { return !e.Doubt.Empty() })
}

func (w *world) blocked(a *app) bool {
	for i, c := range w.sources {
		if _, ok := a.written.uses[i].content(c.now()); !ok {
			return true
		}
	}
	return false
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
	hasCause := slices.ContainsFunc(a.bases(), func(d *object) bool { return w.hasCause(a, d) })
	if (rolls || !after.Due.IsZero()) && !hasCause && !w.hasPodInDoubt(a) {
		w.failf("%s rolls for no cause: %s -> %s", a.name, before, after)
	}
	if !rolls {
		return
	}
	if !slices.ContainsFunc(a.bases(), func(d *object) bool { return w.bringsContent(a, d, next) }) && !w.hasPodInDoubt(a) {
		w.failf("%s rolls, though no container is stale or in doubt: %s -> %s", a.name, before, after)
	}
	if w.isHeld(a) {
		w.failf("%s rolls in spite of a hold", a.name)
	}
	w.checkOrder(a, next)
	if a.healthy() {
		w.checkLimits(a, next)
	}
}

// isHeld gives a namespace's hold a second to reach a change that came before it, as the manual does.
func (w *world) isHeld(a *app) bool {
	return a.stored.Annotations[api.HoldAnnotation] == "true" || !w.namespaceHeld.IsZero() && time.Since(w.namespaceHeld) >= time.Second
}

// bringsContent reports whether a rollout is for an ordinary change, for which restamp asks no pod.
func (w *world) bringsContent(a *app, basis, next *object) bool {
	for i, c := range w.sources {
		then, recorded := entryOf(basis, c, a.written.uses[i])
		now, _ := entryOf(next, c, a.written.uses[i])
		if recorded && then.Digest != now.Digest || w.pinnedIn(next, c, a.written.uses[i]) > a.present().pinned[i] {
			return true
		}
	}
	return false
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
		use := a.written.uses[i]
		entry, recorded := entryOf(basis, c, use)
		from := c.indexOf(entry.ResourceVersion)
		if from < 0 {
			from = a.written.stamped[i]
		}
		if !recorded {
			// The guess goes by any write.
			from, use = a.written.since[i], min(use, 1)*whole
		}
		if pinned := w.pinnedIn(basis, c, a.written.uses[i]); pinned >= 0 && !slices.Contains(recordOf(basis).LastRollout().PinnedToOld, c.ref.From(home)) {
			// The pods have what the pin says, even if the record does not.
			if behind, _ := a.written.uses[i].content(c.states[pinned]); slices.ContainsFunc(c.states[pinned:], func(s state) bool {
				content, _ := a.written.uses[i].content(s)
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
