package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/metrics"
)

// slowSecrets answers when told to, and numbers its answers.
type slowSecrets struct {
	answer chan struct{}
	gets   int
}

func (s *slowSecrets) RoundTrip(*http.Request) (*http.Response, error) {
	s.gets++
	<-s.answer
	body := strings.NewReader(fmt.Sprintf(`{"metadata":{"resourceVersion":"%d"}}`, s.gets))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(body)}, nil
}

func TestOnlyAReadThatHasYetToBeginIsShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secrets := &slowSecrets{answer: make(chan struct{})}
		client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://in-memory.invalid", Transport: secrets})
		if err != nil {
			t.Fatal(err)
		}
		r := NewReader(client, nil, labels.Everything(), 1, metrics.New(prometheus.NewRegistry()).SourceReads)
		key, _ := digest.NewKey(bytes.Repeat([]byte{1}, digest.KeySize))
		var asking sync.WaitGroup
		ask := func(ctx context.Context, keys KeySet, want string) {
			asking.Go(func() {
				selection := Selection{Keys: keys}
				got, err := r.Read(ctx, key, api.Ref{Namespace: "ns", Kind: api.Secret, Name: "db"}, []Selection{selection})
				if want == "" && !errors.Is(err, context.Canceled) || want != "" && (err != nil || got.Meta.ResourceVersion != want || !got.Covers(selection)) {
					t.Errorf("%s: got %+v, %v; want read %q", keys, got, err, want)
				}
			})
			synctest.Wait()
		}

		impatient, giveUp := context.WithCancel(t.Context())
		ask(t.Context(), "a", "1")
		ask(impatient, "b", "")
		ask(t.Context(), "c", "2")
		ask(t.Context(), "d", "2")
		giveUp()
		synctest.Wait()
		close(secrets.answer)
		asking.Wait()
	})
}

// countedSecrets answers once it is told to, and notes what was asked for.
type countedSecrets struct {
	answer chan struct{}
	names  []string
}

func (s *countedSecrets) RoundTrip(request *http.Request) (*http.Response, error) {
	s.names = append(s.names, path.Base(request.URL.Path))
	<-s.answer
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

func TestLargeWorkloadsShareTheirReadsAndStarveNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secrets := &countedSecrets{answer: make(chan struct{})}
		config := &rest.Config{Host: "http://in-memory.invalid", Transport: secrets, QPS: -1}
		client, err := kubernetes.NewForConfig(config)
		if err != nil {
			t.Fatal(err)
		}
		r := NewReader(client, nil, labels.Everything(), 1, metrics.New(prometheus.NewRegistry()).SourceReads)
		key, _ := digest.NewKey(bytes.Repeat([]byte{1}, digest.KeySize))
		var asking sync.WaitGroup
		ask := func(stem string, sources int) {
			wanted := Wanted{}
			for i := range sources {
				wanted[api.Ref{Namespace: "ns", Kind: api.Secret, Name: fmt.Sprint(stem, i)}] = []Selection{{}}
			}
			asking.Go(func() {
				if got, err := r.ReadAll(t.Context(), key, wanted); err != nil || len(got) != sources {
					t.Errorf("got %d of %d sources, and %v", len(got), sources, err)
				}
			})
			synctest.Wait()
		}

		const many = 100
		ask("busy", 1)
		for range 5 {
			ask("large", many)
		}
		ask("small", 1)
		close(secrets.answer)
		asking.Wait()

		if got, want := len(secrets.names), 1+many+1; got != want {
			t.Errorf("made %d reads, want %d", got, want)
		}
		if got, want := slices.Index(secrets.names, "small0"), 1+maxQueued; got != want {
			t.Errorf("the small workload waited for %d reads, want %d", got, want)
		}
	})
}
