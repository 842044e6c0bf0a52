package audit

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/restamp/restamp/internal/inspect"
)

// The kinds of owner that an audit tells apart, as inspect.Name spells them.
const (
	PodKind        = "pod"
	ReplicaSetKind = "replicaset"
	JobKind        = "job.batch"

	deploymentKind  = "deployment"
	statefulSetKind = "statefulset"
	daemonSetKind   = "daemonset"
	cronJobKind     = "cronjob.batch"
	argoRolloutKind = "rollout.argoproj.io"
)

// An owner is an object that an owner reference points to. It is zero for none.
type owner struct {
	inspect.Name
	uid types.UID
}

func controllerOf(object *metav1.ObjectMeta) owner {
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil {
		return owner{}
	}
	kind := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind()
	if kind.Group == appsv1.GroupName {
		kind.Group = ""
	}
	name := inspect.Name{Namespace: object.Namespace, Kind: strings.ToLower(kind.String()), Name: ref.Name}
	return owner{Name: name, uid: ref.UID}
}

// AddController takes in the metadata of a ReplicaSet or Job, which may stand between a pod and its workload.
func (a *Audit) AddController(meta *metav1.ObjectMeta) { a.controllers[meta.UID] = controllerOf(meta) }

// A lineage is a pod's place among its owners.
type lineage struct {
	pod inspect.Name
	// controller is zero for a bare pod. top is what findings are grouped by: the pod, if there is nothing above it.
	controller, top inspect.Name
	// workload is nil unless top is a workload that has been listed.
	workload *workloadFacts
}

func (a *Audit) lineageOf(pod *corev1.Pod) lineage {
	self := inspect.Name{Namespace: pod.Namespace, Kind: PodKind, Name: pod.Name}
	controller := controllerOf(&pod.ObjectMeta)
	if controller == (owner{}) {
		return lineage{pod: self, top: self}
	}

	top := controller
	above, listed := a.controllers[controller.uid]
	switch {
	case above != owner{} && (controller.Kind == ReplicaSetKind || above.Kind == cronJobKind):
		top = above
	case !listed && controller.Kind == ReplicaSetKind:
		// It has gone, or is newer than the listing. A Deployment names its ReplicaSets after itself and this label.
		suffix := "-" + pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey]
		if name, found := strings.CutSuffix(controller.Name.Name, suffix); found {
			top = owner{Name: inspect.Name{Namespace: pod.Namespace, Kind: deploymentKind, Name: name}}
		}
	}

	l := lineage{pod: self, controller: controller.Name, top: top.Name}
	if w, known := a.workloads[top.Name]; known && w.uid == top.uid {
		l.workload = w
	}
	return l
}

// has reports whether the pod is that object, or belongs to it.
func (l lineage) has(name inspect.Name) bool {
	if slices.Contains([]inspect.Name{l.pod, l.controller, l.top}, name) {
		return true
	}
	return l.workload != nil && (l.workload.operator == name || l.workload.templateFrom == name)
}
