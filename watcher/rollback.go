package watcher

import (
	"context"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/evict"
	"github.com/restamp/restamp/internal/workload"
)

// rollbackPatience is how long after a rollback its StatefulSet is helped past a failed pod.
const rollbackPatience = 10 * time.Minute

// canRollBack reports whether a failure of the last rollout is to be undone. Only a rollout of restamp's
// has a fallback, and an undo has none, so this neither loops nor undoes anyone's release.
func (r *reconciler) canRollBack() bool {
	w := r.workload
	fallback := w.Record.LastRollout().Fallback
	return w.RollsBack && w.Enrolment == workload.In && !r.DryRun && fallback != nil && fallback.Template == uint64(w.Template) && fallback.Hash != w.Hash
}

// planRollback takes the place of a plan that starts no rollout. A hold does not stop it, since it only removes pods that have failed.
func (r *reconciler) planRollback(p plan, failed *api.Rollout) plan {
	if p.Outcome == decide.Roll || failed == nil || failed.Result != api.ResultFailed || !r.canRollBack() {
		return p
	}
	record := *r.workload.Record
	record.Rollout = new(*failed)
	record.Rollout.Fallback = r.workload.Record.Rollout.Fallback
	rollback := decide.RolledBack(&record, r.workload.Hash, time.Now())
	rollback.Troubles = p.Troubles
	p.Decision = rollback
	return p
}

// finishRollback sees to it that a StatefulSet gets past the pod that has failed.
func (r *reconciler) finishRollback(ctx context.Context) error {
	w := r.workload
	if !w.Kind.IsStatefulSet() || !w.RollsBack || !r.Pinning.On() || w.Progress.Phase != workload.Rolling || w.Unavailable == 0 || w.Evicts {
		return nil
	}
	if !w.Record.LastRollout().Automatic || time.Since(w.Record.Rollout.At) > rollbackPatience {
		return nil
	}
	// Its controller may put the pod back once more before it has seen the rollback.
	r.recheck()
	return evict.Stuck(ctx, r.Client, w.View)
}
