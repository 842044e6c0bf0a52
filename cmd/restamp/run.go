package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/restamp/restamp/certs"
	"github.com/restamp/restamp/internal/feed"
	"github.com/restamp/restamp/internal/httpserver"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/notify"
	"github.com/restamp/restamp/internal/selfcheck"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/watcher"
	"github.com/restamp/restamp/webhook"
)

// Each half has a reader of its own, so that a mass change delays no admission.
const (
	webhookReads = 8
	watcherReads = 4
)

// gcPercent is the default of GOGC. The heap is mostly the index, so Go's own 100 would double that.
const gcPercent = 75

func newRunCommand() *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Serve the admission webhook, and roll workloads while leading",
		Long: `Serve the admission webhook, which stamps workloads with a hash of their config,
and, on the replica that holds the lease, roll them when that config changes.
The Helm chart runs this with the rights and the certificate that it needs.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			c, err := connect(&o)
			if err != nil {
				return err
			}
			if os.Getenv("GOGC") == "" {
				debug.SetGCPercent(gcPercent)
			}
			o.complete()
			o.OwnNamespace = c.namespace
			return newReplica(&o, c, newLogger(cmd.ErrOrStderr(), o.logFormat, o.logLevel)).run(cmd.Context())
		},
	}
	o.addTo(cmd)
	return cmd
}

// A replica is one process of restamp run.
type replica struct {
	*options
	cluster  *cluster
	log      *slog.Logger
	registry *prometheus.Registry
	metrics  *metrics.Metrics
	keys     *keyring.Ring
	certs    *certs.Source
	callers  authenticator
	notifier *notify.Notifier
}

func newReplica(o *options, c *cluster, log *slog.Logger) *replica {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	m := metrics.New(registry)
	return &replica{
		options:  o,
		cluster:  c,
		log:      log,
		registry: registry,
		metrics:  m,
		keys:     keyring.New(c.kube.CoreV1().Secrets(c.namespace), log),
		certs:    certificateSource(o, c, m, log),
		callers:  newAuthenticator(o, c, log),
		notifier: notify.New(o.notifications, m.Notifications, log),
	}
}

// run stops rolling as soon as ctx ends, and stops admitting after the drain time.
func (r *replica) run(ctx context.Context) error {
	secure, err := r.tlsConfig()
	if err != nil {
		return err
	}
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group, serving := errgroup.WithContext(serving)
	for _, e := range r.endpoints(ctx, secure) {
		if e.address == "" {
			continue
		}
		listener, err := httpserver.Listen(ctx, e.address, r.log)
		if err != nil {
			return fmt.Errorf("%s: %w", e.flag, err)
		}
		group.Go(func() error { return e.serve(serving, listener) })
	}
	r.log.Info("starting", "version", buildVersion(), "instance", r.Instance, "ownNamespace", r.cluster.namespace,
		"configSelector", r.ConfigSelector.String(), "scope", r.Scope)

	group.Go(func() error { r.keys.Run(serving); return nil })
	group.Go(func() error { r.certs.Run(serving); return nil })
	group.Go(func() error { r.callers.Run(serving); return nil })
	group.Go(func() error {
		selfcheck.KeepChecking(serving, r.cluster.leases(), r.Instance, r.metrics.AdmissionCheck, r.log)
		return nil
	})
	group.Go(func() error { r.notifier.Run(serving); return nil })

	rolling, stopRolling := context.WithCancel(ctx)
	defer stopRolling()
	context.AfterFunc(serving, stopRolling)
	group.Go(func() error {
		if r.leaderElect {
			return r.campaign(rolling, r.lead)
		}
		r.lead(rolling, watcher.TermEnd{})
		return nil
	})

	<-rolling.Done()
	r.log.Info("stopping", "drain", r.drain.String())
	defer time.AfterFunc(r.drain, stopServing).Stop()
	return group.Wait()
}

func (r *replica) webhookConfig() webhook.Config {
	config := webhook.Config{
		Settings:   &r.Settings,
		PublicArgs: r.publicArgs(),
		Actions:    r.actions(),
		Key:        r.keys.Key,
		Client:     r.cluster.kube,
		Metadata:   r.cluster.metadata,
		Reader:     r.reader(webhookReads),
		Metrics:    r.metrics,
		Log:        r.log,
	}
	r.addToWebhook(&config)
	return config
}

func (r *replica) reader(concurrency int64) *source.Reader {
	return source.NewReader(r.cluster.kube, r.cluster.metadata, r.ConfigSelector, concurrency, r.metrics.SourceReads)
}

// ready is about admitting, and so never waits for the lease.
func (r *replica) ready(ctx context.Context) error {
	switch {
	case ctx.Err() != nil:
		return errors.New("stopping")
	case r.keys.Key() == nil:
		return errors.New("the digest key is not loaded yet")
	}
	return cmp.Or(r.certs.Ready(), r.callers.Ready())
}

func (r *replica) lead(ctx context.Context, last watcher.TermEnd) watcher.TermEnd {
	r.log.Info("leading")
	r.metrics.Leader.Set(1)
	since, err := modesSince(ctx, r.cluster.leases(), r.Instance, fmt.Sprint(r.Modes))
	if err != nil {
		r.log.Warn("cannot note the opt-in modes on the lease; taking them to be new", "error", err)
	}
	config := watcher.Config{
		Settings:   &r.Settings,
		ModesSince: since,
		LastTerm:   last,
		Actions:    r.actions(),
		Notify:     r.notifier.Notify,
		Feeds:      feed.Client{REST: r.cluster.streams, Metrics: r.metrics, Log: r.log},
		Client:     r.cluster.kube,
		Metadata:   r.cluster.metadata,
		Reader:     r.reader(watcherReads),
		Keys:       r.keys,
		Metrics:    r.metrics,
		Log:        r.log,
	}
	r.addToWatcher(&config)
	end := watcher.Run(ctx, config)
	r.metrics.Leader.Set(0)
	r.log.Info("no longer leading")
	return end
}
