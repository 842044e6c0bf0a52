package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// Status describes the selected workloads that are in one of the states, or in any if none is given.
func (in *inspector) Status(ctx context.Context, s selection, states []State) (*Status, error) {
	standings, err := in.find(ctx, s)
	if err != nil {
		return nil, err
	}

	workloads := make([]Workload, len(standings))
	var group errgroup.Group
	group.SetLimit(concurrency)
	for i, s := range standings {
		group.Go(func() error {
			workloads[i] = in.describe(ctx, s)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(workloads) == 0 && len(in.installations) == 0 {
		in.skipSettings()
	}
	slices.SortFunc(workloads, func(a, b Workload) int { return a.compare(b.Name) })
	status := &Status{Format: format, namespace: s.namespace}
	status.Holds, status.Warnings = in.surveyNamespaces(ctx, s.namespace)
	for _, w := range workloads {
		status.Holds = append(status.Holds, w.Holds...)
	}
	slices.SortFunc(status.Holds, func(a, b Hold) int { return a.compare(b.Name) })
	status.Holds, status.Unchecked = slices.Compact(status.Holds), in.skipped()
	status.Workloads = slices.DeleteFunc(
		workloads,
		func(w Workload) bool { return len(states) > 0 && !slices.Contains(states, w.State) },
	)
	return status, nil
}

// surveyNamespaces looks at one namespace, or at all, and at restamp's own, whether or not a workload is affected yet.
func (in *inspector) surveyNamespaces(ctx context.Context, namespace string) (holds []Hold, warnings []string) {
	var rules []api.Rule
	if namespace == "" {
		err := eachItem(
			ctx,
			in.metadata.Resource(api.Namespaces()).List,
			"",
			func(object *metav1.PartialObjectMetadata) error {
				rules = append(rules, api.NamespaceRule(&object.ObjectMeta))
				return nil
			},
		)
		if err != nil {
			in.skip("the holds on namespaces without a workload: %s", why(err))
		}
	}
	rules = append(rules, in.namespaceRules(ctx, namespace)...)
	for _, i := range in.installations {
		if namespace == "" || in.refusesNamespace(ctx, i, namespace) == "" {
			rules = append(rules, in.namespaceRules(ctx, i.OwnNamespace)...)
		}
	}
	for _, rule := range rules {
		for _, complaint := range append(rule.Complaints(), rule.Stray...) {
			warnings = append(warnings, rule.From("")+": "+complaint)
		}
	}
	return in.holdsOf(rules), api.Union(warnings, nil)
}

// Explain describes one workload, whether or not it has opted in.
func (in *inspector) Explain(ctx context.Context, t target) (*Explanation, error) {
	o, err := in.get(ctx, t)
	if err != nil {
		return nil, err
	}
	s := in.standingOf(ctx, o)
	w := in.describe(ctx, s)
	in.skipIgnored(s.installation)
	return &Explanation{Format: format, Workload: w, Unchecked: in.skipped()}, ctx.Err()
}

// BySource groups the workloads under their sources.
func (s *Status) BySource() *Dependencies {
	byName := map[Name]Dependency{}
	for _, w := range s.Workloads {
		for _, source := range w.Sources {
			d := byName[source.Name]
			// A missing key or consent is one dependent's matter, and not the source's.
			presence := source.Presence
			if presence == decide.Incomplete || presence == decide.Withheld {
				presence = decide.Present
			}
			d.Name = source.Name
			if d.Presence == "" || d.Presence == decide.PresenceUnknown {
				d.Presence = presence
			}
			if last := len(d.Dependents) - 1; last < 0 || d.Dependents[last].Name != w.Name {
				d.Dependents = append(d.Dependents, Dependent{Name: w.Name, State: w.State, Trigger: source.Trigger})
			} else if source.Trigger == decide.Watched {
				d.Dependents[last].Trigger = decide.Watched
			}
			byName[source.Name] = d
		}
	}
	sources := slices.SortedFunc(maps.Values(byName), func(a, b Dependency) int { return a.compare(b.Name) })
	return &Dependencies{Format: format, Sources: nonNil(sources), Unchecked: s.Unchecked, namespace: s.namespace}
}

func (n Name) compare(other Name) int {
	return cmp.Or(
		cmp.Compare(n.Namespace, other.Namespace),
		cmp.Compare(n.Kind, other.Kind),
		cmp.Compare(n.Name, other.Name),
	)
}

// from spells the name as seen from a namespace.
func (n Name) from(home string) string {
	if n.Namespace == home || n.Namespace == "" {
		return n.Kind + "/" + n.Name
	}
	return n.Namespace + "/" + n.Kind + "/" + n.Name
}

func nameOf(o *workload.Object) Name {
	return Name{Namespace: o.Metadata.Namespace, Kind: o.Kind.String(), Name: o.Metadata.Name}
}
