// Package evict replaces the pods that their controller leaves alone. It goes through
// the Eviction API, so the API server keeps it within PodDisruptionBudgets.
package evict

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/workload"
)

// statusLag is how long a workload's status may take to count its last new pod.
const statusLag = 10 * time.Second

// Action is for a workload with restamp.io/strategy: evict.
type Action struct{ Client kubernetes.Interface }

// Handles implements action.Action.
func (Action) Handles(w *workload.View) bool { return w.Evicts }

// Prepare implements action.Action.
func (Action) Prepare(*workload.View, action.Change, action.Progress) (action.Start, gate.Wait) {
	return action.Start{Evicts: true, Remark: ", so restamp evicts the pods one at a time"}, gate.Wait{}
}

// Observe implements action.Action. It follows an undo too, which leaves pods of the wrong revision.
func (a Action) Observe(ctx context.Context, w *workload.View, _ action.Bookmark) (action.Progress, error) {
	last := w.Record.LastRollout()
	if !last.Evicts || last.Result == api.ResultComplete {
		return action.Progress{}, nil
	}
	current, err := live.Confirm(ctx, a.Client, w)
	if err != nil {
		return action.Progress{}, err
	}
	if !current.Observed() {
		// Its controller would bring an evicted pod back on the old template.
		return action.Progress{Polled: true}, nil
	}
	set, err := a.setOf(ctx, w, current)
	if err != nil {
		return action.Progress{}, err
	}

	phase, next := set.Step(time.Now())
	justChanged := func(p Pod) bool { return time.Since(p.Since) < statusLag }
	if phase == workload.Complete && current.HasOldPods() && slices.ContainsFunc(set.Pods, justChanged) {
		// Until the status has caught up, it would make the pods look stale.
		phase = workload.Rolling
	}

	// No watch reports the pods, or their budgets.
	progress := action.Progress{Polled: phase != workload.Complete}
	switch {
	case last.Result == api.ResultUndone:
	case phase == workload.Complete:
		progress.Result = api.ResultComplete
	case phase == workload.Failed:
		progress.Result = api.ResultFailed
		progress.Failure = set.failure()
	}
	if next != nil {
		progress.Step = evicting(a.Client, progress, *next)
	}
	return progress, nil
}

func (a Action) setOf(ctx context.Context, w *workload.View, current live.Workload) (Set, error) {
	// A StatefulSet has this field under the same name.
	var object appsv1.DaemonSet
	if err := json.Unmarshal(current.JSON, &object); err != nil {
		return Set{}, err
	}
	pods, err := podsOf(ctx, a.Client, current.Object)
	// The status changes as an evicted pod goes.
	progressed := []time.Time{w.Record.LastRollout().At, current.StatusWritten()}
	return Set{
		Pods:       pods,
		Desired:    int(current.Desired()),
		MinReady:   time.Duration(object.Spec.MinReadySeconds) * time.Second,
		Deadline:   w.Progress.Deadline,
		Progressed: api.Latest(progressed...),
	}, err
}

// failure is empty where the usual words about the deadline say it all.
func (s Set) failure() string {
	if len(s.Pods) >= s.Desired {
		return ""
	}
	return fmt.Sprintf("has passed its deadline with %d of %d pods, since its controller has not created the others; "+
		"if a quota or a policy refuses them, its FailedCreate Events say so", len(s.Pods), s.Desired)
}

// evicting is the step that evicts the pods. A refusal is no error, since waiting is what a budget asks for.
func evicting(client kubernetes.Interface, progress action.Progress, pods ...Pod) action.Step {
	return func(ctx context.Context) (action.Progress, error) {
		for _, pod := range pods {
			if err := pod.Evict(ctx, client); err != nil {
				progress.Obstacle = pod.refusal(err)
			} else {
				progress.Moved = true
			}
		}
		return progress, nil
	}
}
