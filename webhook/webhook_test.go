package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	applier "github.com/evanphx/json-patch/v5"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/restamp/restamp/internal/action"
	"github.com/restamp/restamp/internal/action/template"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/config"
	"github.com/restamp/restamp/internal/digest"
	"github.com/restamp/restamp/internal/keyring"
	"github.com/restamp/restamp/internal/metrics"
	"github.com/restamp/restamp/internal/source"
	"github.com/restamp/restamp/internal/workload"
)

func testHandler(client kubernetes.Interface) http.Handler {
	key, _ := digest.NewKey(bytes.Repeat([]byte{1}, digest.KeySize))
	m := metrics.New(prometheus.NewRegistry())
	return New(Config{
		Settings: &config.Settings{Kinds: workload.Kinds(), ConfigSelector: labels.Everything()},
		Actions:  action.Set{template.Action{}},
		Key:      func() *keyring.Key { return &keyring.Key{Key: key} },
		Reader:   source.NewReader(client, nil, labels.Everything(), 1, m.SourceReads),
		Client:   client,
		Metrics:  m,
		Log:      slog.New(slog.DiscardHandler),
	})
}

func deployment(annotations, template string) string {
	return fmt.Sprintf(`{"metadata":{"name":"web","labels":{"restamp.io/enabled":"true"},"annotations":%s},"spec":{"future":1,"template":%s}}`, annotations, template)
}

func reviewOf(stored, incoming string) string {
	operation := admissionv1.Update
	if stored == "" {
		operation, stored = admissionv1.Create, "null"
	}
	return fmt.Sprintf(`{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","request":{"uid":"u","namespace":"ns","operation":%q,
		"kind":{"group":"apps","version":"v1","kind":"Deployment"},"resource":{"group":"apps","version":"v1","resource":"deployments"},"object":%s,"oldObject":%s}}`, operation, incoming, stored)
}

func post(t *testing.T, handler http.Handler, timeout, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mutate?timeout="+timeout, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, request)
	return reply
}

// admitted has no client, so that reading any source panics.
func admitted(t *testing.T, stored, incoming string) (result string, warnings []string) {
	t.Helper()
	return admittedWith(t, nil, stored, incoming)
}

// admittedWith returns the object as the API server would store it.
func admittedWith(t *testing.T, client kubernetes.Interface, stored, incoming string) (result string, warnings []string) {
	t.Helper()
	reply := post(t, testHandler(client), "5s", reviewOf(stored, incoming))

	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil || !review.Response.Allowed || review.Response.UID != "u" {
		t.Fatalf("the write was not admitted: %s (%v)", reply.Body, err)
	}
	if review.Response.Patch == nil {
		return incoming, review.Response.Warnings
	}
	patch, err := applier.DecodePatch(review.Response.Patch)
	if err != nil {
		t.Fatal(err)
	}
	patched, err := patch.Apply([]byte(incoming))
	if err != nil {
		t.Fatalf("%s does not apply: %v", review.Response.Patch, err)
	}
	return string(patched), review.Response.Warnings
}

func stampIn(t *testing.T, text string) stamp {
	t.Helper()
	var object workload.Object
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatal(err)
	}
	return stampOf(&object)
}

func TestPatchAppliesWhateverIsAbsent(t *testing.T) {
	for _, template := range []string{`{}`, `{"metadata":null}`, `{"metadata":{}}`, `{"metadata":{"annotations":{}}}`, `{"metadata":{"annotations":{"restamp.io/hash":""}}}`} {
		for _, annotations := range []string{`null`, `{}`, `{"restamp.io/sources":"junk"}`} {
			result, _ := admitted(t, "", deployment(annotations, template))
			if s := stampIn(t, result); s.Hash == "" || !strings.HasPrefix(s.Record, `{"v":1`) || !strings.Contains(result, `"future":1`) {
				t.Errorf("got %s", result)
			}
			if again, _ := admitted(t, "", result); again != result {
				t.Errorf("a second call made %s of %s", again, result)
			}
		}
	}
}

func TestAPanicKeepsTheStoredStamp(t *testing.T) {
	stored, _ := admitted(t, "", deployment("null", `{"spec":{}}`))
	result, warnings := admitted(t, stored, deployment("null", `{"spec":{"containers":[{"volumeMounts":[{"name":"v"}]}],"volumes":[{"name":"v","secret":{"secretName":"db"}}]}}`))
	if got, want := stampIn(t, result), stampIn(t, stored); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if len(warnings) != 1 || !strings.Contains(warnings[0], "internal error") {
		t.Errorf("got the warnings %q", warnings)
	}
}

