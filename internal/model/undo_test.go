package model

import (
	"slices"
	"strconv"

	"github.com/restamp/restamp/internal/api"
)

// A former is a workload as it was before its template last changed.
type former struct {
	*object
	written written
	// got is that of one of its pods, or nil if none had read.
	got *[sourceCount]int
}

func (a *app) noteFormer() {
	if a.previous = nil; a.stored == nil {
		return
	}
	a.previous = &former{object: a.stored, written: a.written}
	for _, p := range a.presentPods() {
		if p.phase >= hasRead {
			a.previous.got = new(p.got)
		}
	}
}

// undo writes what kubectl rollout undo does: the previous template and, for a Deployment, its annotations.
func (w *world) undo(a *app) {
	for stored := false; !stored && a.stored != nil && a.previous != nil; {
		old, back := a.stored, a.previous
		next := *old
		if next.Spec.Template = back.Spec.Template; a.kind == deployment {
			next.Annotations = back.Annotations
		}
		a.uses, a.held = back.written.uses, next.Annotations[api.HoldAnnotation] == "true"
		a.image = must(strconv.Atoi(back.Spec.Template.Spec.Containers[0].Image))
		seen := w.replica != nil && !w.webhookDown && recordOf(old) != nil
		// A write during the webhook's reads may or may not be part of what it declines.
		quiet := w.afterRead == nil
		if stored = w.update(a, old, &next, undoer); stored && seen && quiet {
			w.checkUndo(a, old, back)
		}
	}
}

// checkUndo wants the revision back as it was, and the record to admit that its pods are behind.
func (w *world) checkUndo(a *app, left *object, back *former) {
	hashOf := func(d *object) string { return hashOf(d.Spec.Template) }
	// With no hash, or the same one, nothing tells an undo from a release.
	if hashOf(back.object) == "" || hashOf(back.object) == hashOf(left) {
		return
	}
	if hashOf(a.stored) != hashOf(back.object) {
		w.failf("the undo of %s did not bring back its hash", a.name)
	}
	if back.got == nil {
		return
	}
	for i, c := range w.sources {
		use := back.written.uses[i]
		at, compares := c.recordedIn(back.object, use)
		recorded, _ := use.content(c.states[max(at, 0)])
		had, _ := use.content(c.states[back.got[i]])
		now, ok := use.content(c.now())
		// Only a Deployment's revision has a record that tells which sources differ.
		declined := recordOf(a.stored).RolledBack() && (a.kind != deployment || slices.Contains(recordOf(a.stored).Rollout.For, c.ref.From(home)))
		if compares && ok && had == recorded && had != now && !declined {
			w.failf("%s is back on pods with %q of %s, which is %q, and its record is %s", a.name, had, c.ref, now, recordOf(a.stored))
		}
	}
}

// checkApply judges a rollout that the webhook starts in a write with an unchanged template.
func (w *world) checkApply(a *app, next *object) {
	switch {
	case !a.serverSide:
		w.failf("an unrelated write restarts %s", a.name)
	case !w.hasCause(a, a.stored) && !w.hasPodInDoubt(a):
		w.failf("an apply rolls %s for no cause", a.name)
	case a.held, !w.namespaceHeld.IsZero(), !recordOf(a.stored).Due.IsZero():
		w.failf("an apply rolls %s, which should wait", a.name)
	}
	for i, isCause := range w.causes(a, next) {
		if isCause && w.sources[i].limited {
			w.failf("an apply rolls %s past the limit of %s", a.name, w.sources[i].ref)
		}
	}
}

// releaseUndone ends the halts of undos, which last until someone acts.
func (w *world) releaseUndone() {
	halted := func(a *app) bool {
		return a.stored != nil && recordOf(a.stored) != nil && recordOf(a.stored).Waits == api.WaitHalted
	}
	for _, a := range w.apps {
		if a.stored != nil && recordOf(a.stored).RolledBack() && slices.ContainsFunc(w.workloads(), halted) {
			a.image++
			w.apply(a, false)
		}
	}
}
