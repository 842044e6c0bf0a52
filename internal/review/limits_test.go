package review

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
)

// begin sends the head of a request, and returns what reads the reply.
func begin(t *testing.T, server *httptest.Server, timeout string, length int) func() string {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprintf(conn, "POST /mutate?timeout=%s HTTP/1.1\r\nHost: restamp\r\nContent-Length: %d\r\n\r\n", timeout, length)
	return func() string {
		reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer reply.Body.Close()
		body, _ := io.ReadAll(reply.Body)
		return reply.Status + ": " + strings.TrimSpace(string(body))
	}
}

func TestEachLimitIsNamed(t *testing.T) {
	server := httptest.NewServer(Handler(nil, prometheus.NewCounter(prometheus.CounterOpts{Name: "turned_away"})))
	t.Cleanup(server.Close)
	if got, want := begin(t, server, "5s", maxBody+1)(), "413 Request Entity Too Large: restamp: a review is limited to 4 MiB"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	// Two of these fit, and never send their bodies. The third gives up first.
	replies := map[string]int{}
	for _, reply := range []func() string{begin(t, server, "1s", maxBody), begin(t, server, "1s", maxBody), begin(t, server, "1s", maxBody)} {
		replies[reply()]++
	}
	if replies["408 Request Timeout: restamp: a review must arrive within 2s"] != 2 ||
		replies["503 Service Unavailable: restamp: reviews in progress are limited to 128, and to 8 MiB"] != 1 {
		t.Errorf("got %v", replies)
	}
}

func TestWhatIsDecodedIsLimited(t *testing.T) {
	reviewing, done := make(chan struct{}), make(chan struct{})
	handler := Handler(func(context.Context, *admissionv1.AdmissionRequest) Reply {
		close(reviewing)
		<-done
		return Reply{}
	}, prometheus.NewCounter(prometheus.CounterOpts{Name: "turned_away"}))
	send := func(items int) string {
		body := `{"request":{"object":[` + strings.Repeat("{},", items) + `{}]}}`
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/?timeout=1s", strings.NewReader(body))
		request.Header.Set("Content-Type", "application/json")
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, request)
		return strings.TrimSpace(reply.Body.String())
	}
	if got, want := send(40_000), "restamp: in a review, the limit is 32768 list items or 262144 fields"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}

	go send(20_000)
	<-reviewing
	defer close(done)
	if got, want := send(20_000), "restamp: in all reviews in progress, the limit is 32768 list items or 262144 fields"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
