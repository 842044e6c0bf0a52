package model

import (
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/api"
)

// A phase is how far a pod's one container has got since the pod's creation, or since it last exited.
type phase uint8

const (
	pulling phase = iota
	// hasRead is the time between a kubelet's read and the container's start, of which the status shows nothing.
	hasRead
	started
	ready
)

// A pod is the truth about one. Its times are the API server's.
type pod struct {
	name     string
	uid      types.UID
	version  string
	revision *revision
	node     *node

	phase phase
	// got indexes the state of each source that the container has read, at readAt.
	got    [sourceCount]int
	readAt time.Time
	// exited is zero until the container has done so once, and reported until the kubelet has written the status.
	created, started, exited, reported time.Time
}

// A node has a clock of its own.
type node struct {
	name string
	skew time.Duration
	// cached indexes the state of each immutable source that its kubelet has stopped watching.
	cached map[*config]int
}

func (n *node) clock(t time.Time) metav1.Time { return metav1.NewTime(t.Add(n.skew)).Rfc3339Copy() }

// names reports whether the pod refers to the source itself, and not to a copy.
func (p *pod) names(i int) bool { return p.revision.uses[i] != unused && p.revision.pinned[i] < 0 }

// offered indexes the state of the source that the pod's kubelet would give it now.
func (w *world) offered(p *pod, i int) int {
	c := w.sources[i]
	if pinned := p.revision.pinned[i]; pinned >= 0 {
		return pinned
	}
	if cached, has := p.node.cached[c]; has {
		return cached
	}
	return len(c.states) - 1
}

// read fails while something that the container requires is missing.
func (w *world) read(p *pod) bool {
	var got [sourceCount]int
	complete := true
	for i, c := range w.sources {
		got[i] = w.offered(p, i)
		s := c.states[got[i]]
		if p.names(i) && c.immutable && s.data != nil {
			p.node.cached[c] = got[i]
		}
		_, ok := p.revision.uses[i].content(s)
		complete = complete && ok
	}
	if complete {
		p.got, p.readAt = got, time.Now()
	}
	return complete
}

// advance takes the container as far as that phase, if it can.
func (w *world) advance(p *pod, to phase) {
	for p.phase < min(to, ready) {
		if p.phase == pulling && !w.read(p) {
			return
		}
		p.phase++
		if p.phase == started {
			p.started = time.Now()
		}
		if p.phase != hasRead {
			w.report(p)
		}
	}
}

func (w *world) crash(p *pod) {
	if p.phase >= started {
		p.phase, p.exited = pulling, time.Now()
		w.report(p)
	}
}

func (w *world) report(p *pod) { p.reported, p.version = time.Now(), w.nextVersion() }

// removePods has each node forget the sources that none of its pods names any more.
func (w *world) removePods(a *app, gone func(*pod) bool) {
	a.pods = slices.DeleteFunc(a.pods, gone)
	for _, n := range w.nodes {
		for i, c := range w.sources {
			if !w.holds(n, i) {
				delete(n.cached, c)
			}
		}
	}
}

func (w *world) holds(n *node, i int) bool {
	return slices.ContainsFunc(w.workloads(), func(a *app) bool {
		return slices.ContainsFunc(a.pods, func(p *pod) bool { return p.node == n && p.names(i) })
	})
}

// renderPod is all that the API shows of it.
func (w *world) renderPod(a *app, p *pod) corev1.Pod {
	template := p.revision.template
	rendered := corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: home, Name: p.name, UID: p.uid, ResourceVersion: p.version,
		CreationTimestamp: metav1.NewTime(p.created).Rfc3339Copy(),
		Labels:            maps.Clone(template.Labels),
		Annotations:       template.Annotations,
		OwnerReferences:   controlledBy(string(a.kind), a.name, a.stored.UID),
	}}
	switch a.kind {
	case deployment:
		rendered.OwnerReferences = controlledBy("ReplicaSet", p.revision.name(a), p.revision.uid)
		rendered.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = p.revision.label()
	case statefulSet:
		rendered.Labels[appsv1.ControllerRevisionHashLabelKey] = p.revision.name(a)
	default:
		rendered.Labels[appsv1.ControllerRevisionHashLabelKey] = p.revision.label()
	}
	if template.Annotations[api.PinsAnnotation] != "" {
		rendered.Labels[api.PinnedLabel] = "true"
	}

	container := w.container(p.revision.manifest, func(i int) bool { return !p.names(i) })
	rendered.Spec = corev1.PodSpec{NodeName: p.node.name, Containers: []corev1.Container{container}}
	if !p.reported.IsZero() {
		rendered.Status = p.status()
		rendered.ManagedFields = []metav1.ManagedFieldsEntry{{
			Manager: "kubelet", Subresource: "status", Time: new(metav1.NewTime(p.reported).Rfc3339Copy()),
		}}
	}
	return rendered
}

func (p *pod) status() corev1.PodStatus {
	container := corev1.ContainerStatus{Name: "app"}
	if p.phase >= started {
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: p.node.clock(p.started)}
	} else {
		container.State.Waiting = &corev1.ContainerStateWaiting{}
	}
	if !p.exited.IsZero() {
		container.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{FinishedAt: p.node.clock(p.exited)}
	}
	condition := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: p.node.clock(p.reported)}
	if p.phase == ready {
		condition.Status = corev1.ConditionTrue
	}
	return corev1.PodStatus{
		Phase:             corev1.PodRunning,
		StartTime:         new(p.node.clock(p.created)),
		Conditions:        []corev1.PodCondition{condition},
		ContainerStatuses: []corev1.ContainerStatus{container},
	}
}

func controlledBy(kind, name string, uid types.UID) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: kind, Name: name, UID: uid, Controller: new(true)}}
}
