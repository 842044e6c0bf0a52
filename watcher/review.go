package watcher

import (
	"context"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/workload"
)

const (
	// refreshInterval spaces out writes that only note new versions: each makes
	// the Deployment controller rewrite a ReplicaSet.
	refreshInterval = 10 * time.Minute
	// restoreInterval keeps the watcher from trading writes with a controller that drops the record.
	restoreInterval = 5 * time.Second
	// A missing source may be unwatched, so it is looked for again at growing intervals.
	firstRecheck, lastRecheck = 2 * time.Second, time.Minute
)

// A memo is what one review of a workload leaves for the next. None of it has to survive a restart.
type memo struct {
	settling settling
	// superseded is a resourceVersion that the workload has left, and doubted one that a failed rollout may have replaced.
	superseded, doubted string
	refreshed           time.Time
	recheck             time.Duration
	// told lists the problems that an Event has reported.
	told []string
}

// A plan is a decision with its timing worked in.
type plan struct {
	decide.Decision
	delay decide.Delay
	// again is when to look again unprompted, or zero.
	again time.Duration
	// complaints are those that only the watcher can make.
	complaints []string
}

// review decides about one workload and acts. It returns when to look again unprompted, if ever.
func (w *watcher) review(ctx context.Context, id workload.ID) (again time.Duration, err error) {
	if t, _ := w.index.get(id); t != nil {
		if err := w.search(ctx, t); err != nil {
			return 0, err
		}
	}
	t, view := w.index.get(id)
	if t == nil {
		return 0, nil
	}
	if lags, err := w.lags(ctx, view, &t.memo); lags || err != nil {
		w.index.expireSlot(t)
		// If a write has undone the last patch, nothing else would prompt a review.
		return firstRecheck, err
	}
	if landed := w.index.follow(t, view, time.Now()); landed != nil {
		w.announceLanding(view, landed)
	}

	p, err := w.plan(ctx, t, view)
	if err == nil {
		err = w.carryOut(ctx, t, view, &p)
	}
	switch {
	case err == nil && (p.Outcome == decide.Roll || p.delay.Wait == api.WaitSlot):
	case err != nil && p.Outcome == decide.Roll && mayHaveBeenStored(err):
		// The slot stays taken until it is known what became of the patch.
		t.memo.doubted = view.ResourceVersion
	case apierrors.IsConflict(err):
	default:
		w.index.ground(t, time.Now())
	}
	if err != nil {
		return 0, err
	}

	w.report(t, view, p)
	w.Metrics.Decisions.WithLabelValues(string(p.Outcome), string(p.Reason)).Inc()
	w.Log.Debug("decided", "workload", view.String(), "outcome", p.Outcome, "reason", p.Reason)
	return sooner(p.again, w.index.nextDeadline(t, time.Now())), nil
}

