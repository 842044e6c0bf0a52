package webhook

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// reconcile makes the watcher's comparison, for the two writes with an unchanged template that call for it: a check, and an apply.
func (s *stamper) reconcile(ctx context.Context, r *request, view *workload.View, v *verdict) error {
	if recordOf(r.stored) == nil || !r.checks && !s.endsSettling(r, view) {
		return nil
	}
	facts, err := s.gather(ctx, decide.Reconcile, r, view)
	if err != nil {
		return err
	}
	switch d := decide.Decide(facts); {
	case r.checks:
		v.stamp.Record = d.Checked().String()
	case d.Reason == decide.Changed && !slices.ContainsFunc(d.Triggers, func(s source.State) bool { return s.Meta.MaxRollouts > 0 }):
		// Only the leader can judge a source's limit.
		return s.start(ctx, facts, d, view, v)
	}
	return nil
}

// endsSettling reports whether the write may start a rollout. A release applies its config
// first and its workloads last, so a rollout that starts here is one that the tool waits for.
func (s *stamper) endsSettling(r *request, view *workload.View) bool {
	ownTiming := view.Settle != nil || view.Pause > 0 || view.Restart
	return r.reapplied && !s.DryRun && !ownTiming && !view.Progress.Phase.Idle() && recordOf(r.stored).Due.IsZero()
}

// start begins the rollout, unless a hold, a window or flapping leaves it to the watcher.
func (s *stamper) start(ctx context.Context, facts decide.Facts, d decide.Decision, view *workload.View, v *verdict) error {
	last := facts.Record.LastRollout()
	in := decide.GateInput{Now: decide.Instant(facts.Now), Policies: []api.Policy{view.Policy}, Last: last, MinInterval: s.MinInterval}
	for _, name := range []string{view.Namespace, s.OwnNamespace} {
		namespace, err := s.Metadata.Resource(api.Namespaces()).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the hold and window of namespace %s: %w", name, err)
		}
		in.Policies = append(in.Policies, api.PolicyOf(namespace.Annotations))
	}
	if decide.Gate(in).Wait != "" {
		return nil
	}

	// It keeps the halts of the sources that have not changed, as a rollout of the watcher's does.
	d = d.Started(api.Rollout{At: in.Now, For: api.Union(last.Halts, d.Causes), Halts: api.Without(last.Halts, d.Causes), Applied: true}, in)
	v.stamp = stamp{Stamp: workload.Stamp{Hash: d.Hash, Record: d.Record.String()}, cause: causeOf(d.Causes)}
	v.record, v.outcome, v.reason = d.Record, d.Outcome, d.Reason
	return nil
}
