package scheduler

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/workload"
)

// longestHold frees the slot of a rollout that neither completes nor fails.
const longestHold = time.Hour

// slots bounds the rollouts in flight. A slot that frees goes to the namespace
// that holds the fewest, among equals to the one served longest ago, and then to the one that asked first.
//
// So that stuck rollouts in one namespace do not block another, a namespace that holds no slot may take one
// beyond the limit for each rollout that is stuck. That ends once more than limit namespaces hold any.
type slots struct {
	// limit is zero for none.
	limit int
	// unlisted counts, by namespace or for all, the listings of workloads that have yet to succeed.
	unlisted map[string]int
	// granted collects the workloads that got their slot while they were queued.
	granted []workload.ID

	// stuck counts those of the held slots whose rollouts are stuck.
	held, stuck, holders int
	// turn counts the claims, and so puts them in order.
	turn   int
	shares map[string]*share
}

// A share is one namespace's part of the slots.
type share struct {
	held   int
	served int
	queue  []*ticket
}

// goesBefore compares two shares that both have a queue.
func (s *share) goesBefore(other *share) bool {
	return cmp.Or(s.held-other.held, s.served-other.served, s.queue[0].turn-other.queue[0].turn) < 0
}

// A ticket is one workload's claim to a slot.
type ticket struct {
	id        workload.ID
	claim     claim
	turn      int
	heldSince time.Time
	// stuck is set only while it is holding.
	stuck bool
}

type claim uint8

const (
	unclaimed claim = iota
	queued
	holding
)

// hasRoom goes by the rollouts that are known. With firstOnly, a namespace may hold one slot at most.
func (s *slots) hasRoom(namespace string, firstOnly bool) bool {
	share := s.shares[namespace]
	switch holdsNone := share == nil || share.held == 0; {
	case s.limit == 0:
		return true
	case holdsNone:
		return s.held-s.stuck < s.limit && s.holders <= s.limit
	default:
		return s.held < s.limit && !firstOnly
	}
}

// free reports whether a new rollout in the namespace can take a slot. Until a
// namespace has been listed, nobody knows how many slots its rollouts take.
func (s *slots) free(namespace string) bool {
	return s.limit == 0 ||
		s.unlisted[metav1.NamespaceAll]+s.unlisted[namespace] == 0 && s.hasRoom(namespace, len(s.unlisted) > 0)
}

// set changes the workload's claim.
//
// A rollout can be under way without having waited, such as one that only its
// record tells of. If there is no room, it goes first in its own namespace's queue,
// so that no tenant can take a slot out of turn, or keep one for ever.
func (s *slots) set(t *ticket, next claim, now time.Time) {
	switch {
	case t.claim == next:
	case next == holding && !s.hasRoom(t.id.Namespace, false):
		s.move(t, queued, now)
		queue := s.shares[t.id.Namespace].queue
		copy(queue[1:], queue)
		queue[0] = t
	default:
		s.move(t, next, now)
		s.grant(now)
	}
}

// setStuck says whether the workload's rollout is stuck.
func (s *slots) setStuck(t *ticket, stuck bool, now time.Time) {
	switch {
	case t.claim != holding || t.stuck == stuck:
	case stuck:
		t.stuck = true
		s.stuck++
		s.grant(now)
	default:
		t.stuck = false
		s.stuck--
	}
}

func (s *slots) grant(now time.Time) {
	for s.limit > 0 {
		var best *share
		for namespace, share := range s.shares {
			if len(share.queue) > 0 && s.free(namespace) && (best == nil || share.goesBefore(best)) {
				best = share
			}
		}
		if best == nil {
			return
		}
		s.granted = append(s.granted, best.queue[0].id)
		s.move(best.queue[0], holding, now)
	}
}

func (s *slots) move(t *ticket, next claim, now time.Time) {
	s.setStuck(t, false, now)
	own := cmp.Or(s.shares[t.id.Namespace], &share{})
	s.held -= own.held
	s.holders -= min(own.held, 1)
	switch t.claim {
	case holding:
		own.held--
	case queued:
		own.queue = slices.DeleteFunc(own.queue, func(other *ticket) bool { return other == t })
	case unclaimed:
	}
	s.turn++
	t.claim = next
	t.turn = s.turn
	switch next {
	case holding:
		own.held++
		own.served = s.turn
		t.heldSince = now
	case queued:
		own.queue = append(own.queue, t)
	case unclaimed:
	}
	s.held += own.held
	s.holders += min(own.held, 1)
	s.shares[t.id.Namespace] = own
	if own.held == 0 && len(own.queue) == 0 {
		delete(s.shares, t.id.Namespace)
	}
}
