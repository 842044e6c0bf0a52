package model

import (
	"cmp"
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
	stop    func() watcher.TermEnd
}

const (
	settle = 5 * time.Second
	// watcherAgent tells the watcher's requests from the webhook's and the commands'.
	watcherAgent = "watcher"
)

func (w *world) clientConfig(agent string) *rest.Config {
	server := &rest.Config{Host: "http://in-memory.invalid", QPS: -1, Transport: w, UserAgent: agent}
	server.ContentType = runtime.ContentTypeJSON
	return server
}

func (w *world) settings() *installation.Settings {
	settings := &installation.Settings{
		OwnNamespace:   "own",
		Kinds:          append(workload.Kinds(), workload.JobKinds()[0]), // The last is the CronJob.
		Scope:          scope.Scope{NamespaceSelector: labels.Everything(), WorkloadSelector: labels.Everything()},
		ConfigSelector: must(labels.Parse(api.WatchLabel)),
		Settle:         settle,
		MinInterval:    30 * time.Second,
		MaxRollouts:    w.maxRollouts,
		StuckAfter:     5 * time.Minute,
	}
	settings.Pinning = workload.Pinning{ConfigMaps: true, Secrets: true}
	settings.Readers = append(settings.Readers, pin.ReadSettings)
	settings.Features = workload.Features{Jobs: true, Eviction: true, Ordering: true}
	return settings
}

// start and stop are called with the world locked.
func (w *world) start() {
	if w.replica != nil {
		return
	}
	settings, lastTerm := w.settings(), cmp.Or(w.handover, watcher.TermEnd{At: w.stopped})
	log, m := slog.New(slog.DiscardHandler), metrics.New(prometheus.NewRegistry())
	connect := func(agent string) (*kubernetes.Clientset, metadata.Interface, *source.Reader) {
		core, meta := must(kubernetes.NewForConfig(w.clientConfig(agent))), must(metadata.NewForConfig(w.clientConfig(agent)))
		return core, meta, source.NewReader(core, meta, settings.ConfigSelector, 4, m.SourceReads)
	}
	core, meta, sources := connect(watcherAgent)
	_, _, webhookSources := connect("webhook")
	keys := keyring.New(core.CoreV1().Secrets("own"), log)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	actions := action.Set{job.Action{Client: core}, evict.Action{Client: core}, template.Action{}}
	// No history changes the key, and polling it would be a tenth of the work.
	loading, loaded := context.WithCancel(ctx)
	defer loaded()
	running.Go(func() { keys.Run(loading) })
	var end watcher.TermEnd
	running.Go(func() {
		end = watcher.Run(ctx, watcher.Config{
			Settings: settings, Actions: actions, Optional: []feature.Feature{order.Feature{Settings: settings, Client: core}},
			LastTerm: lastTerm,
			Notify:   func(notify.Message) {},
			Feeds:    feed.Client{REST: core.CoreV1().RESTClient(), Metrics: m, Log: log},
			Client:   core, Metadata: meta, Reader: sources, Keys: keys, Metrics: m, Log: log,
		})
	})
	w.mu.Unlock()
	<-keys.Loaded()
	w.mu.Lock()
	w.replica = &replica{
		webhook: webhook.New(webhook.Config{
			Settings: settings, Actions: actions,
			Key: keys.Key, Reader: webhookSources, Client: core, Metadata: meta, Metrics: m, Log: log,
		}),
		stop: func() watcher.TermEnd {
			cancel()
			running.Wait()
			return end
		},
	}
}

func (w *world) stop() {
	if r := w.replica; r != nil {
		if w.isImpaired() {
			w.stoppedBehind = time.Now()
		}
		w.replica, w.stopped = nil, time.Now()
		w.noteImpairment(0)
		w.mu.Unlock()
		end := r.stop()
		w.mu.Lock()
		// Every other stop is a crash, which tells the next leader nothing.
		w.stops++
		w.handover = watcher.TermEnd{}
		if w.stops%2 == 0 {
			w.handover = end
		}
	}
}