// onlyReplicaSets is an API server that lists these, and fails every other request.
type onlyReplicaSets string

func (items onlyReplicaSets) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/replicasets") {
		return nil, errors.ErrUnsupported
	}
	body := io.NopCloser(strings.NewReader(`{"items":[` + string(items) + `]}`))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
}

func TestAnUndoGoesThroughWhenNoSourceCanBeRead(t *testing.T) {
	const earlier, record = "0123456789abcdef0123456789abcdef", `{"v":1,"key":"k","sources":[{"ref":"secret/db","digest":"d","watch":"yes"}]}`
	template := func(hash string) string {
		return `{"metadata":{"annotations":{"restamp.io/hash":"` + hash + `"}},"spec":{"containers":[{"envFrom":[{"secretRef":{"name":"db"}}]}]}}`
	}
	withHash := func(hash string) string {
		return deployment(fmt.Sprintf(`{"restamp.io/sources":%q}`, record), template(hash))
	}
	revision := onlyReplicaSets(`{"metadata":{"ownerReferences":[{"controller":true}]},"spec":{"template":` + template(earlier) + `}}`)
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://in-memory.invalid", Transport: revision})
	if err != nil {
		t.Fatal(err)
	}
	result, warnings := admittedWith(t, client, withHash("later"), withHash(earlier))
	if got := stampIn(t, result); got.Hash != earlier || !strings.Contains(got.Record, `"result":"undone"`) {
		t.Errorf("got %+v, want the earlier hash, recorded as an undo; the warnings are %q", got, warnings)
	}
	for _, noUndo := range []string{"", "made-up", strings.Repeat("f", len(earlier))} {
		if result, _ := admittedWith(t, client, withHash("later"), withHash(noUndo)); stampIn(t, result).Hash != "later" {
			t.Errorf("the hash %q was let through: %s", noUndo, result)
		}
	}
}

type silence struct{}

func (silence) RoundTrip(r *http.Request) (*http.Response, error) {
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func TestAReadThatHangsKeepsTheStoredStamp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://in-memory.invalid", Transport: silence{}})
		if err != nil {
			t.Fatal(err)
		}
		stored, _ := admitted(t, "", deployment("null", `{"spec":{}}`))
		// The clock is simulated.
		timeout := time.Now().Add(5 * time.Second)
		result, warnings := admittedWith(t, client, stored, deployment("null", `{"spec":{"containers":[{"volumeMounts":[{"name":"v"}]}],"volumes":[{"name":"v","secret":{"secretName":"db"}}]}}`))
		if stampIn(t, result) != stampIn(t, stored) || len(warnings) != 1 || !strings.Contains(warnings[0], "secret/db") || !time.Now().Before(timeout) {
			t.Errorf("got %s and the warnings %q, %v before the timeout", result, warnings, time.Until(timeout))
		}
	})
}

func TestUndecodableWorkloadsAreAdmitted(t *testing.T) {
	for _, object := range []string{`{"metadata":1}`, deployment("null", `{"spec":{"containers":"x"}}`)} {
		if result, warnings := admitted(t, "", object); result != object || len(warnings) != 1 {
			t.Errorf("%s became %s, with the warnings %q", object, result, warnings)
		}
	}
}

func TestFullAnnotationsGetNoRecord(t *testing.T) {
	result, warnings := admitted(t, "", deployment(fmt.Sprintf(`{"a":%q}`, strings.Repeat("x", 256<<10-1)), `{}`))
	if stampIn(t, result).Record != "" || len(warnings) != 1 || !strings.Contains(warnings[0], api.RecordAnnotation) {
		t.Errorf("got %+v, with the warnings %q", stampIn(t, result), warnings)
	}
}

func TestARolloutThatCannotBeRecordedIsUndone(t *testing.T) {
	withHash := func(hash string) *workload.Object {
		text := deployment(fmt.Sprintf(`{"a":%q}`, strings.Repeat("x", 256<<10-1)), `{"metadata":{"annotations":{"restamp.io/hash":"`+hash+`"}}}`)
		object, err := workload.Kinds()[0].Unmarshal([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		return object
	}
	v := verdict{stamp: stamp{Stamp: workload.Stamp{Hash: "new", Record: "record"}}}
	v.fit(&request{stored: withHash("old"), incoming: withHash("new"), sameTemplate: true, fromWatcher: true})
	if v.stamp.Hash != "old" || v.stamp.Record != "" {
		t.Errorf("got %+v, want the old hash and no record", v.stamp)
	}
}
