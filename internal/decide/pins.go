package decide

import (
	"cmp"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// pin makes the pins of a new revision from its record. It carries those of the kept sources over from the present one.
func (f *Facts) pin(d *Decision, kept []string) {
	if f.DryRun {
		d.Pins = ""
		return
	}
	list := api.PinList{Key: f.Key.ID()}
	for i, entry := range d.Record.Entries {
		s := f.Sources[i]
		present, pinned := f.pins.Find(entry)
		hasContent := entry.Watch == api.Watched && entry.Digest != ""
		switch {
		case !s.Use.Pinned:
		case pinned && hasContent && slices.Contains(kept, entry.Ref), s.Lacking() && f.pinnedToOld(s, entry):
			d.pinnedToOld = api.Union(d.pinnedToOld, []string{entry.Ref})
			list.Sources = append(list.Sources, present)
		case hasContent:
			list.Sources = append(list.Sources, api.Pin{Ref: entry.Ref, Keys: entry.Keys, Digest: entry.Digest})
		}
	}
	d.Pins = list.Pins()
}

// pinnedToOld reports whether the use's next revision would keep the copy that an undo has gone back to.
func (f *Facts) pinnedToOld(s source.State, entry api.Entry) bool {
	stored := cmp.Or(f.Remembered, f.Record)
	_, pinned := f.pins.Find(entry)
	kept := slices.Contains(stored.LastRollout().PinnedToOld, entry.Ref)
	return f.Occasion == Reconcile && pinned && kept && s.Use.Pinned
}

// asPinned corrects a use's entry by the template's pin, which says what the pods really get. The two can
// part while the webhook is away: an old manifest may bring its pins back, or the record may be lost.
func (f *Facts) asPinned(entry, blank api.Entry, recorded bool, stored *api.Record) (api.Entry, bool) {
	pin, pinned := f.pins.Find(blank)
	declined := slices.Contains(stored.LastRollout().PinnedToOld, pin.Ref)
	switch {
	case !pinned, f.Occasion == Start, f.Occasion == Undo:
		return entry, recorded
	case recorded && (pin.Digest == entry.Digest || f.pins.Key != stored.Key || declined):
		return entry, true
	}
	blank.Digest, blank.Watch = pin.Digest, api.Watched
	return blank, true
}

// armsPins reports whether restamp roll should start a revision for the pins' sake.
// After an undo, that would bring the pods what it has gone back from.
func (f *Facts) armsPins(stored *api.Record, findings []finding) bool {
	return f.Forced && len(stored.Declined()) == 0 && slices.ContainsFunc(findings, f.awaitsPin)
}

// awaitsPin reports whether the next revision would pin a use that the present one does not.
func (f *Facts) awaitsPin(found finding) bool {
	entry := found.ifNoRollout
	_, pinned := f.pins.Find(entry)
	return found.Use.Pinned && !pinned && entry.Watch == api.Watched && entry.Digest != ""
}
