// Package cache watches the workloads that have opted in and the metadata of
// sources, and keeps the reverse index from each source to its dependents.
// It holds nothing on a source that no workload names.
package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/compact"
)

// Config is what the cache watches, and whom it tells.
type Config struct {
	*config.Settings
	// Classes is nil unless SecretProviderClasses are followed.
	Classes Classes

	Feeds    feed.Client
	Client   kubernetes.Interface
	Metadata metadata.Interface
	Reader   *source.Reader
	Handler  Handler
}

// Classes keep what pods report of their SecretProviderClasses, which have no content of their own.
type Classes interface {
	// Track takes in a workload's latest view, with the cache locked. That of one which has gone has no uses.
	Track(*workload.View)
	// Follow watches the reports until ctx ends.
	Follow(ctx context.Context, watch feed.Watch, enqueue func(workload.ID))
	Mounts(context.Context, *workload.View, source.Use, *digest.Key) ([]source.Mount, error)
}

// A Handler is called with the cache locked, so it must not call back.
type Handler interface {
	// Added is for a workload that is new to the cache.
	Added(*workload.View)
	// Enqueue is for one that has gone or changed, or whose sources have.
	Enqueue(...workload.ID)
	// SetListed is called in pairs:
	// as a listing of the workloads of a namespace, or of all, becomes necessary, and as it succeeds.
	SetListed(namespace string, listed bool)
}

// A Tick orders what happens in this process, which resourceVersions cannot.
type Tick uint64

// A Cache is safe for concurrent use.
type Cache struct {
	config      Config
	started     time.Time
	running     sync.WaitGroup
	discoveries map[*workload.Kind]*discovery
	// startSources starts the watches of a namespace's sources, for as long as the cache runs.
	startSources func(namespace string) *sourceWatch
	// clusterWide is whether one watch of each kind covers the scope. It is set before any starts.
	clusterWide bool

	mu        sync.Mutex
	clock     Tick
	workloads compact.Map[workload.ID, *workloadEntry]
	sources   compact.Map[api.Ref, *sourceEntry]
	// matchers are the workloads that have patterns, by namespace.
	matchers map[string]sets.Set[*workloadEntry]
	// referrers are by their holder, and referrersListed has the namespaces of the watches that have listed them.
	referrers       map[workload.ID][]*workloadEntry
	referrersListed sets.Set[string]
	recent          *recent
	policies        compact.Map[string, *namespacePolicy]

	// enrolled are the namespaces whose label opts their workloads in, and selected those that match the scope's selector.
	enrolled, selected sets.Set[string]
	workloadWatches    sets.Set[*workloadWatch]
	sourceWatches      map[string]*sourceWatch
}

type workloadEntry struct {
	// view includes the sources that its patterns match, and its referrers.
	view *workload.View
	// lostRecord is the last record that it had, while a write has left it with none.
	lostRecord *api.Record
	// delivered is its latest event, recordSeen the first with the present record,
	// and enqueued the latest that called for a reconcile.
	delivered, recordSeen, enqueued Tick
	matches                         *matches
	// writes are those of its sources that no reconcile has taken yet.
	writes   Writes
	template templateWrite
	// inherited is whether it is from before the cache started, and has not been compared since.
	inherited bool
}

// New returns a cache that is empty until it is started.
func New(config Config) *Cache {
	return &Cache{
		config:          config,
		started:         time.Now(),
		discoveries:     map[*workload.Kind]*discovery{},
		matchers:        map[string]sets.Set[*workloadEntry]{},
		referrers:       map[workload.ID][]*workloadEntry{},
		referrersListed: sets.New[string](),
		recent:          newRecent(),
		enrolled:        sets.New[string](),
		selected:        sets.New[string](),
		workloadWatches: sets.New[*workloadWatch](),
		sourceWatches:   map[string]*sourceWatch{},
	}
}

// A Workload is one as the cache had it at some moment.
type Workload struct {
	*workload.View
	// LostRecord is the last record that it had, if a write has dropped that.
	LostRecord *api.Record
	// RecordSeen changes whenever the record does, even if that has changed back since.
	RecordSeen Tick
	// Inherited is whether the last to compare it with its sources was an earlier leader.
	Inherited bool

	template templateWrite
	entry    *workloadEntry
}

