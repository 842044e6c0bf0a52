package webhook

import (
	"context"
	"errors"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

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
	orphans, err := s.orphans(ctx, r)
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
		DryRun:    (s.DryRun || view.Kind.RunsJobs()) && occasion == decide.Start,
		Starting:  r.starts(occasion, view),
		Manager:   r.manager,
		Orphans:   orphans,
		KeepsPods: !view.TemplateStartsPods(),
		Forced:    r.rolls,
		Now:       time.Now(),
		Sources:   states,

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
