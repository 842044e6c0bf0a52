package inspect

import (
	"cmp"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
)

// A delay is what keeps a workload's rollout from starting, or would keep one.
type delay struct {
	// due is nil unless the record has a rollout that waits. summary then says why it does, and for which sources.
	due     *DueRollout
	summary string

	wait     gate.Wait
	holds    []Hold
	window   *Window
	troubles []Trouble
	// rules bear on a rollout whichever source changes.
	rules []setting.Rule
}

// delayOf asks the gates, since the record does not say where a hold or a window is set, or when it ends.
func delayOf(f Facts, sources assessments) delay {
	home := f.View.Namespace
	own := f.View.Rules()
	ofSources := gate.RulesOf(sources.states, home)
	ofChangedSources := gate.RulesOf(gate.Changed(sources.states, f.Record().DueFor, home), home)
	ofNamespaces := namespaceRules(f.Namespace, f.OwnNamespace)

	input := gate.Input{Now: f.Now, Rules: slices.Concat(own, ofChangedSources, ofNamespaces), Record: f.Record()}
	if f.Installation != nil {
		input.MinInterval = f.Installation.MinInterval
	}
	d := delay{
		due:    dueRollout(f.Record(), sources, home),
		wait:   gate.Check(input),
		holds:  HoldsOf(slices.Concat(own, ofSources, ofNamespaces), f.Now, f.Installation),
		window: windowOf(input.Window(), f.Now),
		rules:  slices.Concat(own, ofNamespaces),
	}

	// The narrowest remedy comes first: starting this one rollout, and then lifting each hold from the nearest on.
	if d.due != nil {
		recorded := recordedWait(d.due, d.wait, home)
		d.due.Until = recorded.Until
		d.summary = summarise(recorded, f.Name()) + "; " + cmp.Or(JoinNames(d.due.For, home), "its config") + " changed"
		d.troubles = waitTroubles(f.Name(), d.due, d.summary)
	}
	for _, hold := range d.holds {
		message := hold.From(home) + " " + hold.Effect()
		d.troubles = append(d.troubles, Trouble{reasonHeld, message, Restamp(hold.Name, "release")})
	}
	for _, rule := range ofNamespaces {
		d.troubles = append(d.troubles, invalidSettings(ruleName(rule), namespaceComplaints(rule))...)
	}
	return d
}

// dueRollout is nil if the record has none.
func dueRollout(record *api.Record, sources assessments, home string) *DueRollout {
	if record.Due.IsZero() && record.Waits == "" {
		return nil
	}
	due := &DueRollout{Since: record.Due, Waits: record.Waits, For: parseSources(record.DueFor, home)}
	if len(due.For) == 0 {
		due.For = parseSources(distinct(sources.written), home)
	}
	// The record has one field for both.
	if record.Waits == api.WaitOrder {
		due.After = parseWorkload(record.HaltedBy, home)
	} else {
		due.HaltedBy = parseWorkload(record.HaltedBy, home)
	}
	return due
}

// recordedWait is the wait that the record names. The gates add its rule and its end, if they give the same reason.
func recordedWait(due *DueRollout, byGates gate.Wait, home string) gate.Wait {
	wait := gate.Wait{Reason: due.Waits}
	if byGates.Reason == due.Waits {
		wait.Rule = byGates.Rule
		wait.Until = byGates.Until.UTC()
	}
	if other := cmp.Or(due.HaltedBy, due.After); other != nil {
		wait.By = other.From(home)
	}
	return wait
}

func summarise(wait gate.Wait, of Name) string { return wait.Summary(of.Namespace, of.Local()) }

func waitTroubles(name Name, due *DueRollout, summary string) []Trouble {
	switch due.Waits {
	case api.WaitBlocked:
		// The missing source has a trouble of its own.
		return nil
	case api.WaitHalted:
		return []Trouble{haltTrouble(due.HaltedBy, name.Namespace)}
	case api.WaitJob:
		return []Trouble{{reasonRolloutWaiting, summary, Kubectl(name, "describe")}}
	default:
		message := summary + ". This restarts its pods now, and lifts nothing else:"
		return []Trouble{{reasonRolloutWaiting, message, Restamp(name, "roll")}}
	}
}

// haltTrouble takes nil if the record does not name the dependent that has failed.
func haltTrouble(by *Name, home string) Trouble {
	const failed = " failed on this config, or was rolled back: mend the source, or the one that failed"
	if by == nil {
		status := Shell("kubectl", "restamp", "status", "--by-source", "-n", home)
		return Trouble{reasonRolloutHalted, "another dependent" + failed, status}
	}
	return Trouble{reasonRolloutHalted, by.From(home) + failed, Kubectl(*by, "describe")}
}

// windowOf is nil if there is no rule, or its window cannot be read.
func windowOf(rule *setting.Rule, now time.Time) *Window {
	if rule == nil {
		return nil
	}
	times, complaint := rule.ParsedWindow()
	switch {
	case complaint != "":
		return nil
	case times.Open(now):
		return &Window{Times: times.String()}
	default:
		return &Window{Times: times.String(), Opens: times.Next(now).UTC()}
	}
}
