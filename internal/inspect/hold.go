package inspect

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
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
		what = "each rollout for its changes that has yet to start"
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

// IsRollingFor reports whether restamp has started a rollout that has yet to complete.
// If there are sources, it must be for one of them.
func IsRollingFor(s Standing, sources []api.Ref, now time.Time) bool {
	last := s.Record().LastRollout()
	if last.At.IsZero() || last.Result == api.ResultComplete || last.Result == api.ResultUndone {
		return false
	}
	phase := rollout.Phase(s.View, now)
	unfinished := phase == workload.Rolling || phase == workload.Failed || !s.Object.Observed()
	return unfinished && (len(sources) == 0 || len(causesAmong(last.For, sources, s.View.Namespace)) > 0)
}

// causesAmong returns those of a record's causes that name one of the sources.
func causesAmong(causes []string, sources []api.Ref, home string) []string {
	return slices.DeleteFunc(slices.Clone(causes), func(cause string) bool {
		return !slices.ContainsFunc(sources, func(ref api.Ref) bool { return ref.From(home) == cause })
	})
}

// HoldWillBeErased is empty unless the object's producer rewrites its metadata.
func HoldWillBeErased(object *metav1.ObjectMeta) string {
	if object.Labels["secrets-store.csi.k8s.io/managed"] != "true" {
		return ""
	}
	return "the Secrets Store CSI driver may erase this hold as it rewrites the Secret: " +
		"put " + api.HoldAnnotation + " in the SecretProviderClass's secretObjects, or hold the workloads"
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
