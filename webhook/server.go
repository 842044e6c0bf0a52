package webhook

import (
	"context"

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

// NewServer returns the server of what the API server calls. The self-check
// shares the listener of the workloads, so that it fails when they would.
func NewServer(listener httpserver.Listener, config Config) ctrlwebhook.Server {
	s := &server{ctrlwebhook.NewServer(ctrlwebhook.Options{}), listener}
	s.Register("POST /mutate", New(config))
	s.Register("POST /check", limited(answerCheck, turnedAway(config.Metrics)))
	if config.Pinner != nil {
		s.Register("POST /pin", limited((&stamper{config}).reviewPod, turnedAway(config.Metrics)))
	}
	return s
}

func (s *server) Start(ctx context.Context) error {
	return s.listener.Serve(ctx, s.WebhookMux(), maxConnections)
}

// StartedChecker always passes, since the listener is bound before there is a server.
func (*server) StartedChecker() healthz.Checker { return healthz.Ping }
