package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// Status describes the workloads that have opted in, or tried to. An empty namespace is all.
func (in *inspector) Status(ctx context.Context, namespace string) (*Status, error) {
	var standings []standing
	err := in.eachWorkload(ctx, namespace, func(o *workload.Object) {
		if s := in.standingOf(ctx, o); s.enrolment != workload.Out {
			standings = append(standings, s)
		}
	})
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
	return &Status{Format: format, Workloads: workloads, Unchecked: in.skipped()}, nil
}

// Explain describes one workload in the home namespace, whether or not it has opted in.
func (in *inspector) Explain(ctx context.Context, kindName, name string) (*Explanation, error) {
	kind, err := in.kindNamed(ctx, kindName)
	if err != nil {
		return nil, err
	}
	live, err := in.dynamic.Resource(kind.Resource()).Namespace(in.Home).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	o, err := decode(kind, live)
	if err != nil {
		return nil, err
	}
	w := in.describe(ctx, in.standingOf(ctx, o))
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
			if d.Name = source.Name; d.Presence == "" || d.Presence == decide.PresenceUnknown {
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
	return &Dependencies{Format: format, Sources: nonNil(sources), Unchecked: s.Unchecked}
}

func (n Name) compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Namespace, other.Namespace), cmp.Compare(n.Kind, other.Kind), cmp.Compare(n.Name, other.Name))
}

// from spells the name as seen from a namespace.
func (n Name) from(home string) string {
	if n.Namespace == home {
		return n.Kind + "/" + n.Name
	}
	return n.Namespace + "/" + n.Kind + "/" + n.Name
}

func nameOf(o *workload.Object) Name {
	return Name{Namespace: o.Metadata.Namespace, Kind: o.Kind.String(), Name: o.Metadata.Name}
}
