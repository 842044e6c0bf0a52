package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/restamp/restamp/internal/advice"
	"github.com/restamp/restamp/internal/api"
	"github.com/restamp/restamp/internal/pin"
	"github.com/restamp/restamp/internal/pods"
	"github.com/restamp/restamp/internal/rollout"
	"github.com/restamp/restamp/internal/workload"
)

// stalePods says why pods stay on an earlier template. It is zero if none does.
type stalePods struct {
	reason   string
	troubles []Trouble
}

func stalePodsOf(f Facts) stalePods {
	byStrategy := keptByStrategy(f)
	stuck := keptByUnreadyPod(f)
	return stalePods{
		reason:   cmp.Or(byStrategy.reason, stuck.reason),
		troubles: slices.Concat(byStrategy.troubles, stuck.troubles),
	}
}

// keptByStrategy is for a workload that is set not to replace its pods.
func keptByStrategy(f Facts) stalePods {
	if f.View.Referred != nil && f.View.Progress.Phase == workload.Paused {
		return stalePods{reason: runner(f.View).Local() + " is paused, so its pods may have an earlier template"}
	}
	if !f.Object.HasOldPods() {
		return stalePods{}
	}

	stale := func(pods, reason, remedy string, command Command) stalePods {
		message := fmt.Sprintf("%s have an earlier template, since %s: %s", pods, reason, remedy)
		return stalePods{reason, []Trouble{{advice.PodsStale, message, command}}}
	}
	edit := Kubectl(f.Name(), "edit")
	phase := f.View.Own().Progress.Phase
	switch {
	case phase == workload.Paused && f.Object.Spec.Paused:
		resume := Kubectl(f.Name(), "patch", "--type=merge", "-p", `{"spec":{"paused":false}}`)
		return stale("its pods", "it is paused", "resuming it restarts them", resume)
	case phase == workload.Paused:
		return stale("its pods", "its update strategy is paused", "resuming it restarts them", edit)
	case phase == workload.OnDelete:
		deleteOne := deletePods(f.View.Namespace, "POD")
		return stale("its pods", "its update strategy is OnDelete", "delete each to restart it", deleteOne)
	case f.Object.Partition() > 0 && rollout.Phase(f.View, f.Now) == workload.Complete:
		reason := fmt.Sprintf("its partition is %d", f.Object.Partition())
		return stale("some of its pods", reason, "lowering that restarts them", edit)
	}
	return stalePods{}
}

// NeedsPods reports whether the workload is a StatefulSet whose description names pods that are not ready.
func NeedsPods(s Standing, now time.Time) bool {
	if !s.View.Kind.IsStatefulSet() || s.View.Evicts || s.Record() == nil {
		return false
	}
	return mayBeStuck(s) || rollout.Phase(s.View, now) == workload.Failed
}

func mayBeStuck(s Standing) bool { return s.Object.HasOldPods() && s.View.Unavailable > 0 }

// keptByUnreadyPod is for a StatefulSet, whose controller waits for ever
// on a pod of an earlier template that is not ready, unless it manages its pods in parallel.
func keptByUnreadyPod(f Facts) stalePods {
	set := f.StatefulSet
	if set == nil || set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement || !mayBeStuck(f.Standing) {
		return stalePods{}
	}
	updated := func(pod pods.Pod) bool { return pod.Revision == set.Status.UpdateRevision }
	stuck := pods.Names(slices.DeleteFunc(unreadyPods(f), updated))
	if len(stuck) == 0 {
		return stalePods{}
	}
	reason := "it waits for the pod " + strings.Join(stuck, " and ") + ", which has an earlier template and is not ready"
	if live := liveAfterUndo(f); len(live) > 0 {
		message := reason + ": restore " + advice.Names(live) + " first, since a new pod would get what this one has"
		return stalePods{reason, []Trouble{{Reason: reasonPodStuck, Message: message}}}
	}
	message := reason + ": delete that pod, and the rollout goes on"
	return stalePods{reason, []Trouble{{reasonPodStuck, message, deletePods(set.Namespace, stuck...)}}}
}

// liveAfterUndo names the sources that an undo has gone back from, and that new pods get all the same.
func liveAfterUndo(f Facts) []string {
	pinned := api.Without(f.Record().LastRollout().PinnedToOld, f.WithoutCopy)
	return api.Without(f.Record().Declined(), pinned)
}

// unreadyPods are those of the StatefulSet that are neither ready nor being deleted.
func unreadyPods(f Facts) []pods.Pod {
	return slices.DeleteFunc(slices.Clone(f.Pods), func(pod pods.Pod) bool { return pod.Ready || pod.Terminating })
}

// missedPins is about the pods that have started on live config. It is zero if none has.
type missedPins struct {
	pods     []string
	detail   string
	troubles []Trouble
}

// missedPinsOf goes by the pods, since restamp has no record of one that started while its webhook was down.
func missedPinsOf(f Facts) missedPins {
	var pods []string
	var cause string
	for _, pod := range f.PodsWithoutPins {
		if runs(f.View, pod) {
			pods = append(pods, pod.Name)
			cause = cmp.Or(cause, pin.Cause(pod))
		}
	}
	if len(pods) == 0 {
		return missedPins{}
	}
	detail := "started on live config in spite of the pins: " + advice.Names(pods)
	message := fmt.Sprintf("%s (%s). Once the cause is mended, deleting them starts pinned pods", detail, cause)
	return missedPins{pods, detail, []Trouble{{reasonPinMissed, message, deletePods(f.View.Namespace, pods...)}}}
}

// runs reports whether the pod is the workload's. A ReplicaSet is named after its owner and the hash of its template.
func runs(view *workload.View, pod *metav1.ObjectMeta) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner == nil {
		return false
	}
	ofDeployment := view.Kind.IsDeployment() && owner.Name == view.Name+"-"+pod.Labels["pod-template-hash"]
	ofArgoRollout := owner.Name == runner(view).Name+"-"+pod.Labels["rollouts-pod-template-hash"]
	return owner.UID == view.UID || ofDeployment || ofArgoRollout
}
