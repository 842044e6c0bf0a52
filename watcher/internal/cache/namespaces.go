package cache

import (
	"context"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// A namespaceWatch keeps a set of the namespaces that have certain labels.
type namespaceWatch struct {
	feed.MetadataSink
	cache   *Cache
	members sets.Set[string]
	belongs func(labels map[string]string) bool
	// changed is called with the cache locked.
	changed func(namespace string, member bool)

	listed      sets.Set[string]
	firstListed func()
}

// watchEnrolled follows the namespaces whose label opts their workloads in.
func (c *Cache) watchEnrolled(ctx context.Context) <-chan struct{} {
	return c.watchNamespaces(ctx, api.EnabledLabel, &namespaceWatch{
		members: c.enrolled, belongs: workload.Enrols,
		changed: func(namespace string, _ bool) { c.relist(namespace) },
	})
}

// watchSelected follows the namespaces of --namespace-selector,
// and returns once those that match at the start have been tried.
func (c *Cache) watchSelected(ctx context.Context) {
	stops := map[string]context.CancelFunc{}
	opened := map[string]<-chan struct{}{}
	changed := func(namespace string, member bool) {
		switch {
		case !member:
			if !c.clusterWide {
				stops[namespace]()
				delete(stops, namespace)
				delete(opened, namespace)
			}
			c.removeWorkloads(func(e *workloadEntry) bool { return e.view.Namespace == namespace })
		case c.clusterWide:
			c.relist(namespace)
		default:
			ctx, stop := context.WithCancel(ctx) //nolint:gosec // It is called when the namespace stops matching.
			stops[namespace] = stop
			opened[namespace] = c.watchNamespace(ctx, namespace)
		}
	}
	<-c.watchNamespaces(ctx, c.config.Scope.NamespaceSelector.String(), &namespaceWatch{
		members: c.selected, belongs: func(map[string]string) bool { return true }, changed: changed,
	})
	c.mu.Lock()
	first := slices.Collect(maps.Values(opened))
	c.mu.Unlock()
	awaitAll(first)
}

func (c *Cache) watchNamespaces(ctx context.Context, selector string, w *namespaceWatch) <-chan struct{} {
	// Until the namespaces are known, neither are the workloads that take part.
	c.config.Handler.SetListed(metav1.NamespaceAll, false)
	w.cache = c
	w.firstListed = sync.OnceFunc(func() { c.config.Handler.SetListed(metav1.NamespaceAll, true) })
	target := feed.Target{
		Resource:      api.Namespaces(),
		LabelSelector: selector,
		FieldSelector: c.config.Scope.Exclusions("metadata.name").String(),
	}
	return c.follow(func(tried func()) { feed.Run(ctx, c.config.Feeds, target, w, tried) })
}

func (w *namespaceWatch) BeginList() { w.listed = sets.New[string]() }

func (w *namespaceWatch) Deliver(change feed.Change, object *feed.Metadata) {
	if change == feed.Listed {
		w.listed.Insert(object.Metadata.Name)
	}
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	w.set(object.Metadata.Name, change != feed.Removed && w.belongs(object.Metadata.Labels))
}

func (w *namespaceWatch) EndList() {
	w.cache.mu.Lock()
	defer w.cache.mu.Unlock()
	for namespace := range w.members.Difference(w.listed) {
		w.set(namespace, false)
	}
	w.listed = nil
	w.firstListed()
}

func (w *namespaceWatch) set(namespace string, member bool) {
	if w.members.Has(namespace) == member {
		return
	}
	w.members.Delete(namespace)
	if member {
		w.members.Insert(namespace)
	}
	w.changed(namespace, member)
}
