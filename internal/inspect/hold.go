package inspect

import (
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
)

// A Hold is in force on the named object.
type Hold struct {
	Name
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Everywhere is whether the object is restamp's own namespace.
	Everywhere bool `json:"everywhere,omitempty"`
}

// Effect says what the hold keeps back, for how long, and why. It follows the name of the object in a sentence.
func (h Hold) Effect() string {
	what := "its rollouts"
	switch {
	case h.Everywhere:
		what = "every rollout of that installation"
	case h.Kind == setting.NamespaceKind:
		what = "every rollout in it"
	case h.Ref() != api.Ref{}:
		what = "its changes from all its dependents"
	}
	terms := setting.Hold{Reason: h.Reason, Until: h.Until}
	return "holds " + what + terms.Terms()
}

// HoldsOf lists the holds that are in force, in the order of the rules.
// A hold on the own namespace of one of the installations applies everywhere.
func HoldsOf(rules []setting.Rule, now time.Time, installations ...*Installation) []Hold {
	var holds []Hold
	for _, rule := range (gate.Input{Now: now, Rules: rules}).Holds() {
		livesThere := func(i *Installation) bool { return i != nil && i.OwnNamespace == rule.Name }
		hold := Hold{
			Name:       ruleName(rule),
			Reason:     rule.Hold.Reason,
			Until:      rule.Hold.Until,
			Everywhere: rule.Kind == setting.NamespaceKind && slices.ContainsFunc(installations, livesThere),
		}
		if !slices.Contains(holds, hold) {
			holds = append(holds, hold)
		}
	}
	return holds
}

// namespaceRules are those of the namespaces that have been read.
func namespaceRules(namespaces ...Namespace) []setting.Rule {
	var rules []setting.Rule
	for _, namespace := range namespaces {
		if namespace.Meta != nil {
			rules = append(rules, setting.NamespaceRule(namespace.Meta))
		}
	}
	return rules
}

// namespaceComplaints are about the restamp.io keys of a namespace. Each starts with its name.
func namespaceComplaints(rule setting.Rule) []string {
	var complaints []string
	for _, complaint := range slices.Concat(rule.Complaints(), rule.Stray) {
		complaints = append(complaints, rule.From("")+": "+complaint)
	}
	return complaints
}
