package watcher

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/workload"
)

// A tick orders what happens in this process. Versions cannot be ordered.
type tick uint64

// The index holds the workloads, and the way back from a source to its
// dependents. It has nothing on a source that no workload names.
type index struct {
	metrics *metrics.Metrics
	enqueue func(workload.ID)
	abroad  borrower

	mu        sync.Mutex
	clock     tick
	workloads map[workload.ID]*tracked
	sources   map[api.Ref]*node
	// matchers are the workloads that have patterns, by namespace.
	matchers map[string]map[*tracked]struct{}
	recent   *recent
	slots    slots
	// dropped counts the workloads that have left since the maps were made.
	dropped int
}

func newIndex(m *metrics.Metrics, maxRollouts int, enqueue func(workload.ID), abroad borrower) *index {
	x := &index{
		metrics:   m,
		enqueue:   enqueue,
		abroad:    abroad,
		workloads: map[workload.ID]*tracked{},
		sources:   map[api.Ref]*node{},
		matchers:  map[string]map[*tracked]struct{}{},
		recent:    newRecent(),
	}
	x.slots = slots{limit: maxRollouts, granted: x.poke, lanes: map[string]*lane{}}
	return x
}

func (x *index) tick() tick {
	x.clock++
	return x.clock
}

func (x *index) now() tick {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.tick()
}

func (x *index) poke(t *tracked) {
	t.poked = x.tick()
	if t.area.ready.Load() {
		x.enqueue(t.view.ID)
	}
}

// each visits every workload, with the index locked.
func (x *index) each(visit func(*tracked)) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, t := range x.workloads {
		visit(t)
	}
}

func (x *index) reviewAll(matches func(*tracked) bool) {
	x.each(func(t *tracked) {
		if matches(t) {
			x.poke(t)
		}
	})
}

// get returns nil unless the workload can be reviewed.
func (x *index) get(id workload.ID) (*tracked, *workload.View) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if t := x.workloads[id]; t != nil && t.area.ready.Load() {
		return t, t.view
	}
	return nil, nil
}

func (x *index) putWorkload(a *area, view *workload.View) {
	x.mu.Lock()
	defer x.mu.Unlock()
	t := x.workloads[view.ID]
	if t != nil && (t.view.UID != view.UID || t.area != a) {
		x.drop(t)
		t = nil
	}
	if t == nil {
		t = &tracked{view: &workload.View{}, area: a}
		x.workloads[view.ID] = t
		x.metrics.Objects.WithLabelValues(view.Kind.String()).Inc()
	}

	if view.Record == "" {
		view.LostRecord = cmp.Or(t.view.Record, t.view.LostRecord)
	}
	t.delivered = x.tick()
	x.setView(t, x.widen(t, view))
}

func (x *index) setView(t *tracked, view *workload.View) {
	previous, first := t.view, t.view.UID == ""
	t.view = view
	if first || previous.Record != view.Record {
		t.recordSeen, t.due = x.tick(), time.Time{}
		if stored, err := api.ParseRecord(view.Record); err == nil {
			t.due, t.waits = stored.Due, stored.Waits
			if first {
				x.resume(t, stored.Rollout, time.Now())
			}
		}
	}
	if !slices.Equal(previous.Uses, view.Uses) {
		x.relink(t, previous.Uses, view.Uses)
	}
	if !previous.SameInputs(view) {
		x.poke(t)
	}
}

func (x *index) hasDeployment(namespace, name string, kinds []*workload.Kind) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.ContainsFunc(kinds, func(kind *workload.Kind) bool {
		return kind.Is("apps", "Deployment") && x.workloads[workload.ID{Kind: kind, Namespace: namespace, Name: name}] != nil
	})
}

func (x *index) removeWorkload(id workload.ID) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if t := x.workloads[id]; t != nil {
		x.drop(t)
	}
}

func (x *index) removeWorkloads(matches func(*tracked) bool) {
	x.each(func(t *tracked) {
		if matches(t) {
			x.drop(t)
		}
	})
}

func (x *index) drop(t *tracked) {
	t.forgetReminder()
	x.stopMatching(t)
	x.slots.set(t, unclaimed)
	x.wakeSiblings(t, t.flight)
	x.relink(t, t.view.Uses, nil)
	x.count(t, 0, 0)
	delete(x.workloads, t.view.ID)
	x.metrics.Objects.WithLabelValues(t.view.Kind.String()).Dec()
	if x.dropped++; x.dropped > len(x.workloads) {
		// A map never gives back the room of what has left it.
		x.workloads, x.sources, x.dropped = maps.Collect(maps.All(x.workloads)), maps.Collect(maps.All(x.sources)), 0
	}
}
