package rollout

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/workload"
)

// A milestone is the furthest that a rollout has got. Only going beyond it is progress,
// so a pod that keeps turning ready and unready puts off no deadline.
type milestone struct {
	fewestOld, mostReady int32
	// reached is zero until there has been a status to count.
	reached time.Time
}

// advance takes in the latest counts. The first ones count as progress, since there is no telling what came before.
func (m milestone) advance(counts workload.Counts, now time.Time) milestone {
	next := milestone{fewestOld: counts.Old, mostReady: counts.Ready, reached: now}
	switch {
	case !counts.Observed:
		return m
	case m.reached.IsZero():
	case counts.Old < m.fewestOld, counts.Ready > m.mostReady:
		next.fewestOld = min(counts.Old, m.fewestOld)
		next.mostReady = max(counts.Ready, m.mostReady)
	default:
		return m
	}
	if !counts.Written.IsZero() && counts.Written.Before(now) {
		next.reached = api.Latest(counts.Written, m.reached)
	}
	return next
}
