// Package review serves admission reviews within limits, and never denies a write.
package review

import (
	"context"
	"net/http"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// A Reply is what a write is admitted with. It has no way to deny one.
type Reply struct {
	Patch    []jsonpatch.Operation
	Warnings []string
}

// A Reviewer answers a request before its context ends.
type Reviewer func(context.Context, *admissionv1.AdmissionRequest) Reply

// admitting serves the reviewer through controller-runtime, and keeps that from ever denying a write.
func admitting(review Reviewer) http.Handler {
	hook := &admission.Webhook{
		Handler: admission.HandlerFunc(func(ctx context.Context, req admission.Request) admission.Response {
			r := review(ctx, &req.AdmissionRequest)
			ctx.Value(replyKey{}).(*replyWriter).status = http.StatusOK
			return admission.Patched("", r.Patch...).WithWarnings(r.Warnings...)
		}),
		// A recovered panic would deny the write, while a dropped connection is a failed call, which admits it.
		RecoverPanic: new(false),
		// Reviewers have a log of their own, so a logger for each request would go unused.
		LogConstructor: func(base logr.Logger, _ *admission.Request) logr.Logger { return base },
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		out := &replyWriter{ResponseWriter: w, status: http.StatusBadRequest}
		hook.ServeHTTP(out, r.WithContext(context.WithValue(r.Context(), replyKey{}, out)))
	})
}

// A replyWriter sends an HTTP error unless the reviewer has answered. controller-runtime
// answers a body that it cannot decode with a denial, which this turns into a failed call.
type replyWriter struct {
	http.ResponseWriter
	status int
}

type replyKey struct{}

func (w *replyWriter) Write(body []byte) (int, error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(w.status)
	return w.ResponseWriter.Write(body)
}
