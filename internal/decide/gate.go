package decide

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
)

// A GateInput is what the timing of a rollout depends on, apart from other workloads' rollouts.
type GateInput struct {
	Now time.Time
	// Policies go from the nearest to the farthest: the workload's, its namespace's, restamp's.
	Policies []api.Policy
	// Last is the workload's last rollout, or zero.
	Last        api.Rollout
	MinInterval time.Duration
}

func (in GateInput) streak() Streak { return Streak{in.Last.At, in.Last.Streak} }

// A Delay is why a rollout may not start. The zero value lets it.
type Delay struct {
	Wait api.Wait
	// Until is zero unless time alone ends the wait.
	Until time.Time
	// Policy indexes the one that holds it or has the window.
	Policy int
	// Complaint says what is unreadable about that policy, if anything.
	Complaint string
	// Source is the one whose limit applies, and HaltedBy the dependent that failed on it.
	Source   api.Ref
	HaltedBy string
}

// Gate applies holds, windows and the pause for flapping. A hold anywhere holds, and the nearest window counts.
func Gate(in GateInput) Delay {
	for i, policy := range slices.Backward(in.Policies) {
		if held, complaint := policy.Held(); held {
			return Delay{Wait: api.WaitHold, Policy: i, Complaint: complaint}
		}
	}
	if i := slices.IndexFunc(in.Policies, func(p api.Policy) bool { return p.Window != "" }); i >= 0 {
		switch w, complaint := in.Policies[i].ParsedWindow(); {
		case complaint != "":
			return Delay{Wait: api.WaitWindow, Policy: i, Complaint: complaint}
		case !w.Open(in.Now):
			return Delay{Wait: api.WaitWindow, Policy: i, Until: w.Next(in.Now)}
		}
	}
	if until := in.streak().Next(in.MinInterval); in.Now.Before(until) {
		return Delay{Wait: api.WaitFlapping, Until: until}
	}
	return Delay{}
}
