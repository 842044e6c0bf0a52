package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
)

func ruleName(rule api.Rule) Name { return Name{rule.Namespace, rule.Kind, rule.Name} }

// namespaceRules has those that the caller may read.
func (in *inspector) namespaceRules(ctx context.Context, names ...string) (rules []api.Rule) {
	for _, name := range slices.Compact(names) {
		if name == "" {
			continue
		}
		if meta := in.namespace(ctx, name); meta != nil {
			rules = append(rules, api.NamespaceRule(meta))
		}
	}
	return rules
}

// holdsOf lists the holds in force, in the order of the rules.
func (in *inspector) holdsOf(rules []api.Rule) (holds []Hold) {
	for _, rule := range (gate.Input{Now: in.now, Rules: rules}).Holds() {
		everywhere := rule.Kind == api.NamespaceKind &&
			slices.ContainsFunc(in.installations, func(i *installation) bool { return i.OwnNamespace == rule.Name })
		if hold := (Hold{ruleName(rule), rule.Hold.Reason, rule.Hold.Until, everywhere}); !slices.Contains(holds, hold) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// describe says what the hold keeps back, for how long, and why.
func (h Hold) describe() string {
	what := "its rollouts"
	switch {
	case h.Everywhere:
		what = "every rollout of that installation"
	case h.Kind == api.NamespaceKind:
		what = "every rollout in it"
	case h.ref().Name != "":
		what = "its changes from all its dependents"
	}
	return "holds " + what + (&api.Hold{Reason: h.Reason, Until: h.Until}).Terms()
}

// addDelay finds where a hold or a window is set, which the record does not say.
func (in *inspector) addDelay(ctx context.Context, d *description) {
	own, wider := d.view.Rules(), in.namespaceRules(ctx, d.Namespace, d.settings.OwnNamespace)
	var sources []api.Rule
	for _, s := range d.states {
		sources = append(sources, s.Rule(d.Namespace))
	}
	d.rules, d.Holds = slices.Concat(own, wider), in.holdsOf(slices.Concat(own, sources, wider))

	changed := gate.Changed(d.states, d.stored.DueFor, d.Namespace)
	input := gate.Input{
		Now:         in.now,
		Rules:       slices.Concat(own, gate.RulesOf(changed, d.Namespace), wider),
		Record:      d.stored,
		MinInterval: d.settings.MinInterval,
	}
	d.wait = gate.Check(input)
	if rule := input.Window(); rule != nil {
		d.Window = windowOf(rule.Policy, in.now)
	}
	if d.Due != nil {
		d.addWait()
	}
	// The narrowest remedy comes first: starting this one rollout, and then lifting each hold from the nearest on.
	for _, hold := range d.Holds {
		d.trouble("Held", hold.from(d.Namespace)+" "+hold.describe(), plugin("release", hold.Name))
	}
	for _, rule := range wider {
		for _, complaint := range append(rule.Complaints(), rule.Stray...) {
			d.trouble(string(advice.InvalidSetting), rule.From("")+": "+complaint, kubectl(ruleName(rule), "edit"))
		}
	}
}

func (d *description) addWait() {
	// The time that flapping ends depends on a setting, and so is not guessed at.
	if d.Due.Waits == d.wait.Reason && (d.wait.Reason != api.WaitFlapping || d.standing.installation != nil) {
		d.Due.Until = d.wait.Until.UTC()
	}
	switch d.Due.Waits {
	case api.WaitBlocked:
	case api.WaitHalted:
		culprit, command := "another dependent", shell("kubectl", "restamp", "status", "--by-source", "-n", d.Namespace)
		if by := d.Due.HaltedBy; by != nil {
			culprit, command = by.from(d.Namespace), kubectl(*by, "describe")
		}
		d.trouble("RolloutHalted", culprit+" failed on this config, or was rolled back: mend the source, "+
			"or the one that failed", command)
	case api.WaitJob:
		d.trouble("RolloutWaiting", d.describeDue(), kubectl(d.Name, "describe"))
	default:
		d.trouble(
			"RolloutWaiting",
			d.describeDue()+". This restarts its pods now, and lifts nothing else:",
			plugin("roll", d.Name),
		)
	}
}

// windowOf is nil if the window cannot be read.
func windowOf(policy api.Policy, now time.Time) *Window {
	switch w, complaint := policy.ParsedWindow(); {
	case complaint != "":
		return nil
	case w.Open(now):
		return &Window{Times: w.String()}
	default:
		return &Window{Times: w.String(), Opens: w.Next(now).UTC()}
	}
}

func (d *description) describeDue() string {
	wait := gate.Wait{Reason: d.Due.Waits, Until: d.Due.Until}
	if d.wait.Reason == wait.Reason {
		wait.Rule = d.wait.Rule
	}
	if by := cmp.Or(d.Due.HaltedBy, d.Due.After); by != nil {
		wait.By = by.from(d.Namespace)
	}
	return describeWait(wait, d.Name) + "; " + cmp.Or(joinNames(d.Due.For, d.Namespace), "its config") + " changed"
}

func describeWait(wait gate.Wait, of Name) string {
	return wait.Summary(of.Namespace, of.from(of.Namespace))
}
