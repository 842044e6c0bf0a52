package wait

import (
	"context"
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/inspect"
)

// isStuck reports whether the workload needs someone to act, or cannot roll before the deadline.
func (o *Options) isStuck(ctx context.Context, d inspect.Description) bool {
	is := func(states ...inspect.State) bool { return slices.Contains(states, d.State) }
	switch {
	case is(inspect.Blocked, inspect.NotOptedIn, inspect.OutOfScope, inspect.Unknown):
		return true
	case d.Due != nil:
		return o.waitOutlastsDeadline(ctx, d)
	case d.SourceWritten:
		// The write may be the fix.
		return false
	default:
		return is(inspect.Failed, inspect.RolledBack, inspect.Stale)
	}
}

// waitOutlastsDeadline is for a rollout that is due.
func (o *Options) waitOutlastsDeadline(ctx context.Context, d inspect.Description) bool {
	due := d.Due
	switch {
	case due.Waits == api.WaitHold:
		// The record may not show yet that the hold is lifted.
		stillHeld := d.Wait.Reason == api.WaitHold
		return stillHeld && (due.Until.IsZero() || due.Until.After(o.deadline))
	case due.Waits == api.WaitHalted:
		return due.HaltedBy == nil || o.staysFailed(ctx, *due.HaltedBy)
	case due.After != nil && slices.Contains(d.After, *due.After):
		return o.keepsWaiting(ctx, *due.After, d)
	case due.Waits == api.WaitDryRun, due.Waits == api.WaitJob && d.Suspended:
		return true
	default:
		return due.Until.After(o.deadline)
	}
}

// staysFailed is for the dependent whose failure halts others.
func (o *Options) staysFailed(ctx context.Context, name inspect.Name) bool {
	failed, err := o.poller.describeOther(ctx, name)
	return err != nil || failed.Due == nil && o.isStuck(ctx, failed)
}

// keepsWaiting is for the workload whose rollout comes before the follower's.
func (o *Options) keepsWaiting(ctx context.Context, name inspect.Name, follower inspect.Description) bool {
	first, err := o.poller.describeOther(ctx, name)
	// Whatever comes first has fewer before it. Looks from different polls could otherwise form a cycle.
	if err != nil || len(first.After) >= len(follower.After) {
		return false
	}
	// The watcher waits for neither of these states.
	return first.State != inspect.Stale && first.State != inspect.Unknown && o.isStuck(ctx, first)
}
