package bench

import (
	"context"
	"fmt"
)

// peaks are a subject's peak memory, before a flood and from then on.
type peaks struct{ quiet, crowded memory }

// crowd gives each subject its own workloads on the same sources, floods the
// plane with objects that are none of their business, and restarts them.
func (p *plane) crowd(ctx context.Context, subjects []subject, model []app, flood func(context.Context, *plane) error) ([]peaks, error) {
	if err := p.createSources(ctx, sourcesOf(model)); err != nil {
		return nil, err
	}
	// Watches deliver in order, so a subject that rolls its witness has seen all before it.
	var witnesses []app
	for i, sub := range subjects {
		in, err := p.install(ctx, sub)
		if err != nil {
			return nil, err
		}
		own := make([]app, len(model))
		for j, a := range model {
			own[j] = app{name: fmt.Sprint(a.name, "-", i), sources: a.sources, class: a.class}
		}
		if err := in.createWorkloads(ctx, own); err != nil {
			return nil, err
		}
		witnesses = append(witnesses, own[0])
	}

	result := make([]peaks, len(subjects))
	measure := func(note func(*peaks, memory)) error {
		for _, kind := range []sourceKind{configMap, secret} {
			if _, err := p.instances[0].roll(ctx, only(kind, witnesses)); err != nil {
				return err
			}
		}
		for i, in := range p.instances {
			peak, err := in.peak(ctx)
			if err != nil {
				return err
			}
			note(&result[i], peak)
		}
		return nil
	}
	crowded := func(to *peaks, peak memory) { to.crowded = to.crowded.max(peak) }

	if err := measure(func(to *peaks, peak memory) { to.quiet = peak }); err != nil {
		return nil, err
	}
	if err := flood(ctx, p); err != nil {
		return nil, err
	}
	if err := measure(crowded); err != nil {
		return nil, err
	}
	if err := inParallel(ctx, len(subjects), p.instances, func(_ context.Context, in *instance) error {
		return in.restart(ctx) // the sampler and a profile outlive the call, and so need the plane's context
	}); err != nil {
		return nil, err
	}
	return result, measure(crowded)
}
