package cache

import (
	"hash/maphash"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// recent remembers, in a fixed 256 KiB, a fingerprint of the latest event of
// recently seen sources.
//
// A source's event often comes just before that of the workload that names it.
// The fingerprint then confirms that the record's version is the latest, which
// saves a request, or that a version is the source's creation, which saves a
// rollout. A later event of any source may evict it.
type recent struct {
	seed  maphash.Seed
	slots [1 << 15]uint64
}

func newRecent() *recent { return &recent{seed: maphash.MakeSeed()} }

func (r *recent) slot(ref api.Ref) *uint64 {
	return &r.slots[maphash.Comparable(r.seed, ref)%uint64(len(r.slots))]
}

// fingerprint leaves the lowest bit free, for "as created".
func (r *recent) fingerprint(ref api.Ref, meta source.Meta) uint64 {
	type event struct {
		api.Ref
		api.Version
		api.Watch
		plain bool
	}
	return maphash.Comparable(r.seed, event{ref, meta.Version, meta.Watch, meta.Plain()}) &^ 1
}

func (r *recent) note(ref api.Ref, meta source.Meta, asCreated bool) {
	slot := r.slot(ref)
	*slot = r.fingerprint(ref, meta)
	if asCreated {
		*slot |= 1
	}
}

// recall reports whether the source's latest event had that version and watch.
func (r *recent) recall(ref api.Ref, meta source.Meta) (latest, asCreated bool) {
	slot := *r.slot(ref)
	latest = !meta.IsZero() && slot&^1 == r.fingerprint(ref, meta)
	return latest, latest && slot&1 == 1
}

func (r *recent) clear() { clear(r.slots[:]) }
