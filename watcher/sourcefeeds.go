package watcher

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/feed"
)

// sourceFeeds are shared by an area and by dependents in other namespaces.
type sourceFeeds struct {
	users int
	stop  context.CancelFunc
	tried sync.WaitGroup
}

func (f *feeds) startSources(ctx context.Context, namespace string) *sourceFeeds {
	ctx, stop := context.WithCancel(ctx)
	s := &sourceFeeds{stop: stop}
	for _, kind := range api.SourceKinds() {
		sink := &sourceSink{index: f.index, kind: kind, selector: f.ConfigSelector, covers: func(ref api.Ref) bool {
			return ref.Kind == kind && f.areaOf(ref.Namespace) == namespace
		}}
		target := f.target(kind.API(), namespace, f.ConfigSelector.String())
		target.MayBeDenied = len(f.Scope.Namespaces) > 0 && !slices.Contains(f.Scope.Namespaces, namespace)
		done := expect(&s.tried)
		f.running.Go(func() {
			feed.Run(ctx, f.client, target, sink, done)
			f.index.forgetRecent()
		})
	}
	return s
}

// areaOf names the feeds that deliver a namespace's sources.
func (f *feeds) areaOf(namespace string) string {
	if f.Scope.ClusterWide() && !f.Scope.Excludes(namespace) {
		return metav1.NamespaceAll
	}
	return namespace
}

func (f *feeds) borrow(namespace string) {
	if f.areaOf(namespace) != metav1.NamespaceAll {
		f.acquire(namespace)
	}
}

func (f *feeds) giveBack(namespace string) {
	if f.areaOf(namespace) != metav1.NamespaceAll {
		f.release(namespace)
	}
}

func (f *feeds) acquire(namespace string) *sourceFeeds {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.sources[namespace] == nil {
		f.sources[namespace] = f.followSources(namespace)
	}
	f.sources[namespace].users++
	return f.sources[namespace]
}

func (f *feeds) release(namespace string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := f.sources[namespace]
	if s.users--; s.users == 0 {
		s.stop()
		delete(f.sources, namespace)
	}
}
