package model

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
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

// The field managers of people's writes. An undo names none.
const author, undoer = "author", ""

func (a *app) managed(manager string) metav1.ManagedFieldsEntry {
	write := managed(manager, `{"f:spec":{"f:template":{"f:spec":{"f:containers":{}}}}}`)
	if a.serverSide {
		write.Manager, write.Operation = author, metav1.ManagedFieldsOperationApply
	}
	return write
}

// apply writes the app's manifest: over what is stored, or else in its place.
func (w *world) apply(a *app, replace bool) {
	for stored := false; !stored; {
		next, old := w.render(a), a.stored
		if old != nil && !replace {
			next = fromJSON[object](must(jsonpatch.MergePatch(toJSON(old), toJSON(next))))
			next.Spec.Template.Spec, next.Status = w.render(a).Spec.Template.Spec, old.Status
		}
		stored = w.update(a, old, next, author)
	}
}

// update admits a write and stores it, unless the workload has changed meanwhile. The world is locked, except during admission.
func (w *world) update(a *app, old, next *object, manager string) bool {
	admitted := w.replica != nil && !w.webhookDown && next.optedIn()
	if old != nil {
		next.UID, next.CreationTimestamp, next.ManagedFields, next.Status = old.UID, old.CreationTimestamp, old.ManagedFields, old.Status
	}
	if admitted {
		handler := w.replica.webhook
		w.mu.Unlock()
		next = admit(handler, a.kind, old, next, manager)
		w.mu.Lock()
	}
	if a.stored != old {
		return false
	}
	if old == nil {
		next.UID, next.CreationTimestamp = types.UID("uid"+w.nextVersion()), metav1.Now()
	}
	if a.committed != nil {
		w.storeApp(a, next)
		a.committed()
	} else {
		w.commit(a, next, manager, admitted)
	}
	return true
}

// commit judges a write, stores it, and follows what it does to the pods.
func (w *world) commit(a *app, next *object, manager string, admitted bool) {
	old := a.stored
	restarts := old == nil || !equality.Semantic.DeepEqual(old.Spec.Template, next.Spec.Template)
	// The author has not changed the template, so it is the webhook that starts a rollout.
	applied := restarts && admitted && manager == author && old != nil && equality.Semantic.DeepEqual(old.Spec.Template.Spec, next.Spec.Template.Spec)
	uses := a.uses
	switch {
	case manager == api.FieldManager && isRollback(old, next):
		w.checkRollback(a, next)
		uses = a.written.uses
	case manager == api.FieldManager:
		w.checkPatch(a, next)
		uses = a.written.uses
	case applied:
		w.checkApply(a, next)
	}
	if restarts {
		w.replacePods(a, next, manager, applied)
	}
	w.noteSeen(a, next)
	w.storeApp(a, next)
	switch {
	case restarts:
		w.templateChanged(a, old, uses, manager, admitted)
	case !old.optedIn() && next.optedIn() && admitted:
		a.written.optedIn, a.written.missed = true, false
		w.noteRecorded(a)
	case recordOf(next) == nil:
		a.written.missed = true
	}
	if recordOf(next).LastRollout().At.IsZero() || restarts && (manager == undoer || recordOf(next).RolledBack()) {
		a.rolling, a.rollsFor = false, [sourceCount]bool{}
	}
}

func (w *world) replacePods(a *app, next *object, manager string, applied bool) {
	byRestamp := manager == api.FieldManager || applied
	if !byRestamp {
		next.ManagedFields = []metav1.ManagedFieldsEntry{a.managed(manager)}
	}
	rollback := manager == api.FieldManager && isRollback(a.stored, next)
	if byRestamp && !rollback {
		w.checkKept(a, next)
	}
	a.wentBack = a.wentBack || rollback || manager == undoer
	a.hasFailed = a.hasFailed || a.failed()
	// An undo that the webhook has missed leaves the record as it was.
	a.fallible = byRestamp && !rollback || manager == undoer
	a.noteFormer()
	next.Status = a.status(false, false)
	var causes [sourceCount]bool
	if a.stored != nil {
		causes = w.causes(a, next)
	}
	a.noteRestart(byRestamp, causes)
	// Nothing keeps the watcher from filling the slots before it has seen an apply.
	a.slotless = applied || a.slotless && manager != api.FieldManager
}

// storeApp deletes the workload if next is nil.
func (w *world) storeApp(a *app, next *object) {
	var last *object
	if a.stored != nil {
		last = new(*a.stored)
	}
	version := w.nextVersion()
	for _, d := range []*object{last, next} {
		if d != nil {
			d.ResourceVersion = version
		}
	}
	w.publish(a.kind.resource(), last.optedIn(), next.optedIn(), last, next)
	a.stored = next
	w.noteRecord(a)
}

func admit(handler http.Handler, kind kind, old, next *object, manager string) *object {
	request := &admissionv1.AdmissionRequest{
		Kind:      metav1.GroupVersionKind{Group: kind.group(), Version: "v1", Kind: string(kind)},
		Namespace: home,
		Operation: admissionv1.Create,
		Object:    runtime.RawExtension{Raw: toJSON(next)},
		Options:   runtime.RawExtension{Raw: toJSON(metav1.UpdateOptions{FieldManager: manager})},
	}
	if manager == api.CheckManager {
		request.DryRun = new(true)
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
	return fromJSON[object](must(must(jsonpatch.DecodePatch(response.Patch)).Apply(request.Object.Raw)))
}
