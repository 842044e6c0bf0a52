package watcher

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/scheduler"
)

const firstRecheck, lastRecheck = 2 * time.Second, time.Minute

// A reconciler is one pass over one workload.
type reconciler struct {
	*watcher
	workload *cache.Workload
	state    *state
	// requeue is when to reconcile again if nothing happens, or zero.
	requeue time.Time
	// rechecks is whether that is to look for something that no watch reports.
	rechecks bool
	// notices are those that only the watcher can give.
	notices []advice.Notice
	// before are the workloads whose rollouts come first.
	before []*workload.View
	// jobUnstarted is whether the Job for the last change has yet to start.
	jobUnstarted bool
}

// A plan is a decision with its timing worked in.
type plan struct {
	decide.Decision
	delay decide.Delay
	// rules are those that the gate went by, if it was asked.
	rules []api.Rule
	// scheduled is whether the scheduler has answered, and so has a place or a wait noted for the workload.
	scheduled bool
	// after is the workload that it waits for, or nil.
	after *workload.View
}

// requeueAt takes the zero time for never.
func (r *reconciler) requeueAt(at time.Time) {
	if !at.IsZero() && (r.requeue.IsZero() || at.Before(r.requeue)) {
		r.requeue = at
	}
}

func (r *reconciler) reconcile(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for _, step := range []func(context.Context) error{r.checkLag, r.followArgo, r.followEvictions, r.followJob, r.findOrder} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	o, ended := r.observe()
	p, err := r.plan(ctx, ended)
	r.announceObserved(o, p.Standing())
	if err == nil {
		p, err = r.planRollback(p, ended), r.finishRollback(ctx)
	}
	switch {
	case err != nil:
	case p.Outcome == decide.Roll:
		err = r.roll(ctx, &p)
	case p.Outcome == decide.Record:
		err = r.record(ctx, &p)
	case r.unwritten() != nil:
		r.state.records.unwritten = p.Record
	}
	if err != nil {
		// The slot stays taken while the patch may have been stored, or is about to be tried on a newer workload.
		if r.state.lag == nil && !errors.Is(err, cache.ErrOutdated) {
			r.release(nil)
		}
		return err
	}

	if !r.rechecks {
		r.state.recheck = 0
	}
	r.report(&p)
	r.Metrics.Decisions.WithLabelValues(string(p.Outcome), string(p.Reason)).Inc()
	r.Log.Debug("decided", "workload", r.workload.String(), "outcome", p.Outcome, "reason", p.Reason)
	return nil
}

// observe follows the last rollout, and returns that too if the record should have its result.
func (r *reconciler) observe() (o scheduler.Observation, ended *api.Rollout) {
	o, wake := r.scheduler.Observe(r.workload.View, time.Now())
	r.Enqueue(wake...)
	r.requeueAt(o.NextLook)
	if o.Result == api.ResultFailed || o.Result != "" && o.At.Equal(r.workload.Record.LastRollout().At) {
		ended = new(o.Rollout)
	}
	return o, ended
}

// recheck looks again at growing intervals, for what no watch reports.
func (r *reconciler) recheck() {
	r.rechecks, r.state.recheck = true, min(max(2*r.state.recheck, firstRecheck), lastRecheck)
	r.requeueAt(time.Now().Add(r.state.recheck))
}

func (r *reconciler) release(sources []source.State) {
	r.Enqueue(r.scheduler.Release(r.workload.View, sources, time.Now())...)
}

// plan reads no more than the decision asks for, and nothing for a rollout that has to wait.
func (r *reconciler) plan(ctx context.Context, ended *api.Rollout) (plan, error) {
	w := r.workload
	if w.Enrolment != workload.In {
		r.release(nil)
		return r.planNothing(ctx)
	}
	key := r.Keys.Key()
	sources, err := r.cache.Resolve(ctx, w, key.Key)
	if err != nil {
		return plan{}, err
	}
	facts := decide.Facts{
		Occasion:    decide.Reconcile,
		Namespace:   w.Namespace,
		Key:         key.Key,
		Hash:        w.Hash,
		Pins:        w.Pins,
		Record:      w.Record,
		Damaged:     w.RecordErr != nil,
		Remembered:  cmp.Or(r.unwritten(), w.LostRecord),
		Ended:       ended,
		SpecWritten: w.SpecWritten,
		Starting:    w.Starting(),
		NameKeys:    true,
		Referrer:    w.Referrer(),
		Expected:    !w.ByNamespace && !w.ByRollout && !w.Created.Before(key.Created) && (w.ByLabel || !w.Created.Before(r.ModesSince)),
		Sources:     sources.States,

		IgnoreCreated: r.Features.IgnoreCreated,
		IgnoreDeleted: r.Features.IgnoreDeleted,
	}
	for {
		p := plan{Decision: decide.Decide(facts)}
		if p.Outcome == decide.Roll {
			p, err = r.schedule(ctx, p.Decision, sources.States)
		} else if len(p.Unread) == 0 {
			r.state.settling = settling{}
		}
		if err == nil && len(p.Unread) == 0 {
			r.conclude(&p, sources.States)
			return p, nil
		}
		if err == nil {
			err = r.read(ctx, sources, &p)
		}
		if err != nil {
			return plan{}, err
		}
	}
}

