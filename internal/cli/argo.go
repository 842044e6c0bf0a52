package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/workload"
)

// holderOf returns the workload that has the stamp: for an Argo Rollout with a workloadRef, the Deployment.
func (in *inspector) holderOf(ctx context.Context, s standing) (standing, error) {
	if s.TemplateFrom() == "" {
		return s, nil
	}
	kinds := workload.Kinds()
	holder, err := in.get(
		ctx,
		workloadTarget(kinds[slices.IndexFunc(kinds, (*workload.Kind).IsDeployment)], s.Metadata.Namespace, s.TemplateFrom()),
	)
	if err != nil {
		return s, err
	}
	return in.standingOf(ctx, holder), nil
}

// describeReferrer describes such a Rollout by that Deployment.
func (in *inspector) describeReferrer(ctx context.Context, s standing) Workload {
	from := Name{Namespace: s.Metadata.Namespace, Kind: "deployment", Name: s.TemplateFrom()}
	d := &description{
		Workload: Workload{Sources: []Source{}, Troubles: []Trouble{}, since: s.Metadata.CreationTimestamp.Time},
	}
	switch holder, err := in.holderOf(ctx, s); {
	case err != nil:
		d.State, d.Detail = Unrecorded, "reading "+from.from(from.Namespace)+", which has its template: "+why(err)
	case s.enrolment == workload.Refers && holder.enrolment == workload.Out && !holder.SpeaksForItself(holder.terms.Modes):
		d.State, d.Detail = Unrecorded, "restamp has yet to label "+from.from(from.Namespace)+", which has its template"
	default:
		d.Workload = in.describe(ctx, holder)
	}
	d.Name, d.TemplateFrom = nameOf(s.Object), &from
	view, _ := s.View(s.terms) // It has no template to be unreadable.
	for _, notice := range advice.Complaints(view.Complaints) {
		d.trouble(string(notice.Topic), notice.String(), kubectl(d.Name, "edit"))
	}
	return d.Workload
}

// referrersOf lists the Rollouts that run a Deployment's template.
func (in *inspector) referrersOf(ctx context.Context, o *workload.Object) ([]*workload.View, error) {
	if !o.Kind.IsDeployment() {
		return nil, nil
	}
	all, err := once(&in.mu, in.referrers, o.Metadata.Namespace, func() (views []*workload.View, err error) {
		kinds := in.kinds()
		err = in.eachOfKind(
			ctx,
			kinds[slices.IndexFunc(kinds, (*workload.Kind).IsArgoRollout)],
			o.Metadata.Namespace,
			func(rollout *workload.Object) {
				if rollout.TemplateFrom() != "" {
					view, _ := rollout.View(in.standingOf(ctx, rollout).terms) // It has no template to be unreadable.
					views = append(views, view)
				}
			},
		)
		return views, err
	})
	return slices.DeleteFunc(
		slices.Clone(all),
		func(r *workload.View) bool { return r.TemplateFrom() != o.Metadata.Name },
	), err
}

func (in *inspector) addReferrers(ctx context.Context, d *description) {
	referrers, err := in.referrersOf(ctx, d.standing.Object)
	if err != nil && !errors.Is(err, workload.ErrNotServed) && d.stored != nil && d.stored.Referrer != "" {
		d.unknown = "an Argo Rollout runs its template, and listing those fails: " + why(err)
	}
	d.view = d.view.WithReferrers(referrers)
}

// runner is the object whose pods these are.
func (d *description) runner() Name {
	if rollouts := d.view.Referrers(); len(rollouts) > 0 {
		return Name{d.Namespace, rollouts[0].Kind.String(), rollouts[0].Name}
	}
	return d.Name
}
