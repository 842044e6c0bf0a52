// Package watcher is the controller: it rolls a workload when content that it consumes has changed.
//
// An event only enqueues a workload. Each reconcile compares the workload's record
// with all of its sources, so nothing depends on having seen every event.
package watcher

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"

	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher/internal/cache"
	"github.com/restamp/restamp/watcher/internal/scheduler"
)

const (
	workers = 16
	// requestTimeout frees a worker from a request that is never answered.
	requestTimeout = 30 * time.Second
)

// Config is what the watcher needs.
type Config struct {
	Kinds    []*workload.Kind
	Modes    workload.Modes
	Features workload.Features
	Pinning  workload.Pinning
	// ModesSince is when the modes were last changed.
	ModesSince     time.Time
	Scope          scope.Scope
	ConfigSelector labels.Selector
	// OwnNamespace is the one whose hold and window apply everywhere.
	OwnNamespace string
	Settle       time.Duration
	MinInterval  time.Duration
	MaxRollouts  int
	StuckAfter   time.Duration
	DryRun       bool
	// Notify must not block.
	Notify func(notify.Message)

	// Streams lists and watches.
	Streams rest.Interface
	// Client patches workloads and posts Events.
	Client kubernetes.Interface
	// Metadata looks up sources and namespaces.
	Metadata metadata.Interface
	Reader   *source.Reader
	Keys     *keyring.Ring
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

type watcher struct {
	Config
	queue     workqueue.TypedRateLimitingInterface[workload.ID]
	cache     *cache.Cache
	scheduler *scheduler.Scheduler
	events    *eventSender
	states    states
	// leading is when it began to run.
	leading time.Time
}

// Run watches and rolls until ctx ends. It keeps nothing afterwards.
func Run(ctx context.Context, config Config) {
	select {
	case <-ctx.Done():
		return
	case <-config.Keys.Loaded():
	}

	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[workload.ID](20*time.Millisecond, time.Minute))
	w := &watcher{
		Config:    config,
		leading:   time.Now(),
		queue:     queue,
		scheduler: scheduler.New(config.MaxRollouts, config.StuckAfter),
		events:    newEventSender(config.Client, config.Log, func() bool { return queue.Len() > 0 && ctx.Err() == nil }),
	}
	feeds := feed.Client{REST: config.Streams, Metrics: config.Metrics, Log: config.Log}
	w.cache = cache.New(cache.Config{
		Kinds: config.Kinds, Modes: config.Modes, Features: config.Features, Pinning: config.Pinning,
		Scope: config.Scope, ConfigSelector: config.ConfigSelector, OwnNamespace: config.OwnNamespace,
		Feeds: feeds, Client: config.Client, Metadata: config.Metadata, Reader: config.Reader, Handler: w,
	})
	w.cache.Start(ctx)

	var running sync.WaitGroup
	for range workers {
		running.Go(func() { w.work(ctx) })
	}
	running.Go(func() { wait.UntilWithContext(ctx, w.pollPolicies, policyPoll) })
	running.Go(func() { wait.UntilWithContext(ctx, w.measure, time.Second) })
	if config.Pinning.On() {
		running.Go(func() { pin.CountMissed(ctx, feeds, config.Scope, config.Metrics.MissedPins) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-config.Keys.Changed():
			w.cache.EnqueueAll()
		}
	}

	queue.ShutDown()
	running.Wait()
	w.cache.Wait()
	w.events.close()
	w.states.clear()
	w.setGauges(time.Now(), 0)
	w.Metrics.QueueDepth.Set(0)
}

// Added implements cache.Handler. A workload's rollout counts toward the limits before any worker gets to it.
func (w *watcher) Added(view *workload.View) { w.Enqueue(w.scheduler.Resume(view, time.Now())...) }

// SetListed implements cache.Handler.
func (w *watcher) SetListed(namespace string, listed bool) {
	w.Enqueue(w.scheduler.SetListed(namespace, listed, time.Now())...)
}

// Enqueue implements cache.Handler.
func (w *watcher) Enqueue(ids ...workload.ID) {
	for _, id := range ids {
		w.queue.Add(id)
		w.Metrics.QueueDepth.Set(float64(w.queue.Len()))
	}
}

func (w *watcher) work(ctx context.Context) {
	for {
		id, stopped := w.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		w.Metrics.QueueDepth.Set(float64(w.queue.Len()))
		w.process(ctx, id)
		w.queue.Done(id)
	}
}

func (w *watcher) process(ctx context.Context, id workload.ID) {
	cached := w.cache.Get(id)
	if cached == nil {
		w.queue.Forget(id)
		w.states.drop(id)
		w.Enqueue(w.scheduler.Forget(id, time.Now())...)
		return
	}

	r := &reconciler{watcher: w, workload: cached, state: w.states.of(cached.View)}
	switch err := r.reconcile(ctx); {
	case ctx.Err() != nil:
	case err != nil:
		r.reportError(err)
		w.queue.AddRateLimited(id)
	default:
		w.queue.Forget(id)
		if r.state.setTimer(r.requeue, func() { w.Enqueue(id) }); r.state.idle() {
			w.states.drop(id)
		}
	}
}
