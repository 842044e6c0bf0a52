package cache

import (
	"context"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/live"
)

// Live is a cached workload as the API server has it.
type Live struct {
	live.Workload
	// Same is whether all that was decided on the cached workload holds for this one.
	Same bool
}

// Live reads a cached workload from the API server.
func (c *Cache) Live(ctx context.Context, w *Workload) (Live, error) {
	current, err := live.Fetch(ctx, c.config.Client, w.ID)
	if current.Object == nil || err != nil {
		return Live{}, err
	}

	view, _ := current.View(c.Terms(w.Namespace)) // One that cannot be read differs in its complaints.
	var found []api.Ref
	for _, use := range w.Uses {
		found = append(found, use.Ref)
	}
	// A workload that is idle or unhealthy is spared some limits, so it must still be so.
	// A CronJob must still be free to run.
	was, is := w.Own().Progress, view.Progress
	spared := was.Unhealthy && !is.Unhealthy || was.Phase.Idle() && !is.Phase.Idle()
	same := view.Including(found).SameSettings(w.Own()) && !spared && (w.Busy || !view.Busy)
	return Live{current, same}, nil
}
