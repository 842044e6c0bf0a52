package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"github.com/restamp/restamp/test/proxy"
)

// A saboteur decides what the proxy does to restamp's requests. Its zero value passes all.
type saboteur struct {
	mu      sync.Mutex
	matches func(*http.Request) bool
	handle  proxy.Interceptor
	// hits counts the requests that matched, since a fault that met none proves nothing.
	hits    int
	watches []context.CancelFunc
}

func (s *saboteur) intercept(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	s.mu.Lock()
	handle, hit := s.handle, s.matches != nil && s.matches(r)
	if hit {
		s.hits++
	}
	if isWatch(r) {
		s.watches = append(s.watches, cancel)
	}
	s.mu.Unlock()

	if r = r.WithContext(ctx); hit {
		handle(w, r, apiServer)
	} else {
		apiServer.ServeHTTP(w, r)
	}
}

func (s *saboteur) start(matches func(*http.Request) bool, handle proxy.Interceptor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.matches, s.handle, s.hits = matches, handle, 0
}

func (s *saboteur) stop() { s.start(nil, nil) }

func (s *saboteur) endWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, end := range s.watches {
		end()
	}
	s.watches = nil
}

func (s *saboteur) hasHit(n int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hits < n {
		return fmt.Errorf("the proxy has met %d of %d", s.hits, n)
	}
	return nil
}

func (s *saboteur) awaitHits(ctx context.Context, n int) error {
	return await(ctx, "requests to disturb", func(context.Context) error { return s.hasHit(n) })
}

// parkPatches keeps each patch of a workload until deliver is called, whether or not its sender still waits.
func (s *saboteur) parkPatches() (deliver func()) {
	released := make(chan struct{})
	var parked sync.WaitGroup
	s.start(func(r *http.Request) bool {
		ofWorkload := strings.HasPrefix(r.URL.Path, "/apis/apps/") || strings.HasPrefix(r.URL.Path, "/apis/batch/")
		isPatch := r.Method == http.MethodPatch && ofWorkload
		if isPatch {
			parked.Add(1)
		}
		return isPatch
	}, func(_ http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		defer parked.Done()
		if body, err := io.ReadAll(r.Body); err == nil {
			<-released
			r = r.WithContext(context.WithoutCancel(r.Context()))
			r.Body = io.NopCloser(bytes.NewReader(body))
			apiServer.ServeHTTP(httptest.NewRecorder(), r)
		}
		panic(http.ErrAbortHandler)
	})
	return sync.OnceFunc(func() {
		s.stop()
		close(released)
		parked.Wait()
	})
}
