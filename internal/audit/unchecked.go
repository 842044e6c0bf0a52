package audit

import (
	"fmt"
	"maps"
	"slices"

	"github.com/restamp/restamp/internal/inspect"
)

// A Listing is that of one kind, as inspect.Name spells it. An empty namespace is all.
type Listing struct{ Namespace, Kind string }

func (l Listing) note(why string) string {
	if l.Namespace == "" {
		return fmt.Sprintf("every %s in the cluster: %s", l.Kind, why)
	}
	return fmt.Sprintf("every %s in namespace %s: %s", l.Kind, l.Namespace, why)
}

// Unchecked notes a listing that failed, and that the audit cannot pass without.
func (a *Audit) Unchecked(l Listing, why string) { a.unchecked[l.note(why)] = true }

// Unlisted notes a listing of sources or owners that failed. It counts as unchecked once a pod needs it,
// so that someone who may not list Secrets can still pass a workload that consumes none.
func (a *Audit) Unlisted(l Listing, why string) { a.unlisted[l] = why }

func (a *Audit) noteIfUnlisted(namespace, kind string) bool {
	for _, l := range []Listing{{namespace, kind}, {"", kind}} {
		if why, failed := a.unlisted[l]; failed {
			a.Unchecked(l, why)
			return true
		}
	}
	return false
}

// noteUnlistedOwners is needed since an owner's record may know of old content that no metadata shows.
func (a *Audit) noteUnlistedOwners(l lineage) {
	for _, name := range []inspect.Name{l.controller, l.top} {
		if a.noteIfUnlisted(name.Namespace, name.Kind) {
			a.worsen(l.top, unchecked)
		}
	}
}

// uncheckedNotes is never nil, which JSON would spell null.
func (a *Audit) uncheckedNotes() []string {
	return append([]string{}, slices.Sorted(maps.Keys(a.unchecked))...)
}

func (a *Audit) notCovered() []string {
	notes := []string{}
	home := a.selection.Namespace
	if len(a.csiOwners) > 0 {
		owners := slices.SortedFunc(maps.Keys(a.csiOwners), inspect.Name.Compare)
		notes = append(notes, "the volumes of the Secrets Store CSI driver in "+inspect.JoinNames(owners, home))
	}
	if len(a.absentOptional) > 0 {
		var sources []inspect.Name
		for ref := range a.absentOptional {
			sources = append(sources, inspect.SourceName(ref))
		}
		slices.SortFunc(sources, inspect.Name.Compare)
		const note = "optional sources that do not exist, since nothing shows whether they once did: "
		notes = append(notes, note+inspect.JoinNames(sources, home))
	}
	return notes
}
