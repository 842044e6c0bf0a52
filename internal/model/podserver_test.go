package model

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

func (w *world) listPods(selector labels.Selector, metadataOnly bool) *http.Response {
	if w.listsFail && !w.asking {
		return failure(http.StatusInternalServerError, metav1.StatusReasonInternalError)
	}
	var list corev1.PodList
	if metadataOnly {
		list.TypeMeta = metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}
	}
	for _, a := range w.workloads() {
		for _, p := range a.pods {
			if rendered := w.renderPod(a, p); selector.Matches(labels.Set(rendered.Labels)) {
				list.Items = append(list.Items, rendered)
			}
		}
	}
	if !w.asking {
		w.podListings++
		if after := w.afterPodListing; after != nil {
			w.afterPodListing = nil
			after()
		}
	}
	return reply(http.StatusOK, list)
}

func (w *world) listRevisions(resource string, selector labels.Selector) *http.Response {
	var sets appsv1.ReplicaSetList
	var revisions appsv1.ControllerRevisionList
	for _, a := range w.workloads() {
		for i, r := range a.revisions {
			if !selector.Matches(labels.Set(r.template.Labels)) {
				continue
			}
			meta := metav1.ObjectMeta{
				Namespace: home, Name: r.name(a), UID: r.uid, CreationTimestamp: r.created,
				Labels:          maps.Clone(r.template.Labels),
				OwnerReferences: controlledBy(string(a.kind), a.name, a.stored.UID),
			}
			set := appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Template: r.template}}
			if a.kind == deployment {
				meta.Annotations = map[string]string{"deployment.kubernetes.io/revision": strconv.Itoa(i + 1)}
				set.ObjectMeta = meta
				sets.Items = append(sets.Items, set)
			} else {
				meta.Labels[appsv1.ControllerRevisionHashLabelKey] = r.label()
				stored := appsv1.ControllerRevision{ObjectMeta: meta, Revision: int64(i + 1), Data: runtime.RawExtension{Raw: toJSON(set)}}
				revisions.Items = append(revisions.Items, stored)
			}
		}
	}
	if resource == "replicasets" {
		return reply(http.StatusOK, sets)
	}
	return reply(http.StatusOK, revisions)
}

func (w *world) evict(body []byte) *http.Response {
	eviction := fromJSON[policyv1.Eviction](body)
	for _, a := range w.workloads() {
		if i := slices.IndexFunc(a.pods, func(p *pod) bool { return p.name == eviction.Name }); i >= 0 {
			return w.evictPod(a, a.pods[i], *eviction.DeleteOptions.Preconditions)
		}
	}
	return failure(http.StatusNotFound, metav1.StatusReasonNotFound)
}

func (w *world) evictPod(a *app, p *pod, wanted metav1.Preconditions) *http.Response {
	// A budget does not count for a pod that is pending.
	pending := p.phase < started && p.exited.IsZero()
	switch {
	case *wanted.UID != p.uid, wanted.ResourceVersion != nil && *wanted.ResourceVersion != p.version:
		return failure(http.StatusConflict, metav1.StatusReasonConflict)
	case w.budgetRefuses && !pending:
		return failure(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	case a.committed != nil:
		w.evictInRollout(p)
	default:
		w.checkEviction(a, p)
		w.deletePod(a, p)
	}
	return reply(http.StatusCreated, metav1.Status{Status: metav1.StatusSuccess})
}

// checkEviction judges one that is no part of a rollout.
func (w *world) checkEviction(a *app, p *pod) {
	isReady := func(p *pod) bool { return p.phase == ready }
	switch {
	case isReady(p):
		w.failf("%s is evicted, though it is ready", p.name)
	case slices.ContainsFunc(a.presentPods(), isReady):
		w.failf("%s is evicted, though its revision has a ready pod", p.name)
	case a.isOld(p), a.healthy(), !a.written.released:
		w.failf("%s is evicted, though it is no pod of a release that is starting", p.name)
	case w.isHeld(a):
		w.failf("%s is evicted in spite of a hold", p.name)
	case !w.inDoubt(a, p):
		w.failf("%s is evicted, though it is plainly fresh", p.name)
	}
}
