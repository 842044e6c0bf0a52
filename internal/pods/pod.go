// Package pods says which content a pod's containers may have read, and is the one place that lists pods.
//
// The record says what a pod template was stamped with. Only the pods say what runs. No API shows what a kubelet
// has read, but a pod's status bounds when it did, and that can be held against the times of a source's writes.
package pods

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// A Pod is all that restamp needs of one.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Created         time.Time
	// Node is empty until it is scheduled.
	Node string
	// Owner is its controller, or zero.
	Owner metav1.OwnerReference
	// Revision is the label by which a StatefulSet or DaemonSet knows its template.
	Revision string
	Hash     api.Hash
	Pins     api.Pins
	Reload   api.PodReload

	// Finished is whether all of its containers have ended for good.
	Ready, Terminating, Finished bool
	// Since is when it last became ready or unready or, if it is terminating, when it should be gone.
	Since time.Time
	// Containers is empty unless it is on a node and has not finished.
	Containers []Container
}

// A Container is one that has read its sources, or may be about to.
type Container struct {
	Name string
	// Uses has an item for each place in which it names a source.
	Uses []source.Use
	// Variables holds the moment at which it read its variables, and Files that at which the files were written
	// that it started with. Neither has an end until it has started.
	Variables, Files api.Period
	// Reloaded holds the moment at which the files were written that it has read again since. It may be empty.
	Reloaded api.Period
}

// Of reduces a pod.
func Of(pod *corev1.Pod) Pod {
	p := Pod{
		Namespace:       pod.Namespace,
		Name:            pod.Name,
		UID:             pod.UID,
		ResourceVersion: pod.ResourceVersion,
		Created:         pod.CreationTimestamp.Time,
		Node:            pod.Spec.NodeName,
		Owner:           ptr.Deref(metav1.GetControllerOfNoCopy(pod), metav1.OwnerReference{}),
		Revision:        pod.Labels[appsv1.ControllerRevisionHashLabelKey],
		Hash:            api.Hash(pod.Annotations[api.HashAnnotation]),
		Pins:            api.Pins(pod.Annotations[api.PinsAnnotation]),
		Reload:          api.ParsePodReload(pod.Annotations[api.PodReloadAnnotation]),
		Terminating:     pod.DeletionTimestamp != nil,
		Finished:        hasFinished(pod),
	}
	p.Ready, p.Since = readiness(pod)
	if p.Node != "" && !p.Finished {
		p.Containers = containersOf(pod, p.Reload)
	}
	return p
}

func hasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func readiness(pod *corev1.Pod) (ready bool, since time.Time) {
	since = pod.CreationTimestamp.Time
	for _, c := range pod.Status.Conditions {
		if c.Type != corev1.PodReady {
			continue
		}
		ready = c.Status == corev1.ConditionTrue
		if !c.LastTransitionTime.IsZero() {
			since = c.LastTransitionTime.Time
		}
	}
	if pod.DeletionTimestamp != nil {
		since = pod.DeletionTimestamp.Time
	}
	return ready, since
}

func containersOf(pod *corev1.Pod, reload api.PodReload) (all []Container) {
	clock := clockOf(pod)
	add := func(spec corev1.Container, statuses []corev1.ContainerStatus, ended ending) {
		var status corev1.ContainerStatus
		if i := slices.IndexFunc(statuses, func(s corev1.ContainerStatus) bool { return s.Name == spec.Name }); i >= 0 {
			status = statuses[i]
		}
		if status.State.Terminated != nil && ended == leavesNothing {
			return
		}
		c := Container{Name: spec.Name, Uses: usesOf(pod, spec)}
		c.Variables, c.Files = clock.reads(status, ended)
		if status.State.Running != nil && ended == startsAgain {
			c.Reloaded = c.reloadedBy(reload)
		}
		all = append(all, c)
	}

	for _, spec := range pod.Spec.InitContainers {
		ended := leavesResults
		if IsSidecar(spec) {
			ended = startsAgain
		}
		add(spec, pod.Status.InitContainerStatuses, ended)
	}
	for _, spec := range pod.Spec.Containers {
		ended := startsAgain
		if pod.Spec.RestartPolicy == corev1.RestartPolicyNever {
			ended = leavesNothing
		}
		add(spec, pod.Status.ContainerStatuses, ended)
	}
	for _, spec := range pod.Spec.EphemeralContainers {
		add(corev1.Container(spec.EphemeralContainerCommon), pod.Status.EphemeralContainerStatuses, leavesNothing)
	}
	return all
}

// reloadedBy counts only a call that came after the kubelet had to have the reload's content.
func (c Container) reloadedBy(reload api.PodReload) api.Period {
	called := api.SecondAfter(reload.Called)
	restarted := c.Variables.From >= called
	if !reload.Confirms || !reload.Accepted() || restarted || cmp.Or(reload.Container, c.Name) != c.Name {
		return api.Period{}
	}
	from := min(api.SecondAfter(reload.Rollout), called-1)
	return api.Period{From: from, Until: max(called, c.Files.Until)}
}

// IsSidecar is for an init container. One that runs to its end may have a restart policy too.
func IsSidecar(spec corev1.Container) bool {
	return ptr.Deref(spec.RestartPolicy, "") == corev1.ContainerRestartPolicyAlways
}

// An ending is what follows when a container has terminated.
type ending uint8

const (
	startsAgain ending = iota
	// leavesResults is for an init container, which may have written what it read for the others.
	leavesResults
	leavesNothing
)

func usesOf(pod *corev1.Pod, container corev1.Container) (uses []source.Use) {
	alone := corev1.PodSpec{Containers: []corev1.Container{container}, Volumes: pod.Spec.Volumes}
	for _, reference := range source.References(&alone) {
		// It is excluded if a subPath shows none of the source's keys.
		if use := reference.Use; !use.Excluded {
			use.Namespace = pod.Namespace
			uses = append(uses, use)
		}
	}
	return uses
}
