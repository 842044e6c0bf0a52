package decide

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A GateInput is what the timing of a rollout depends on, apart from other workloads' rollouts.
type GateInput struct {
	Now time.Time
	// Rules go from the nearest to the farthest: the workload's, its changed sources', its namespace's, restamp's.
	Rules []api.Rule
	// Last is the workload's last rollout, or zero.
	Last        api.Rollout
	MinInterval time.Duration
}

// SourceRules are those of the sources that call for a rollout. A source's hold
// keeps its own change from the pods, and so delays no rollout while it is unchanged.
func SourceRules(sources []source.State, causes []string, home string) (rules []api.Rule) {
	for _, s := range sources {
		if slices.Contains(causes, s.Use.From(home)) {
			rules = append(rules, s.Rule(home))
		}
	}
	return rules
}

func (in GateInput) streak() Streak { return Streak{in.Last.At, in.Last.Streak} }

// Holds lists the rules whose hold is in force, the nearest first.
func (in GateInput) Holds() []api.Rule {
	return slices.DeleteFunc(slices.Clone(in.Rules), func(r api.Rule) bool { return !r.Hold.InForce(in.Now) })
}

// Window returns the nearest rule that has one, or nil.
func (in GateInput) Window() *api.Rule {
	if i := slices.IndexFunc(in.Rules, func(r api.Rule) bool { return r.Window != "" }); i >= 0 {
		return &in.Rules[i]
	}
	return nil
}

// A Delay is why a rollout may not start. The zero value lets it.
type Delay struct {
	Wait api.Wait
	// Until is zero unless time alone ends the wait.
	Until time.Time
	// Rule is the one that holds it or has the window, and Complaint says what is unreadable about that.
	Rule      *api.Rule
	Complaint string
	// Source is the one whose limit applies. HaltedBy is the dependent that failed on it, or the workload that comes first.
	Source   api.Ref
	HaltedBy string
}

// Gate applies holds, windows and the pause for flapping. Of several holds, it gives the one that lasts longest.
func Gate(in GateInput) Delay {
	var held Delay
	for _, rule := range slices.Backward(in.Holds()) {
		if until := rule.Hold.Until; held.Rule == nil || !held.Until.IsZero() && (until.IsZero() || until.After(held.Until)) {
			held = Delay{Wait: api.WaitHold, Until: until, Rule: &rule, Complaint: rule.Hold.Complaint}
		}
	}
	if held.Rule != nil {
		return held
	}
	if rule := in.Window(); rule != nil {
		switch w, complaint := rule.ParsedWindow(); {
		case complaint != "":
			return Delay{Wait: api.WaitWindow, Rule: rule, Complaint: complaint}
		case !w.Open(in.Now):
			return Delay{Wait: api.WaitWindow, Rule: rule, Until: w.Next(in.Now)}
		}
	}
	if until := in.streak().Next(in.MinInterval); in.Now.Before(until) {
		return Delay{Wait: api.WaitFlapping, Until: until}
	}
	return Delay{}
}
