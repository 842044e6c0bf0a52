package decide

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/rollout"
)

// Orphans are the revisions that a deleted workload has left, and that a new one is about to adopt with their pods.
type Orphans struct {
	// Same is the latest that has the new workload's template but for the stamp, or nil.
	Same *rollout.Revision
	// Hashes are those of them all.
	Hashes []api.Hash
}

// adoptOrphans gives a new workload the hash that its pods have, so that they need not restart.
// It reports whether it could. Unless that hash was made from today's content, the watcher has to judge the pods.
func (f *Facts) adoptOrphans(d *Decision, findings []finding) bool {
	same := f.Orphans.Same
	if same == nil || same.Pins != d.Pins {
		return false
	}
	d.Hash = same.Hash
	d.Record.Unhashed = slices.Contains(f.Orphans.Hashes, "")
	madeFromToday := func(previous api.Hash) bool { return f.Key.Next(previous, d.Record.Digests()) == same.Hash }
	if madeFromToday("") || slices.ContainsFunc(f.Orphans.Hashes, madeFromToday) {
		return true
	}

	d.Record.HashReused = true
	for i := range findings {
		if found := &findings[i]; found.Use.Kind != api.SecretProviderClass && !IsRootCA(found.Use.Ref) {
			found.doubtUntilWritten(true)
			d.Record.Entries[i].Doubt = found.ifNoRollout.Doubt
		}
	}
	return true
}
