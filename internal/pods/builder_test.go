package pods

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/apitest"
	"github.com/restamp/restamp/internal/source"
)

// created is when every pod of these tests was.
const created = 1000

var db = api.Ref{Namespace: apitest.Home, Kind: api.Secret, Name: "db"}

func useOfDB(via source.Via) source.Use { return source.Use{Ref: db, Via: via, Required: true} }

func at(second int64) metav1.Time { return metav1.NewTime(time.Unix(second, 0)) }

func period(from, until api.Second) api.Period { return api.Period{From: from, Until: until} }

type option = func(*corev1.Pod)

// newPod is on a node, and has a container that takes its variables from the Secret db.
func newPod(options ...option) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: apitest.Home, Name: "web-0", CreationTimestamp: at(created)},
		Spec:       corev1.PodSpec{NodeName: "node-a", Containers: []corev1.Container{withVariables("app", db.Name)}},
	}
	for _, apply := range options {
		apply(pod)
	}
	return pod
}

func withVariables(name, secret string) corev1.Container {
	ref := &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret}}
	return corev1.Container{Name: name, EnvFrom: []corev1.EnvFromSource{{SecretRef: ref}}}
}

// mounting has the container mount the Secret in place of taking variables from it.
func mounting(subPath string, items ...corev1.KeyToPath) option {
	return func(pod *corev1.Pod) {
		secret := &corev1.SecretVolumeSource{SecretName: db.Name, Items: items}
		pod.Spec.Volumes = []corev1.Volume{{Name: "files", VolumeSource: corev1.VolumeSource{Secret: secret}}}
		pod.Spec.Containers[0].EnvFrom = nil
		pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "files", SubPath: subPath}}
	}
}

var waiting = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}

func running(since int64) corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at(since)}}
}

func ran(from, until int64) corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: at(from), FinishedAt: at(until)}}
}

// statusOf takes the present state, and then the last one if there is any.
func statusOf(name string, states []corev1.ContainerState) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: name, State: states[0]}
	if len(states) > 1 {
		status.LastTerminationState = states[1]
	}
	return status
}

func app(states ...corev1.ContainerState) option {
	return func(pod *corev1.Pod) {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, statusOf("app", states))
	}
}

// initContainer adds one that takes the same variables. Its restart policy may be empty.
func initContainer(policy corev1.ContainerRestartPolicy, states ...corev1.ContainerState) option {
	return func(pod *corev1.Pod) {
		container := withVariables("init", db.Name)
		if policy != "" {
			container.RestartPolicy = &policy
		}
		pod.Spec.InitContainers = []corev1.Container{container}
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{statusOf("init", states)}
	}
}

func debugger(states ...corev1.ContainerState) option {
	return func(pod *corev1.Pod) {
		container := corev1.EphemeralContainerCommon(withVariables("debugger", db.Name))
		pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: container}}
		pod.Status.EphemeralContainerStatuses = []corev1.ContainerStatus{statusOf("debugger", states)}
	}
}

// written notes a write by the API server's clock.
func written(subresource string, second int64) option {
	return func(pod *corev1.Pod) {
		write := metav1.ManagedFieldsEntry{Subresource: subresource, Time: new(at(second))}
		pod.ManagedFields = append(pod.ManagedFields, write)
	}
}

func reported(second int64) option { return written("status", second) }

// accepted is when the kubelet took the pod on, by the node's clock.
func accepted(second int64) option {
	return func(pod *corev1.Pod) { pod.Status.StartTime = new(at(second)) }
}

func on(node string) option { return func(pod *corev1.Pod) { pod.Spec.NodeName = node } }

func createdAt(second int64) option {
	return func(pod *corev1.Pod) { pod.CreationTimestamp = at(second) }
}

func inPhase(phase corev1.PodPhase) option { return func(pod *corev1.Pod) { pod.Status.Phase = phase } }

func terminating(pod *corev1.Pod) { pod.DeletionTimestamp = new(at(3000)) }

func neverRestarting(pod *corev1.Pod) { pod.Spec.RestartPolicy = corev1.RestartPolicyNever }
