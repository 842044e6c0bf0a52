package gate

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

const (
	// settleCap bounds the wait, in settle times, so that constant change cannot put a rollout off for ever.
	settleCap = 10
	// recreateGrace is how long an optional source may be gone before that counts.
	recreateGrace = 30 * time.Second
	// recordGrace is how much longer than the settle time a change may take before the record notes it.
	recordGrace = 5 * time.Second
)

// A Change is what calls for a rollout.
type Change struct {
	// Fingerprint tells a further change from another look at the same one.
	Fingerprint string
	// Vanished is whether an optional source has gone, and so may be about to be created again.
	Vanished bool
	Sources  []source.State
}

// Timing is how long a workload's changes settle.
type Timing struct {
	// Settle starts again with each change, and Pause counts from the first.
	Settle, Pause time.Duration
	// Leading is since when this replica has seen the changes.
	Leading time.Time
}

// Unrecorded is the longest that a change settles with no sign of it in the record.
// An ordinary one thus takes no write of its own, and a leader that crashes loses no more than this.
func (t Timing) Unrecorded() time.Duration { return t.Settle + recordGrace }

// Settling is the wait for a workload's config to stop changing. It is the one gate that remembers.
// The zero value has seen no change.
type Settling struct {
	first, last time.Time
	// unseen is how long the change had stood when this leader first saw it.
	unseen      time.Duration
	fingerprint string
	// capped is whether the changes have outlasted settleCap.
	capped bool
	// waited is whether the rollout has since met another wait, so that a further change starts afresh.
	waited bool
}

// Since is when the first change was seen.
func (s *Settling) Since() time.Time { return s.first }

// Ended reports whether the change has settled, and waits for something else.
func (s *Settling) Ended() bool { return s.waited }

// Check takes in the change as it is now.
func (s *Settling) Check(change Change, timing Timing, now time.Time) Wait {
	further := change.Fingerprint != s.fingerprint
	switch {
	case s.first.IsZero(), further && s.waited:
		*s = Settling{first: now, last: now, fingerprint: change.Fingerprint, unseen: timing.unseen(change, now)}
	case further:
		s.last, s.fingerprint = now, change.Fingerprint
	}

	settle := timing.Settle
	if change.Vanished {
		settle = max(settle, recreateGrace)
	}
	untilQuiet := settle - now.Sub(s.last)
	untilCap := settleCap*settle - now.Sub(s.first)
	untilPauseEnds := timing.Pause - s.unseen - now.Sub(s.first)
	s.capped = s.capped || untilCap <= 0 && untilQuiet > 0
	if left := max(min(untilQuiet, untilCap), untilPauseEnds); left > 0 {
		return Wait{Reason: api.WaitSettling, Until: now.Add(left)}
	}
	return Wait{}
}

// Met notes what the settled change waits for next.
// Settling gives up a place in a queue, so config that never stops changing does not settle again for one.
func (s *Settling) Met(wait Wait) {
	s.waited = wait.Reason != "" && (!s.capped || !wait.isQueue())
}

// unseen is the part of the pause that passed before this replica began to lead.
// A source's time can be that of an earlier write, so an old leader goes by what it has seen itself.
func (t Timing) unseen(change Change, now time.Time) (longest time.Duration) {
	if now.Sub(t.Leading) >= t.Pause {
		return 0
	}
	for _, s := range change.Sources {
		// The time counts whole seconds.
		written := s.Meta.Written.Add(time.Second)
		if !s.Meta.Written.IsZero() && written.Before(t.Leading) {
			longest = max(longest, now.Sub(written))
		}
	}
	return longest
}
