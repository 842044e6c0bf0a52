package webhook

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/restamp/restamp/internal/decide"
	"github.com/restamp/restamp/internal/review"
	"github.com/restamp/restamp/internal/selfcheck"
	"github.com/restamp/restamp/internal/workload"
)

// anonymous answers the calls that lack the credential. It has no client and no key, so its reply
// depends on the request alone. The API server calls in this way too: until the token is in the
// webhook's configuration, and for a write that has lost its hash because the first call failed.
type anonymous struct {
	kinds []*workload.Kind
	calls prometheus.Counter
	log   *slog.Logger
}

func newAnonymous(config Config) http.Handler {
	calls := config.Metrics.Admissions.WithLabelValues(string(decide.Keep), string(noToken))
	return review.Handler(anonymous{config.Kinds, calls, config.Log}.review, turnedAway(config.Metrics))
}

// review puts back what is stored, so that a write which leaves out the hash restarts no pod.
func (a anonymous) review(_ context.Context, req *admissionv1.AdmissionRequest) (out review.Reply) {
	a.calls.Inc()
	if selfcheck.Matches(req) {
		return selfcheck.Answer(req, selfcheck.Anonymous)
	}
	// What cannot be read is admitted as it is. Logging it would let any pod fill the log.
	_ = guard(a.log, func() error {
		r, err := parse(a.kinds, req)
		if err != nil || r.stored == nil {
			return err
		}
		v := verdict{stamp: r.fallback()}
		if r.hasWatchersStamp() {
			v.stamp = restamped(r)
		} else if r.mayUndo() {
			v.warnings = []string{"kept the present hash, since the call lacked the webhook's token: " +
				"if this was an undo, try again"}
		}
		out = v.reply(req, r)
		return nil
	})
	return out
}
