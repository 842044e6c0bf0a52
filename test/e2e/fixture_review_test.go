package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net/http"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// review calls the shared webhook as the API server does, for objects that
// this API server would never send. It wants the write admitted, and returns
// the object as patched. With no old object, the write is a create.
func (w *workload) review(object, old []byte) []byte {
	t := w.ns.t
	t.Helper()
	request := &admissionv1.AdmissionRequest{
		UID:       "review",
		Kind:      metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: string(w.kind)},
		Resource:  metav1.GroupVersionResource(w.kind.resource()),
		Namespace: w.ns.name,
		Name:      w.name,
		Operation: admissionv1.Create,
		Object:    runtime.RawExtension{Raw: object},
		OldObject: runtime.RawExtension{Raw: old},
	}
	if old != nil {
		request.Operation = admissionv1.Update
	}
	response := callWebhook(t, request)
	if !response.Allowed || response.UID != request.UID {
		t.Fatalf("the webhook did not admit %s: %+v", object, response)
	}
	w.warnings = response.Warnings
	if len(response.Patch) == 0 {
		return object
	}
	patch, err := jsonpatch.DecodePatch(response.Patch)
	must(t, err)
	patched, err := patch.Apply(object)
	must(t, err)
	return patched
}

func callWebhook(t *testing.T, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	return callReplica(t, releasePrefix, suite.replica.WebhookAddr+webhookPath(t, releasePrefix), request)
}

func tokenSecret(release string) string { return release + "-token" }

func webhookEntries(t *testing.T, release string) []registrationv1.MutatingWebhook {
	t.Helper()
	configuration, err := suite.cluster.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(t.Context(), release, metav1.GetOptions{})
	must(t, err)
	return configuration.Webhooks
}

// webhookPath is the one that the API server calls for workloads, with the token. It is empty if there is none.
func webhookPath(t *testing.T, release string) string {
	t.Helper()
	if path := webhookEntries(t, release)[0].ClientConfig.Service.Path; path != nil {
		return *path
	}
	return ""
}

// callReplica posts to an address and path of the named release.
func callReplica(t *testing.T, release, at string, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	return fromJSON[admissionv1.AdmissionReview](t, postReview(t, release, at, request)).Response
}

// postReview returns the body of the reply.
func postReview(t *testing.T, release, at string, request *admissionv1.AdmissionRequest) []byte {
	t.Helper()
	target, roots := webhookEntries(t, release)[0].ClientConfig, x509.NewCertPool()
	roots.AppendCertsFromPEM(target.CABundle)
	client := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		TLSClientConfig:   &tls.Config{RootCAs: roots, ServerName: target.Service.Name + "." + target.Service.Namespace + ".svc"},
	}}

	body := toJSON(t, admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request:  request,
	})
	post, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+at, bytes.NewReader(body))
	must(t, err)
	post.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(post)
	must(t, err)
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	must(t, err)
	return body
}
