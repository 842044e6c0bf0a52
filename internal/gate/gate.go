// Package gate has the reasons for which a rollout waits. Each is a pure function of one Input.
// The limits are not here, since they depend on other workloads' rollouts: the watcher's scheduler keeps those.
package gate

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
)

// A Gate says why a rollout may not start yet. The zero Wait lets it.
type Gate func(Input) Wait

// An Input is what the gates go by.
type Input struct {
	Now time.Time
	// Rules go from the nearest to the farthest: the workload's, its changed sources', its namespace's, restamp's.
	Rules []setting.Rule
	// Record is the workload's, or nil.
	Record *api.Record
	// Changed are the sources that call for the rollout.
	Changed []source.State
	// Drops are known only to the watcher.
	Drops Drops

	MinInterval time.Duration
	DryRun      bool
}

// Check asks the gates that apply to every workload.
func Check(in Input) Wait { return First(in, []Gate{hold, window, overwritten, flapping, dryRun}) }

// First asks the gates in order, and returns the first wait.
func First(in Input, gates []Gate) Wait {
	for _, gate := range gates {
		if wait := gate(in); wait.Reason != "" {
			return wait
		}
	}
	return Wait{}
}

// Changed picks the sources that the causes name, for a workload in home.
func Changed(sources []source.State, causes []string, home string) []source.State {
	return slices.DeleteFunc(slices.Clone(sources), func(s source.State) bool {
		return !slices.Contains(causes, s.Use.From(home))
	})
}

// RulesOf lists the holds of sources. Only a source that has changed delays a rollout with its hold.
func RulesOf(sources []source.State, home string) (rules []setting.Rule) {
	for _, s := range sources {
		rules = append(rules, s.Rule(home))
	}
	return rules
}

// Holds lists the rules whose hold is in force, the nearest first.
func (in Input) Holds() []setting.Rule {
	return slices.DeleteFunc(slices.Clone(in.Rules), func(r setting.Rule) bool { return !r.Hold.InForce(in.Now) })
}

// Window returns the nearest rule that has one, or nil.
func (in Input) Window() *setting.Rule {
	if i := slices.IndexFunc(in.Rules, func(r setting.Rule) bool { return r.Window != "" }); i >= 0 {
		return &in.Rules[i]
	}
	return nil
}

// NextStreak is the count of rollouts in quick succession, with one that starts now.
func (in Input) NextStreak() int { return in.streak().Add(in.MinInterval, in.Now).Count }

func (in Input) streak() Streak {
	last := in.Record.LastRollout()
	return Streak{Last: last.At, Count: last.Streak}
}

// hold gives the one that lasts longest. Of several with the same end, it gives the farthest.
func hold(in Input) (longest Wait) {
	for _, rule := range slices.Backward(in.Holds()) {
		until := rule.Hold.Until
		endsLater := !longest.Until.IsZero() && (until.IsZero() || until.After(longest.Until))
		if longest.Rule == nil || endsLater {
			longest = Wait{Reason: api.WaitHold, Until: until, Rule: &rule, Complaint: rule.Hold.Complaint}
		}
	}
	return longest
}

func window(in Input) Wait {
	rule := in.Window()
	if rule == nil {
		return Wait{}
	}
	times, complaint := rule.ParsedWindow()
	switch {
	case complaint != "":
		return Wait{Reason: api.WaitWindow, Rule: rule, Complaint: complaint}
	case !times.Open(in.Now):
		return Wait{Reason: api.WaitWindow, Rule: rule, Until: times.Next(in.Now)}
	}
	return Wait{}
}

func flapping(in Input) Wait {
	if until := in.streak().Next(in.MinInterval); in.Now.Before(until) {
		return Wait{Reason: api.WaitFlapping, Until: until}
	}
	return Wait{}
}

func dryRun(in Input) Wait {
	if in.DryRun {
		return Wait{Reason: api.WaitDryRun}
	}
	return Wait{}
}
