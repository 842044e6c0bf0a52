package watcher

import (
	"context"
	"fmt"

	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/watcher/internal/cache"
)

// A lag is the time from a patch until the cache has what followed it. Reconciling
// the older workload could give away the slot of a rollout that has begun.
type lag struct {
	// recordSeen and resourceVersion are those of the workload that was patched.
	recordSeen      cache.Tick
	resourceVersion string
	// unconfirmed is the plan of a patch that may or may not have been stored, or nil.
	unconfirmed *plan
}

func (r *reconciler) beginLag(unconfirmed *plan) {
	r.state.lag.Store(&lag{
		recordSeen:      r.workload.RecordSeen,
		resourceVersion: r.workload.ResourceVersion,
		unconfirmed:     unconfirmed,
	})
}

// checkLag fails unless the cached workload is at least as new as the last patch.
func (r *reconciler) checkLag(ctx context.Context) error {
	w, last := r.workload, r.state.lag.Load()
	switch {
	case last == nil:
	case w.RecordSeen != last.recordSeen:
		if p := last.unconfirmed; p != nil && w.Record != nil && w.Record.String() == p.Record.String() {
			r.stored(p)
		}
	case w.ResourceVersion == last.resourceVersion && last.unconfirmed == nil:
		return live.ErrOutdated
	default:
		// The patch may have been lost or undone, or the cache may only have got an earlier write of the status.
		current, err := r.cache.Live(ctx, w)
		if err != nil {
			return fmt.Errorf("checking whether the last patch was stored: %w", err)
		}
		if !current.Same {
			return live.ErrOutdated
		}
	}
	r.state.lag.Store(nil)
	return nil
}
