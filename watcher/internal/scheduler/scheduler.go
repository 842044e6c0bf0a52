// Package scheduler says which workloads may roll now, given the rollouts of the
// others: it keeps the slots of --max-rollouts, each source's limit, and its halts.
//
// It makes no request and reads no clock. All that it holds follows from the
// workloads' records and statuses, so a new leader starts with the same limits.
// Each method returns the workloads whose wait it may have ended.
package scheduler

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/compact"
)

// A Scheduler is safe for concurrent use, with one caller at a time for each workload.
type Scheduler struct {
	mu sync.Mutex
	// entries has the workloads that roll, have failed or wait.
	entries compact.Map[workload.ID, *entry]
	// finishedAt identifies the finished rollouts whose record has no result.
	finishedAt compact.Map[workload.ID, int64]
	// waiters are the workloads that wait because of each source's limit.
	waiters map[api.Ref]sets.Set[workload.ID]
	slots   slots
	// stuckAfter is how long a rollout may make no progress before it counts as stuck.
	stuckAfter time.Duration
}

type entry struct {
	ticket
	view    *workload.View
	rollout rollout.State
	// nextLook is when to observe the rollout again if nothing else happens, or zero.
	nextLook time.Time
	// waitsFor is its key in waiters, or zero.
	waitsFor api.Ref
	// declined are the versions of sources that it has not rolled for since it failed.
	declined []api.Version
	// unreported is whether Resume has found a failure that the record lacks.
	unreported bool
}

// New returns a scheduler with that many slots, or with zero for any number.
func New(maxRollouts int, stuckAfter time.Duration) *Scheduler {
	return &Scheduler{
		stuckAfter: stuckAfter,
		waiters:    map[api.Ref]sets.Set[workload.ID]{},
		slots:      slots{limit: maxRollouts, unlisted: map[string]int{}, shares: map[string]*share{}},
	}
}

// Resume takes over the rollout that a newly listed workload's record tells of.
// Every failure is recorded, so the next Observe reports one that is not. An earlier
// leader may have reported a completion and left no trace, so that is not reported.
func (s *Scheduler) Resume(view *workload.View, now time.Time) []workload.ID {
	return s.update(view, now, func(e *entry) {
		if e.rollout.At.IsZero() {
			var ended api.Result
			e.rollout, ended = rollout.Recorded(view.Record.LastRollout()).Observe(view, now)
			e.unreported = ended == api.ResultFailed
		}
	})
}

// An Observation is how a workload's last rollout stands.
type Observation struct {
	// Rollout has a result if the record should have it too.
	api.Rollout
	// Began is set the one time that a rollout is found which the webhook has started.
	Began bool
	// Ended is set the one time that the rollout is found to have completed or failed.
	Ended api.Result
	// Causes are the sources whose content the rollout brings to the pods.
	Causes []string
}

// Observe follows the workload's rollout. The view must be no older than the last
// patch, so that a pending rollout that it does not show was not stored.
func (s *Scheduler) Observe(view *workload.View, now time.Time) (o Observation, wake []workload.ID) {
	wake = s.update(view, now, func(e *entry) {
		r := e.rollout.Abort()
		stored := view.Record.LastRollout()
		// Restoring a source takes it out of an undo, and the last one ends the undo.
		undone := r.Result == api.ResultUndone && view.Record != nil
		restored := undone && (stored.At.IsZero() || stored.Result == api.ResultUndone)
		if restored || !stored.At.IsZero() && !stored.At.Equal(r.At) {
			r = rollout.Recorded(stored)
			o.Began = stored.Applied && stored.Result == ""
			e.unreported = false
		}
		e.rollout, o.Ended = r.Observe(view, now)
		if e.unreported && e.rollout.Stage == rollout.Failed {
			o.Ended = api.ResultFailed
		}
		e.unreported = false
		o.Rollout = e.rollout.Rollout
		o.Causes = api.Without(r.For, view.Record.LastRollout().PinnedToOld)
		e.nextLook = e.rollout.NextLook(view, s.stuckAfter, now)
	})
	return o, wake
}

