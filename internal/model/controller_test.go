package model

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	mostReplicas = 3
	// controllerLag is how long a controller takes to replace a pod.
	controllerLag = 200 * time.Millisecond
)

// A revision is a ReplicaSet or a ControllerRevision.
type revision struct {
	uid      types.UID
	created  metav1.Time
	template corev1.PodTemplateSpec
	manifest
	// pinned indexes the state of each source that its copy has, or is -1.
	pinned [sourceCount]int
}

func (r *revision) label() string      { return string(r.uid) }
func (r *revision) name(a *app) string { return a.name + "-" + r.label() }

func (r *revision) has(template corev1.PodTemplateSpec) bool {
	return equality.Semantic.DeepEqual(r.template, template)
}

// present is the revision of the stored template.
func (a *app) present() *revision { return a.revisions[len(a.revisions)-1] }

func (a *app) isOld(p *pod) bool { return p.revision != a.present() }

// presentPods leaves out those of earlier revisions.
func (a *app) presentPods() []*pod { return slices.DeleteFunc(slices.Clone(a.pods), a.isOld) }

// noteTemplate makes a revision for the stored template, or brings back the one that has it.
func (w *world) noteTemplate(a *app, uses [sourceCount]usage) {
	template := a.stored.Spec.Template
	if i := slices.IndexFunc(a.revisions, func(r *revision) bool { return r.has(template) }); i >= 0 {
		r := a.revisions[i]
		a.revisions = append(slices.Delete(a.revisions, i, i+1), r)
		return
	}
	r := &revision{uid: types.UID("uid" + w.nextVersion()), created: metav1.Now(), template: template}
	r.uses, r.image = uses, must(strconv.Atoi(template.Spec.Containers[0].Image))
	for i, c := range w.sources {
		r.pinned[i] = w.pinnedIn(a.stored, c, uses[i])
	}
	a.revisions = append(a.revisions, r)
}

// createPod takes the nodes in turn.
func (w *world) createPod(a *app) *pod {
	version := w.nextVersion()
	p := &pod{name: a.name + "-" + version, uid: types.UID("uid" + version), version: version, revision: a.present(), created: time.Now()}
	p.node = w.nodes[w.scheduled%len(w.nodes)]
	w.scheduled++
	a.pods = append(a.pods, p)
	w.runKubelets(a)
	return p
}

// runKubelets starts the containers that are not slow. They are ready at once if their workload is up.
func (w *world) runKubelets(a *app) {
	for _, p := range a.pods {
		switch {
		case a.slow, a.lostPod:
		case a.healthy() && a.committed == nil:
			w.advance(p, ready)
		default:
			w.advance(p, started)
		}
	}
}

// advancePods takes each pod to its next phase.
func (w *world) advancePods(a *app) {
	for _, p := range a.pods {
		if !a.lostPod {
			w.advance(p, p.phase+1)
		}
	}
}

func (w *world) advanceToReady(a *app) {
	for range ready {
		w.advancePods(a)
	}
}

// bringUp replaces the pods of earlier revisions, and makes all ready that can start.
func (w *world) bringUp(a *app) {
	for len(a.presentPods()) <= a.extraReplicas {
		w.createPod(a)
	}
	w.removePods(a, a.isOld)
	for _, p := range a.pods {
		w.advance(p, ready)
	}
}

func (w *world) restartContainer(a *app) {
	if len(a.pods) > 0 {
		w.crash(a.pods[len(a.pods)-1])
		w.runKubelets(a)
		w.podsChanged(a)
	}
}

func (w *world) scaleUp(a *app) {
	if a.stored != nil && a.committed == nil && a.extraReplicas+1 < mostReplicas {
		a.extraReplicas++
		w.createPod(a)
		w.podsChanged(a)
	}
}

// deletePod has the controller create a successor a moment later.
func (w *world) deletePod(a *app, p *pod) {
	w.removePods(a, func(other *pod) bool { return other == p })
	time.AfterFunc(controllerLag, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if a.stored != nil && len(a.presentPods()) <= a.extraReplicas {
			w.createPod(a)
			w.podsChanged(a)
		}
	})
}

// podsChanged writes the status. The counts there follow the workload's health, and not each pod.
func (w *world) podsChanged(a *app) {
	if a.committed != nil {
		a.committed()
	} else {
		w.setStatus(a, a.stored.Status)
	}
}

func (w *world) deleteApp(a *app) {
	w.storeApp(a, nil)
	w.removePods(a, func(*pod) bool { return true })
	a.health, a.revisions, a.extraReplicas = health{}, nil, 0
}
