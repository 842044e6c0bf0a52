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
	// A certwatcher cannot start without its files, so the source starts one until it lasts.
	s.refresh = func(ctx context.Context) error {
		files, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
		if err != nil {
			return err
		}
		files.RegisterCallback(func(pair tls.Certificate) { s.serve(&pair) })
		// A volume that is replaced by a symbolic link sends no event, so only polling finds it.
		return files.WithWatchInterval(time.Second).Start(ctx)
	}
	return s
}
