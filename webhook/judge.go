package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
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

// gather reads the workload's sources.
func (s *stamper) gather(
	ctx context.Context,
	occasion decide.Occasion,
	r *request,
	view *workload.View,
) (decide.Facts, error) {
	key := s.Key()
	if key == nil {
		return decide.Facts{}, errors.New("the digest key is not loaded yet")
	}
	matching, err := s.Reader.Matching(ctx, view.Namespace, view)
	if err != nil {
		return decide.Facts{}, err
	}
	view = view.Including(matching)
	states, err := s.readAll(ctx, key.Key, r, view)
	if err != nil {
		return decide.Facts{}, err
	}
	facts := decide.Facts{
		Occasion:  occasion,
		Namespace: view.Namespace,
		Key:       key.Key,
		Hash:      r.base().Stamp().Hash,
		Pins:      r.base().Stamp().Pins,
		Record:    recordOf(r.base()),
		// A Job's template can never change again, so it gets no hash.
		DryRun:   (s.DryRun || view.Kind.RunsJobs()) && occasion == decide.Start,
		Starting: r.starts(occasion, view),
		Manager:  r.manager,
		Now:      time.Now(),
		Sources:  states,

		IgnoreCreated: s.IgnoreCreated,
		IgnoreDeleted: s.IgnoreDeleted,
	}
	if facts.Record != nil {
		facts.Referrer = facts.Record.Referrer
	}
	if r.undo != nil {
		facts.Revision = *r.undo
	}
	if r.stored != nil {
		// The incoming object already counts this request as a write.
		facts.SpecWritten = r.stored.SpecWritten()
		// Of a Rollout that runs this template, the webhook knows only what the record says.
		facts.Unfinished = r.stored.Progress().Unfinished() || facts.Referrer != ""
	}
	return facts, nil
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

// readAll reads live: Helm writes config milliseconds before the workload, too soon for any cache.
func (s *stamper) readAll(
	ctx context.Context,
	key *digest.Key,
	r *request,
	view *workload.View,
) ([]source.State, error) {
	wanted := source.Wanted{}
	for _, use := range view.Uses {
		if use.Kind != api.SecretProviderClass {
			wanted[use.Ref] = append(wanted[use.Ref], use.Selection)
		}
	}
	snapshots, err := s.Reader.ReadAll(ctx, key, wanted)
	if err != nil {
		return nil, err
	}

	states := make([]source.State, len(view.Uses))
	for i, use := range view.Uses {
		if use.Kind == api.SecretProviderClass {
			states[i], err = s.readClass(ctx, key, r, view, use)
		} else {
			states[i], err = snapshots[use.Ref].State(use, view.Namespace)
		}
		if err != nil {
			return nil, err
		}
	}
	return states, nil
}
