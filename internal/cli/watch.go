package cli

import (
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// watchInterval is longer than wait's, since a watch may cover the whole cluster for hours.
const watchInterval = 2 * time.Second

// changedRows is the part of a Status that differs from the last one printed.
type changedRows struct{ *Status }

func (c changedRows) layOut(p *page) { c.layOutWorkloads(p) }

// watch prints the status, and then the workloads whose state changes, until it is interrupted.
// It polls, since a state also depends on sources, namespaces and the time.
func (q *query) watch(cmd *cobra.Command, in *inspector, s selection, wanted []State, last *Status) error {
	ctx := cmd.Context()
	err := q.print(cmd, last)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(watchInterval):
		}
		in.forget()
		in.forgetKinds()
		var next *Status
		if next, err = in.Status(ctx, s, wanted); err != nil {
			break
		}
		shown := map[Name]string{}
		for _, w := range last.Workloads {
			shown[w.Name] = w.summary("")
		}
		changed := *next
		changed.Workloads = slices.DeleteFunc(
			slices.Clone(next.Workloads),
			func(w Workload) bool { return shown[w.Name] == w.summary("") },
		)
		last = next
		if len(changed.Workloads) > 0 {
			err = q.print(cmd, changedRows{&changed})
		}
	}
	if ctx.Err() != nil {
		return nil //nolint:nilerr // An interrupt is how a watch ends.
	}
	return err
}
