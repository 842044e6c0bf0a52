package pods

import (
	"maps"
	"math"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/source"
)

// Holders say which nodes hold which sources, and since when each is known to have had content for them.
//
// A kubelet stops watching an immutable source, and keeps its content for as long as any of its pods names it.
// So it gives that content to new pods too, even after the source has been deleted and created again.
type Holders map[api.Ref]map[string]time.Time

// Add takes in a pod, for those sources that are already keys of the map.
func (h Holders) Add(pod *corev1.Pod) {
	node := pod.Spec.NodeName
	if node == "" || hasFinished(pod) {
		return
	}
	since := servedSince(pod)
	for _, ref := range source.Named(pod.Namespace, &pod.Spec) {
		nodes, wanted := h[ref]
		if !wanted {
			continue
		}
		if nodes == nil {
			nodes = map[string]time.Time{}
			h[ref] = nodes
		}
		if oldest, known := nodes[node]; !known || since.Before(oldest) {
			nodes[node] = since
		}
	}
}

// AddAll takes in a pod, for every source that it names.
func (h Holders) AddAll(pod *corev1.Pod) {
	for _, ref := range source.Named(pod.Namespace, &pod.Spec) {
		if _, known := h[ref]; !known {
			h[ref] = nil
		}
	}
	h.Add(pod)
}

// servedSince is when the pod first started a container. Until then it may have been waiting for a source to exist.
func servedSince(pod *corev1.Pod) time.Time {
	since := time.Unix(math.MaxInt32, 0)
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch {
		case status.RestartCount > 0, status.State.Terminated != nil:
			return pod.CreationTimestamp.Time
		case status.State.Running != nil && status.State.Running.StartedAt.Time.Before(since):
			since = status.State.Running.StartedAt.Time
		}
	}
	return since
}

// Nodes names those that hold the source.
func (h Holders) Nodes(ref api.Ref) []string { return slices.Sorted(maps.Keys(h[ref])) }

// NodesBefore names those that have held it since before a time.
func (h Holders) NodesBefore(ref api.Ref, t time.Time) []string {
	return slices.DeleteFunc(h.Nodes(ref), func(node string) bool { return !h[ref][node].Before(t) })
}
