package watcher

import (
	"slices"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// permit completes the circumstances and asks whether the rollout may start. If
// so, the workload counts as in flight from this moment: the question and the
// claim are under one lock, so that no two workers take the last place.
func (x *index) permit(t *tracked, view *workload.View, causes []string, c *decide.GateInput) (decide.Delay, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.workloads[view.ID] != t {
		return decide.Delay{}, errMovedOn
	}

	// A review asks again after further reads. Its earlier permission keeps its slot, but has put nothing in flight.
	abandoned := t.flight
	if abandoned != nil && abandoned.departing {
		t.flight = abandoned.before
	}
	last := t.flight
	c.InFlight = last != nil && last.phase != workload.Paused
	c.Failed = last != nil && last.phase == workload.Failed
	c.Idle, c.SlotFree = view.Progress.Phase.Idle(), x.slots.free(t)
	for _, use := range view.Uses {
		if n := x.sources[use.Ref]; n != nil && n.meta.MaxRollouts > 0 && n.admits(use.Ref, view) && slices.Contains(causes, use.From(view.Namespace)) {
			c.Loads = append(c.Loads, n.load(use.Ref, t))
		}
	}

	waited := t.delay.Wait != ""
	t.delay, t.policies = decide.MayRoll(*c), c.Policies
	switch t.delay.Wait {
	case "":
		if t.attempted.IsZero() {
			t.attempted = c.Now
		}
		t.flight = &flight{started: c.Now, causes: causes, phase: workload.Rolling, departing: true, before: last}
		if c.InFlight {
			t.flight.causes = slices.Compact(slices.Sorted(slices.Values(slices.Concat(causes, last.causes))))
		}
		if c.Idle {
			t.flight.phase = workload.Paused
		}
		x.slots.set(t, claimOf(t.flight, c.Now))
		return t.delay, nil
	case api.WaitSlot:
		x.slots.set(t, queued)
	default:
		x.slots.set(t, claimOf(last, c.Now))
	}
	if abandoned != last {
		x.wakeSiblings(t, abandoned)
	} else if c.Failed && !waited {
		// It cannot try the new content yet, so it keeps no place for that.
		x.wakeSiblings(t, last)
	}
	return t.delay, nil
}

// admits reports whether the workload is a dependent that the source has agreed to.
// No other may learn of its limit, or take up its places.
func (n *node) admits(ref api.Ref, view *workload.View) bool {
	return ref.Namespace == view.Namespace || n.meta.Allows(view.Namespace)
}

// load sums up the flights that a source has caused, as the asker sees them.
func (n *node) load(ref api.Ref, asker *tracked) decide.Load {
	load := decide.Load{Source: ref, Limit: n.meta.MaxRollouts}
	for t := range n.dependents {
		switch f := t.flight; {
		case !f.isFor(ref, t.view.Namespace) || f.phase == workload.Paused || !n.admits(ref, t.view):
		case t == asker:
			load.Own = true
		case f.phase == workload.Rolling:
			load.Busy++
		case !n.movedOn(ref, t.view):
			load.Busy++
			load.Failed = true
		case t.delay.Wait == "":
			// It failed on older content, and keeps its place to try the new.
			load.Busy++
		}
	}
	return load
}

// movedOn reports whether the source is known to have other content than the workload's record.
func (n *node) movedOn(ref api.Ref, view *workload.View) bool {
	stored, _ := api.ParseRecord(view.Record)
	return n.last != nil && slices.ContainsFunc(view.Uses, func(use source.Use) bool {
		if use.Ref != ref || !n.last.Covers(use.Selection) {
			return false
		}
		entry, _ := stored.Find(use.Entry(view.Namespace))
		now, err := n.last.State(use, view.Namespace)
		return err == nil && !entry.SameContent(api.Entry{Digest: now.Content.Digest, Version: now.Meta.Version})
	})
}
