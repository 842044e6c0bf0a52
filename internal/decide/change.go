package decide

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// changes describes what calls for a rollout.
// What an earlier decision found stays, if the content has changed back since.
func (f *Facts) changes(stored *api.Record, findings []finding, causes []string) (changes []api.Change) {
	sameKey := stored != nil && stored.Key == f.Key.ID()
	for _, ref := range causes[:min(len(causes), api.MaxChanges)] {
		change := api.Change{Ref: ref, Pending: true}
		differs := false
		for _, found := range findings {
			if found.verdict != changed || found.Use.From(f.Namespace) != ref || found.Use.Namespace != f.Namespace {
				continue
			}
			differs = true
			if keys := found.Use.Keys.List(); len(keys) == 1 {
				// The pod template names it anyway.
				change.Keys = api.Union(change.Keys, keys)
			} else if then := found.ifNoRollout.Tags; sameKey && then != "" && found.Content.Tags != "" {
				tags, removed := found.Content.Tags.Since(then)
				change.Tags += tags
				change.Removed = max(change.Removed, removed)
			}
		}
		if differs {
			changes = append(changes, change)
		} else if stored != nil && !stored.Due.IsZero() {
			earlier := slices.DeleteFunc(slices.Clone(stored.Changes), func(c api.Change) bool { return c.Ref != ref })
			changes = append(changes, earlier...)
		}
	}
	return f.named(changes)
}

// named fills in the pending changes, if that may be done here.
func (f *Facts) named(changes []api.Change) []api.Change {
	changes = slices.Clone(changes)
	for i, change := range changes {
		if !change.Pending || !f.NameKeys {
			continue
		}
		keys := change.Keys
		var snapshot *source.Snapshot
		for _, s := range f.Sources {
			if s.Use.Namespace == f.Namespace && s.Use.From(f.Namespace) == change.Ref && s.Snapshot != nil {
				keys = api.Union(keys, s.Content.Named(change.Tags))
				snapshot = s.Snapshot
			}
		}
		shown := min(len(keys), api.MaxChanges)
		changes[i] = api.Change{Ref: change.Ref, Keys: keys[:shown], More: len(keys) - shown, Removed: change.Removed}
		// Removing a key leaves no trace of who did it.
		if snapshot != nil && (len(keys) > 0 || change.Removed == 0) {
			by, at := snapshot.Writer(keys)
			changes[i].By = api.Word(by)
			changes[i].At = at
		}
	}
	return changes
}

// mustName reports whether the source has to be read, to name the keys of a change that the webhook has found.
func (f *Facts) mustName(use source.Use, stored *api.Record) bool {
	return f.NameKeys && stored != nil && use.Namespace == f.Namespace &&
		slices.ContainsFunc(stored.Changes, func(c api.Change) bool { return c.Pending && c.Ref == use.From(f.Namespace) })
}
