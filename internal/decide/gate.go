package decide

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// GateInput are all that the timing of a rollout depends on.
type GateInput struct {
	Now time.Time
	// Policies go from the nearest to the farthest: the workload's, its namespace's, restamp's.
	Policies []api.Policy

	// Last is the workload's last rollout, if any.
	Last        *api.Rollout
	MinInterval time.Duration

	// Loads are those of the sources that call for the rollout and limit their dependents.
	Loads []Load
	// Idle is whether the rollout would replace no pod.
	Idle bool
	// Failed and InFlight are about the last rollout. The next may be its fix.
	Failed, InFlight bool
	SlotFree         bool
}

// A Load is how far a source's change has spread among its other dependents.
type Load struct {
	Source api.Ref
	Limit  int
	// Busy counts those that are rolling for it, or have failed to.
	Busy int
	// Failed is whether one has failed on its present content.
	Failed bool
	// Own is whether this workload is itself among the busy.
	Own bool
}

// A Delay is why a rollout may not start. The zero value lets it.
type Delay struct {
	Wait api.Wait
	// Until is zero unless time alone ends the wait.
	Until time.Time
	// Policy indexes the one that holds it or has the window.
	Policy int
	// Complaint says what is unreadable about that policy, if anything.
	Complaint string
	// Source is the one whose limit applies.
	Source api.Ref
}

// MayRoll says whether a rollout that is called for may start now.
func MayRoll(c GateInput) Delay {
	if delay := c.byPolicy(); delay.Wait != "" {
		return delay
	}
	if until := coolsOff(c.Last, c.MinInterval); c.Now.Before(until) {
		return Delay{Wait: api.WaitFlapping, Until: until}
	}
	for _, load := range c.Loads {
		switch {
		case load.Own, c.Failed:
		case load.Failed:
			return Delay{Wait: api.WaitHalted, Source: load.Source}
		case load.Busy >= load.Limit && !c.Idle:
			return Delay{Wait: api.WaitSourceLimit, Source: load.Source}
		}
	}
	if !c.SlotFree && !c.Idle && !c.InFlight {
		return Delay{Wait: api.WaitSlot}
	}
	return Delay{}
}

// byPolicy lets a hold anywhere hold, and the nearest window win.
func (c GateInput) byPolicy() Delay {
	for i, policy := range slices.Backward(c.Policies) {
		if held, complaint := policy.Held(); held {
			return Delay{Wait: api.WaitHold, Policy: i, Complaint: complaint}
		}
	}
	i := slices.IndexFunc(c.Policies, func(p api.Policy) bool { return p.Window != "" })
	if i < 0 {
		return Delay{}
	}
	switch w, complaint := c.Policies[i].ParsedWindow(); {
	case complaint != "":
		return Delay{Wait: api.WaitWindow, Policy: i, Complaint: complaint}
	case !w.Open(c.Now):
		return Delay{Wait: api.WaitWindow, Policy: i, Until: w.Next(c.Now)}
	default:
		return Delay{}
	}
}
