package cache

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/csi"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/source"
)

// A class is what pods report of a SecretProviderClass. It has only the pods that are named after its dependents.
type class struct {
	// reports and delivered are by the name of the pod.
	reports   map[string]csi.Report
	delivered map[string]Tick
	// unsearched has the dependents whose pods may have reported before they were known, and since when they are.
	unsearched map[*workloadEntry]Tick
}

func newClass() *class {
	return &class{reports: map[string]csi.Report{}, delivered: map[string]Tick{}, unsearched: map[*workloadEntry]Tick{}}
}

// A statusSink keeps the reports of a namespace, or of all.
type statusSink struct {
	cache     *Cache
	namespace string
	since     Tick
}

func (*statusSink) Decode(read func(into any) error) (*csi.Status, error) {
	status := new(csi.Status)
	return status, read(status)
}

func (s *statusSink) BeginList() { s.since = s.cache.now() }

func (s *statusSink) Deliver(change feed.Change, status *csi.Status) {
	c, pod := s.cache, status.Status.Pod
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.sources.Get(status.Class())
	if e == nil {
		return
	}
	known, had := e.class.reports[pod]
	delete(e.class.reports, pod)
	delete(e.class.delivered, pod)
	report := known.Then(status.Report(), had && change != feed.Listed)
	for _, dependent := range e.dependents {
		if !csi.MayOwn(dependent.view, pod) {
			continue
		}
		if change != feed.Removed {
			e.class.reports[pod], e.class.delivered[pod] = report, c.tick()
		}
		if change == feed.Removed || report != known {
			c.enqueue(dependent)
		}
	}
}

func (s *statusSink) EndList() {
	c := s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.sources.Values() {
		if e.class != nil && c.watchOf(e.ref.Namespace) == s.namespace {
			maps.DeleteFunc(e.class.unsearched, func(_ *workloadEntry, since Tick) bool { return since < s.since })
			maps.DeleteFunc(e.class.reports, func(pod string, _ csi.Report) bool { return e.class.delivered[pod] < s.since })
			maps.DeleteFunc(e.class.delivered, func(_ string, at Tick) bool { return at < s.since })
		}
	}
}

// classState makes no request while every report has the recorded versions. Otherwise it lists the workload's pods, to see whose reports count.
func (r *Resolver) classState(ctx context.Context, s *sourceEntry, use source.Use) (source.State, error) {
	c, w := r.cache, r.workload
	c.mu.Lock()
	_, unsearched := s.class.unsearched[w.entry]
	meta, reports := s.meta, map[string]csi.Report{}
	for pod, report := range s.class.reports {
		if csi.MayOwn(w.View, pod) {
			reports[pod] = report
		}
	}
	c.mu.Unlock()

	if w.Releasing(time.Now()) {
		// The reports of the pods that remain count once that is over.
		return source.ClassState(use, meta, nil), nil
	}
	entry, _ := use.Find(w.Record, w.Namespace)
	mounts := csi.Mounts(slices.Collect(maps.Values(reports)), r.key, use.Ref)
	if !unsearched && !slices.ContainsFunc(mounts, func(m source.Mount) bool { return m.First != entry.Digest || m.Now != entry.Digest }) {
		return source.ClassState(use, meta, mounts), nil
	}
	pods, err := c.classReader().Pods(ctx, w.View)
	if err == nil && unsearched {
		reports, err = r.searchReports(ctx, s.class, use.Ref, pods)
	}
	return source.ClassState(use, meta, csi.Mounts(pods.Select(reports), r.key, use.Ref)), err
}

// searchReports gets those that came before the workload was known. One that an event has brought meanwhile is newer.
func (r *Resolver) searchReports(ctx context.Context, cl *class, ref api.Ref, pods csi.Pods) (map[string]csi.Report, error) {
	found, err := r.cache.classReader().Reports(ctx, ref, pods)
	if err != nil {
		return nil, err
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	for pod, report := range found {
		if _, known := cl.reports[pod]; !known {
			cl.reports[pod], cl.delivered[pod] = report, r.cache.tick()
		}
	}
	delete(cl.unsearched, r.workload.entry)
	return maps.Clone(cl.reports), nil
}

func (c *Cache) classReader() csi.Reader {
	return csi.Reader{Client: c.config.Client, Metadata: c.config.Metadata}
}
