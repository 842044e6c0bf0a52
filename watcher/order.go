package watcher

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/order"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// findOrder notes the workloads that come first.
func (r *reconciler) findOrder(ctx context.Context) error {
	if r.workload.Enrolment != workload.In {
		return nil
	}
	found := map[workload.Sibling]*workload.View{}
	before, complaints, err := order.Before(r.workload.View, func(name workload.Sibling) (view *workload.View, err error) {
		view, known := found[name]
		if !known {
			view, err = r.find(ctx, name.In(r.workload.Namespace, r.Kinds))
			found[name] = view
		}
		return view, err
	})
	r.before, r.notices = before, append(r.notices, advice.Complaints(complaints)...)
	return err
}

// find asks the API server about a workload that the cache lacks, since its watch may be behind.
func (r *reconciler) find(ctx context.Context, id workload.ID) (*workload.View, error) {
	if id.Kind == nil || id.Kind.Resource().Empty() {
		return nil, nil
	}
	var view *workload.View
	if cached := r.cache.Get(id); cached != nil {
		view = cached.View
	} else if live, err := r.cache.Fetch(ctx, id); err != nil {
		return nil, fmt.Errorf("looking up %s: %w", id, err)
	} else if live.Object != nil && r.Scope.WorkloadSelector.Matches(labels.Set(live.Metadata.Labels)) {
		view, _ = live.View(r.cache.Terms(id.Namespace)) // One that cannot be read has not opted in.
	}
	switch {
	case view != nil && view.TemplateFrom() != "":
		return r.find(ctx, r.cache.Holder(view))
	case view == nil || view.Enrolment != workload.In:
		return nil, nil
	}
	return view, nil
}

// firstPending returns a workload that comes first and has yet to roll for one of the causes, or nil.
func (r *reconciler) firstPending(d decide.Decision, sources []source.State) *workload.View {
	for _, first := range r.before {
		for _, s := range sources {
			if slices.Contains(d.Causes, s.Use.From(first.Namespace)) && order.Pending(first, s, d.Previous, time.Now()) {
				return first
			}
		}
	}
	return nil
}

// waitFor puts the rollout off until that workload changes. Time alone can end the wait too, as its deadline passes.
func (r *reconciler) waitFor(first *workload.View, d decide.Decision, now time.Time) plan {
	r.recheck()
	delay := decide.Delay{Wait: api.WaitOrder, HaltedBy: first.From(first.Namespace)}
	return plan{Decision: d.Postponed(delay, now), delay: delay, after: first}
}

// wakeFollowers enqueues each workload that waits for one which has changed since.
func (w *watcher) wakeFollowers() {
	for _, s := range w.states.statuses() {
		if s.after == nil {
			continue
		}
		if now := w.cache.Get(s.after.ID); now == nil || now.View != s.after {
			w.Enqueue(s.id)
		}
	}
}
