package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/restamp/restamp/internal/httpserver"
	"github.com/restamp/restamp/internal/review"
	"github.com/restamp/restamp/webhook"
)

const (
	maxScrapes = 8
	// maxConnections is for each server but the webhook's.
	maxConnections = 64
)

// An endpoint is one of the process's HTTP servers.
type endpoint struct {
	// flag names the address in errors.
	flag    string
	address string
	serve   func(context.Context, httpserver.Listener) error
}

func (r *replica) endpoints(ctx context.Context, secure *tls.Config) []endpoint {
	admission := func(ctx context.Context, l httpserver.Listener) error {
		handler := webhook.NewForAnyCaller(r.webhookConfig(), r.callers.Accepts)
		return review.NewServer(l.WithTLS(secure), handler).Start(ctx)
	}
	plain := func(handler http.Handler) func(context.Context, httpserver.Listener) error {
		return func(ctx context.Context, l httpserver.Listener) error { return l.Serve(ctx, handler, maxConnections) }
	}
	return []endpoint{
		{"--webhook-bind-address", r.webhookAddress, admission},
		{"--metrics-bind-address", r.metricsAddress, plain(scrapes(r.registry))},
		{"--health-probe-bind-address", r.healthAddress, plain(probes(func() error { return r.ready(ctx) }))},
		{"--pprof-bind-address", r.pprofAddress, plain(profiles())},
	}
}

func route(pattern string, handler http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(pattern, handler)
	return mux
}

func scrapes(metrics prometheus.Gatherer) http.Handler {
	return route(
		"GET /metrics",
		promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: maxScrapes}),
	)
}

// probes answers /readyz with the reason for not being ready, if there is one.
func probes(ready func() error) http.Handler {
	answer := func(check func() error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			_, _ = fmt.Fprintln(w, "ok")
		}
	}
	mux := route("GET /readyz", answer(ready))
	mux.Handle("GET /healthz", answer(func() error { return nil }))
	return mux
}

func profiles() http.Handler {
	mux := route("/debug/pprof/", http.HandlerFunc(pprof.Index))
	mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	return mux
}
