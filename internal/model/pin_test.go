package model

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
)

// pinnedIn indexes the latest state of the source that the template's pin stands for. It is -1 if there is no pin.
// The model has no pod webhook, and takes a copy to exist for every pin.
func (w *world) pinnedIn(d *object, c *config, use usage) int {
	selection := source.Selection{}
	if use == byKey {
		selection.Keys = consumedKey
	}
	pin, pinned := api.Pins(d.Spec.Template.Annotations[api.PinsAnnotation]).Parse().Find(api.Entry{Ref: c.ref.From(home), Keys: selection.Keys.Fingerprint()})
	if !pinned || use == unused {
		return -1
	}
	key := must(digest.NewKey(w.key.Data["key"]))
	for i, s := range slices.Backward(c.states) {
		data := source.Data{Values: map[string][]byte{}}
		for name, value := range s.data {
			data.Values[name] = []byte(value)
		}
		if s.data != nil && selection.Content(key, c.ref, data).Digest == pin.Digest {
			return i
		}
	}
	w.failf("%s pins content that %s never had", d.Name, c.ref)
	return -1
}

// keepsDeclined reports whether the pods are behind on the source because an undo has declined the content that it still has.
func (w *world) keepsDeclined(a *app, i int) bool {
	c, use := w.sources[i], a.written.uses[i]
	at, _ := c.recordedIn(a.stored, use)
	recorded, _ := use.content(c.states[max(at, 0)])
	now, _ := use.content(c.now())
	return a.wentBack && recorded == now && slices.Contains(recordOf(a.stored).Declined(), c.ref.From(home))
}

// checkKept judges a rollout of restamp's: content that was declined, and has not changed since, must stay out of the pods.
func (w *world) checkKept(a *app, next *object) {
	record := recordOf(a.stored)
	for i, c := range w.sources {
		use, ref := a.written.uses[i], c.ref.From(home)
		if !slices.Contains(record.LastRollout().PinnedToOld, ref) || slices.Contains(record.DueFor, ref) {
			continue
		}
		at, _ := c.recordedIn(a.stored, use)
		declined, _ := use.content(c.states[max(at, 0)])
		untouched := at >= 0 && !slices.ContainsFunc(c.states[at:], func(s state) bool {
			content, _ := use.content(s)
			return content != declined || !s.watched()
		})
		if untouched && w.pinnedIn(next, c, use) != w.pinnedIn(a.stored, c, use) {
			w.failf("%s rolls into the content of %s that was declined", a.name, c.ref)
		}
	}
}

// isRollback tells the watcher's undo from its other writes.
func isRollback(old, next *object) bool {
	return recordOf(next).LastRollout().Automatic && old.Spec.Template.Annotations[api.HashAnnotation] != next.Spec.Template.Annotations[api.HashAnnotation]
}

// checkRollback wants a rollout of restamp's to have failed, and the template to be one that the workload has had.
func (w *world) checkRollback(a *app, next *object) {
	switch {
	case !a.pinned, !a.fallible:
		w.failf("%s is rolled back, though restamp did not start its rollout", a.name)
	case !slices.ContainsFunc(a.revisions, func(r *revision) bool { return r.has(next.Spec.Template) }):
		w.failf("%s is rolled back to a template that it never had", a.name)
	case !a.hasFailed && !a.failed():
		w.failf("%s is rolled back, though it has not failed", a.name)
	}
}
