package decide

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
)

// entriesIfReloaded is nil if some of the rollout's causes take new pods.
// Pods that stay get nothing of the other sources, so those entries stay as they are too.
func (f *Facts) entriesIfReloaded(d *Decision, findings []finding) []api.Entry {
	var record api.Record
	var reloaded []string
	for _, found := range findings {
		entry := found.ifNoRollout
		// The record says which source a rollout is due for, and not which of its uses.
		due := slices.Contains(d.recordIfNoRollout.DueFor, entry.Ref) && !hasTrigger(findings, entry.Ref)
		if found.verdict != quiet || due {
			_, pinned := f.pins.Find(entry)
			if !found.Use.Reloads || pinned || entry.Immutable || found.Meta.Immutable {
				return nil
			}
			entry = *found.ifRolled
			entry.Earlier = api.Earlier{}
			reloaded = append(reloaded, entry.Ref)
		}
		record.Add(entry)
	}
	if d.Previous == nil || len(reloaded) == 0 || len(api.Without(d.Causes, reloaded)) > 0 {
		return nil
	}
	return record.Entries
}

func hasTrigger(findings []finding, ref string) bool {
	return slices.ContainsFunc(findings, func(found finding) bool {
		return found.verdict != quiet && found.ifNoRollout.Ref == ref
	})
}
