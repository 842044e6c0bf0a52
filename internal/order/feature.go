package order

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// Feature gives a gate to each workload that comes after others.
type Feature struct {
	Settings *config.Settings
	Client   kubernetes.Interface
}

// Examine implements feature.Feature.
func (f Feature) Examine(ctx context.Context, w *workload.View, cache feature.Cache) (feature.Findings, error) {
	if w.Enrolment != workload.In || len(w.After) == 0 {
		return feature.Findings{}, nil
	}
	found := map[workload.Sibling]*workload.View{}
	before, complaints, err := Before(w, func(name workload.Sibling) (view *workload.View, err error) {
		view, known := found[name]
		if !known {
			view, err = f.find(ctx, cache, name.In(w.Namespace, f.Settings.Kinds))
			found[name] = view
		}
		return view, err
	})
	findings := feature.Findings{Notices: advice.Complaints(complaints)}
	for _, first := range before {
		findings.Gates = append(findings.Gates, after(first))
	}
	return findings, err
}

// after keeps a rollout waiting while that workload has yet to roll for one of the same changes.
func after(first *workload.View) gate.Gate {
	return func(in gate.Input) gate.Wait {
		for _, changed := range in.Changed {
			if pending(first, changed, in.Record, in.Now) {
				return gate.Wait{Reason: api.WaitOrder, By: first.From(first.Namespace), Awaited: first}
			}
		}
		return gate.Wait{}
	}
}

// find asks the API server about a workload that the cache lacks, since its watch may be behind.
func (f Feature) find(ctx context.Context, cache feature.Cache, id workload.ID) (*workload.View, error) {
	if id.Kind == nil || id.Kind.Resource().Empty() {
		return nil, nil
	}
	view := cache.View(id)
	if view == nil {
		current, err := live.Fetch(ctx, f.Client, id)
		if err != nil {
			return nil, fmt.Errorf("looking up %s: %w", id, err)
		}
		if current.Object == nil || !f.Settings.Covers(current.Metadata.Labels) {
			return nil, nil
		}
		view, _ = current.View(cache.Terms(id.Namespace)) // One that cannot be read has not opted in.
	}
	switch {
	case view.TemplateFrom() != "":
		return f.find(ctx, cache, view.Holder(f.Settings.Kinds))
	case view.Enrolment != workload.In:
		return nil, nil
	}
	return view, nil
}
