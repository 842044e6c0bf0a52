// Package hook runs somebody else's admission webhook on loopback.
package hook

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
)

// A Reviewer answers a request. The response needs no UID.
type Reviewer func(*admissionv1.AdmissionRequest) (admissionv1.AdmissionResponse, error)

// Start serves the reviewer until stop is called, and returns how the API server reaches it.
func Start(reviewer Reviewer) (client registrationv1.WebhookClientConfig, stop func()) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var response admissionv1.AdmissionResponse
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			response, err = reviewer(review.Request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response.UID = review.Request.UID
		w.Header().Set("Content-Type", "application/json")
		// If the caller has gone, there is nobody to tell.
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: &response})
	}))
	trust := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return registrationv1.WebhookClientConfig{URL: &server.URL, CABundle: trust}, server.Close
}
