package decide

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A decision to roll ends in one of three ways: it starts, it waits, or a dry run reports it.

// Started notes the rollout in the record, where a new leader finds it. One that
// takes over from a rollout in flight answers for that one's sources too.
func (d Decision) Started(c GateInput) Decision {
	next, causes := *d.Record, d.Causes
	if c.InFlight && c.Last != nil {
		causes = union(causes, c.Last.For)
	}
	next.Rollout = &api.Rollout{At: Instant(c.Now), For: causes, Streak: nextStreak(c.Last, c.MinInterval, c.Now)}
	d.Record = &next
	return d
}

// Postponed marks the rollout as due, so that it outlasts a restart or a revert.
func (d Decision) Postponed(wait api.Wait, now time.Time) Decision {
	next := *d.standing
	next.Waits, next.DueFor = wait, d.Causes
	if next.Due.IsZero() {
		next.Due = Instant(now)
	}
	return d.instead(&next)
}

// DryRun notes which change a dry run has reported. It marks nothing as due
// that the digests can tell, so that ending the dry run rolls only what is stale.
func (d Decision) DryRun(now time.Time) Decision {
	next := *d.standing
	if d.Reason == MissedAdmission && next.Due.IsZero() {
		next.Due, next.DueFor = Instant(now), d.Causes
	}
	next.Waits, next.Reported = api.WaitDryRun, d.Change()
	return d.instead(&next)
}

// Change fingerprints the content that calls for the rollout. It is empty if the digests show none.
func (d Decision) Change() string {
	if d.Reason != Changed && d.Reason != Vanished {
		return ""
	}
	sum := sha256.New()
	for _, trigger := range d.Triggers {
		sum.Write([]byte(trigger.Use.String() + "=" + string(trigger.Content.Digest) + ","))
	}
	return hex.EncodeToString(sum.Sum(nil)[:6])
}

// instead writes next in place of the rollout, unless the stored record says as much.
func (d Decision) instead(next *api.Record) Decision {
	outcome := Record
	if reason := d.upkeep(next); reason == Current || reason == VersionsMoved {
		outcome = Keep
	}
	d.Outcome, d.Reason, d.Unread, d.Hash, d.Record = outcome, Reason(next.Waits), nil, d.storedHash, next
	return d
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// Instant is a time as the record keeps it.
func Instant(t time.Time) time.Time { return t.UTC().Truncate(time.Millisecond) }
