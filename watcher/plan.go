package watcher

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/scheduler"
)

// A plan is a decision with its timing worked in.
type plan struct {
	decide.Decision
	wait gate.Wait
	// rules are those that the gates went by, if they were asked.
	rules []setting.Rule
	// scheduled is whether the scheduler has answered, and so has a place or a wait noted for the workload.
	scheduled bool
	// notices are about writing the plan.
	notices []advice.Notice
}

// plan reads no more than the decision asks for, and nothing for a rollout that has to wait.
func (r *reconciler) plan(ctx context.Context, s situation) (plan, error) {
	if r.workload.Enrolment != workload.In {
		r.release(nil)
		return plan{Decision: decide.Decision{Outcome: decide.Keep, Reason: decide.NotOptedIn}}, nil
	}
	key := r.Keys.Key()
	r.takeWrites()
	r.countDrop()
	sources, err := r.cache.Resolve(ctx, r.workload, key.Key)
	if err != nil {
		return plan{}, err
	}
	facts := r.facts(key, r.ended(s.observed))
	for {
		facts.Sources = r.dated(sources.States)
		d, err := r.compare(ctx, s, &facts)
		if err != nil {
			return plan{}, err
		}
		p := plan{Decision: d}
		if p.Outcome == decide.Roll {
			if p, err = r.schedule(ctx, s, p.Decision, sources.States); err != nil {
				return plan{}, err
			}
		} else if len(p.Unread) == 0 {
			r.state.settling = gate.Settling{}
		}
		if len(p.Unread) == 0 {
			r.conclude(&p, sources.States)
			return r.orRollback(p, facts.Ended), nil
		}
		if err := r.read(ctx, sources, &p); err != nil {
			return plan{}, err
		}
		// Only pods that were listed after a read can vouch for what it found.
		facts.Pods = decide.Pods{Unknowable: facts.Pods.Unknowable}
	}
}

// compare decides, and lists or evicts pods where the decision turns on that.
func (r *reconciler) compare(ctx context.Context, s situation, facts *decide.Facts) (d decide.Decision, err error) {
	// A pod whose status keeps changing must not keep the worker.
	evictionsLeft := 4
	for again := true; again && err == nil; {
		facts.Now = time.Now()
		d = decide.Decide(*facts)
		switch {
		case d.NeedsPods, d.NeedsHolders:
			err = r.listPods(ctx, d, &facts.Pods)
		case len(d.Evictable) > 0 && evictionsLeft > 0:
			evictionsLeft--
			again, err = r.evictStarting(ctx, s, d, facts)
		default:
			again = false
		}
	}
	return d, err
}

func (r *reconciler) facts(key *keyring.Key, ended *api.Rollout) decide.Facts {
	w := r.workload
	ownOptIn := !w.ByNamespace && !w.ByRollout
	modeWasOn := w.ByLabel || !w.Created.Before(r.ModesSince)
	return decide.Facts{
		Occasion:              decide.Reconcile,
		Namespace:             w.Namespace,
		Key:                   key.Key,
		Hash:                  w.Hash,
		Pins:                  w.Pins,
		Record:                w.Record,
		Damaged:               w.RecordErr != nil,
		Remembered:            cmp.Or(r.unwritten(), w.LostRecord),
		Ended:                 ended,
		SpecWritten:           w.SpecWritten,
		WebhookShouldHaveSeen: ownOptIn && modeWasOn && !w.Created.Before(key.Created),
		Starting:              rollout.Starting(w.View),
		IgnoreCreated:         r.IgnoreCreated,
		IgnoreDeleted:         r.IgnoreDeleted,
		NameKeys:              true,
		Referrer:              w.Referrer(),
		Releasing:             r.releasing(),
		KeepsPods:             !w.TemplateStartsPods(),
	}
}

func (r *reconciler) settleTime() time.Duration { return ptr.Deref(r.workload.Settle, r.Settle) }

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

// schedule says what becomes of a decision to roll: it settles, waits or starts, or a dry run reports it.
func (r *reconciler) schedule(
	ctx context.Context,
	s situation,
	d decide.Decision,
	sources []source.State,
) (plan, error) {
	w := r.workload
	change := gate.Change{Fingerprint: d.Change(), Vanished: d.Reason == decide.Vanished, Sources: d.Triggers}
	timing := gate.Timing{Settle: r.settleTime(), Pause: w.Pause, Leading: r.leading}
	if wait := r.state.settling.Check(change, timing, time.Now()); wait.Reason != "" {
		recordAt := r.state.settling.Since().Add(timing.Unrecorded())
		lasts := !time.Now().Before(recordAt)
		if !lasts && recordAt.Before(wait.Until) {
			r.requeueAt(recordAt)
		}
		return plan{Decision: d.Settling(lasts), wait: wait}, nil
	}

	in, err := r.gateInput(ctx, d, sources)
	if err != nil {
		return plan{}, err
	}
	p := r.admit(s, d, in, sources)
	p.rules = in.Rules
	r.state.settling.Met(p.wait)
	return p, nil
}

