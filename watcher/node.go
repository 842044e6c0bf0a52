package watcher

import (
	"sync"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A node is a source that some workload names.
type node struct {
	// asking is held during a request for the source, so that dependents share the answer.
	asking sync.Mutex

	// The rest is guarded by the index's lock.
	dependents map[*tracked]struct{}
	// named is when it entered the index, and heard when a feed last spoke of it.
	named, heard tick
	// known is whether meta can be trusted. Events from before it was named are gone.
	known bool
	// meta.Selected says whether the source is in the watch.
	meta      source.Meta
	asCreated bool
	last      *reading
}

func (x *index) node(ref api.Ref) (n *node, known bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	n = x.sources[ref]
	return n, n != nil && n.known
}

// place gives a node its first metadata, unless an event has meanwhile. Metadata
// that is not certain is taken only if a recent event confirms it.
func (x *index) place(n *node, ref api.Ref, meta source.Meta, certain bool) (known bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if latest, asCreated := x.recent.recall(ref, meta); !n.known && (certain || latest) {
		n.known, n.meta, n.asCreated = true, meta, asCreated
	}
	return n.known
}

// putSource takes in an event. A source that has left the watch has an empty meta.
func (x *index) putSource(ref api.Ref, meta source.Meta, asCreated bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.recent.note(ref, meta, asCreated)
	x.match(ref, meta.Selected)
	if n := x.sources[ref]; n != nil {
		x.hear(n, meta, asCreated)
	}
}

func (x *index) hear(n *node, meta source.Meta, asCreated bool) {
	same := n.known && n.meta.Version == meta.Version && n.meta.Selected == meta.Selected
	n.heard, n.known, n.meta = x.tick(), true, meta
	n.asCreated = asCreated || same && n.asCreated
	if !same || n.last != nil && n.last.Presence == source.Withheld {
		x.pokeDependents(n)
	}
}

func (x *index) pokeDependents(n *node) {
	for t := range n.dependents {
		x.poke(t)
	}
}

// sweepSources deals with the sources that a listing begun at since has not delivered.
func (x *index) sweepSources(covers func(api.Ref) bool, since tick) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for ref, n := range x.sources {
		switch {
		case n.heard > since || !covers(ref):
		case n.named < since:
			x.hear(n, source.Meta{}, false)
			x.match(ref, false)
		default:
			// It may have gone by before it was named.
			n.known = false
			x.pokeDependents(n)
		}
	}
}

// forgetRecent is for when events may have been missed.
func (x *index) forgetRecent() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.recent.clear()
}
