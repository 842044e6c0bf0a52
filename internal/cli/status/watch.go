package status

import (
	"context"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/inspect"
)

// watchInterval is longer than that of restamp wait, since a watch may cover the whole cluster for hours.
const watchInterval = 2 * time.Second

// watchFrom prints the workloads whose state changes, until it is interrupted.
// It polls, since a state also depends on sources, namespaces and the time.
func (o *Options) watchFrom(ctx context.Context, last *inspect.Status) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
		o.reader.Refresh()
		o.reader.RefreshKinds()
		next, err := o.status(ctx)
		if ctx.Err() != nil {
			return nil //nolint:nilerr // An interrupt is how a watch ends.
		}
		if err != nil {
			return err
		}
		if changed := changedSince(last, next); len(changed.Workloads) > 0 {
			if err := o.printer.StatusRows(changed); err != nil {
				return err
			}
		}
		last = next
	}
}

// changedSince returns the next status without the workloads that read as they did in the last.
func changedSince(last, next *inspect.Status) *inspect.Status {
	shown := map[inspect.Name]string{}
	for _, w := range last.Workloads {
		shown[w.Name] = w.Summary("")
	}
	unchanged := func(w inspect.Workload) bool { return shown[w.Name] == w.Summary("") }
	changed := *next
	changed.Workloads = slices.DeleteFunc(slices.Clone(next.Workloads), unchanged)
	return &changed
}
