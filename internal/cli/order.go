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
		s := sibling{name.In(d.Namespace, in.kinds()), d.standing.installation}
		view, err := once(&in.mu, in.siblings, s, func() (*workload.View, error) { return in.viewOf(ctx, s) })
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

// A sibling is a workload that another names, and that one's installation.
type sibling struct {
	workload.ID
	of *installation
}

// viewOf is nil unless that installation rolls the workload.
func (in *inspector) viewOf(ctx context.Context, s sibling) (*workload.View, error) {
	id := s.ID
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
	if err != nil || holder.installation != s.of || holder.enrolment != workload.In {
		return nil, err
	}
	view, _ := holder.View(holder.terms)               // One that cannot be read comes after nothing.
	referrers, _ := in.referrersOf(ctx, holder.Object) // Most clusters have no such kind.
	return view.WithReferrers(referrers), nil
}
