package cli

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/order"
	"github.com/restamp/restamp/internal/workload"
)

// addOrder follows restamp.io/after as the watcher does.
func (in *inspector) addOrder(ctx context.Context, d *description) {
	before, complaints, err := order.Before(d.view, func(name workload.Sibling) (*workload.View, error) {
		view, err := in.sibling(ctx, d.standing.installation, name.In(d.Namespace, in.kinds()))
		if apierrors.IsNotFound(err) || errors.Is(err, workload.ErrNotServed) {
			return nil, nil
		}
		return view, err
	})
	if err != nil {
		in.skip("the workloads that come before %s: %s", d.from(""), why(err))
	}
	for _, first := range before {
		if name := (Name{first.Namespace, first.Kind.String(), first.Name}); !slices.Contains(d.After, name) {
			d.After = append(d.After, name)
		}
	}
	for _, notice := range advice.Complaints(complaints) {
		d.trouble(string(notice.Topic), notice.String(), kubectl(d.Name, "edit"))
	}
}

// sibling is nil unless that installation rolls the workload.
func (in *inspector) sibling(ctx context.Context, of *installation, id workload.ID) (*workload.View, error) {
	if id.Kind == nil {
		return nil, workload.ErrNotServed
	}
	if err := in.locate(ctx, id.Kind); err != nil {
		return nil, err
	}
	o, err := in.get(ctx, workloadTarget(id.Kind, id.Namespace, id.Name))
	if err != nil {
		return nil, err
	}
	holder, err := in.holderOf(ctx, in.standingOf(ctx, o))
	if err != nil || holder.installation != of || holder.enrolment != workload.In {
		return nil, err
	}
	view, _ := holder.View(holder.terms)               // One that cannot be read comes after nothing.
	referrers, _ := in.referrersOf(ctx, holder.Object) // Most clusters have no such kind.
	return view.WithReferrers(referrers), nil
}
