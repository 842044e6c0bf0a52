package watcher

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/live"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/scheduler"
)

const firstPoll, lastPoll = 2 * time.Second, time.Minute

// A reconciler is one pass over one workload.
type reconciler struct {
	*watcher
	workload *cache.Workload
	state    *state
	// requeue is when to reconcile again if nothing happens, or zero.
	requeue time.Time
	// polls is whether that is to look for something that no watch reports.
	polls bool
}

// A situation is what a reconcile has found out before it compares the record with the sources.
type situation struct {
	feature.Findings
	// progress is how the last rollout stands to its action, and observed how it stands all in all.
	progress action.Progress
	observed scheduler.Observation
}

func (r *reconciler) reconcile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := r.checkLag(ctx); err != nil {
		return err
	}
	findings, err := r.examine(ctx)
	if err != nil {
		return err
	}

	// Trouble with the last rollout must not hide a change of config, which may be its fix.
	progress, actionErr := r.advance(ctx)
	if errors.Is(actionErr, live.ErrOutdated) {
		return actionErr
	}
	if progress.Note != nil {
		return r.note(ctx, progress)
	}
	s := situation{Findings: findings, progress: progress, observed: r.observe(progress)}

	p, err := r.plan(ctx, s)
	r.announceObserved(s, p.RecordIfNoRollout())
	if err == nil {
		err = r.carryOut(ctx, &p)
	}
	if err != nil {
		r.giveUpSlot(err)
		return err
	}
	r.keepOpenWrites(&p)
	r.report(s, &p)
	return cmp.Or(actionErr, r.advanceIfUnchanged(ctx, progress, &p))
}

func (r *reconciler) examine(ctx context.Context) (all feature.Findings, err error) {
	for _, f := range r.Optional {
		findings, err := f.Examine(ctx, r.workload.View, r.cache)
		if err != nil {
			return all, err
		}
		all = all.Plus(findings)
	}
	if all.Polled {
		r.poll()
	}
	return all, nil
}

func (r *reconciler) observe(progress action.Progress) scheduler.Observation {
	r.workload.View = r.workload.WithResult(progress.Result)
	observed, wake := r.scheduler.Observe(r.workload.View, time.Now())
	r.Enqueue(wake...)
	return observed
}

// ended returns the last rollout if the record should have its result, and else nil.
func (r *reconciler) ended(o scheduler.Observation) *api.Rollout {
	if o.Result == api.ResultFailed || o.Result != "" && o.At.Equal(r.workload.Record.LastRollout().At) {
		return &o.Rollout
	}
	return nil
}

// carryOut writes what the plan calls for.
func (r *reconciler) carryOut(ctx context.Context, p *plan) error {
	switch {
	case p.Outcome == decide.Roll:
		if _, err := r.patch(ctx, p, forReal); err != nil {
			return err
		}
		r.stored(p)
	case p.Outcome == decide.Record:
		return r.record(ctx, p)
	case r.unwritten() != nil:
		r.state.records.unwritten = p.Record
	}
	return nil
}

// stored follows a patch that is known to have been stored.
func (r *reconciler) stored(p *plan) {
	if p.Outcome == decide.Roll {
		r.state.forgetChange()
	}
	r.announce(p)
}

// giveUpSlot keeps it while the patch may have been stored, or is about to be tried on a newer workload.
func (r *reconciler) giveUpSlot(err error) {
	if r.state.lag.Load() == nil && !errors.Is(err, live.ErrOutdated) {
		r.release(nil)
	}
}

func (r *reconciler) release(sources []source.State) {
	r.Enqueue(r.scheduler.Release(r.workload.View, sources, time.Now())...)
}

// requeueAt takes the zero time for never.
func (r *reconciler) requeueAt(at time.Time) {
	if !at.IsZero() && (r.requeue.IsZero() || at.Before(r.requeue)) {
		r.requeue = at
	}
}

// poll looks again at growing intervals, for what no watch reports.
func (r *reconciler) poll() {
	if !r.polls {
		r.polls = true
		// A new rollout does not inherit the long interval of one that was stuck.
		age := time.Since(api.Latest(r.workload.Record.LastRollout().At, r.workload.SpecWritten))
		r.state.pollInterval = min(max(min(2*r.state.pollInterval, age), firstPoll), lastPoll)
	}
	r.requeueAt(time.Now().Add(r.state.pollInterval))
}

// obstacles has the action's, once that has lasted. A disruption budget takes a moment to count a new pod.
func (r *reconciler) obstacles(progress action.Progress) []advice.Notice {
	const patience = 5 * time.Second
	obstructed := &r.state.obstructed
	if progress.Obstacle == (advice.Notice{}) {
		*obstructed = episode{}
		return nil
	}
	obstructed.lasted(patience, time.Now())
	if !obstructed.reported {
		return nil
	}
	return []advice.Notice{progress.Obstacle}
}
