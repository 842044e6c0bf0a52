package webhook

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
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
	if recordOf(r.stored) == nil || !r.checks && !r.rolls && !s.isRelease(r, view) {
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
	if skipped := r.rolls && busy.Reason == api.WaitSettling; busy.Reason != "" && !skipped {
		return nil
	}
	in := gate.Input{
		Now:         api.Instant(facts.Now),
		Record:      facts.Record,
		Changed:     gate.Changed(facts.Sources, d.Causes, view.Namespace),
		MinInterval: s.MinInterval,
	}
	if !r.rolls {
		wait, certain, err := s.checkGates(ctx, view, in)
		if wait.Reason != "" {
			v.warnings = append(v.warnings, warnOfWait(view, d.Causes, wait))
		}
		if err != nil || !certain || wait.Reason != "" || !endsSettling(view, d) {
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

// isRelease reports whether the write is a tool's that would wait for a rollout, if one started.
func (s *stamper) isRelease(r *request, view *workload.View) bool {
	return r.reapplied && !s.DryRun && !view.Progress.Phase.Idle() && !view.Kind.RunsJobs()
}

// endsSettling reports whether a release may start the rollout. It applies its config
// first and its workloads last, so a rollout that starts here is one that the tool waits for.
func endsSettling(view *workload.View, d decide.Decision) bool {
	ownTiming := view.Settle != nil || view.Pause > 0 || view.Restart || d.Previous.Referrer != "" ||
		len(view.After) > 0 || !view.TemplateStartsPods()
	// Only the leader can judge a source's limit, or whether nodes would give new pods the old content.
	limited := slices.ContainsFunc(d.Triggers, func(s source.State) bool { return s.Meta.MaxRollouts > 0 })
	return d.Reason == decide.Changed && d.Previous.Due.IsZero() && !ownTiming && !limited && !d.NeedsHolders
}

// checkGates also gives a wait that only the watcher can find, if the record has one.
// Where it may not read a namespace, it is not certain that there is no other.
func (s *stamper) checkGates(
	ctx context.Context, view *workload.View, in gate.Input,
) (wait gate.Wait, certain bool, _ error) {
	certain = true
	in.Rules = append(view.Rules(), gate.RulesOf(in.Changed, view.Namespace)...)
	for _, name := range []string{view.Namespace, s.OwnNamespace} {
		namespace, err := s.Metadata.Resource(api.Namespaces()).Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsForbidden(err):
			certain = false
		case err != nil:
			return wait, false, fmt.Errorf("reading the hold and window of namespace %s: %w", name, err)
		default:
			in.Rules = append(in.Rules, setting.NamespaceRule(&namespace.ObjectMeta))
		}
	}
	wait = gate.Check(in)
	if wait.Reason == "" && in.Record.Waits == api.WaitHalted {
		wait = gate.Wait{Reason: api.WaitHalted, By: in.Record.HaltedBy}
	}
	return wait, certain, nil
}

// warnOfWait keeps the success of a release from passing for that of its config.
func warnOfWait(view *workload.View, causes []string, wait gate.Wait) string {
	const format = "the pods keep the old %s for now, since the rollout is %.200s"
	name := view.From(view.Namespace)
	return fmt.Sprintf(format, cmp.Or(advice.Names(causes), "config"), wait.Summary(view.Namespace, name))
}
