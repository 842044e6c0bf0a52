package webhook

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"unicode"

	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	kjson "sigs.k8s.io/json"
)

// FuzzAdmission wants every write admitted, with a patch that applies and warnings that an HTTP header can carry.
func FuzzAdmission(f *testing.F) {
	stamped := `{"metadata":{"annotations":{"restamp.io/hash":"a"}},"spec":{}}`
	f.Add("", deployment("null", `{}`))
	f.Add(deployment(`{"restamp.io/sources":"{\"v\":1}","kubernetes.io/change-cause":"restamp: x"}`, stamped), deployment(`{"restamp.io/hold":"x\n"}`, `{"spec":{}}`))
	f.Add(deployment("{}", stamped), deployment(`{"restamp.io/include":"secret/a b","restamp.io/window":"Mon 1-2"}`, `{"metadata":{"annotations":{"restamp.io/hash":"b"}}}`))
	f.Fuzz(func(t *testing.T, stored, incoming string) {
		// The API server decodes a write, and sends the webhook its own encoding.
		asSent := func(text string) string {
			var d appsv1.Deployment
			if kjson.UnmarshalCaseSensitivePreserveInts([]byte(text), &d) != nil {
				return ""
			}
			sent, _ := json.Marshal(&d)
			return string(sent)
		}
		if incoming = asSent(incoming); incoming == "" {
			return
		}
		_, warnings := admitted(t, asSent(stored), incoming)
		for _, warning := range warnings {
			if strings.ContainsFunc(warning, unicode.IsControl) {
				t.Errorf("the warning %q has a control character", warning)
			}
		}
	})
}

// FuzzReview sends what no API server would. The answer is a failed call or an admission, and nothing panics.
func FuzzReview(f *testing.F) {
	enabled := deployment(`{"restamp.io/sources":"{\"v\":1,\"key\":\"k\",\"sources\":[]}"}`, `{"metadata":{"annotations":{"restamp.io/hash":"a"}}}`)
	f.Add(reviewOf("", enabled))
	f.Add(reviewOf(enabled, deployment("null", `{"spec":{"containers":[{}]}}`)))
	f.Add(`{"request":{"operation":"UPDATE","subResource":"scale","options":{"fieldManager":"restamp"}}}`)
	f.Add(`{"request":1}`)
	f.Add("")
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://in-memory.invalid", QPS: -1, Transport: noServer{}})
	if err != nil {
		f.Fatal(err)
	}
	handler := testHandler(client)
	f.Fuzz(func(t *testing.T, body string) {
		reply := post(t, handler, "", body)
		if reply.Code == http.StatusBadRequest || reply.Code == http.StatusRequestEntityTooLarge {
			return
		}
		var review admissionv1.AdmissionReview
		if json.Unmarshal(reply.Body.Bytes(), &review) != nil || !review.Response.Allowed || strings.Contains(reply.Body.String(), "internal error: runtime error") {
			t.Errorf("got %d: %s", reply.Code, reply.Body)
		}
	})
}

type noServer struct{}

func (noServer) RoundTrip(*http.Request) (*http.Response, error) { return nil, errors.ErrUnsupported }
