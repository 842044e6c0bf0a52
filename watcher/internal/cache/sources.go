package cache

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A sourceEntry is a source that some workload names.
type sourceEntry struct {
	// requesting is held during a request for the source, so that its dependents share the answer.
	requesting sync.Mutex

	// The rest is guarded by the cache's lock.
	ref        api.Ref
	dependents []*workloadEntry
	// added is when it entered the cache, and delivered when a watch last had word of it.
	added, delivered Tick
	// known is whether meta can be trusted. Events from before it was added are gone.
	known bool
	// confirmed is when meta was taken from a record, which has no time. It is zero once an event has brought one.
	confirmed api.Second
	asCreated bool
	// meta.Selected says whether the source is in the watch.
	meta source.Meta
	last *read
	// beforeConsent is the latest read at which it did not consent to some dependent, or nil.
	beforeConsent *source.Snapshot
}

// Source returns a source's metadata as the watch has it, and how many workloads name it.
func (c *Cache) Source(ref api.Ref) (meta source.Meta, dependents int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := cmp.Or(c.sources.Get(ref), &sourceEntry{})
	return s.meta, len(s.dependents)
}

// The rest of this file is called with the cache locked.

// relink keeps the reverse index in step with a workload's uses.
func (c *Cache) relink(e *workloadEntry, before, after []source.Use) {
	refs := func(uses []source.Use) sets.Set[api.Ref] {
		set := make(sets.Set[api.Ref], len(uses))
		for _, use := range uses {
			set.Insert(use.Ref)
		}
		return set
	}
	had := refs(before)
	has := refs(after)
	for ref := range has.Difference(had) {
		s := c.sources.Get(ref)
		if s == nil {
			s = &sourceEntry{ref: ref, added: c.tick()}
			c.sources.Set(ref, s)
			c.objects(ref.Kind).Inc()
		}
		s.dependents = append(s.dependents, e)
		if ref.Namespace != e.view.Namespace {
			c.retainSources(ref.Namespace)
		}
	}
	for ref := range had.Difference(has) {
		s := c.sources.Get(ref)
		s.dependents = slices.DeleteFunc(s.dependents, func(other *workloadEntry) bool { return other == e })
		if len(s.dependents) == 0 {
			c.sources.Delete(ref)
			c.objects(ref.Kind).Dec()
		}
		if ref.Namespace != e.view.Namespace {
			c.releaseSources(ref.Namespace)
		}
	}
}

// putSource takes in an event. A source that has left the watch has an empty meta.
// For an item of a listing, missedSince is when the watch was last open.
func (c *Cache) putSource(ref api.Ref, meta source.Meta, asCreated bool, missedSince time.Time) {
	c.recent.note(ref, meta, asCreated)
	c.match(ref, meta.Selected)
	s := c.sources.Get(ref)
	if s == nil {
		return
	}
	same := s.known && s.meta.Version == meta.Version && s.meta.Selected == meta.Selected
	if s.known && !same {
		before := s.meta
		if s.confirmed != 0 {
			before.Written = (s.confirmed - 1).Time()
		}
		write := writeOf(ref, before, meta, missedSince)
		for _, e := range s.dependents {
			e.writes = e.writes.Add(write)
		}
	}
	s.delivered = c.tick()
	s.known = true
	s.confirmed = 0
	s.meta = meta
	s.asCreated = asCreated || same && s.asCreated
	if !same || s.last != nil && s.last.Presence == source.Withheld {
		c.enqueueDependents(s)
	}
}

// dropReads frees the reads that only a workload with a new record had a use for. It may not reuse them.
func (c *Cache) dropReads(uses []source.Use) {
	for _, use := range uses {
		if s := c.sources.Get(use.Ref); len(s.dependents) == 1 && s.last != nil && s.last.Presence != source.Withheld {
			s.last = nil
		}
	}
}

func (c *Cache) enqueueDependents(s *sourceEntry) {
	for _, e := range s.dependents {
		c.enqueue(e)
	}
}

// sweepSources deals with the sources that a listing begun at since has not delivered.
func (c *Cache) sweepSources(covers func(api.Ref) bool, since Tick, missedSince time.Time) {
	for _, s := range slices.Collect(c.sources.Values()) {
		switch {
		case s.delivered > since || !covers(s.ref):
		case s.added < since:
			c.putSource(s.ref, source.Meta{}, false, missedSince)
		default:
			// The listing may have passed it before it was added.
			s.known = false
			c.enqueueDependents(s)
		}
	}
}
