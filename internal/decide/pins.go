package decide

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
)

// pin makes the pins of a new revision from its record. For the kept sources it carries the present revision's over.
func (f *Facts) pin(d *Decision, kept []string) {
	list := api.PinList{Key: f.Key.ID()}
	for i, entry := range d.Record.Entries {
		if !f.Sources[i].Use.Pinned || entry.Watch != api.Watched || entry.Digest == "" || f.DryRun {
			continue
		}
		pin, pinned := f.pins.Find(entry)
		if pinned && slices.Contains(kept, entry.Ref) {
			d.kept = api.Union(d.kept, []string{entry.Ref})
		} else {
			pin = api.Pin{Ref: entry.Ref, Keys: entry.Keys, Digest: entry.Digest}
		}
		list.Sources = append(list.Sources, pin)
	}
	d.Pins = list.Pins()
}

// asPinned corrects a use's entry by the template's pin, which says what the pods really get. The two can
// part while the webhook is away: an old manifest may bring its pins back, or the record may be lost.
func (f *Facts) asPinned(entry, blank api.Entry, recorded bool, stored *api.Record) (api.Entry, bool) {
	pin, pinned := f.pins.Find(blank)
	switch {
	case !pinned, f.Occasion == Start, f.Occasion == Undo:
		return entry, recorded
	case recorded && (pin.Digest == entry.Digest || f.pins.Key != stored.Key || slices.Contains(stored.LastRollout().Kept, pin.Ref)):
		return entry, true
	}
	blank.Digest, blank.Watch = pin.Digest, api.Watched
	return blank, true
}
