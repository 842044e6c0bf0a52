package watcher

import (
	"cmp"
	"slices"
	"time"
)

// slots bounds the rollouts in flight. A slot that frees goes to the namespace
// that holds the fewest, and among equals to the one served longest ago.
type slots struct {
	// limit is zero for none.
	limit int
	// granted tells a workload in the queue that it now holds a slot.
	granted func(*tracked)

	held  int
	turn  int
	lanes map[string]*lane
}

// A lane is one namespace's share.
type lane struct {
	held   int
	served int
	queue  []*tracked
}

// A claim is a workload's standing with the slots.
type claim uint8

const (
	unclaimed claim = iota
	queued
	holding
)

// free reports whether the workload has a slot or can take one. While one is free, nobody queues.
func (s *slots) free(t *tracked) bool {
	return t.claim == holding || s.limit == 0 || s.held < s.limit
}

// set moves the workload to a new standing.
//
// A rollout can be under way without having waited: a fix, or one that only its
// record tells of. If no slot is free, it goes first in its own namespace's queue,
// so that no tenant can take a slot out of turn, or keep one for ever.
func (s *slots) set(t *tracked, next claim) {
	s.expire(t)
	if next == holding && !s.free(t) {
		s.move(t, queued)
		queue := s.lanes[t.view.Namespace].queue
		copy(queue[1:], queue)
		queue[0] = t
	} else if t.claim != next {
		s.move(t, next)
		s.grant()
	}
}

// expire takes back a slot that has been held too long.
func (s *slots) expire(t *tracked) {
	if t.claim == holding && time.Since(t.heldSince) >= longestHold {
		s.move(t, unclaimed)
		s.grant()
	}
}

func (s *slots) grant() {
	for s.limit > 0 && s.held < s.limit {
		first := s.first()
		if first == nil {
			return
		}
		s.move(first, holding)
		s.granted(first)
	}
}

func (s *slots) move(t *tracked, next claim) {
	l := s.lanes[t.view.Namespace]
	if l == nil {
		l = &lane{}
		s.lanes[t.view.Namespace] = l
	}
	switch t.claim {
	case holding:
		l.held--
		s.held--
	case queued:
		l.queue = slices.DeleteFunc(l.queue, func(other *tracked) bool { return other == t })
	case unclaimed:
	}
	switch t.claim = next; next {
	case holding:
		l.held++
		s.held++
		s.turn++
		l.served, t.heldSince = s.turn, time.Now()
	case queued:
		l.queue = append(l.queue, t)
	case unclaimed:
	}
	if l.held == 0 && len(l.queue) == 0 {
		delete(s.lanes, t.view.Namespace)
	}
}

func (s *slots) first() *tracked {
	var best *lane
	for _, l := range s.lanes {
		if len(l.queue) > 0 && (best == nil || cmp.Or(l.held-best.held, l.served-best.served) < 0) {
			best = l
		}
	}
	if best == nil {
		return nil
	}
	return best.queue[0]
}
