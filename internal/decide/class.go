package decide

import (
	"cmp"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// examineClass judges a SecretProviderClass by its pods.
// A pod is stale if it reports other versions than it started on.
// A rollout replaces every pod that has yet to report the same rotation, and a new pod has nothing to differ from.
//
// The record has the versions that all pods last agreed on. It answers for the pods whose start restamp has not seen.
func (f *Facts) examineClass(s source.State) finding {
	stored := cmp.Or(f.Remembered, f.Record)
	entry := s.Use.Entry(f.Namespace)
	if then, recorded := stored.Find(entry); recorded && stored.Key == f.Key.ID() {
		entry.Digest = then.Digest
	}
	entry.Watch = s.Meta.Watch
	// An undo brings back the pods that had reported the recorded versions.
	declined := slices.Contains(stored.Declined(), entry.Ref)

	var rotated, reported []api.Digest
	for _, m := range s.Mounts {
		stale := m.Now != m.First || m.Late && entry.Digest != "" && m.Now != entry.Digest
		reported = append(reported, m.Now)
		if stale && (!declined || m.Now != entry.Digest) {
			rotated = append(rotated, m.Now)
		}
	}

	found := finding{State: s, ifNoRollout: entry, ifRolled: &entry}
	switch {
	case len(rotated) > 0:
		entry.Digest = slices.Min(rotated)
		if triggers(s.Use, entry.Watch) {
			found.verdict, found.Content.Digest = changed, entry.Digest
		}
	case len(slices.Compact(reported)) == 1 && (!declined || entry.Digest == ""):
		// While its rollout is due, the record keeps the versions from before the rotation.
		entry.Digest = reported[0]
		if stored == nil || !slices.Contains(stored.DueFor, entry.Ref) {
			found.ifNoRollout.Digest = entry.Digest
		}
	}
	return found
}
