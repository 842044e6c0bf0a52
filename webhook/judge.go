package webhook

import (
	"context"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

// The reasons of admissions that need no decision.
const (
	sameTemplate decide.Reason = "same-template"
	watcherPatch decide.Reason = "watcher-patch"
	fault        decide.Reason = "fault"
	overLimit    decide.Reason = "over-limit"
	noToken      decide.Reason = "no-token"
)

// A verdict is the stamp that a workload is admitted with, and why.
type verdict struct {
	stamp stamp
	// record is the stamp's, if a decision has made a new one.
	record   *api.Record
	outcome  decide.Outcome
	reason   decide.Reason
	warnings []string
}

func (v *verdict) warn(notices []advice.Notice) {
	for _, notice := range notices {
		v.warnings = append(v.warnings, notice.String())
	}
}

func (s *stamper) judge(ctx context.Context, r *request) (verdict, error) {
	if err := s.findUndo(ctx, r); err != nil {
		return verdict{}, err
	}
	v := verdict{stamp: r.fallback(), outcome: decide.Keep}
	terms, err := s.terms(ctx, r)
	if err != nil {
		return v, err
	}
	enrolment := r.incoming.Enrolment(terms)
	switch {
	case enrolment == workload.Out:
		// The hash stays, since dropping it would restart the pods.
		v.stamp.Record, v.reason = "", decide.NotOptedIn
		if !r.sameTemplate && r.undo == nil {
			v.stamp.Pins = ""
		}
		return v, nil
	case r.hasWatchersStamp():
		v.stamp = restamped(r)
		v.reason = watcherPatch
		return v, nil
	}

	view, err := r.incoming.View(terms)
	if err != nil {
		return v, err
	}
	v.warn(advice.Complaints(view.Complaints))
	switch {
	case enrolment != workload.In:
		v.reason = decide.NotOptedIn
	case r.undo != nil:
		err = s.decide(ctx, decide.Undo, r, view, &v)
	case r.stored == nil, !r.sameTemplate && view.TemplateStartsPods():
		err = s.decide(ctx, decide.Start, r, view, &v)
	case r.stored.Enrolment(terms) == workload.Out,
		// Correcting an unreadable opt-in counts as opting in, unless the workload still has its record.
		r.stored.Enrolment(terms) != workload.In && v.stamp.Record == "":
		err = s.decide(ctx, decide.OptIn, r, view, &v)
	case !r.sameTemplate:
		v.reason = sameTemplate
		err = s.keepChange(ctx, r, terms, view, &v)
	default:
		v.reason = sameTemplate
		err = s.reconcile(ctx, r, terms, view, &v)
	}
	v.warnings = append(v.warnings, s.undoWarnings(ctx, r, view, v)...)
	return v, err
}

func (s *stamper) decide(
	ctx context.Context,
	occasion decide.Occasion,
	r *request,
	view *workload.View,
	v *verdict,
) error {
	facts, err := s.gather(ctx, occasion, r, view)
	if err != nil {
		return err
	}
	d := decide.Decide(facts)

	next := workload.Stamp{Hash: d.Hash, Pins: d.Pins, Record: d.Record.String()}
	if occasion == decide.Start && r.stored != nil {
		v.stamp.cause = causeOfRelease(api.ChangedSources(facts.Record, d.Record))
	}
	v.stamp.Stamp = next
	v.record = d.Record
	v.outcome = d.Outcome
	v.reason = d.Reason
	v.warn(advice.Troubles(d.Troubles, view.Namespace, s.ConfigSelector))
	return nil
}
