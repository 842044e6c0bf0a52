package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
)

const (
	pollInterval = time.Second
	// longestRest is the most that a poll goes by an earlier look at a workload which has not changed.
	longestRest = 30 * time.Second
)

var errTimedOut = errors.New("timed out")

// A waiter polls a selection of workloads. Each poll lists them, but reads the sources
// only of those that have changed, and of the others at growing intervals.
type waiter struct {
	*inspector
	selection selection
	deadline  time.Time
	show      func(line string)

	// latest are the workloads as of the last poll that was finished.
	latest []Workload
	// followed also has the workloads that keep those of the selection waiting.
	followed map[Name]*followed
}

// followed is what earlier polls have found of one workload.
type followed struct {
	Workload
	// resourceVersion and at are those of the last look, which holds for the time of rest.
	resourceVersion string
	at              time.Time
	rest            time.Duration
	check           check
	shown           string
}

func (w *waiter) run(ctx context.Context) error {
	for afresh := true; ; {
		if err := w.poll(ctx, afresh); err != nil {
			return err
		}
		stuck, waiting := w.verdict(ctx)
		switch over := len(stuck) > 0 || len(waiting) == 0; {
		case ctx.Err() != nil:
			return ctx.Err()
		case over && !afresh:
			// Only a fresh look at every workload can end the wait.
			afresh = true
			continue
		case len(stuck) > 0:
			return errors.New(strings.Join(stuck, "; "))
		case over:
			return nil
		case time.Now().After(w.deadline):
			return errTimedOut
		}
		afresh = false
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollInterval):
		}
	}
}

// verdict shows each change of state, and sums up the workloads that are not current.
func (w *waiter) verdict(ctx context.Context) (stuck, waiting []string) {
	for _, one := range w.latest {
		line := one.summary(w.selection.namespace)
		if f := w.follow(one.Name); f.shown != line {
			f.shown = line
			w.show(line)
		}
		if w.isStuck(ctx, one) {
			stuck = append(stuck, line)
		} else if one.State != Current {
			waiting = append(waiting, line)
		}
	}
	return stuck, waiting
}

func (w *waiter) timedOut(timeout time.Duration) error {
	var waiting []string
	for _, one := range w.latest {
		if one.State != Current {
			waiting = append(waiting, one.summary(w.selection.namespace))
		}
	}
	if len(waiting) == 0 {
		return fmt.Errorf("timed out after %v, before it had looked at every workload", timeout)
	}
	return fmt.Errorf("timed out after %v: %s", timeout, advice.Names(waiting))
}

func (w Workload) summary(home string) string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", w.from(home), w.State, w.Detail), ": ")
}

func (w *waiter) follow(name Name) *followed {
	if w.followed[name] == nil {
		w.followed[name] = &followed{}
	}
	return w.followed[name]
}

// poll reads the workloads before their sources, so that it sees every write that came before it.
func (w *waiter) poll(ctx context.Context, afresh bool) error {
	w.forget()
	found, err := w.findSome(ctx, w.selection)
	if err != nil {
		return err
	}
	if afresh {
		for _, f := range w.followed {
			f.resourceVersion = ""
		}
	}

	var group errgroup.Group
	group.SetLimit(concurrency)
	// A command line may name a workload twice.
	looked := map[Name]bool{}
	for _, s := range found {
		if name := nameOf(s.Object); !looked[name] && ctx.Err() == nil {
			looked[name] = true
			f := w.follow(name)
			group.Go(func() error { return w.look(ctx, s, f) })
		}
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	w.latest = nil
	for _, s := range found {
		w.latest = append(w.latest, w.follow(nameOf(s.Object)).Workload)
	}
	return nil
}

// look describes the workload anew, unless the last look still holds.
func (w *waiter) look(ctx context.Context, s standing, f *followed) (err error) {
	switch {
	case f.resourceVersion != s.Metadata.ResourceVersion:
		f.rest = pollInterval
	case w.now.Sub(f.at) < f.rest:
		return nil
	default:
		f.rest = min(2*f.rest, longestRest)
	}
	f.resourceVersion, f.at = s.Metadata.ResourceVersion, w.now
	f.Workload = w.describe(ctx, s)
	if f.State == Rolling {
		// The wait goes on, whatever the webhook would say.
		return nil
	}
	if f.Workload, err = w.confirm(ctx, s, f.Workload, &f.check); err != nil {
		return fmt.Errorf("%s: %w", f.from(w.selection.namespace), err)
	}
	return nil
}

// isStuck reports whether the workload needs someone to act, or cannot roll before the deadline.
func (w *waiter) isStuck(ctx context.Context, one Workload) bool {
	switch {
	case one.State == Blocked, one.State == NotOptedIn, one.State == OutOfScope, one.State == Unknown:
		return true
	case one.Due == nil:
		// A newer source may be the fix.
		return !one.changing && (one.State == Failed || one.State == RolledBack || one.State == Stale)
	}
	return w.outlasts(ctx, one)
}

// outlasts reports whether the wait of a rollout that is due will not end by itself before the deadline.
func (w *waiter) outlasts(ctx context.Context, one Workload) bool {
	switch due := one.Due; {
	case due.Waits == api.WaitHold:
		// The record may not show yet that the hold is lifted.
		return one.wait.Reason == api.WaitHold && (due.Until.IsZero() || due.Until.After(w.deadline))
	case due.Waits == api.WaitHalted && due.HaltedBy != nil:
		culprit, err := w.other(ctx, *due.HaltedBy)
		return err != nil || culprit.Due == nil && w.isStuck(ctx, culprit)
	case due.After != nil && slices.Contains(one.After, *due.After):
		first, err := w.other(ctx, *due.After)
		// Whatever comes first has fewer before it. Looks from different polls could otherwise form a cycle.
		earlier := err == nil && len(first.After) < len(one.After)
		return earlier && first.State != Stale && first.State != Unknown && w.isStuck(ctx, first)
	default:
		return due.Waits == api.WaitDryRun || due.Waits == api.WaitHalted || due.Waits == api.WaitJob && one.suspended ||
			due.Until.After(w.deadline)
	}
}

// other describes a workload that keeps one of the selection waiting.
func (w *waiter) other(ctx context.Context, name Name) (Workload, error) {
	f := w.follow(name)
	kind, err := w.kindNamed(ctx, name.Kind)
	if err != nil {
		return Workload{}, err
	}
	o, err := w.get(ctx, workloadTarget(kind, name.Namespace, name.Name))
	if err != nil {
		return Workload{}, err
	}
	_ = w.look(ctx, w.standingOf(ctx, o), f) // Without a live answer, its record counts.
	return f.Workload, nil
}
