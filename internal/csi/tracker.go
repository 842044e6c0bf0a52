package csi

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// A Tracker keeps what pods report of the classes that workloads mount. It is safe for concurrent use.
type Tracker struct {
	reader Reader

	mu sync.Mutex
	// clock orders events and listings.
	clock   tick
	classes map[api.Ref]*class
	// mounted has the classes of each workload.
	mounted map[workload.ID]sets.Set[api.Ref]
}

type tick uint64

// A class has the reports of only those pods that are named after its dependents.
type class struct {
	// reports and delivered are by the name of the pod.
	reports    map[string]Report
	delivered  map[string]tick
	dependents map[workload.ID]*dependent
}

type dependent struct {
	view *workload.View
	// unsearched is since when it is known, until the reports that its pods made before then have been found.
	unsearched tick
	loop       loop
}

// NewTracker returns one that knows no workload.
func NewTracker(reader Reader) *Tracker {
	return &Tracker{reader: reader, classes: map[api.Ref]*class{}, mounted: map[workload.ID]sets.Set[api.Ref]{}}
}

// tick is called with the tracker locked.
func (t *Tracker) tick() tick {
	t.clock++
	return t.clock
}

// Track takes in a workload's latest view. That of one which has gone has no uses.
func (t *Tracker) Track(view *workload.View) {
	t.mu.Lock()
	defer t.mu.Unlock()
	refs := sets.New[api.Ref]()
	for _, use := range view.Uses {
		if use.Kind == api.SecretProviderClass {
			refs.Insert(use.Ref)
		}
	}
	for ref := range t.mounted[view.ID].Difference(refs) {
		delete(t.classes[ref].dependents, view.ID)
		if len(t.classes[ref].dependents) == 0 {
			delete(t.classes, ref)
		}
	}
	delete(t.mounted, view.ID)
	for ref := range refs {
		t.mounted[view.ID] = refs
		d := t.dependent(ref, view.ID)
		d.view = view
		d.loop.follow(view.Record, ref.From(view.Namespace), time.Now())
	}
}

// dependent adds the class and the workload if they are new. The tracker is locked.
func (t *Tracker) dependent(ref api.Ref, id workload.ID) *dependent {
	c := t.classes[ref]
	if c == nil {
		c = &class{reports: map[string]Report{}, delivered: map[string]tick{}, dependents: map[workload.ID]*dependent{}}
		t.classes[ref] = c
	}
	if c.dependents[id] == nil {
		c.dependents[id] = &dependent{unsearched: t.tick()}
	}
	return c.dependents[id]
}

// Mounts makes no request while every report has the recorded versions.
// Otherwise it lists the workload's pods, to see whose reports count.
func (t *Tracker) Mounts(
	ctx context.Context,
	w *workload.View,
	use source.Use,
	key *digest.Key,
) ([]source.Mount, error) {
	if rollout.Releasing(w, time.Now()) {
		// The reports of the pods that remain count once that is over.
		return nil, nil
	}
	reports, searched := t.reportsOf(w, use.Ref)
	entry, _ := use.Find(w.Record, w.Namespace)
	all := mountsOf(slices.Collect(maps.Values(reports)), key, use.Ref)
	differs := func(m source.Mount) bool { return m.First != entry.Digest || m.Now != entry.Digest }
	if searched && !slices.ContainsFunc(all, differs) {
		return all, nil
	}

	pods, err := t.reader.pods(ctx, w)
	if err != nil {
		return nil, err
	}
	if !searched {
		found, err := t.reader.reports(ctx, use.Ref, pods)
		if err != nil {
			return nil, err
		}
		t.addFound(w.ID, use.Ref, found)
		reports, _ = t.reportsOf(w, use.Ref)
	}
	return mountsOf(pods.pick(reports), key, use.Ref), nil
}

func (t *Tracker) reportsOf(w *workload.View, ref api.Ref) (reports map[string]Report, searched bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.classes[ref]
	if c == nil || c.dependents[w.ID] == nil {
		// It has changed meanwhile, which queues another reconcile.
		return nil, true
	}
	reports = maps.Clone(c.reports)
	maps.DeleteFunc(reports, func(pod string, _ Report) bool { return !mayOwn(w, pod) })
	return reports, c.dependents[w.ID].unsearched == 0
}

// addFound keeps a report that an event has brought meanwhile, since that is newer.
func (t *Tracker) addFound(id workload.ID, ref api.Ref, found map[string]Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.classes[ref]
	if c == nil || c.dependents[id] == nil {
		return
	}
	for pod, report := range found {
		if _, known := c.reports[pod]; !known {
			c.reports[pod] = report
			c.delivered[pod] = t.tick()
		}
	}
	c.dependents[id].unsearched = 0
}

// Follow watches the statuses of the target's namespaces until ctx ends. It enqueues a workload whose reports change.
func (t *Tracker) Follow(ctx context.Context, watch feed.Watch, enqueue func(workload.ID)) {
	watch.Target.Resource = Statuses()
	feed.Run(ctx, watch.Client, watch.Target, &sink{tracker: t, covers: watch.Covers, enqueue: enqueue}, watch.Tried)
}

type sink struct {
	tracker *Tracker
	covers  func(namespace string) bool
	enqueue func(workload.ID)
	// since is when the last listing began.
	since tick
}

func (*sink) Decode(read func(into any) error) (*Status, error) {
	status := new(Status)
	return status, read(status)
}

func (s *sink) BeginList() {
	s.tracker.mu.Lock()
	defer s.tracker.mu.Unlock()
	s.since = s.tracker.tick()
}

// Deliver enqueues with the tracker unlocked, since the cache calls Track with its own lock held.
func (s *sink) Deliver(change feed.Change, status *Status) {
	for _, id := range s.tracker.take(change, status) {
		s.enqueue(id)
	}
}

func (t *Tracker) take(change feed.Change, status *Status) (affected []workload.ID) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.classes[status.Class()]
	pod := status.Status.Pod
	if c == nil {
		return nil
	}
	known, had := c.reports[pod]
	delete(c.reports, pod)
	delete(c.delivered, pod)
	report := known.Then(status.Report(), had && change != feed.Listed)
	for id, d := range c.dependents {
		if !mayOwn(d.view, pod) {
			continue
		}
		if change != feed.Removed {
			c.reports[pod] = report
			c.delivered[pod] = t.tick()
		}
		if report.now != report.first && report.now != known.now {
			d.loop.rotated = time.Now()
		}
		if change == feed.Removed || report != known {
			affected = append(affected, id)
		}
	}
	return affected
}

func (s *sink) EndList() {
	s.tracker.mu.Lock()
	defer s.tracker.mu.Unlock()
	for ref, c := range s.tracker.classes {
		if !s.covers(ref.Namespace) {
			continue
		}
		for _, d := range c.dependents {
			if d.unsearched < s.since {
				d.unsearched = 0
			}
		}
		maps.DeleteFunc(c.reports, func(pod string, _ Report) bool { return c.delivered[pod] < s.since })
		maps.DeleteFunc(c.delivered, func(_ string, at tick) bool { return at < s.since })
	}
}
