package webhook

import (
	"context"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/restamp/restamp/internal/httpserver"
)

// maxConnections is high, since the API server opens one for each call in progress.
const maxConnections = 512

// A server is controller-runtime's, on a listener of restamp's. The default one
// cannot limit connections, and cancels the requests in flight when it stops.
type server struct {
	ctrlwebhook.Server
	listener httpserver.Listener
}

// NewServer returns the server of what the API server calls. It tells a review's purpose by its
// kind and not by the path, which is left to the credential. isAPIServer checks that.
func NewServer(listener httpserver.Listener, config Config, isAPIServer func(*http.Request) bool) ctrlwebhook.Server {
	// Each has limits of its own, so that other callers cannot use up the API server's.
	trusted := New(config)
	untrusted := newAnonymous(config)
	s := &server{ctrlwebhook.NewServer(ctrlwebhook.Options{}), listener}
	s.Register("POST /", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isAPIServer(r) {
			trusted.ServeHTTP(w, r)
		} else {
			untrusted.ServeHTTP(w, r)
		}
	}))
	return s
}

func (s *server) Start(ctx context.Context) error {
	return s.listener.Serve(ctx, s.WebhookMux(), maxConnections)
}

// StartedChecker always passes, since the listener is bound before there is a server.
func (*server) StartedChecker() healthz.Checker { return healthz.Ping }
