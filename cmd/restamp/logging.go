package main

import (
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

type logFormat string

const (
	jsonLog logFormat = "json"
	textLog logFormat = "text"
)

// newLogger also takes over the libraries' logs. They never go below info:
// at higher verbosity client-go logs response bodies, and so Secrets.
func newLogger(out io.Writer, format logFormat, level slog.Level) *slog.Logger {
	handler := func(level slog.Level) slog.Handler {
		if format == textLog {
			return slog.NewTextHandler(out, &slog.HandlerOptions{Level: level})
		}
		return slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})
	}
	libraries := logr.FromSlogHandler(handler(max(level, slog.LevelInfo)))
	klog.SetLogger(libraries)
	ctrllog.SetLogger(libraries)
	return slog.New(handler(level))
}
