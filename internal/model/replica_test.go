package model

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/evict"
	"github.com/restamp/restamp/internal/action/job"
	"github.com/restamp/restamp/internal/action/template"
	"github.com/restamp/restamp/internal/api"
	installation "github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/feature"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/order"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/scope"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
	"github.com/restamp/restamp/watcher"
	"github.com/restamp/restamp/webhook"
)

// A replica is the real webhook and watcher, with the default timings.
type replica struct {
	webhook http.Handler
	stop    func()
}

// start and stop are called with the world locked.
func (w *world) start() {
	if w.replica != nil {
		return
	}
	server := &rest.Config{Host: "http://in-memory.invalid", QPS: -1, Transport: w, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	core, meta := must(kubernetes.NewForConfig(server)), must(metadata.NewForConfig(server))
	log, m := slog.New(slog.DiscardHandler), metrics.New(prometheus.NewRegistry())
	selector, kinds := must(labels.Parse(api.WatchLabel)), append(workload.Kinds(), workload.JobKinds()[0]) // The last is the CronJob.
	keys, sources := keyring.New(core.CoreV1().Secrets("own"), log), source.NewReader(core, meta, selector, 4, m.SourceReads)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	settings := &installation.Settings{
		OwnNamespace:   "own",
		Kinds:          kinds,
		Scope:          scope.Scope{NamespaceSelector: labels.Everything(), WorkloadSelector: labels.Everything()},
		ConfigSelector: selector,
		Settle:         5 * time.Second,
		MinInterval:    30 * time.Second,
		MaxRollouts:    w.maxRollouts,
		StuckAfter:     5 * time.Minute,
	}
	settings.Pinning = workload.Pinning{ConfigMaps: true, Secrets: true}
	settings.Readers = append(settings.Readers, pin.ReadSettings)
	settings.Features = workload.Features{Jobs: true, Eviction: true, Ordering: true}
	actions := action.Set{job.Action{Client: core}, evict.Action{Client: core}, template.Action{}}
	// No history changes the key, and polling it would be a tenth of the work.
	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	running.Go(func() { keys.Run(loading) })
	running.Go(func() {
		watcher.Run(ctx, watcher.Config{
			Settings: settings, Actions: actions, Optional: []feature.Feature{order.Feature{Settings: settings, Client: core}},
			Notify: func(notify.Message) {},
			Feeds:  feed.Client{REST: core.CoreV1().RESTClient(), Metrics: m, Log: log},
			Client: core, Metadata: meta, Reader: sources, Keys: keys, Metrics: m, Log: log,
		})
	})
	w.mu.Unlock()
	<-keys.Loaded()
	w.mu.Lock()
	w.replica = &replica{
		webhook: webhook.New(webhook.Config{
			Settings: settings, Actions: actions,
			Key: keys.Key, Reader: sources, Client: core, Metadata: meta, Metrics: m, Log: log,
		}),
		stop: func() {
			cancel()
			running.Wait()
		},
	}
}

func (w *world) stop() {
	if r := w.replica; r != nil {
		w.replica = nil
		w.mu.Unlock()
		defer w.mu.Lock()
		r.stop()
	}
}
