package watcher

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/evict"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

const (
	// statusLag is how long a workload's status may take to count its last new pod.
	statusLag = 10 * time.Second
	// budgetLag is the same for a PodDisruptionBudget's, so that a refusal is reported only if it lasts.
	budgetLag = 5 * time.Second
)

// followEvictions takes the next step of a rollout by eviction, or of its undo.
func (r *reconciler) followEvictions(ctx context.Context) error {
	w := r.workload
	last := w.Record.LastRollout()
	undone := last.Result == api.ResultUndone
	if !w.Evicts || !last.Evicts || last.Result == api.ResultComplete || w.Enrolment != workload.In {
		return nil
	}
	live, err := r.cache.Fetch(ctx, w.ID)
	switch {
	case err != nil:
		return err
	case live.Object == nil || live.Metadata.UID != w.UID || live.Stamp().Hash != w.Hash:
		return cache.ErrOutdated
	case !live.Observed():
		// Its controller would bring an evicted pod back on the old template.
		r.recheck()
		return nil
	}
	set, err := r.setOf(ctx, live)
	if err != nil {
		return err
	}

	phase, pod := set.Step(time.Now())
	if phase == workload.Complete && live.HasOldPods() && slices.ContainsFunc(set.Pods, func(p evict.Pod) bool { return time.Since(p.Since) < statusLag }) {
		// Until the status has caught up, it would make the pods look stale.
		phase = workload.Rolling
	}
	r.evict(ctx, pod)
	if phase != workload.Complete {
		// No watch reports the pods, or their budgets.
		r.recheck()
	}
	if !undone && phase != workload.Rolling {
		w.View = w.WithPhase(phase)
	}
	return nil
}

// evict takes nil for no pod.
func (r *reconciler) evict(ctx context.Context, pod *evict.Pod) {
	refused := r.state.refused
	if r.state.refused = (time.Time{}); pod == nil {
		return
	}
	err := pod.Evict(ctx, r.Client)
	if err == nil || refused.IsZero() {
		r.state.recheck, refused = 0, time.Now()
	}
	if err == nil {
		return
	}
	if r.state.refused = refused; time.Since(refused) >= budgetLag {
		r.notices = append(r.notices, advice.EvictionRefused(err))
	}
}

func (r *reconciler) setOf(ctx context.Context, live cache.Live) (evict.Set, error) {
	// A StatefulSet has these fields under the same names.
	var object appsv1.DaemonSet
	if err := json.Unmarshal(live.JSON, &object); err != nil {
		return evict.Set{}, err
	}
	pods, err := evict.PodsOf(ctx, r.Client, r.workload.View, metav1.FormatLabelSelector(object.Spec.Selector))
	return evict.Set{
		Pods: pods, Desired: int(live.Desired()), MinReady: time.Duration(object.Spec.MinReadySeconds) * time.Second, Deadline: r.workload.Progress.Deadline,
	}, err
}
