package cache

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/source"
)

// A sourceWatch follows the sources of a namespace, or of all, for the workloads there and for dependents elsewhere.
type sourceWatch struct {
	users int
	stop  context.CancelFunc
	tried []<-chan struct{}
}

// watchOf names the watch that delivers a namespace's sources.
func (c *Cache) watchOf(namespace string) string {
	if c.clusterWide && !c.config.Scope.Excludes(namespace) {
		return metav1.NamespaceAll
	}
	return namespace
}

// retainSources keeps a namespace's sources followed until releaseSources. The cache is locked.
func (c *Cache) retainSources(namespace string) *sourceWatch {
	key := c.watchOf(namespace)
	if key != namespace {
		// The cluster-wide watch starts by itself, once the workloads have been listed.
		return nil
	}
	if c.sourceWatches[key] == nil {
		c.sourceWatches[key] = c.startSources(key)
	}
	c.sourceWatches[key].users++
	return c.sourceWatches[key]
}

func (c *Cache) releaseSources(namespace string) {
	if w := c.sourceWatches[namespace]; w != nil {
		w.users--
		if w.users == 0 {
			w.stop()
			delete(c.sourceWatches, namespace)
		}
	}
}

func (c *Cache) watchSources(ctx context.Context, namespace string) *sourceWatch {
	ctx, stop := context.WithCancel(ctx)
	w := &sourceWatch{stop: stop}
	// The namespace may be one that only a workload elsewhere includes from.
	dependency := c.config.Scope.Omits(namespace) && namespace != metav1.NamespaceAll
	for _, kind := range c.config.SourceKinds() {
		if kind == api.SecretProviderClass && dependency {
			continue
		}
		target := c.target(kind.API(), namespace, kind.Selector(c.config.ConfigSelector).String())
		target.MayBeDenied = len(c.config.Scope.Namespaces) > 0 && dependency
		sink := &sourceSink{cache: c, kind: kind, namespace: namespace, watchedUntil: time.Now()}
		target.Closed = func() { sink.watchedUntil = time.Now() }
		w.tried = append(w.tried, c.follow(func(tried func()) {
			feed.Run(ctx, c.config.Feeds, target, sink, tried)
			sink.forgetRecent()
		}))
	}
	if c.config.Classes != nil && !dependency {
		w.tried = append(w.tried, c.follow(func(tried func()) {
			covers := func(other string) bool { return c.watchOf(other) == namespace }
			target := c.target(schema.GroupVersionResource{}, namespace, "")
			watch := feed.Watch{Client: c.config.Feeds, Target: target, Covers: covers, Tried: tried}
			c.config.Classes.Follow(ctx, watch, c.Enqueue)
		}))
	}
	return w
}

// A sourceSink reduces the metadata of one kind of source as it arrives. Even
// metadata is not harmless: last-applied-configuration holds a Secret's values.
type sourceSink struct {
	feed.MetadataSink
	cache     *Cache
	kind      api.SourceKind
	namespace string
	since     Tick
	// watchedUntil is when its last watch ended. A listing shows nothing of the versions since then but the latest.
	watchedUntil time.Time
}

// forgetRecent is for when events may be missed.
func (s *sourceSink) forgetRecent() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	s.cache.recent.clear()
}

func (s *sourceSink) BeginList() {
	s.forgetRecent()
	s.since = s.cache.now()
}

func (s *sourceSink) Deliver(change feed.Change, object *feed.Metadata) {
	var meta source.Meta
	if change != feed.Removed {
		meta = source.MetaOf(object.Meta(), s.kind.Selector(s.cache.config.ConfigSelector))
	}
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	ref := api.Ref{Namespace: object.Metadata.Namespace, Kind: s.kind, Name: object.Metadata.Name}
	// Gaining the label arrives as an addition too.
	asCreated := change == feed.Added && meta.Untouched
	var missedSince time.Time
	if change == feed.Listed {
		missedSince = s.watchedUntil
	}
	s.cache.putSource(ref, meta, asCreated, missedSince)
}

func (s *sourceSink) EndList() {
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	covers := func(ref api.Ref) bool { return ref.Kind == s.kind && s.cache.watchOf(ref.Namespace) == s.namespace }
	s.cache.sweepSources(covers, s.since, s.watchedUntil)
	s.watchedUntil = time.Now()
}
