// Package watcher follows workloads and the metadata of their sources, and
// rolls a workload when content that it consumes has changed.
//
// An event only says where to look. Each review compares a workload's record
// with all of its sources, so nothing depends on having seen every event.
package watcher

import (
	"context"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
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
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

const (
	workers = 16
	// reviewTimeout frees a worker from a request that is never answered.
	reviewTimeout = 30 * time.Second
)

// Config is what the watcher needs.
type Config struct {
	Kinds []*workload.Kind
	Modes workload.Modes
	// ModesSince is when the modes were last changed.
	ModesSince     time.Time
	Scope          scope.Scope
	ConfigSelector labels.Selector
	// OwnNamespace is the one whose hold and window apply everywhere.
	OwnNamespace string
	Settle       time.Duration
	MinInterval  time.Duration
	MaxRollouts  int
	DryRun       bool
	// Notify must not block.
	Notify func(notify.Message)

	// Streams lists and watches.
	Streams rest.Interface
	Client  kubernetes.Interface
	// Metadata looks up sources and patches workloads.
	Metadata metadata.Interface
	Reader   *source.Reader
	Keys     *keyring.Ring
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

type watcher struct {
	Config
	queue    workqueue.TypedRateLimitingInterface[workload.ID]
	index    *index
	events   *eventSender
	policies policies
}

// Run watches and rolls until ctx ends. It keeps nothing afterwards.
func Run(ctx context.Context, config Config) {
	select {
	case <-ctx.Done():
		return
	case <-config.Keys.Loaded():
	}

	var running sync.WaitGroup
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[workload.ID](20*time.Millisecond, time.Minute))
	w := &watcher{
		Config:   config,
		queue:    queue,
		events:   newEventSender(config.Client, config.Log, func() bool { return queue.Len() > 0 && ctx.Err() == nil }),
		policies: policies{known: map[string]*namespacePolicy{}},
	}
	feeds := &feeds{
		Config:      config,
		client:      feed.Client{REST: config.Streams, Metrics: config.Metrics, Log: config.Log},
		running:     &running,
		enrolled:    &enrolled{namespaces: map[string]bool{}, relists: map[*context.CancelFunc]string{}},
		discoveries: map[*workload.Kind]discovery{},
		sources:     map[string]*sourceFeeds{},
	}
	w.index = newIndex(config.Metrics, config.MaxRollouts, w.enqueue, feeds)
	feeds.start(ctx, w.index)
	for range workers {
		running.Go(func() { w.work(ctx) })
	}
	running.Go(func() { wait.UntilWithContext(ctx, w.pollPolicies, policyPoll) })
	running.Go(func() { wait.UntilWithContext(ctx, func(context.Context) { w.measure(time.Now()) }, time.Second) })

	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-config.Keys.Changed():
			w.index.reviewAll(func(*tracked) bool { return true })
		}
	}
	w.queue.ShutDown()
	running.Wait()
	w.events.close()
	// The index is empty now, so this zeroes the gauges.
	w.measure(time.Now())
	w.Metrics.QueueDepth.Set(0)
}

func (w *watcher) enqueue(id workload.ID) {
	w.queue.Add(id)
	w.Metrics.QueueDepth.Set(float64(w.queue.Len()))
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
	reviewing, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	again, err := w.review(reviewing, id)
	switch {
	case ctx.Err() != nil:
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		// The workload has moved on, and the watch is about to say so.
		w.queue.AddRateLimited(id)
	case err != nil:
		w.Log.Error("cannot review a workload; retrying", "workload", id.String(), "error", err)
		w.Metrics.Retries.Inc()
		w.queue.AddRateLimited(id)
	default:
		w.queue.Forget(id)
		w.index.remind(id, again)
	}
}
