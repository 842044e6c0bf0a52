package watcher

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/decide"
)

const (
	// settleCap bounds the wait, in settle times, so that constant change cannot put a rollout off for ever.
	settleCap = 10
	// recreateGrace is how long an optional source may be gone before that counts.
	recreateGrace = 30 * time.Second
)

// settling is the wait for a workload's config to stop changing.
type settling struct {
	first, last time.Time
	// before is how long the change had stood when this leader first saw it.
	before time.Duration
	// change tells a further change from another reconcile of the same one.
	change string
	// idle is whether the rollout has since met a hold, a window or the dry run, so that a further change starts afresh.
	idle bool
}

func (r *reconciler) settleTime() time.Duration { return ptr.Deref(r.workload.Settle, r.Settle) }

// remaining returns how much longer the rollout must wait. The pause counts from the first change,
// which may be from before this replica began to lead.
func (s *settling) remaining(d decide.Decision, settle, pause time.Duration, leading, now time.Time) time.Duration {
	switch change := d.Change(); {
	case s.first.IsZero(), s.idle && change != s.change:
		*s = settling{first: now, last: now, change: change}
		for _, trigger := range d.Triggers {
			// The time counts whole seconds. It can be that of an earlier write, so an old leader goes by what it has seen.
			if written := trigger.Meta.Written.Add(time.Second); written.Before(leading) && now.Sub(leading) < pause && !trigger.Meta.Written.IsZero() {
				s.before = max(s.before, now.Sub(written))
			}
		}
	case change != s.change:
		s.last, s.change = now, change
	}
	if d.Reason == decide.Vanished {
		settle = max(settle, recreateGrace)
	}
	sinceFirst := now.Sub(s.first)
	return max(min(settle-now.Sub(s.last), settleCap*settle-sinceFirst), pause-s.before-sinceFirst)
}
