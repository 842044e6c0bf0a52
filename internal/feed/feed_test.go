package feed

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/metrics"
)

// A transcript is a sink that also notes the requests.
type transcript struct {
	MetadataSink
	sync.Mutex
	lines []string
}

func (s *transcript) note(line string) {
	s.Lock()
	defer s.Unlock()
	s.lines = append(s.lines, line)
}
func (s *transcript) BeginList() { s.note("begin") }
func (s *transcript) EndList()   { s.note("end") }
func (s *transcript) Deliver(change Change, object *Metadata) {
	s.note([]string{"listed ", "added ", "modified ", "removed "}[change] + object.Metadata.Name)
}

func event(eventType, name, version string) string {
	return fmt.Sprintf(`{"type":%q,"object":{"metadata":{"name":%q,"resourceVersion":%q}}}`, eventType, name, version)
}

// The end-to-end tests have the real server. This one plays the failures that it does not produce on demand.
func TestRecovery(t *testing.T) {
	const (
		endOfList = `{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"5","annotations":{"k8s.io/initial-events-end":"true"}}}}`
		failure   = `{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":%d,"reason":%q}}`
	)
	replies := []string{
		event("ADDED", "a", "9") + endOfList + event("ADDED", "b", "6") + `{"type":"MODIFIED","object":{"metad`,
		event("MODIFIED", "b", "7") + event("BOOKMARK", "", "8"),
		event("DELETED", "b", "9") + fmt.Sprintf(failure, 410, "Expired"),
		event("ADDED", "a", "9") + fmt.Sprintf(failure, 500, "InternalError"),
		`{"kind":"List","metadata":{"continue":"next"},"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"odd","labels":1}}]}`,
		`{"items":null,"metadata":{"resourceVersion":"20"}}`,
	}
	want := []string{
		"begin", "> watch streamed", "listed a", "end", "added b",
		"> watch 6", "modified b",
		"> watch 8", "removed b",
		"begin", "> watch streamed", "listed a",
		"begin", "> list", "listed a", "listed odd", "> list next", "end",
		"> watch 20",
	}

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	sink, script := &transcript{}, make(chan string, len(replies))
	for _, reply := range replies {
		script <- reply
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		q := r.URL.Query()
		request, accept := "> list "+q.Get("continue"), "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		if q.Has("watch") {
			request, accept = "> watch "+q.Get("resourceVersion"), strings.Replace(accept, "List", "", 1)
		}
		if q.Has("sendInitialEvents") {
			request += "streamed"
		}
		if r.Header.Get("Accept") != accept || r.URL.Path != "/api/v1/namespaces/ns/secrets" || q.Get("labelSelector") != "a=b" {
			t.Errorf("%s asks for %s", r.URL, r.Header.Get("Accept"))
		}
		sink.note(strings.TrimSpace(request))
		select {
		case reply := <-script:
			_, _ = fmt.Fprint(w, reply)
		default:
			stop()
		}
	}))
	defer server.Close()

	clients, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	client := Client{
		REST:    clients.CoreV1().RESTClient(),
		Metrics: metrics.New(prometheus.NewRegistry()),
		Log:     slog.New(slog.DiscardHandler),
	}
	Run(ctx, client, Target{Resource: corev1.SchemeGroupVersion.WithResource("secrets"), Namespace: "ns", LabelSelector: "a=b"}, sink, func() {})
	if diff := cmp.Diff(want, sink.lines); diff != "" {
		t.Error(diff)
	}
}