// A Request asks to start a rollout.
type Request struct {
	Workload *workload.View
	// Causes name the sources that call for it. Those of Sources that limit it must have been read.
	Causes  []string
	Sources []source.State
	Now     time.Time
}

// Acquire returns the rollout for the record, or else why it must wait. The rollout
// counts from this moment, so that no two workers take the last place. It stays
// pending until Observe or Release.
func (s *Scheduler) Acquire(req Request) (started api.Rollout, wait gate.Wait, wake []workload.ID) {
	wake = s.update(req.Workload, req.Now, func(e *entry) {
		e.rollout = e.rollout.Abort()
		next := e.rollout.Start(req.Workload, req.Causes, req.Now)
		wait = s.wait(e, next, req)
		s.setWaiting(e, wait.Source)
		if wait.Reason == "" {
			e.rollout = next
			e.declined = nil
			started = next.Rollout
		} else {
			e.decline(req.Sources)
		}
		if wait.Reason != "" && wait.Source == (api.Ref{}) {
			s.slots.set(&e.ticket, queued, req.Now)
		} else {
			s.keepSlotIfNeeded(e, req.Now)
		}
	})
	return started, wait, wake
}

func (s *Scheduler) wait(e *entry, next rollout.State, req Request) gate.Wait {
	for _, src := range req.Sources {
		if Limits(src, req.Causes, e.id.Namespace) {
			if wait := s.sourceWait(e, next, src); wait.Reason != "" {
				return wait
			}
		}
	}
	switch {
	// A further change to a rollout that is under way may be its fix, so it never waits for a slot.
	case !takesSlot(next, req.Now), e.rollout.Stage == rollout.Rolling, e.claim == holding, s.slots.free(e.id.Namespace):
		return gate.Wait{}
	case len(s.slots.unlisted) > 0:
		return gate.Wait{Reason: api.WaitListing}
	default:
		return gate.Wait{Reason: api.WaitSlot}
	}
}

// Release says that the workload starts no rollout for now, having seen these
// sources. It gives up a pending rollout, its place in any queue, and a slot that went unused.
func (s *Scheduler) Release(view *workload.View, sources []source.State, now time.Time) []workload.ID {
	return s.update(view, now, func(e *entry) {
		e.rollout = e.rollout.Abort()
		e.decline(sources)
		s.setWaiting(e, api.Ref{})
		s.keepSlotIfNeeded(e, now)
	})
}

// Forget is for a workload that has been deleted, or has opted out.
func (s *Scheduler) Forget(id workload.ID, now time.Time) []workload.ID {
	// No workload has an empty UID, so this replaces the entry with one that has nothing to keep.
	wake := s.update(&workload.View{ID: id}, now, func(*entry) {})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finishedAt.Delete(id)
	return wake
}

// SetListed says that one listing of the workloads of a namespace, or of all, is
// outstanding or has succeeded. No limit is judged on a part of the workloads that it covers.
func (s *Scheduler) SetListed(namespace string, listed bool, now time.Time) (wake []workload.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !listed {
		s.slots.unlisted[namespace]++
		return nil
	}
	s.slots.unlisted[namespace]--
	if s.slots.unlisted[namespace] > 0 {
		return nil
	}
	delete(s.slots.unlisted, namespace)
	s.slots.grant(now)
	for e := range s.entries.Values() {
		// The reason for a wait may have changed, even where it goes on.
		if e.waitsFor != (api.Ref{}) || e.claim == queued {
			wake = append(wake, e.id)
		}
	}
	return append(wake, s.takeGranted()...)
}

// Tick takes back the slots that have been held too long, and returns how many are held then.
// It also wakes the workloads whose rollout is due for a look, which saves a timer for each.
func (s *Scheduler) Tick(now time.Time) (held int, wake []workload.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for e := range s.entries.Values() {
		overdue := now.Sub(e.heldSince) >= longestHold || e.rollout.Stage == rollout.Rolling && !takesSlot(e.rollout, now)
		if e.claim == holding && overdue {
			s.slots.set(&e.ticket, unclaimed, now)
		}
		if !e.nextLook.IsZero() && !now.Before(e.nextLook) {
			e.nextLook = time.Time{}
			wake = append(wake, e.id)
		}
	}
	return s.slots.held, append(wake, s.takeGranted()...)
}

