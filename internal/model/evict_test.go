package model

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
)

const evictingReplicas = 2

func hashOf(template corev1.PodTemplateSpec) string { return template.Annotations[api.HashAnnotation] }

// createEvicting makes a StatefulSet whose pods only restamp replaces.
func (w *world) createEvicting(source int) {
	e := &app{name: "evicting", kind: statefulSet}
	e.uses[source] = optional
	e.written.uses = e.uses
	e.committed = func() {
		w.noteTemplate(e, e.uses)
		w.syncStatus(e)
	}
	w.evicting = e

	next := w.render(e)
	next.Annotations[api.StrategyAnnotation] = string(api.StrategyEvict)
	next.Spec.Replicas = new(int32(evictingReplicas))
	next.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	w.update(e, nil, next, author)
	for range evictingReplicas {
		w.createPod(e)
	}
	w.readyPods()
}

func (w *world) readyPods() {
	if e := w.evicting; e != nil {
		for _, p := range e.pods {
			w.advance(p, ready)
		}
		w.syncStatus(e)
	}
}

// syncStatus plays the controller.
func (w *world) syncStatus(e *app) {
	var s status
	for _, p := range e.pods {
		s.Replicas++
		if p.phase == ready {
			s.ReadyReplicas++
		}
		if !e.isOld(p) {
			s.UpdatedReplicas++
		}
	}
	if now := e.stored.Status; s.ReadyReplicas != now.ReadyReplicas || s.UpdatedReplicas != now.UpdatedReplicas {
		w.setStatus(e, s)
	}
}

// evictInRollout wants the pod to be old, and no eviction to leave fewer than one pod ready.
func (w *world) evictInRollout(p *pod) {
	e := w.evicting
	switch {
	case !e.isOld(p):
		w.failf("%s is evicted, though it has the present hash", p.name)
	case p.phase == ready && slices.ContainsFunc(e.pods, func(other *pod) bool { return other.phase != ready }):
		w.failf("%s is evicted, though the other pod is not ready", p.name)
	}
	w.removePods(e, func(other *pod) bool { return other == p })
	w.createPod(e)
	w.syncStatus(e)
}

func (w *world) checkEvictingAtRest() {
	e := w.evicting
	if e == nil {
		return
	}
	w.checkRecordIsCurrent(e)
	if slices.ContainsFunc(e.pods, e.isOld) {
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