// sooner takes zero for never.
func sooner(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

// plan reads no more than the decision asks for, and nothing for a rollout that has to wait.
func (w *watcher) plan(ctx context.Context, t *tracked, view *workload.View) (plan, error) {
	if view.Enrolment != workload.In {
		return w.planNothing(view), nil
	}
	key := w.Keys.Key()
	l := &look{watcher: w, tracked: t, view: view, key: key.Key}
	if err := l.glance(ctx); err != nil {
		return plan{}, err
	}
	facts := decide.Facts{
		Occasion:    decide.Reconcile,
		Namespace:   view.Namespace,
		Key:         key.Key,
		Hash:        view.Hash,
		Record:      view.Record,
		LostRecord:  view.LostRecord,
		SpecWritten: view.SpecWritten,
		Expected:    w.expected(view, key.Created),
		Sources:     l.states,
	}
	for {
		p := plan{Decision: decide.Decide(facts)}
		if p.Outcome == decide.Roll {
			var err error
			if p, err = w.schedule(ctx, t, view, p.Decision); err != nil {
				return plan{}, err
			}
		} else if len(p.Unread) == 0 {
			t.memo.settling = settling{}
		}
		if len(p.Unread) == 0 {
			return p, nil
		}
		var ahead sync.WaitGroup
		if p.Reason == decide.Unread && view.Record != "" && w.settleOf(view) == 0 {
			// A rollout would follow at once, and then finds the policies read. It also meets any error again.
			ahead.Go(func() { _, _ = w.policiesOf(ctx, view, w.index.lastPoke(t)) })
		}
		err := l.read(ctx, p.Unread)
		if ahead.Wait(); err != nil {
			return plan{}, err
		}
	}
}

// expected reports whether the webhook should have seen the workload all its life.
func (w *watcher) expected(view *workload.View, keyCreated time.Time) bool {
	return !view.ByNamespace && !view.Created.Before(keyCreated) && (view.ByLabel || !view.Created.Before(w.ModesSince))
}

// planNothing is for a workload whose opt-in restamp cannot act on.
func (w *watcher) planNothing(view *workload.View) plan {
	p := plan{Decision: decide.Decision{Outcome: decide.Keep, Reason: decide.NotOptedIn}}
	if view.TemplateFrom != "" && !w.index.hasDeployment(view.Namespace, view.TemplateFrom, w.Kinds) {
		p.complaints = []string{fmt.Sprintf("this Rollout's template is in deployment/%.253s, so opt that in: restamp stamps it, and Argo rolls", view.TemplateFrom)}
	}
	return p
}

// schedule says what becomes of a decision to roll: it settles, waits, is rehearsed, or starts.
func (w *watcher) schedule(ctx context.Context, t *tracked, view *workload.View, d decide.Decision) (plan, error) {
	if wait := t.memo.settling.remaining(d, w.settleOf(view), view.Pause, time.Now()); wait > 0 {
		return plan{Decision: decide.Decision{Outcome: decide.Keep, Reason: reasonSettling, Troubles: d.Troubles}, again: wait}, nil
	}
	policies, err := w.policiesOf(ctx, view, w.index.lastPoke(t))
	if err != nil {
		return plan{}, err
	}
	c := decide.GateInput{Now: decide.Instant(time.Now()), Policies: policies, MinInterval: w.MinInterval, SlotFree: true}
	if d.Stored != nil {
		c.Last = d.Stored.Rollout
	}

	var delay decide.Delay
	if w.DryRun {
		delay = decide.MayRoll(c)
		w.index.setDelay(t, delay, policies)
	} else if delay, err = w.index.permit(t, view, d.Causes, &c); err != nil {
		return plan{}, err
	}

	switch {
	case delay.Wait != "":
		p := plan{Decision: d.Postponed(delay.Wait, c.Now), delay: delay}
		if !delay.Until.IsZero() {
			p.again = delay.Until.Sub(c.Now)
		}
		t.memo.settling.rested = delay.Wait == api.WaitHold || delay.Wait == api.WaitWindow
		return p, nil
	case w.DryRun:
		t.memo.settling.rested = true
		return plan{Decision: d.DryRun(c.Now)}, nil
	default:
		return plan{Decision: d.Started(c)}, nil
	}
}

// spacingOf is the least time between writes that can wait, and zero for any other.
func spacingOf(reason decide.Reason, view *workload.View) time.Duration {
	switch {
	case reason == decide.VersionsMoved:
		return refreshInterval
	case reason == decide.FirstRecord && view.LostRecord != "":
		return restoreInterval
	default:
		return 0
	}
}

func (w *watcher) carryOut(ctx context.Context, t *tracked, view *workload.View, p *plan) error {
	m, now := &t.memo, time.Now()
	if p.Reason == decide.Blocked {
		m.recheck = min(max(2*m.recheck, firstRecheck), lastRecheck)
		p.again = m.recheck
	} else {
		m.recheck = 0
	}
	spacing := spacingOf(p.Reason, view)
	if wait := m.refreshed.Add(spacing).Sub(now); spacing > 0 && wait > 0 {
		p.Outcome, p.again = decide.Keep, wait
	}
	if p.Outcome == decide.Keep {
		return nil
	}

	if err := w.patch(ctx, view, workload.Stamp{Hash: p.Hash, Record: p.Record.String()}); err != nil {
		return err
	}
	m.superseded = view.ResourceVersion
	if spacing > 0 {
		m.refreshed = now
	}
	if p.Outcome == decide.Roll {
		m.settling = settling{}
	}
	w.announce(view, *p)
	return nil
}
