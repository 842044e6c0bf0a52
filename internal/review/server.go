package review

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

// NewServer has the handler answer on every path, which leaves the path to the credential.
func NewServer(listener httpserver.Listener, handler http.Handler) ctrlwebhook.Server {
	s := &server{ctrlwebhook.NewServer(ctrlwebhook.Options{}), listener}
	s.Register("POST /", handler)
	return s
}

func (s *server) Start(ctx context.Context) error {
	return s.listener.Serve(ctx, s.WebhookMux(), maxConnections)
}

// StartedChecker always passes, since the listener is bound before there is a server.
func (*server) StartedChecker() healthz.Checker { return healthz.Ping }
