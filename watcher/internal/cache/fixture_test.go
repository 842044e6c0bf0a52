package cache_test

import (
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
)

type objects = []apitest.Object

// A fixture is a running cache and its API server, on a simulated clock.
type fixture struct {
	*cache.Cache
	t       *testing.T
	server  *apitest.Server
	handler *handler
}

// A setup is what there is before the cache starts.
type setup struct {
	objects  objects
	refusals map[string]int
	// configure may be nil.
	configure func(*config.Settings)
}

// run gives the test a cache that has listed everything.
func (s setup) run(t *testing.T, name string, test func(*fixture)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(s.start(t)) })
	})
}

func (s setup) start(t *testing.T) *fixture {
	server := apitest.NewServer(t, s.objects...)
	for line, code := range s.refusals {
		server.Refuse(line, code)
	}
	settings := &config.Settings{
		OwnNamespace:   "restamp",
		Kinds:          server.Kinds,
		Scope:          scope.Scope{NamespaceSelector: labels.Everything(), WorkloadSelector: labels.Everything()},
		ConfigSelector: must(labels.Parse(api.WatchLabel)),
	}
	if s.configure != nil {
		s.configure(settings)
	}

	m := metrics.New(prometheus.NewRegistry())
	f := &fixture{t: t, server: server, handler: &handler{unlisted: map[string]int{}}}
	f.Cache = cache.New(cache.Config{
		Settings: settings,
		Feeds:    feed.Client{REST: server.Client.CoreV1().RESTClient(), Metrics: m, Log: slog.New(slog.DiscardHandler)},
		Client:   server.Client,
		Metadata: server.Metadata,
		Reader:   source.NewReader(server.Client, server.Metadata, settings.ConfigSelector, 1, m.SourceReads),
		Handler:  f.handler,
	})
	f.Start(t.Context())
	t.Cleanup(f.Wait)
	synctest.Wait()
	server.TakeRequests()
	return f
}

// put and delete return once the cache has taken the events in.
func (f *fixture) put(changed ...apitest.Object) {
	for _, o := range changed {
		f.server.Put(o)
		synctest.Wait()
	}
}

func (f *fixture) delete(o apitest.Object) {
	f.server.Delete(o)
	synctest.Wait()
}

// pass moves the simulated clock on.
func (f *fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// awaitListings outlasts the longest pause before a listing.
func (f *fixture) awaitListings() { f.pass(time.Minute) }

// unwatched makes changes that no event tells of.
func (f *fixture) unwatched(change func()) {
	f.server.Expire()
	change()
	f.awaitListings()
}

func (f *fixture) get(w apitest.Object) *cache.Workload { return f.Get(w.ID(f.server.Kinds)) }

// requests returns those since the last call.
func (f *fixture) requests() (lines []string) {
	for _, r := range f.server.TakeRequests() {
		lines = append(lines, r.Line)
	}
	return lines
}

func (f *fixture) want(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// names turns "web db" into a sorted list.
func names(list string) []string { return sets.List(sets.New(strings.Fields(list)...)) }

func configMapRef(name string) api.Ref {
	return api.Ref{Namespace: apitest.Home, Kind: api.ConfigMap, Name: name}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A handler notes what the cache tells it.
type handler struct {
	mu              sync.Mutex
	added, enqueued []string
	// unlisted counts, by namespace, the listings that are needed.
	unlisted map[string]int
}

func (h *handler) Added(view *workload.View) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.added = append(h.added, view.Name)
}

func (h *handler) Enqueue(ids ...workload.ID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, id := range ids {
		h.enqueued = append(h.enqueued, id.Name)
	}
}

func (h *handler) SetListed(namespace string, listed bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if listed {
		h.unlisted[namespace]--
	} else {
		h.unlisted[namespace]++
	}
	if h.unlisted[namespace] == 0 {
		delete(h.unlisted, namespace)
	}
}

// take returns the names since the last call. Like the queue, it has each once.
func (h *handler) take() (added, enqueued []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	added, enqueued = sets.List(sets.New(h.added...)), sets.List(sets.New(h.enqueued...))
	h.added, h.enqueued = nil, nil
	return added, enqueued
}

func (h *handler) unlistedNamespaces() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return sets.List(sets.KeySet(h.unlisted))
}
