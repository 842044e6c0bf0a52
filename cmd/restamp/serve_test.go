package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
)

func TestTheNinthScrapeIsTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry, slow := prometheus.NewRegistry(), make(chan float64)
		defer close(slow)
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "slow"}, func() float64 { return <-slow }))
		handler, replies := scrapes(registry), make(chan *httptest.ResponseRecorder, 9)
		for range cap(replies) {
			go func() {
				reply := httptest.NewRecorder()
				handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
				replies <- reply
			}()
		}
		synctest.Wait()

		if len(replies) != 1 {
			t.Fatalf("%d of nine scrapes were answered at once, want one", len(replies))
		}
		if reply := <-replies; reply.Code != http.StatusServiceUnavailable || !strings.Contains(reply.Body.String(), "(8)") {
			t.Errorf("it got %d %q, want a 503 that names the limit", reply.Code, reply.Body)
		}
	})
}
