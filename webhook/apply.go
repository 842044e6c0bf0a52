package webhook

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// reconcile makes the watcher's comparison, for the writes with an unchanged template that call for it:
// a check, a roll and an apply.
func (s *stamper) reconcile(
	ctx context.Context,
	r *request,
	terms workload.Terms,
	view *workload.View,
	v *verdict,
) error {
	if recordOf(r.stored) == nil || !r.checks && !r.rolls && !s.endsSettling(r, view) {
		return nil
	}
	facts, err := s.gather(ctx, decide.Reconcile, r, view)
	if err != nil {
		return err
	}
	d := decide.Decide(facts)
	if r.checks {
		v.stamp.Record = d.Checked().String()
		return nil
	}
	if d.Outcome != decide.Roll {
		return nil
	}
	stored := asStored(r, terms)
	// Only the watcher knows more of the last rollout than the record says.
	change := action.Change{OnlyFiles: d.OnlyFiles(), Now: facts.Now}
	start, busy := s.Actions.For(stored).Prepare(stored, change, action.Progress{})
	if busy.Reason != "" {
		return nil
	}
	in := gate.Input{
		Now:         api.Instant(facts.Now),
		Record:      facts.Record,
		Changed:     gate.Changed(facts.Sources, d.Causes, view.Namespace),
		MinInterval: s.MinInterval,
	}
	if !r.rolls {
		if waits, err := s.mustWait(ctx, d, view, in); waits || err != nil {
			return err
		}
	}

	last, _ := rollout.Recorded(facts.Record.LastRollout()).Observe(stored, in.Now)
	started := start.Mark(last.Start(stored, d.Causes, in.Now).Rollout)
	started.Applied = true
	started.Forced = r.rolls
	started.Streak = in.NextStreak()
	d = d.Started(started)
	v.stamp.Stamp = workload.Stamp{Hash: d.Hash, Pins: d.Pins, Record: d.Record.String()}
	if !started.KeepsTemplate() {
		v.stamp.cause = causeOf(d.Causes)
	}
	v.record = d.Record
	v.outcome = d.Outcome
	v.reason = d.Reason
	return nil
}

// asStored is a view that has the settings of the write with the stored record and status,
// since a client may send any of those.
func asStored(r *request, terms workload.Terms) *workload.View {
	object := r.incoming.WithRecord(r.stored.Stamp().Record)
	object.Status = r.stored.Status
	object.Metadata.Generation = r.stored.Metadata.Generation
	object.Metadata.ManagedFields = r.stored.Metadata.ManagedFields
	object.Spec.Template = r.stored.Spec.Template
	view, _ := object.View(terms) // It has the incoming template, so it is readable too.
	if view.Record.Referrer != "" {
		return view.AwaitingReferrers()
	}
	return view
}

// keepChange is for a new template that starts no pod. If it consumes other keys, the watcher could
// no longer compare them with the record, so a change that came just before is marked as due.
func (s *stamper) keepChange(
	ctx context.Context,
	r *request,
	terms workload.Terms,
	view *workload.View,
	v *verdict,
) error {
	stored, _ := r.stored.View(terms) // One that cannot be read consumes nothing.
	if recordOf(r.stored) == nil || slices.Equal(stored.Uses, view.Uses) {
		return nil
	}
	facts, err := s.gather(ctx, decide.Reconcile, r, stored)
	if err != nil {
		return err
	}
	d := decide.Decide(facts)
	d.Causes = slices.DeleteFunc(d.Causes, func(cause string) bool {
		return !slices.ContainsFunc(view.Uses, func(use source.Use) bool { return use.From(view.Namespace) == cause })
	})
	if d.Reason == decide.Changed && len(d.Causes) > 0 {
		v.stamp.Record = d.Postponed("", "", facts.Now).Record.String()
	}
	return nil
}

// endsSettling reports whether the write may start a rollout. A release applies its config
// first and its workloads last, so a rollout that starts here is one that the tool waits for.
func (s *stamper) endsSettling(r *request, view *workload.View) bool {
	record := recordOf(r.stored)
	ownTiming := view.Settle != nil || view.Pause > 0 || view.Restart || record.Referrer != "" || len(view.After) > 0 ||
		!view.TemplateStartsPods()
	return r.reapplied && !s.DryRun && !ownTiming && !view.Progress.Phase.Idle() && record.Due.IsZero()
}

// mustWait reports whether an apply has to leave the rollout to the watcher.
func (s *stamper) mustWait(ctx context.Context, d decide.Decision, view *workload.View, in gate.Input) (bool, error) {
	// Only the leader can judge a source's limit, or whether nodes would give new pods the old content.
	if d.Reason != decide.Changed || d.NeedsHolders ||
		slices.ContainsFunc(d.Triggers, func(s source.State) bool { return s.Meta.MaxRollouts > 0 }) {
		return true, nil
	}
	in.Rules = append(view.Rules(), gate.RulesOf(in.Changed, view.Namespace)...)
	for _, name := range []string{view.Namespace, s.OwnNamespace} {
		namespace, err := s.Metadata.Resource(api.Namespaces()).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			// The watcher goes by what it last read.
			return true, nil
		} else if err != nil {
			return true, fmt.Errorf("reading the hold and window of namespace %s: %w", name, err)
		}
		in.Rules = append(in.Rules, setting.NamespaceRule(&namespace.ObjectMeta))
	}
	return gate.Check(in).Reason != "", nil
}
