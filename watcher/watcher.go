// Package watcher is the controller: it rolls a workload when content that it consumes has changed.
//
// An event only enqueues a workload. Each reconcile compares the workload's record
// with all of its sources, so nothing depends on having seen every event.
package watcher

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/events"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/notify"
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
	*config.Settings
	// ModesSince is when the modes were last changed.
	ModesSince time.Time
	LastTerm   TermEnd

	Actions action.Set
	// Optional has the features that are switched on.
	Optional []feature.Feature
	// Classes is nil unless SecretProviderClasses are followed.
	Classes Classes
	// Notify must not block.
	Notify func(notify.Message)

	Feeds feed.Client
	// Client patches workloads and posts Events.
	Client kubernetes.Interface
	// Metadata looks up sources and namespaces.
	Metadata metadata.Interface
	Reader   *source.Reader
	Keys     *keyring.Ring
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// Classes keep what pods report of their SecretProviderClasses.
type Classes = cache.Classes

type watcher struct {
	Config
	queue     workqueue.TypedRateLimitingInterface[workload.ID]
	cache     *cache.Cache
	scheduler *scheduler.Scheduler
	events    *events.Sender
	states    states
	// leading is when it began to run.
	leading time.Time
}

// Run watches and rolls until ctx ends. It keeps nothing afterwards, and returns what the next leader has to know.
func Run(ctx context.Context, config Config) TermEnd {
	select {
	case <-ctx.Done():
		return config.LastTerm
	case <-config.Keys.Loaded():
	}

	w := &watcher{Config: config, leading: time.Now(), scheduler: scheduler.New(config.MaxRollouts, config.StuckAfter)}
	w.queue = newQueue(w.states.lags)
	w.events = events.NewSender(config.Client, config.Log, func() bool { return w.queue.Len() > 0 && ctx.Err() == nil })
	w.cache = cache.New(cache.Config{
		Settings: config.Settings,
		Classes:  config.Classes,
		Feeds:    config.Feeds,
		Client:   config.Client,
		Metadata: config.Metadata,
		Reader:   config.Reader,
		Handler:  w,
	})
	w.cache.Start(ctx)
	stopCounting := w.Metrics.Workloads.CountWith(w.census)
	defer stopCounting()

	var running sync.WaitGroup
	for range workers {
		running.Go(func() { w.work(ctx) })
	}
	running.Go(func() { wait.UntilWithContext(ctx, w.pollPolicies, policyPoll) })
	running.Go(func() { wait.UntilWithContext(ctx, w.measure, time.Second) })
	for _, runner := range slices.Concat(runners(config.Optional), runners(config.Actions)) {
		running.Go(func() { runner.Run(ctx, w.cache) })
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-config.Keys.Changed():
			w.cache.EnqueueAll()
		}
	}

	stopped := time.Now()
	w.queue.ShutDown()
	running.Wait()
	end := w.termEnd(stopped)
	w.cache.Wait()
	w.events.Close()
	w.states.clear()
	w.setGauges(time.Now(), 0)
	w.Metrics.QueueDepth.Set(0)
	return end
}

// runners returns those of the features or actions that also work in the background.
func runners[Part any](parts []Part) (all []feature.Runner) {
	for _, part := range parts {
		if runner, runs := any(part).(feature.Runner); runs {
			all = append(all, runner)
		}
	}
	return all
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
	err := r.reconcile(ctx)
	if ctx.Err() != nil {
		return
	}
	r.state.setTimer(r.requeue, func() { w.Enqueue(id) })
	if err != nil {
		r.reportError(err)
		w.queue.AddRateLimited(id)
		return
	}
	w.queue.Forget(id)
	r.state.failing = episode{}
	if r.state.idle() {
		w.states.drop(id)
	}
}
