package faults

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	episodeTimeout = 5 * time.Minute
	// waveTime is what a wave's writes are spread over.
	waveTime = 2 * settle
	// maxSkew is how far the node's clock may be off, either way.
	maxSkew = 3 * time.Second
)

// An episode is one fault, from a cluster at rest to a cluster at rest.
type episode struct {
	*campaign
	fault   string
	round   int
	excuses []excuse
	// optsIn is whether restamp is installed after the apps, and so takes on those that have no record.
	optsIn  bool
	counted tally
}

func (c *campaign) play(ctx context.Context, f fault, round int) (tally, error) {
	ctx, cancel := context.WithTimeout(ctx, episodeTimeout)
	defer cancel()
	e := &episode{campaign: c, fault: f.name, round: round, excuses: f.excuses, counted: tally{faults: 1}}
	e.skew.Store(int64(e.within(2*maxSkew) - maxSkew))
	err := f.inject(ctx, e)
	if err == nil {
		err = e.awaitHealth(ctx)
	}
	if err == nil {
		err = e.rest(ctx)
	}
	if err == nil {
		err = e.outwait(ctx)
	}
	return e.counted, err
}

// rest lifts the holds, waits until restamp has nothing left to do, and judges what it did.
func (e *episode) rest(ctx context.Context) error {
	for _, a := range e.allApps() {
		if err := a.liftHold(ctx, e.site); err != nil {
			return err
		}
	}
	if e.optsIn {
		return e.judge(e.awaitRest(ctx, e.rollingWhatIsReported(ctx)))
	}
	return e.judge(e.awaitRest(ctx, (*ledger).unsettled))
}

// outwait gives a rollout that nothing calls for the time to show: it makes a later change, and waits for that one's.
func (e *episode) outwait(ctx context.Context) error {
	if err := change(ctx, e.site, e.apps[0]); err != nil {
		return err
	}
	err := e.awaitRest(ctx, (*ledger).unsettled)
	// No fault was in force for it.
	e.counted.mixes[everydayMix].changes--
	e.counted.mixes[everydayMix].rollouts -= workloadsPerApp
	return e.judge(err)
}

// judge takes the ledger's entries into the episode's count. If the cluster came to no rest, the stale workloads are missed.
func (e *episode) judge(restless error) error {
	page := e.ledger.turnPage()
	for m, counted := range page.mixes {
		if restless == nil {
			counted.missed = 0
		}
		e.counted.mixes[m].add(counted)
	}
	errs := append(e.takeRejections(), restless)
	e.counted.rejected += len(errs) - 1
	e.counted.add(page.coverage)
	errs = append(errs, page.wrong...)

	for _, x := range page.extras {
		if !e.allows(x) {
			const format = "%s: %s rolled for no reason that this fault allows (%s): %s"
			e.unexcused = append(e.unexcused, fmt.Errorf(format, e.fault, x.workload, x.excuse, x.detail))
			x.excuse = noExcuse
		}
		e.counted.mixes[mixOf(x.app)].addExtra(x)
	}
	for _, a := range e.allApps() {
		a.slowRelease = false
	}
	return errors.Join(errs...)
}

func (e *episode) allows(x extra) bool {
	switch x.excuse {
	case changedMeanwhile, readNewContent, startedNearChange:
		return true
	case lateWorkload:
		return slices.ContainsFunc(e.allApps(), func(a *app) bool { return a.name == x.app && a.slowRelease })
	default:
		return slices.Contains(e.excuses, x.excuse)
	}
}

// bothWaves sends the everyday actions to the apps, and the racing ones to the racers.
func (e *episode) bothWaves(ctx context.Context, apps []*app) (wait func() error) {
	// restamp may not count a value that stands for less than the longer time, unless it gets to read it.
	stands := settle * 3 / 4
	if slices.Contains(e.excuses, unwatchedWrite) {
		stands = settle * 3 / 2
	}
	first, second := e.wave(ctx, apps, everyday()), e.wave(ctx, e.racers, racing(stands))
	return func() error { return errors.Join(first(), second()) }
}

// wave has each app take one of the actions, at a time of its own. An app has no
// other change pending, so a later rollout can never cover up a missed one.
func (e *episode) wave(ctx context.Context, apps []*app, actions []action) (wait func() error) {
	var group errgroup.Group
	// Dealt and not drawn, so that every wave has every action.
	for i, card := range e.rand.Perm(len(apps)) {
		act, after, s := actions[card%len(actions)], e.within(waveTime), e.site
		group.Go(func() error {
			time.Sleep(after)
			return act(ctx, s, apps[i])
		})
	}
	return group.Wait
}

// during begins a fault in the midst of a wave, and ends it once the last change has had time to settle.
func (e *episode) during(ctx context.Context, begin, end func() error) error {
	wait := e.bothWaves(ctx, e.apps)
	time.Sleep(e.within(settle))
	if err := errors.Join(begin(), wait()); err != nil {
		return err
	}
	time.Sleep(settle + e.within(settle))
	return end()
}

func (e *episode) within(d time.Duration) time.Duration {
	return time.Duration(e.rand.Int64N(int64(d)))
}

// sometimes is for other goroutines than the campaign's own.
func sometimes() bool { return rand.N(3) > 0 } //nolint:gosec // It only picks requests to disturb.
