package watcher

import (
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// A tracked workload is one that has opted in.
type tracked struct {
	// These are guarded by the index's lock.
	view *workload.View
	area *area
	// delivered is its latest event, recordSeen the first with the present
	// record, and poked the latest that called for a review.
	delivered, recordSeen, poked tick
	missing, unwatched           int
	// due and waits are the record's.
	due   time.Time
	waits api.Wait
	// delay is what kept its rollout at the last review, under these policies.
	delay    decide.Delay
	policies []api.Policy
	flight   *flight
	// attempted is when it was first permitted a rollout that its view has yet to show.
	attempted time.Time
	claim     claim
	heldSince time.Time
	reminder  *time.Timer
	matches   *matches

	// The queue gives a workload to one worker at a time, which then owns this.
	memo memo
}

// remind has the workload reviewed after that long, or not if zero. The queue's own
// delays cannot be called off, and would outlive a deleted workload by up to an hour.
func (x *index) remind(id workload.ID, after time.Duration) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if t := x.workloads[id]; t != nil {
		if t.forgetReminder(); after > 0 {
			t.reminder = time.AfterFunc(after, func() { x.enqueue(id) })
		}
	}
}

func (t *tracked) forgetReminder() {
	if t.reminder != nil {
		t.reminder.Stop()
		t.reminder = nil
	}
}

func (x *index) lastPoke(t *tracked) tick {
	x.mu.Lock()
	defer x.mu.Unlock()
	return t.poked
}

// setDelay notes what keeps a rollout, for whatever ends that wait to find.
func (x *index) setDelay(t *tracked, delay decide.Delay, policies []api.Policy) {
	x.mu.Lock()
	defer x.mu.Unlock()
	t.delay, t.policies = delay, policies
}

// conclude notes what a review found: any delay, and how many sources are missing and unwatched.
func (x *index) conclude(t *tracked, delay decide.Delay, missing, unwatched int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.workloads[t.view.ID] == t {
		x.count(t, missing, unwatched)
	}
	if delay.Wait == "" {
		t.delay, t.policies = delay, nil
	}
}

func (x *index) count(t *tracked, missing, unwatched int) {
	x.metrics.MissingSources.Add(float64(missing - t.missing))
	x.metrics.UnwatchedSources.Add(float64(unwatched - t.unwatched))
	t.missing, t.unwatched = missing, unwatched
}
