package doctor

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/cli/cluster"
	"github.com/restamp/restamp/internal/inspect"
)

// checkOverlap calls it a fault if two installations share a workload, and warns if they could.
func (s *survey) checkOverlap(
	ctx context.Context, reader *cluster.Reader, installations []*inspect.Installation,
) []inspect.Check {
	var checks []inspect.Check
	for _, rivals := range slices.Sorted(maps.Keys(s.contested)) {
		shared := inspect.JoinNames(s.contested[rivals], s.namespace)
		checks = append(checks, inspect.Fault.Checkf("%s each roll %s: narrow the scope of one", rivals, shared))
	}
	for n, first := range installations {
		for _, second := range installations[n+1:] {
			if s.contested[inspect.JoinInstallations(first, second)] == nil {
				checks = append(checks, examiner{first, reader}.checkScopeAgainst(ctx, second)...)
			}
		}
	}
	switch {
	case len(checks) > 0:
		return checks
	case !reader.Installations.Complete:
		return []inspect.Check{inspect.Unchecked.Checkf("you cannot read every installation")}
	default:
		return []inspect.Check{inspect.OK.Checkf("no two installations share a workload")}
	}
}

// checkScopeAgainst has no check if the two can share no workload.
func (e examiner) checkScopeAgainst(ctx context.Context, other *inspect.Installation) []inspect.Check {
	if disjoint(e.Scope.WorkloadSelector, other.Scope.WorkloadSelector) {
		return nil
	}
	rivals := inspect.JoinInstallations(e.Installation, other)
	namespaces, err := e.namespaces(ctx)
	if err != nil {
		return []inspect.Check{inspect.Unchecked.Checkf("listing the namespaces of %s: %s", rivals, cluster.Why(err))}
	}
	var shared []string
	for _, namespace := range namespaces {
		if e.reader.Serves(ctx, other, namespace) {
			shared = append(shared, namespace)
		}
	}
	if len(shared) == 0 {
		return nil
	}
	const message = "%s could both roll a workload in %s: narrow the scope of one"
	return []inspect.Check{inspect.Warning.Checkf(message, rivals, advice.Names(shared))}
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
