package cli

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
)

// checkOverlap calls it a fault if two installations share a workload, and warns if they could.
func (in *inspector) checkOverlap(ctx context.Context, installations []*installation, c *survey) []Check {
	var checks []Check
	for _, rivals := range slices.Sorted(maps.Keys(c.contested)) {
		checks = append(
			checks,
			fault("%s each roll %s: narrow the scope of one", rivals, joinNames(c.contested[rivals], c.namespace)),
		)
	}
	for n, a := range installations {
		for _, b := range installations[n+1:] {
			rivals := joinInstallations([]*installation{a, b})
			if c.contested[rivals] != nil || disjoint(a.Scope.WorkloadSelector, b.Scope.WorkloadSelector) {
				continue
			}
			if shared, err := in.sharedNamespaces(ctx, a, b); err != nil {
				checks = append(checks, unchecked("listing the namespaces of %s: %s", rivals, why(err)))
			} else if len(shared) > 0 {
				checks = append(checks, warning("%s could both roll a workload in %s: "+
					"narrow the scope of one", rivals, advice.Names(shared)))
			}
		}
	}
	switch {
	case len(checks) > 0:
		return checks
	case !in.seesAll:
		return []Check{unchecked("you cannot read every installation")}
	default:
		return []Check{ok("no two installations share a workload")}
	}
}

func (in *inspector) sharedNamespaces(ctx context.Context, a, b *installation) (names []string, err error) {
	names = slices.Clone(a.Scope.Namespaces)
	if len(names) == 0 {
		names, err = in.namespacesMatching(ctx, a)
	}
	return slices.DeleteFunc(names, func(name string) bool { return in.refusesNamespace(ctx, b, name) != "" }), err
}

// disjoint reports whether no set of labels matches both selectors.
func disjoint(a, b labels.Selector) bool {
	ofA, _ := a.Requirements()
	ofB, _ := b.Requirements()
	byKey := map[string]labels.Requirements{}
	for _, r := range slices.Concat(ofA, ofB) {
		byKey[r.Key()] = append(byKey[r.Key()], r)
	}
	for key, requirements := range byKey {
		// A label is absent, has a value that a selector names, or has some other value.
		cases := []labels.Set{{}, {key: "?"}}
		for _, r := range requirements {
			for _, value := range r.ValuesUnsorted() {
				cases = append(cases, labels.Set{key: value})
			}
		}
		all := labels.NewSelector().Add(requirements...)
		if !slices.ContainsFunc(cases, func(set labels.Set) bool { return all.Matches(set) }) {
			return true
		}
	}
	return false
}
