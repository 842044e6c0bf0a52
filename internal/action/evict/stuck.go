package evict

import (
	"context"
	"slices"

	"k8s.io/client-go/kubernetes"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// Stuck rolls a pinned StatefulSet by its template, and gets it past the pods that have failed on earlier config.
// Its controller waits for ever on such a pod. Unpinned, the pod would pick the fix up as its container restarts.
type Stuck struct{ Client kubernetes.Interface }

// Handles implements action.Action.
func (Stuck) Handles(w *workload.View) bool {
	return w.Kind.IsStatefulSet() && w.Pins != "" && w.Progress.Phase != workload.OnDelete
}

// Prepare implements action.Action.
func (Stuck) Prepare(*workload.View, action.Change, action.Progress) (action.Start, gate.Wait) {
	return action.Start{}, gate.Wait{}
}

// Observe implements action.Action.
func (s Stuck) Observe(ctx context.Context, w *workload.View, _ action.Bookmark) (action.Progress, error) {
	if w.Progress.Phase != workload.Rolling || !w.Counts.Observed || w.Counts.Old == 0 || w.Unavailable == 0 {
		return action.Progress{}, nil
	}
	current, err := live.Confirm(ctx, s.Client, w)
	if err != nil {
		return action.Progress{}, err
	}
	pods, err := podsOf(ctx, s.Client, current.Object)
	if err != nil {
		return action.Progress{}, err
	}

	// A pod of the last revision that came up may be unready for any reason, and could come back on that revision.
	cameUp := current.Status.CurrentRevision
	if rollout.Starting(w) && current.Partition() == 0 {
		cameUp = ""
	}
	stuck := slices.DeleteFunc(pods, func(p Pod) bool {
		return !p.Old || p.Ready || p.Terminating || p.Revision == cameUp
	})
	progress := action.Progress{Polled: true}
	if len(stuck) > 0 {
		progress.Step = evicting(s.Client, progress, stuck...)
	}
	return progress, nil
}
