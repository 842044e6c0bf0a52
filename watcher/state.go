package watcher

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/gate"
	"github.com/restamp/restamp/internal/setting"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/compact"
)

// A state is what one reconcile of a workload leaves for the next. None of it has to survive a restart.
// The queue gives a workload to one worker at a time, which then owns its state.
type state struct {
	uid      types.UID
	timer    *time.Timer
	settling gate.Settling
	// writes are those of its sources that have yet to end in a rollout, or in finding that none is needed.
	writes cache.Writes
	// writesTaken is when the last of them was, and writesHash the hash that the workload had then.
	writesTaken api.Second
	writesHash  api.Hash
	// lag is set while the cache may be older than the last patch. The queue reads it too.
	lag atomic.Pointer[lag]
	// records is nil until the record alone has needed a write.
	records *recordWrites
	// drops are those of its record, and dropSeen the event of the last.
	drops    gate.Drops
	dropSeen cache.Tick
	// pollInterval is the present interval of looking for what no watch reports.
	pollInterval time.Duration
	bookmark     action.Bookmark
	// milestone is the action's last that an Event has reported.
	milestone string
	// told lists the problems that an Event has reported.
	told []string
	// Each of these gets an Event only if it lasts: a wait, an obstacle to the action, and a run of errors.
	waiting, obstructed, failing episode

	// status is also read by the gauges and the poll of namespaces. It is nil if there is nothing to say.
	status atomic.Pointer[status]
}

// A status is what the last reconcile found. It is never modified.
type status struct {
	id workload.ID
	// missing and unwatched count sources.
	missing, unwatched int
	// due is since when a rollout waits, and failing since when reconciles fail.
	due, failing time.Time
	waits        api.Wait
	// rules are the namespaces' whose change could end the wait.
	rules []setting.Rule
	// awaited is the workload that it waits for, as that was then, or nil.
	awaited *workload.View
	// fragile names the objects whose hold Flux is likely to remove.
	fragile []string
}

// An episode is a condition that is reported once, if it lasts.
type episode struct {
	since    time.Time
	reported bool
}

// lasted reports true the first time that the episode is at least that old.
func (e *episode) lasted(d time.Duration, now time.Time) bool {
	e.since = cmp.Or(e.since, now)
	first := !e.reported && now.Sub(e.since) >= d
	e.reported = e.reported || first
	return first
}

// setTimer replaces the workload's timer, with none for the zero time. The queue's own
// delays cannot be cancelled, and would outlive a deleted workload by hours.
func (s *state) setTimer(at time.Time, fire func()) {
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = nil
	if !at.IsZero() {
		s.timer = time.AfterFunc(time.Until(at), fire)
	}
}

// states has the state of every workload for which it is not idle.
type states struct {
	mu   sync.Mutex
	byID compact.Map[workload.ID, *state]
}

func (all *states) of(view *workload.View) *state {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID.Get(view.ID)
	if s != nil && s.uid == view.UID {
		return s
	}
	if s != nil {
		s.setTimer(time.Time{}, nil)
	}
	s = &state{uid: view.UID}
	all.byID.Set(view.ID, s)
	return s
}

// lags reports whether the workload has been patched, and not reconciled since.
func (all *states) lags(id workload.ID) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	s := all.byID.Get(id)
	return s != nil && s.lag.Load() != nil
}

// idle reports whether a new state would do as well.
func (s *state) idle() bool {
	waiting := s.timer != nil || s.settling != gate.Settling{} || s.pollInterval != 0 || len(s.writes) > 0
	writing := s.lag.Load() != nil || s.records != nil || !s.drops.Over(time.Now())
	reporting := len(s.told) > 0 || s.waiting != episode{} || s.obstructed != episode{} || s.status.Load() != nil
	return !waiting && !writing && !reporting
}

// forgetChange follows the start of its rollout.
func (s *state) forgetChange() {
	s.settling = gate.Settling{}
	s.records = nil
}

func (all *states) drop(id workload.ID) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byID.Get(id); s != nil {
		s.setTimer(time.Time{}, nil)
		all.byID.Delete(id)
	}
}

func (all *states) clear() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.byID.Values() {
		s.setTimer(time.Time{}, nil)
	}
	all.byID = compact.Map[workload.ID, *state]{}
}

func (all *states) statuses() (statuses []*status) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.byID.Values() {
		if status := s.status.Load(); status != nil {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// unrecordedWrites are those of sources that the workloads' records know nothing of.
func (all *states) unrecordedWrites() (writes []cache.Write) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for s := range all.byID.Values() {
		if !s.settling.Ended() {
			writes = append(writes, s.writes...)
		}
	}
	return writes
}
