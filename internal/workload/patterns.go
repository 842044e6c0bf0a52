package workload

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// MaxPatterns bounds those of one list. Each stays in memory, and is tried on every source.
const MaxPatterns = 16

// ErrTooManyPatterns is for one beyond that.
var ErrTooManyPatterns = fmt.Errorf("the limit is %d patterns", MaxPatterns)

// A Pattern chooses sources of one kind by name, whether or not the pod refers to them.
type Pattern interface {
	Kind() api.SourceKind
	Matches(name string) bool
}

// SamePatterns reports whether two views match the same sources.
func (v *View) SamePatterns(other *View) bool { return reflect.DeepEqual(v.Patterns, other.Patterns) }

// MatchedKinds are those for which the view has patterns.
func (v *View) MatchedKinds() (kinds []api.SourceKind) {
	for _, p := range v.Patterns {
		kinds = append(kinds, p.Kind())
	}
	return kinds
}

// Matches reports whether one of the view's patterns chooses the source.
func (v *View) Matches(ref api.Ref) bool {
	chooses := func(p Pattern) bool { return p.Kind() == ref.Kind && p.Matches(ref.Name) }
	return ref.Namespace == v.Namespace && slices.ContainsFunc(v.Patterns, chooses)
}

// Including returns the view with a use for each of the sources that its patterns
// choose. Those in its record count too, so that a deletion is noticed.
func (v *View) Including(found []api.Ref) *View {
	if len(v.Patterns) == 0 {
		return v
	}
	found = slices.Clone(found)
	if v.Record != nil {
		for _, entry := range v.Record.Entries {
			if ref, err := api.ParseRef(entry.Ref, v.Namespace); err == nil && entry.Digest != "" {
				found = append(found, ref)
			}
		}
	}
	wider := *v
	wider.Uses = slices.Clone(v.Uses)
	wider.Complaints = slices.Clone(v.Complaints)
	for _, ref := range found {
		if v.Matches(ref) && !v.Names(ref) {
			wider.Uses = append(wider.Uses, source.Use{Ref: ref, Via: source.Include, Condition: source.UnlessIgnored})
		}
	}
	wider.finishUses()
	return &wider
}
