// Package webhook stamps workloads as the API server admits them. It never
// denies a request.
package webhook

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/review"
	"github.com/restamp/restamp/internal/selfcheck"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

// Config is what the webhook needs.
type Config struct {
	*config.Settings
	// PublicArgs are the arguments of restamp run that anyone may learn who may write a workload.
	PublicArgs []string

	Actions action.Set
	// Pinner is nil unless pinning is on, and Classes unless SecretProviderClasses are followed.
	Pinner  Pinner
	Classes Classes

	Key      func() *keyring.Key
	Reader   *source.Reader
	Client   kubernetes.Interface
	Metadata metadata.Interface
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// A Pinner points pods at their revision's copies.
type Pinner interface {
	// Pin edits a pod that is being created, and says why it has missed its pins, if it has.
	Pin(ctx context.Context, pod *corev1.Pod, dryRun bool) error
	// WithoutCopy names the sources that an undo has pinned to content of which no copy exists.
	WithoutCopy(ctx context.Context, w *workload.View, undo api.Rollout) ([]string, error)
}

// Classes read what a workload's pods report of a SecretProviderClass.
type Classes interface {
	Mounts(context.Context, *workload.View, source.Use, *digest.Key) ([]source.Mount, error)
}

type stamper struct{ Config }

// NewForAnyCaller answers the API server's calls in full, and anyone else's without a read.
// Each has limits of its own, so that other callers cannot use up the API server's.
func NewForAnyCaller(config Config, isAPIServer func(*http.Request) bool) http.Handler {
	trusted := New(config)
	untrusted := newAnonymous(config)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isAPIServer(r) {
			trusted.ServeHTTP(w, r)
		} else {
			untrusted.ServeHTTP(w, r)
		}
	})
}

// New returns the handler of the API server's admission reviews.
func New(config Config) http.Handler {
	s := &stamper{config}
	return review.Handler(s.review, turnedAway(config.Metrics))
}

func turnedAway(m *metrics.Metrics) prometheus.Counter {
	return m.Admissions.WithLabelValues(string(decide.Keep), string(overLimit))
}

func (s *stamper) review(ctx context.Context, req *admissionv1.AdmissionRequest) review.Reply {
	switch {
	case selfcheck.Matches(req):
		return selfcheck.Answer(req, selfcheck.Checked)
	case isPod(req) && s.Pinner != nil:
		return s.reviewPod(ctx, req)
	case asksForSettings(req):
		return s.tellSettings(req)
	default:
		return s.reviewWorkload(ctx, req)
	}
}

// reviewWorkload admits the request, whatever happens. failurePolicy covers only calls
// that fail; an error in the reply would reject the user's write.
func (s *stamper) reviewWorkload(ctx context.Context, req *admissionv1.AdmissionRequest) review.Reply {
	began := time.Now()
	var r *request
	var v verdict
	err := guard(s.Log, func() (err error) {
		// restamp may be able to read more than its scope.
		if req.Namespace == "" || s.Scope.Omits(req.Namespace) {
			return fmt.Errorf("the namespace %q is outside restamp's scope", req.Namespace)
		}
		if r, err = parse(s.Kinds, req); err == nil {
			v, err = s.judge(ctx, r)
		}
		return err
	})
	if err != nil {
		s.Log.Error("admitted a workload without a new stamp",
			"namespace", req.Namespace, "kind", req.Kind.Kind, "name", req.Name, "error", err)
		v = verdict{
			outcome:  decide.Keep,
			reason:   fault,
			warnings: []string{fmt.Sprintf("admitted without a new stamp: %.300q", err.Error())},
		}
		if r != nil {
			v.stamp = r.fallback()
		}
	}

	out := v.reply(req, r)
	s.Log.Debug("admitted",
		"namespace", req.Namespace, "kind", req.Kind.Kind, "name", req.Name, "outcome", v.outcome, "reason", v.reason)
	s.Metrics.Admissions.WithLabelValues(string(v.outcome), string(v.reason)).Inc()
	s.Metrics.AdmissionDuration.Observe(time.Since(began).Seconds())
	return out
}

// guard turns a panic into an error.
func guard(log *slog.Logger, run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			log.Error("panic in the webhook", "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return run()
}