// Get returns nil if the workload has gone or opted out.
func (c *Cache) Get(id workload.ID) *Workload {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.workloads.Get(id)
	if e == nil {
		return nil
	}
	return &Workload{
		View:       e.view,
		LostRecord: e.lostRecord,
		RecordSeen: e.recordSeen,
		Inherited:  e.inherited,
		template:   e.template,
		entry:      e,
	}
}

// SetCompared says that a reconcile has compared the workload with its sources.
func (c *Cache) SetCompared(w *Workload) {
	c.mu.Lock()
	defer c.mu.Unlock()
	w.entry.inherited = false
}

// View implements feature.Cache.
func (c *Cache) View(id workload.ID) *workload.View {
	if w := c.Get(id); w != nil {
		return w.View
	}
	return nil
}

// Views returns those of all workloads.
func (c *Cache) Views() (views []*workload.View) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.workloads.Values() {
		views = append(views, e.view)
	}
	return views
}

// Enqueue implements feature.Cache.
func (c *Cache) Enqueue(id workload.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.workloads.Get(id); e != nil {
		c.enqueue(e)
	}
}

// EnqueueAll has every workload reconciled.
func (c *Cache) EnqueueAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for e := range c.workloads.Values() {
		c.enqueue(e)
	}
}

func (c *Cache) now() Tick {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.tick()
}

// The rest of this file is called with the cache locked.

func (c *Cache) tick() Tick {
	c.clock++
	return c.clock
}

func (c *Cache) enqueue(e *workloadEntry) {
	e.enqueued = c.tick()
	c.config.Handler.Enqueue(e.view.ID)
}

// putWorkload takes in an event, or an item of a listing.
func (c *Cache) putWorkload(view *workload.View, listed bool) {
	e := c.workloads.Get(view.ID)
	if e != nil && e.view.UID != view.UID {
		c.removeWorkload(e)
		e = nil
	}
	if e == nil {
		e = &workloadEntry{view: &workload.View{ID: view.ID}, inherited: listed && view.Created.Before(c.started)}
		c.workloads.Set(view.ID, e)
		c.objects(view.Kind).Inc()
	}
	previous := e.view
	e.template = e.template.next(previous, view, listed)
	e.lostRecord = cmp.Or(previous.Record, e.lostRecord)
	if view.Record != nil || view.RecordErr != nil {
		e.lostRecord = nil
	}
	e.delivered = c.tick()
	if previous.RecordSum != view.RecordSum {
		e.recordSeen = e.delivered
		c.dropReads(previous.Uses)
	}
	view = c.withMatches(e, view)
	if previous.UID == "" {
		c.config.Handler.Added(c.withReferrers(view))
	}
	c.setView(e, view)
	if listed && previous.ResourceVersion != view.ResourceVersion {
		// A patch may have been stored and undone while no watch was open.
		c.enqueue(e)
	}
}

func (c *Cache) setView(e *workloadEntry, own *workload.View) {
	previous := e.view
	view := c.withReferrers(own)
	e.view = view
	if previous.TemplateFrom() != view.TemplateFrom() {
		c.refer(e, previous, false)
	}
	c.refer(e, view, true)
	if !slices.Equal(previous.Uses, view.Uses) {
		c.relink(e, previous.Uses, view.Uses)
	}
	c.track(view)
	progressed := previous.Progress != view.Progress || previous.Busy != view.Busy
	if progressed || !previous.SameSettings(view) || len(view.Unrestarted(time.Now())) > 0 {
		c.enqueue(e)
	}
}

func (c *Cache) track(view *workload.View) {
	if c.config.Classes != nil {
		c.config.Classes.Track(view)
	}
}

func (c *Cache) removeWorkloads(matches func(*workloadEntry) bool) {
	for _, e := range slices.Collect(c.workloads.Values()) {
		if matches(e) {
			c.removeWorkload(e)
		}
	}
}

func (c *Cache) removeWorkload(e *workloadEntry) {
	c.stopMatching(e)
	c.relink(e, e.view.Uses, nil)
	c.track(&workload.View{ID: e.view.ID})
	c.workloads.Delete(e.view.ID)
	c.objects(e.view.Kind).Dec()
	c.enqueue(e)
	c.refer(e, e.view, false)
	for _, referrer := range c.referrers[e.view.ID] {
		c.enqueue(referrer)
	}
}

func (c *Cache) objects(kind fmt.Stringer) prometheus.Gauge {
	return c.config.Feeds.Metrics.Objects.WithLabelValues(kind.String())
}