// update changes a workload's entry, and then brings the slots and the waiters in line with it.
func (s *Scheduler) update(view *workload.View, now time.Time, change func(*entry)) (wake []workload.ID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.entries.Get(view.ID)
	if e == nil {
		e = &entry{ticket: ticket{id: view.ID}, view: view}
		stored := view.Record.LastRollout()
		if stored.Result == api.ResultComplete || stored.At.UnixNano() == s.finishedAt.Get(view.ID) {
			e.rollout.Rollout = stored
		}
	}
	before := *e
	if e.view.UID != view.UID {
		e.rollout = rollout.State{}
		e.declined = nil
		s.setWaiting(e, api.Ref{})
		s.keepSlotIfNeeded(e, now)
	}
	e.view = view
	change(e)

	r, was := e.rollout, before.rollout
	isOther := !r.At.Equal(was.At)
	edited := !slices.Equal(e.declined, before.declined) || e.view != before.view && !e.view.SameSettings(before.view)
	switch {
	case r.Stage != was.Stage, isOther && r.Stage != rollout.Pending:
		// A pending rollout that gives way keeps its slot for the Acquire or Release that follows.
		gaveWay := was.Stage == rollout.Pending && isOther
		if e.claim != queued && !gaveWay || takesSlot(r, now) {
			s.keepSlotIfNeeded(e, now)
		}
		wake = s.waitersOn(was, e.id)
	case r.Stage != rollout.Finished && edited:
		wake = s.waitersOn(was, e.id)
	}
	s.slots.setStuck(&e.ticket, e.rollout.Stage == rollout.Rolling && now.Sub(e.rollout.Progressed()) >= s.stuckAfter, now)
	s.store(e)
	return append(wake, s.takeGranted()...)
}

// store keeps the entry only while it says more than the workload's record and status do.
func (s *Scheduler) store(e *entry) {
	r := e.rollout
	stored := e.view.Record.LastRollout()
	if r.Stage != rollout.Finished || e.claim != unclaimed || e.waitsFor != (api.Ref{}) ||
		r.At.Equal(stored.At) && r.Result != stored.Result {
		s.entries.Set(e.id, e)
		return
	}
	s.entries.Delete(e.id)
	if !r.At.IsZero() && r.Result == "" {
		s.finishedAt.Set(e.id, r.At.UnixNano())
	}
}

// takesSlot is false for a workload that was failing anyway, since its rollout may never complete.
func takesSlot(r rollout.State, now time.Time) bool {
	return r.ReplacesPods() && !r.WasFailing && now.Sub(r.At) < longestHold
}

func (s *Scheduler) keepSlotIfNeeded(e *entry, now time.Time) {
	claim := unclaimed
	if takesSlot(e.rollout, now) {
		claim = holding
	}
	s.slots.set(&e.ticket, claim, now)
}

func (s *Scheduler) takeGranted() (granted []workload.ID) {
	granted, s.slots.granted = s.slots.granted, nil
	return granted
}

// setWaiting makes the workload wait for that source's limit, or for none.
func (s *Scheduler) setWaiting(e *entry, ref api.Ref) {
	if s.waiters[e.waitsFor].Delete(e.id).Len() == 0 {
		delete(s.waiters, e.waitsFor)
	}
	e.waitsFor = ref
	if ref != (api.Ref{}) {
		if s.waiters[ref] == nil {
			s.waiters[ref] = sets.New[workload.ID]()
		}
		s.waiters[ref].Insert(e.id)
	}
}

// waitersOn lists the other workloads that a rollout may have kept waiting.
func (s *Scheduler) waitersOn(r rollout.State, of workload.ID) (ids []workload.ID) {
	for ref, waiters := range s.waiters {
		if r.Stage != rollout.Finished && slices.Contains(r.For, ref.From(of.Namespace)) {
			ids = slices.AppendSeq(ids, maps.Keys(waiters))
		}
	}
	return slices.DeleteFunc(ids, func(id workload.ID) bool { return id == of })
}
