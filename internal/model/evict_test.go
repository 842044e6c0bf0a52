package model

import (
	"net/http"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
)

// An evicting app is a StatefulSet of two pods that only restamp replaces.
type evicting struct {
	app
	running [2]corev1.Pod
	// budgetRefuses is whether a disruption budget refuses every eviction.
	budgetRefuses bool
}

func hashOf(template corev1.PodTemplateSpec) string { return template.Annotations[api.HashAnnotation] }

func (w *world) createEvicting(source int) {
	e := &evicting{app: app{name: "evicting", kind: statefulSet}}
	e.uses[source] = optional
	e.committed = func() { w.syncStatus(e) }
	w.evicting = e

	next := w.render(&e.app)
	next.Annotations[api.StrategyAnnotation] = string(api.StrategyEvict)
	next.Spec.Replicas = new(int32(len(e.running)))
	next.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	w.update(&e.app, nil, next, author)
	for i := range e.running {
		w.startPod(e, i)
	}
	w.readyPods()
}

func (w *world) startPod(e *evicting, ordinal int) {
	e.running[ordinal] = corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace:         home,
		Name:              e.name + "-" + strconv.Itoa(ordinal),
		UID:               types.UID("uid" + w.nextVersion()),
		CreationTimestamp: metav1.Now(),
		Annotations:       e.stored.Spec.Template.Annotations,
		OwnerReferences:   []metav1.OwnerReference{{UID: e.stored.UID, Controller: new(true)}},
	}}
}

func isReady(pod corev1.Pod) bool { return len(pod.Status.Conditions) > 0 }

func (e *evicting) isOld(pod corev1.Pod) bool {
	return pod.Annotations[api.HashAnnotation] != hashOf(e.stored.Spec.Template)
}

func (w *world) readyPods() {
	e := w.evicting
	if e == nil {
		return
	}
	for i, pod := range e.running {
		if !isReady(pod) {
			ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
			e.running[i].Status.Conditions = []corev1.PodCondition{ready}
		}
	}
	w.syncStatus(e)
}

// syncStatus plays the controller.
func (w *world) syncStatus(e *evicting) {
	var s status
	for _, pod := range e.running {
		s.Replicas++
		if isReady(pod) {
			s.ReadyReplicas++
		}
		if !e.isOld(pod) {
			s.UpdatedReplicas++
		}
	}
	if now := e.stored.Status; s.ReadyReplicas != now.ReadyReplicas || s.UpdatedReplicas != now.UpdatedReplicas {
		w.setStatus(&e.app, s)
	}
}

// evict wants the pod to be old, and no eviction to leave fewer than one pod ready.
func (w *world) evict(body []byte) *http.Response {
	e, eviction := w.evicting, fromJSON[policyv1.Eviction](body)
	i := slices.IndexFunc(e.running[:], func(pod corev1.Pod) bool { return pod.UID == *eviction.DeleteOptions.Preconditions.UID })
	switch {
	case i < 0:
		return failure(http.StatusConflict, metav1.StatusReasonConflict)
	case e.budgetRefuses:
		return failure(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	case !e.isOld(e.running[i]):
		w.failf("%s is evicted, though it has the present hash", eviction.Name)
	case isReady(e.running[i]) && !isReady(e.running[1-i]):
		w.failf("%s is evicted, though the other pod is not ready", eviction.Name)
	}
	w.startPod(e, i)
	w.syncStatus(e)
	return reply(http.StatusCreated, metav1.Status{Status: metav1.StatusSuccess})
}

func (w *world) checkEvictingAtRest() {
	e := w.evicting
	if e == nil {
		return
	}
	w.checkRecordIsCurrent(&e.app)
	if slices.ContainsFunc(e.running[:], e.isOld) {
		w.failf("%s is left with an old pod, and the record %s", e.name, recordOf(e.stored))
	}
}

// checkRecordIsCurrent wants the last rollout to be complete, and no other to be owed for a watched source.
func (w *world) checkRecordIsCurrent(a *app) {
	record := recordOf(a.stored)
	if record == nil || !record.Due.IsZero() || record.Rollout != nil && record.Rollout.Result != api.ResultComplete {
		w.failf("%s is left with the record %s", a.name, record)
		return
	}
	for i, c := range w.sources {
		at, _ := c.recordedIn(a.stored, a.uses[i])
		recorded, _ := a.uses[i].content(c.states[max(at, 0)])
		if now, _ := a.uses[i].content(c.now()); c.now().watched() && recorded != now {
			w.failf("%s has recorded %q of %s, which is %q", a.name, recorded, c.ref, now)
		}
	}
}
