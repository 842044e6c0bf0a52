package watcher

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/workload"
)

// censusTimeout keeps one listing that hangs from stalling every area.
const censusTimeout = 30 * time.Second

// An area is the part of the scope that one set of feeds covers: a namespace,
// or the whole cluster. Each has its own, so missing RBAC in one stalls no other.
type area struct {
	// ready is set once its sources have been listed. Reviews before then would
	// look up one by one what the listing is about to deliver.
	ready atomic.Bool
}

// feeds runs one feed for each resource and area, and no more.
type feeds struct {
	Config
	client  feed.Client
	index   *index
	running *sync.WaitGroup
	// followSources starts the feeds of a namespace's sources.
	followSources func(namespace string) *sourceFeeds

	discoveries    map[*workload.Kind]discovery
	enrolled       *enrolled
	enrolmentTried sync.WaitGroup

	// census is closed once the workloads of every area that was there at the start
	// have been listed. Until then, what is in flight is not known.
	census chan struct{}

	mu      sync.Mutex
	sources map[string]*sourceFeeds
}

func (f *feeds) start(ctx context.Context, x *index) {
	f.index = x
	f.followSources = func(namespace string) *sourceFeeds { return f.startSources(ctx, namespace) }
	for _, kind := range f.Kinds {
		f.discoveries[kind] = f.discover(ctx, kind)
	}
	if f.Modes.Namespace {
		tried := expect(&f.enrolmentTried)
		f.running.Go(func() { feed.Run(ctx, f.client, f.namespaces(api.EnabledLabel), f.enrolled, tried) })
	}

	f.census = make(chan struct{})
	var counting sync.WaitGroup
	switch {
	case f.Scope.ClusterWide():
		f.openArea(ctx, metav1.NamespaceAll, expect(&counting))
	case len(f.Scope.Namespaces) > 0:
		for _, namespace := range f.Scope.Namespaces {
			f.openArea(ctx, namespace, expect(&counting))
		}
	default:
		f.followNamespaces(ctx, &counting)
	}
	closeCensus := sync.OnceFunc(func() { close(f.census) })
	timeout := time.AfterFunc(censusTimeout, closeCensus)
	f.running.Go(func() {
		counting.Wait()
		timeout.Stop()
		closeCensus()
	})
}

// followNamespaces keeps an area open for each namespace that the selector matches.
func (f *feeds) followNamespaces(ctx context.Context, counting *sync.WaitGroup) {
	target := f.namespaces(f.Scope.NamespaceSelector.String())
	// The feed makes both calls below, one at a time.
	starting, tried := true, expect(counting)
	sink := &namespaceSink{stops: map[string]func(){}, open: func(namespace string) func() {
		if starting {
			return f.openArea(ctx, namespace, expect(counting))
		}
		return f.openArea(ctx, namespace, func() {})
	}}
	f.running.Go(func() {
		feed.Run(ctx, f.client, target, sink, func() {
			starting = false
			tried()
		})
	})
}

// openArea runs an area until the returned function is called.
func (f *feeds) openArea(ctx context.Context, namespace string, counted func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	stopped := make(chan struct{})
	f.running.Go(func() {
		defer close(stopped)
		f.runArea(ctx, namespace, counted)
	})
	return func() {
		cancel()
		<-stopped
	}
}

// runArea lists workloads before sources, so that the index knows which sources to keep.
func (f *feeds) runArea(ctx context.Context, namespace string, counted func()) {
	a := &area{}
	inArea := func(t *tracked) bool { return t.area == a }

	var tried, following sync.WaitGroup
	f.enrolmentTried.Wait()
	for _, kind := range f.Kinds {
		done := expect(&tried)
		following.Go(func() { f.followWorkloads(ctx, a, namespace, kind, done) })
	}
	tried.Wait()
	counted()
	f.acquire(namespace).tried.Wait()
	<-f.census
	a.ready.Store(true)
	f.index.reviewAll(inArea)

	following.Wait()
	f.index.removeWorkloads(inArea)
	f.release(namespace)
}

func (f *feeds) followWorkloads(ctx context.Context, a *area, namespace string, kind *workload.Kind, tried func()) {
	if !f.discoveries[kind].await(ctx, tried) {
		return
	}
	selectors := []string{f.Scope.WorkloadSelector.String()}
	if f.Modes.LabelOnly() {
		selectors = []string{api.EnabledLabel, selectors[0]}
	}
	target := f.target(kind.Resource(), namespace, strings.Trim(strings.Join(selectors, ","), ","))
	sink := &workloadSink{index: f.index, area: a, kind: kind, log: f.Log, terms: func(namespace string) workload.Terms {
		return workload.Terms{Modes: f.Modes, NamespaceEnrolled: f.enrolled.has(namespace)}
	}}
	// The pause lets a batch of enrolments share one listing.
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, stop := f.enrolled.until(ctx, namespace)
		defer stop()
		feed.Run(ctx, f.client, target, sink, tried)
	}, time.Second)
	tried()
}

func (f *feeds) namespaces(selector string) feed.Target {
	return feed.Target{
		Resource:      corev1.SchemeGroupVersion.WithResource("namespaces"),
		LabelSelector: selector,
		FieldSelector: f.Scope.Exclusions("metadata.name").String(),
	}
}

// expect adds one to the group, and returns what takes it away again, once.
func expect(group *sync.WaitGroup) func() {
	group.Add(1)
	return sync.OnceFunc(group.Done)
}

func (f *feeds) target(resource schema.GroupVersionResource, namespace, selector string) feed.Target {
	target := feed.Target{Resource: resource, Namespace: namespace, LabelSelector: selector}
	if namespace == metav1.NamespaceAll {
		target.FieldSelector = f.Scope.Exclusions("metadata.namespace").String()
	}
	return target
}
