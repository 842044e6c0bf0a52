package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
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
