// Package httpserver serves HTTP with limits on connections, headers and time, since any pod can call.
package httpserver

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// requestTimeout is the longest that the API server can wait for a webhook.
	requestTimeout  = 30 * time.Second
	shutdownTimeout = 10 * time.Second
	maxHeaders      = 32 << 10
)

// A Listener is a bound address.
type Listener struct {
	socket net.Listener
	log    *slog.Logger
}

// Listen binds the address at once, so that a bad one stops the process before it does anything.
func Listen(ctx context.Context, address string, log *slog.Logger) (Listener, error) {
	socket, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	return Listener{socket, log}, err
}

// WithTLS returns a listener that speaks TLS.
func (l Listener) WithTLS(config *tls.Config) Listener {
	l.socket = tls.NewListener(l.socket, config)
	return l
}

// Serve answers until ctx ends, and then lets the requests in progress finish.
//
// It speaks HTTP/1.1 alone, as the API server does to a Service. HTTP/2 would
// only let other callers put many requests on one connection.
func (l Listener) Serve(ctx context.Context, handler http.Handler, maxConnections int) error {
	server := &http.Server{
		Handler:           handler,
		ConnState:         newConnections(maxConnections, l.log).track,
		MaxHeaderBytes:    maxHeaders,
		ReadHeaderTimeout: requestTimeout / 3,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout,
		ErrorLog:          slog.NewLogLogger(l.log.Handler(), slog.LevelWarn),
		// Longer than the API server keeps its end, so that this end never closes under a request.
		IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l.socket) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(finishing); errors.Is(err, context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}
