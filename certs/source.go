// Package certs supplies the webhook's serving certificate, from files or of its own making.
package certs

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// retryInterval is the time between looks while there is nothing valid to serve.
const retryInterval = time.Second

// A Source follows a certificate as it is renewed. It has none until it runs.
type Source struct {
	// refresh calls serve with each certificate that it finds. It is called again after the interval.
	refresh  func(context.Context) error
	interval time.Duration
	expiry   prometheus.Gauge
	log      *slog.Logger

	current atomic.Pointer[tls.Certificate]
}

// Run follows the certificate until ctx ends. A failure leaves the last certificate in service.
func (s *Source) Run(ctx context.Context) {
	var reported string
	for {
		if err := cmp.Or(s.refresh(ctx), s.expired()); err == nil {
			reported = ""
		} else if ctx.Err() == nil && err.Error() != reported {
			reported = err.Error()
			s.log.Warn("cannot refresh the serving certificate", "error", err)
		}
		wait := s.interval
		if s.Ready() != nil {
			wait = retryInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

func (s *Source) serve(pair *tls.Certificate) {
	if previous := s.current.Swap(pair); previous == nil || !previous.Leaf.Equal(pair.Leaf) {
		s.expiry.Set(float64(pair.Leaf.NotAfter.Unix()))
		s.log.Info("loaded the serving certificate", "expires", pair.Leaf.NotAfter)
	}
}

// Certificate suits tls.Config.GetCertificate. It hands out an expired
// certificate too, so that the API server's log names the true fault.
func (s *Source) Certificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if pair := s.current.Load(); pair != nil {
		return pair, nil
	}
	return nil, errors.New("there is no serving certificate yet")
}

// Ready fails if the certificate is missing or has expired.
func (s *Source) Ready() error {
	_, err := s.Certificate(nil)
	return cmp.Or(err, s.expired())
}

func (s *Source) expired() error {
	if pair := s.current.Load(); pair != nil && time.Now().After(pair.Leaf.NotAfter) {
		return fmt.Errorf("the serving certificate expired at %s", pair.Leaf.NotAfter.Format(time.RFC3339))
	}
	return nil
}
