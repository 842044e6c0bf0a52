package model

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func toJSON(value any) []byte { return must(json.Marshal(value)) }

func fromJSON[T any](text []byte) *T {
	value := new(T)
	return must(value, json.Unmarshal(text, value))
}

// apply writes the app's manifest: over what is stored, or else in its place.
func (w *world) apply(a *app, replace bool) {
	for stored := false; !stored; {
		next, old := w.render(a), a.stored
		if old != nil && !replace {
			next = fromJSON[appsv1.Deployment](must(jsonpatch.MergePatch(toJSON(old), toJSON(next))))
			next.Spec.Template.Spec, next.Status = w.render(a).Spec.Template.Spec, old.Status
		}
		stored = w.update(a, old, next, "author")
	}
}

// update admits a write and stores it, unless the workload has changed meanwhile. The world is locked, except during admission.
func (w *world) update(a *app, old, next *appsv1.Deployment, manager string) bool {
	admitted := w.replica != nil && !w.webhookDown
	if old != nil {
		next.UID, next.CreationTimestamp, next.ManagedFields, next.Status = old.UID, old.CreationTimestamp, old.ManagedFields, old.Status
	}
	if admitted {
		handler := w.replica.webhook
		w.mu.Unlock()
		next = admit(handler, old, next, manager)
		w.mu.Lock()
	}
	if a.stored != old {
		return false
	}

	uses := a.uses
	if manager == api.FieldManager {
		w.checkPatch(a, next)
		uses = a.pods.uses
	}
	if old == nil {
		next.UID, next.CreationTimestamp = types.UID("uid"+w.nextVersion()), metav1.Now()
	}
	restarts := old == nil || !equality.Semantic.DeepEqual(old.Spec.Template, next.Spec.Template)
	if restarts && manager != api.FieldManager {
		next.ManagedFields = []metav1.ManagedFieldsEntry{managed(manager, `{"f:spec":{"f:template":{}}}`)}
		if admitted && old != nil && equality.Semantic.DeepEqual(old.Spec.Template.Spec, next.Spec.Template.Spec) {
			w.failf("an unrelated write restarts %s", a.name)
		}
	}
	if restarts {
		next.Status = appsv1.DeploymentStatus{Replicas: 1}
	}
	w.noteSeen(a, next)
	w.storeApp(a, next)
	if restarts {
		w.templateChanged(a, uses, admitted && manager != api.FieldManager)
	}
	r := recordOf(next)
	a.flying = r != nil && r.Rollout != nil && (a.flying || restarts && manager == api.FieldManager)
	w.noteLimits(a)
	return true
}

// storeApp deletes the workload if next is nil.
func (w *world) storeApp(a *app, next *appsv1.Deployment) {
	last := a.stored.DeepCopy()
	version := w.nextVersion()
	for _, d := range []*appsv1.Deployment{last, next} {
		if d != nil {
			d.ResourceVersion = version
		}
	}
	w.publish("deployments", last != nil, next != nil, last, next)
	a.stored = next
}

// finish completes the app's rollout.
func (w *world) finish(a *app) {
	if a.stored != nil && a.stored.Status.UpdatedReplicas == 0 {
		next := a.stored.DeepCopy()
		next.Status = appsv1.DeploymentStatus{Replicas: 1, UpdatedReplicas: 1, AvailableReplicas: 1}
		w.storeApp(a, next)
		a.flying = false
	}
}

func admit(handler http.Handler, old, next *appsv1.Deployment, manager string) *appsv1.Deployment {
	request := &admissionv1.AdmissionRequest{
		Kind:      metav1.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Deployment"},
		Namespace: home,
		Operation: admissionv1.Create,
		Object:    runtime.RawExtension{Raw: toJSON(next)},
		Options:   runtime.RawExtension{Raw: toJSON(metav1.UpdateOptions{FieldManager: manager})},
	}
	if old != nil {
		request.Operation, request.OldObject.Raw = admissionv1.Update, toJSON(old)
	}
	body := toJSON(admissionv1.AdmissionReview{TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}, Request: request})
	post := must(http.NewRequestWithContext(context.Background(), http.MethodPost, "/mutate", bytes.NewReader(body)))
	post.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, post)

	response := fromJSON[admissionv1.AdmissionReview](reply.Body.Bytes()).Response
	if !response.Allowed {
		panic("the webhook denied a write: " + reply.Body.String())
	}
	if response.Patch == nil {
		return next
	}
	return fromJSON[appsv1.Deployment](must(must(jsonpatch.DecodePatch(response.Patch)).Apply(request.Object.Raw)))
}