func (r *reconciler) read(ctx context.Context, sources *cache.Resolver, p *plan) error {
	if p.Reason == decide.Unread && r.workload.Record != nil && r.settleTime() == 0 {
		// A rollout would follow at once, so the namespaces are read meanwhile. It meets any error again.
		var prefetch sync.WaitGroup
		defer prefetch.Wait()
		prefetch.Go(func() { _, _ = r.cache.NamespaceRules(ctx, r.workload) })
	}
	for _, ref := range p.Unread {
		if err := sources.Read(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

// conclude does what follows from the final plan, apart from writing it.
func (r *reconciler) conclude(p *plan, sources []source.State) {
	switch {
	case p.scheduled:
	case p.delay.Wait == api.WaitSettling:
		// A failed workload is about to try the new content, so it keeps its place under the source's limit.
		r.release(nil)
	default:
		r.release(sources)
	}
	r.requeueAt(p.delay.Until)
	if p.Reason == decide.Blocked {
		// The missing source may be unwatched.
		r.recheck()
	} else if r.workload.PodLabels != nil && r.workload.Releasing(time.Now()) {
		// A rotation waits for that, and no event tells when a StatefulSet or DaemonSet passes its deadline.
		r.recheck()
	}
}

// planNothing is for a workload that gets no stamp.
func (r *reconciler) planNothing(ctx context.Context) (p plan, err error) {
	p.Outcome, p.Reason = decide.Keep, decide.NotOptedIn
	if r.workload.Enrolment == workload.Refers {
		r.notices, err = r.passOptIn(ctx)
	}
	return p, err
}

// schedule says what becomes of a decision to roll: it settles, waits or starts, or a dry run reports it.
func (r *reconciler) schedule(ctx context.Context, d decide.Decision, sources []source.State) (plan, error) {
	now := time.Now()
	if left := r.state.settling.remaining(d, r.settleTime(), r.workload.Pause, r.leading, now); left > 0 {
		return plan{Decision: d.Settling(), delay: decide.Delay{Wait: api.WaitSettling, Until: now.Add(left)}}, nil
	}
	rules, err := r.cache.NamespaceRules(ctx, r.workload)
	if err != nil {
		return plan{}, err
	}
	rules = slices.Concat(r.workload.Rules(), decide.SourceRules(sources, d.Causes, r.workload.Namespace), rules)
	p := r.gate(d, sources, decide.GateInput{Now: decide.Instant(time.Now()), Rules: rules, Last: d.Previous.LastRollout(), MinInterval: r.MinInterval})
	p.rules = rules
	return p, nil
}

// gate is for a change that has settled.
func (r *reconciler) gate(d decide.Decision, sources []source.State, in decide.GateInput) plan {
	delay := decide.Gate(in)
	if delay.Wait == "" && !r.DryRun && (r.workload.Busy || r.jobUnstarted) {
		delay.Wait = api.WaitJob
	}
	r.state.settling.idle = delay.Wait == api.WaitHold || delay.Wait == api.WaitWindow || delay.Wait == api.WaitJob || delay.Wait == "" && r.DryRun
	switch {
	case delay.Wait != "":
		return plan{Decision: d.Postponed(delay, in.Now), delay: delay}
	case r.DryRun:
		return plan{Decision: d.DryRun(in.Now)}
	}

	for _, s := range sources {
		// Only the content tells whether a dependent that has failed, or that comes first, has today's.
		ordered := len(r.before) > 0 && slices.Contains(d.Causes, s.Use.From(r.workload.Namespace))
		if s.Depth != source.Read && (ordered || scheduler.Limits(s, d.Causes, r.workload.Namespace)) {
			d.Unread = []api.Ref{s.Use.Ref}
			return plan{Decision: d}
		}
	}
	if first := r.firstPending(d, sources); first != nil {
		return r.waitFor(first, d, in.Now)
	}
	// The start is rounded up, so that no deadline that counts from it passes early.
	start := decide.Instant(time.Now().Add(time.Millisecond - 1))
	rollout, delay, wake := r.scheduler.Acquire(scheduler.Request{Workload: r.workload.View, Causes: d.Causes, Sources: sources, Now: start})
	r.Enqueue(wake...)
	if delay.Wait != "" {
		return plan{Decision: d.Postponed(delay, in.Now), delay: delay, scheduled: true}
	}
	return plan{Decision: d.Started(rollout, in), scheduled: true}
}

func (r *reconciler) roll(ctx context.Context, p *plan) error {
	_, err := r.patch(ctx, p, forReal)
	if err == nil {
		r.stored(p)
	}
	return err
}

// stored follows a patch that is known to have been stored.
func (r *reconciler) stored(p *plan) {
	if p.Outcome == decide.Roll {
		r.state.settling, r.state.records = settling{}, nil
	}
	r.announce(p)
}
