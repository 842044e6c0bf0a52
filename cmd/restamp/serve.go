package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const (
	// requestTimeout is the longest that the API server can wait for a webhook.
	requestTimeout  = 30 * time.Second
	shutdownTimeout = 10 * time.Second
	maxHeaders      = 32 << 10
	maxScrapes      = 8

	// The API server opens a connection for each call in progress.
	webhookConnections = 512
	otherConnections   = 64
)

// An endpoint is one of the process's HTTP servers.
type endpoint struct {
	// flag names the address in errors.
	flag    string
	address string
	handler http.Handler
	tls     *tls.Config
}

// listen binds the address at once, so that a bad one stops the process before
// it does anything. The returned function serves until its context ends.
func (e endpoint) listen(ctx context.Context, log *slog.Logger) (serve func(context.Context) error, err error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", e.address)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.flag, err)
	}
	limit := otherConnections
	if e.tls != nil {
		limit = webhookConnections
	}
	// The API server calls a Service over HTTP/1.1. HTTP/2 would only let others put many requests on one connection.
	var http1 http.Protocols
	http1.SetHTTP1(true)
	server := &http.Server{
		Handler:           e.handler,
		TLSConfig:         e.tls,
		Protocols:         &http1,
		ConnState:         newConnections(limit, log).track,
		MaxHeaderBytes:    maxHeaders,
		ReadHeaderTimeout: requestTimeout / 3,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		// Longer than the API server keeps its end, so that this end never closes under a request.
		IdleTimeout: 2 * time.Minute,
	}
	return func(ctx context.Context) error {
		failed := make(chan error, 1)
		go func() {
			if e.tls != nil {
				failed <- server.ServeTLS(listener, "", "")
			} else {
				failed <- server.Serve(listener)
			}
		}()
		select {
		case err := <-failed:
			return fmt.Errorf("%s: %w", e.flag, err)
		case <-ctx.Done():
		}
		finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if err := server.Shutdown(finishing); errors.Is(err, context.DeadlineExceeded) {
			return server.Close()
		}
		return nil
	}, nil
}

func route(pattern string, handler http.Handler) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(pattern, handler)
	return mux
}

func scrapes(metrics prometheus.Gatherer) http.Handler {
	return route("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{DisableCompression: true, MaxRequestsInFlight: maxScrapes}))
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
