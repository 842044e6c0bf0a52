package review

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/restamp/restamp/internal/bulk"
)

// Any pod can reach the webhook, so what a caller can make it hold is bounded.
const (
	// maxBody fits two copies of the largest object that etcd takes by default.
	maxBody = 4 << 20
	// maxBodies is for all reviews in progress, each counted as at least minBody.
	maxBodies = 8 << 20
	minBody   = 64 << 10
	// bodyTimeout keeps a slow caller from sitting on its share.
	bodyTimeout = 2 * time.Second
)

// A refusal is an HTTP error, which the API server takes for a failed call, and so admits the write.
type refusal struct {
	status int
	limit  string
}

var (
	tooLarge = &refusal{http.StatusRequestEntityTooLarge, fmt.Sprintf("a review is limited to %d MiB", maxBody>>20)}
	tooBulky = &refusal{http.StatusRequestEntityTooLarge, "in a review, " + bulk.ErrTooBulky.Error()}
	tooSlow  = &refusal{http.StatusRequestTimeout, fmt.Sprintf("a review must arrive within %v", bodyTimeout)}
	tooMany  = &refusal{
		http.StatusServiceUnavailable,
		fmt.Sprintf("reviews in progress are limited to %d, and to %d MiB", maxBodies/minBody, maxBodies>>20),
	}
	tooBusy = &refusal{http.StatusServiceUnavailable, "in all reviews in progress, " + bulk.ErrTooBulky.Error()}
)

// A limiter turns away what exceeds the limits.
type limiter struct {
	next            http.Handler
	bodies, decoded *semaphore.Weighted
	turnedAway      prometheus.Counter
}

// Handler serves the reviewer within the limits, and counts the requests that exceed them.
func Handler(review Reviewer, turnedAway prometheus.Counter) http.Handler {
	return &limiter{
		next:       admitting(review),
		bodies:     semaphore.NewWeighted(maxBodies),
		decoded:    semaphore.NewWeighted(bulk.Limit),
		turnedAway: turnedAway,
	}
}

func (l *limiter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if refused := l.serve(w, r); refused != nil {
		l.turnedAway.Inc()
		// Otherwise the server would wait for the rest of the body before it answers.
		w.Header().Set("Connection", "close")
		http.Error(w, "restamp: "+refused.limit, refused.status)
	}
}

func (l *limiter) serve(w http.ResponseWriter, r *http.Request) *refusal {
	share := max(r.ContentLength, minBody)
	if r.ContentLength < 0 {
		share = maxBody
	}
	if share > maxBody {
		return tooLarge
	}
	ctx, cancel := context.WithTimeout(r.Context(), budget(r))
	defer cancel()
	if l.bodies.Acquire(ctx, share) != nil {
		return tooMany
	}
	defer l.bodies.Release(share)

	body, err := readBody(w, r)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	} else if err != nil {
		return tooSlow
	}

	weight, err := bulk.Weigh(body)
	if err != nil {
		return tooBulky
	}
	if l.decoded.Acquire(ctx, int64(weight)) != nil {
		return tooBusy
	}
	defer l.decoded.Release(int64(weight))
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	l.next.ServeHTTP(w, r)
	return nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// Setting a deadline fails only where there is no connection to be slow.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxBody))
	if err == nil {
		// Left in place, it would cancel the request's context.
		_ = control.SetReadDeadline(time.Time{})
	}
	return body.Bytes(), err
}

// budget leaves time to answer: a call that times out cannot put the stored stamp back.
func budget(r *http.Request) time.Duration {
	const longest = 30 * time.Second
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 || timeout > longest {
		timeout = longest
	}
	return timeout * 3 / 4
}