func (r *reconciler) gateInput(ctx context.Context, d decide.Decision, sources []source.State) (gate.Input, error) {
	w := r.workload
	namespaces, err := r.cache.NamespaceRules(ctx, w)
	changed := gate.Changed(sources, d.Causes, w.Namespace)
	return gate.Input{
		Now:         api.Instant(time.Now()),
		Rules:       slices.Concat(w.Rules(), gate.RulesOf(changed, w.Namespace), namespaces),
		Record:      d.Previous,
		Changed:     changed,
		Drops:       r.state.drops,
		MinInterval: r.MinInterval,
		DryRun:      r.DryRun,
	}, err
}

// admit asks the gates, and then takes a slot. The plan starts the rollout, says why it waits, or asks for a read.
func (r *reconciler) admit(s situation, d decide.Decision, in gate.Input, sources []source.State) plan {
	w := r.workload.View
	start, busy := r.Actions.For(w).Prepare(w, action.Change{OnlyFiles: d.OnlyFiles(), Now: in.Now}, s.progress)
	if wait := cmp.Or(gate.Check(in), busy); wait.Reason != "" {
		return postponed(d, wait, in.Now)
	}

	for _, changed := range in.Changed {
		// Only the content tells whether another workload has today's.
		compared := len(s.Gates) > 0 || scheduler.Limits(changed, d.Causes, w.Namespace)
		if compared && changed.Depth != source.Read {
			d.Unread = []api.Ref{changed.Use.Ref}
			return plan{Decision: d}
		}
	}
	if wait := gate.First(in, s.Gates); wait.Reason != "" {
		return postponed(d, wait, in.Now)
	}
	return r.acquire(d, start, in, sources)
}

func (r *reconciler) acquire(d decide.Decision, start action.Start, in gate.Input, sources []source.State) plan {
	// The start is rounded up, so that no deadline that counts from it passes early.
	now := api.Instant(time.Now().Add(time.Millisecond - 1))
	request := scheduler.Request{Workload: r.workload.View, Causes: d.Causes, Sources: sources, Now: now}
	started, wait, wake := r.scheduler.Acquire(request)
	r.Enqueue(wake...)
	if wait.Reason != "" {
		p := postponed(d, wait, in.Now)
		p.scheduled = true
		return p
	}
	started.Streak = in.NextStreak()
	return plan{Decision: d.Started(start.Mark(started)), scheduled: true}
}

func postponed(d decide.Decision, wait gate.Wait, now time.Time) plan {
	switch wait.Reason {
	case api.WaitDryRun:
		return plan{Decision: d.DryRun(now), wait: wait}
	case api.WaitSettling:
		return plan{Decision: d.Settling(true), wait: wait}
	default:
		return plan{Decision: d.Postponed(wait.Reason, wait.By, now), wait: wait}
	}
}

// conclude does what follows from the final plan, apart from writing it.
func (r *reconciler) conclude(p *plan, sources []source.State) {
	switch {
	case p.scheduled:
	case p.wait.Reason == api.WaitSettling:
		// A failed workload is about to try the new content, so it keeps its place under the source's limit.
		r.release(nil)
	default:
		r.release(sources)
	}
	r.requeueAt(p.wait.Until)
	r.followCachedNodes(p)
	// A missing source may be unwatched, and no event tells when an awaited workload passes its deadline.
	if p.Reason == decide.Blocked || p.wait.Awaited != nil {
		r.poll()
	}
}

// orRollback takes the place of a plan that starts no rollout, if the last has failed and is to be undone.
// A hold does not stop that, since it only removes pods that have failed.
func (r *reconciler) orRollback(p plan, ended *api.Rollout) plan {
	if p.Outcome == decide.Roll || ended == nil || ended.Result != api.ResultFailed || !r.rollsBack() {
		return p
	}
	p.Decision = p.RolledBack(rollout.RollBack(r.workload.View, *ended, time.Now()))
	return p
}

func (r *reconciler) rollsBack() bool { return !r.DryRun && rollout.CanRollBack(r.workload.View) }
