package certs

import (
	"context"
	"crypto/tls"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// FromFiles serves tls.crt and tls.key from a folder, and waits for them to appear.
func FromFiles(dir string, expiry prometheus.Gauge, log *slog.Logger) *Source {
	s := &Source{interval: retryInterval, expiry: expiry, log: log}
	// ended is nil while no certwatcher runs. One cannot start without its files.
	var ended chan error
	s.refresh = func(ctx context.Context) error {
		if ended == nil {
			files, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
			if err != nil {
				return err
			}
			files.RegisterCallback(func(pair tls.Certificate) { s.serve(&pair) })
			ended = make(chan error, 1)
			// A volume that is replaced by a symbolic link sends no event, so only polling finds it.
			go func() { ended <- files.WithWatchInterval(time.Second).Start(ctx) }()
		}
		select {
		case err := <-ended:
			ended = nil
			return err
		default:
			return nil
		}
	}
	return s
}
